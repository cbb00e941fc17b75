import subprocess
import sys

import pandas as pd
import pytest

from robust_repr.cli.audit import _named

FEW = ("--noise=typo", "--alpha=0.5", "--attack=none")
MINE = """
def keyword(texts): return ["pos" if "good" in text.split() else "=neg" for text in texts]
def constant(texts): return ["pos"] * len(texts)
def broken(texts): raise RuntimeError("out of\\ncredit")
def shout(text, alpha, rng): return text.upper()
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    texts = [f"a {word} film, number {i}" for i in range(20) for word in ("good", "poor")]
    table = pd.DataFrame({"text": texts, "label": ["pos", "=neg"] * 20})
    table.to_csv("data.csv", index=False)
    table[["text"]].to_csv("unlabelled.csv", index=False)


def test_two_models_are_compared_and_results_are_kept(cli, tmp_path):
    command = ("audit", "--model=mine.py:keyword", "--model=mine.py:constant", "--data=data.csv")
    status, out, _ = cli(*command, "--output_dir=out")
    assert status == 0
    assert "mine.py:keyword: 100.0% accurate on 40 clean texts" in out
    table, flips = pd.read_csv("out/audit.csv"), pd.read_csv("out/flips.csv")
    assert table.query("noise == 'clean'")["accuracy"].tolist() == [100, 50]
    assert set(flips["after"]) == {"'=neg"}
    lines = (tmp_path / "data.csv").read_text().splitlines()
    assert all(flip.text in lines[flip.row - 1] for flip in flips.itertuples())

    page = (tmp_path / "out/report.html").read_text()
    status, _, err = cli(*command, *FEW, "--output_dir=out")
    assert (status, "--overwrite" in err) == (2, True)
    assert (tmp_path / "out/report.html").read_text() == page
    assert cli(*command, *FEW, "--output_dir=out", "--overwrite")[0] == 0
    assert len(pd.read_csv("out/audit.csv")) == 4


@pytest.mark.parametrize("data", ["data.csv", "unlabelled.csv"])
@pytest.mark.parametrize(("limit", "expected"), [(49.9, 1), (50, 0)])
def test_max_drop_sets_the_exit_status(cli, tmp_path, data, limit, expected):
    flags = ("--model=mine.py:keyword", "--noise=mine.py:shout", "--attack=none")
    status, _, err = cli("audit", *flags, f"--data={data}", f"--max_drop={limit}")
    assert status == expected
    assert ("Over --max_drop" in err) == bool(expected)
    assert (tmp_path / "runs/audit/report.html").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--data=data.csv", "--model"),
        ("--model=mine.py:keyword", "--data=FILE or --dataset"),
        ("--model=mine.py:keyword --data=absent.csv", "absent.csv"),
        ("--model=absent.keras --data=data.csv", "absent.keras"),
        ("--model=mine.py:absent --data=data.csv", "no function named 'absent'"),
        ("--model=mine.py:broken --data=data.csv", "RuntimeError (out of credit)"),
        ("--model=m --data=d --noise=typos", "Unknown noise"),
        ("--model=m --data=d --attack=typo", "Unknown attack"),
        ("--model=m --data=d --alpha=nan", "--alpha"),
        ("--model=m --data=d --edits=0", "--edits"),
        ("--model=m --data=d --max_drop=-1", "--max_drop"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, tmp_path, flags, message):
    status, out, err = cli("audit", *flags.split())
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith("error: ")
    assert message in err.splitlines()[-1]
    assert not (tmp_path / "runs").exists()


def test_models_get_the_shortest_names_that_differ():
    assert list(_named(["a/old.keras", "a/new.keras"])) == ["old", "new"]
    assert list(_named(["a/model.keras", "b/model.keras"])) == ["a", "b"]
    assert list(_named(["model.keras", "b/model.keras"])) == ["model.keras", "b/model.keras"]


def test_flags_are_checked_before_heavy_imports():
    code = "import sys, robust_repr.cli.audit; print({'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
