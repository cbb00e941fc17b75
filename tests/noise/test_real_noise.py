import re
import sys

import pytest

from robust_repr.errors import InputError
from robust_repr.noise import (
    NOISES,
    acts_on_vectors,
    apply_noise,
    check_noise,
    check_test_noise,
    level_limits,
    misspelling_from,
    misspellings,
    noise_name,
)
from robust_repr.noise.registry import why_unavailable


def outcomes(noise, text):
    return {apply_noise(noise, [text], 1, seed)[0] for seed in range(60)}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("stretch", "a dull, dry myth", {f"a d{'u' * n}ll, dry myth" for n in (3, 4, 5)}),
        ("leet", "so NOISY is Easier!", {"so N015Y is 34513r!"}),
        ("spaced", "a wide, cafe\u0301", {"a w i d e, c a f e\u0301"}),
        ("starred", "oh darn myth", {"oh d*rn m*th", "oh d*rn my*h"}),
        ("apostrophe", "Don’t, I do n't; it 's 'fine'", {"Dont, I dont; its 'fine'"}),
        ("ocr", "rn", {"m", "ru"}),
        ("sounds_alike", "Their plot, WEAK.", {"There plot, WEEK.", "They're plot, WEEK."}),
    ],
)
def test_what_each_noise_writes(name, text, expected):
    assert outcomes(name, text) == expected


def test_the_public_list_has_human_misspellings():
    assert "recieve" in misspellings.public_list()["receive"]
    found = outcomes("misspelling", "Receive!")
    assert all(re.fullmatch(r"[A-Z][a-z]+!", word) for word in found)
    assert "Receive!" not in found


def test_a_missing_list_is_explained(monkeypatch):
    misspellings.public_list.cache_clear()
    monkeypatch.setitem(sys.modules, "codespell_lib", None)
    assert ".[misspellings]" in why_unavailable("misspelling")
    assert why_unavailable("leet") is None
    with pytest.raises(InputError, match="misspellings"):
        check_noise("misspelling")
    assert outcomes(misspelling_from([("teh", "the")]), "the end") == {"teh end"}


def test_own_misspellings_from_a_file(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("Correction,Misspelling\nschön,schöhn\nschön,shön\nist,\n", encoding="utf-8")
    assert outcomes(f"misspelling={path}", "Schön ist") == {"Schöhn ist", "Shön ist"}
    assert noise_name(check_noise(f"misspelling={path}")) == "misspelling"


def test_a_list_with_decomposed_accents_matches_ordinary_text():
    assert outcomes(misspelling_from([("shon", "scho\u0308n")]), "sch\u00f6n") == {"shon"}


@pytest.mark.parametrize(
    ("content", "message"),
    [("wrong,right\nteh,the\n", "'misspelling'"), ("misspelling,correction\na,a\n", "has no")],
)
def test_a_bad_file_of_misspellings(content, message, tmp_path):
    (tmp_path / "pairs.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        misspelling_from(tmp_path / "pairs.csv")


def test_a_list_that_does_not_hold_pairs():
    with pytest.raises(InputError, match="not a pair"):
        misspelling_from({"of": "off"})


def test_only_runs_and_sweeps_take_noise_on_vectors():
    assert acts_on_vectors("gaussian")
    assert not acts_on_vectors(NOISES["mask"])
    check_test_noise("gaussian")
    with pytest.raises(InputError):
        check_noise("gaussian")
    assert level_limits(["gaussian"]) == {"least": 0}
    assert level_limits(["gaussian", "mask"]) == {"least": 0, "most": 1}
