import csv
from pathlib import Path

import pytest

from robust_repr.cli.main import main
from robust_repr.data.tables import read_examples

TABLE = 'id,text,label\n007,"a noisy, noisy hall",bad\n008,=so dull,bad\n009,ok,good\n010,,good\n'


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text(TABLE)


def augment(*flags):
    return main(["augment", "--data=train.csv", *flags])


def written():
    with open("augmented.csv", newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_copies_follow_their_row_and_keep_the_other_columns():
    assert augment("--noise=leet,spaced", "--alpha=1", "--copies=2") == 0
    assert written() == [
        ["id", "text", "label", "source_row"],
        ["007", "a noisy, noisy hall", "bad", "2"],
        ["007", "a n015y, n015y h4ll", "bad", "2"],
        ["007", "a n o i s y, n o i s y h a l l", "bad", "2"],
        ["008", "'=so dull", "bad", "3"],
        ["008", "'=so d u l l", "bad", "3"],
        ["009", "ok", "good", "4"],
        ["010", "", "good", "5"],
    ]


def test_each_copy_is_another_draw_and_a_seed_repeats_them():
    augment("--noise=typo", "--alpha=1", "--copies=3")
    first = written()
    assert len({text for key, text, *_ in first if key == "007"}) == 4
    augment("--noise=typo", "--alpha=1", "--copies=3", "--overwrite")
    assert written() == first
    augment("--noise=typo", "--alpha=1", "--copies=3", "--overwrite", "--seed=9")
    assert written() != first


def test_several_text_columns_stay_apart():
    Path("train.csv").write_text("subject,body,label\nlate,still waiting,bad\n")
    augment("--noise=leet", "--alpha=1", "--text_column=subject,body")
    assert written()[2] == ["l4t3", "5t1ll w41t1ng", "bad", "2"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--noise is missing"),
        (["--noise=gaussian"], "Unknown noise"),
        (["--noise=typo", "--alpha=0"], "--alpha"),
        (["--noise=typo", "--copies=0"], "--copies"),
        (["--noise=typo", "--output=more.xlsx"], ".csv"),
        (["--noise=typo", "--output=train.csv", "--overwrite"], "would replace --data"),
        (["--noise=typo", "--text_column=review"], "no column 'review'"),
        (["--noise=apostrophe"], "changed no text"),
        (["--noise=delete", "--alpha=1"], "changed no text"),
    ],
)
def test_bad_input_writes_nothing(flags, message, capsys):
    assert augment(*flags) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["train.csv"]
    assert Path("train.csv").read_text() == TABLE


def test_an_earlier_output_is_kept_and_is_not_augmented_again(capsys):
    augment("--noise=leet", "--alpha=1")
    before = written()
    assert augment("--noise=typo") == 2
    assert main(["augment", "--data=augmented.csv", "--noise=typo", "--output=more.csv"]) == 2
    assert "already has a column source_row" in capsys.readouterr().err
    assert written() == before


def test_label_sets_are_kept_and_read_back(cli, tmp_path):
    data, output = tmp_path / "tags.txt", tmp_path / "more.csv"
    data.write_text("__label__b __label__a broken parcel\n__label__a late parcel\n")
    assert (
        cli("augment", f"--data={data}", f"--output={output}", "--noise=leet", "--alpha=1")[0] == 0
    )
    assert read_examples(output).labels == [("a", "b")] * 2 + [("a",)] * 2
