import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from robust_repr.cli import audit as audit_command
from robust_repr.cli.audit import _named
from robust_repr.data.corpora import SAMPLE
from robust_repr.noise import rewording

FEW = ("--noise=typo", "--alpha=0.5", "--attack=none")
MINE = """
def keyword(texts): return ["pos" if "good" in text.split() else "=neg" for text in texts]
def constant(texts): return ["pos"] * len(texts)
def broken(texts): raise RuntimeError("out of\\ncredit")
def by_rating(texts): return [5 if "good" in text else 1 for text in texts]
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
    status, out, _ = cli(*command, "--alpha=0.3", "--output_dir=out")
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
        ("--model=mine.py:keyword --data=unlabelled.csv --min_accuracy=1", "needs labels"),
        ("--model=mine.py:keyword --data=data.csv --noisy_column=typed", "typed"),
        ("--model=mine.py:keyword --data=data.csv --noise=misspelling=absent.csv", "absent.csv"),
        ("--model=m --dataset=sst --noisy_column=typed", "--noisy_column"),
        ("--model=hf: --data=data.csv", "needs a name"),
        ("--model=m --data=d --min_accuracy=101", "--min_accuracy"),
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


def outcomes():
    """For each test case of the JUnit file, the tag that gives its outcome."""
    [suite] = ElementTree.parse("runs/audit/junit.xml").getroot()
    found = {case.get("name"): case[0].tag for case in suite}
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(suite.get(count)) == list(found.values()).count(tag)
    return found


@pytest.mark.parametrize(
    ("model", "limit", "failing"),
    [
        ("constant", "--min_accuracy=50", None),
        ("constant", "--min_accuracy=50.1", "clean"),
        ("keyword", "--max_drop=49", "shout"),
        ("keyword", "--max_class_drop=100", None),
        ("keyword", "--max_class_drop=99", "shout"),
    ],
)
def test_each_limit_fails_the_gate(cli, model, limit, failing):
    flags = ("--data=data.csv", "--noise=mine.py:shout", "--attack=none", "--alpha=1", limit)
    status, _, err = cli("audit", f"--model=mine.py:{model}", *flags)
    assert (status, limit in err) == (bool(failing), bool(failing))
    failures = [name for name, tag in outcomes().items() if tag == "failure"]
    assert failures[:1] == ([failing] if failing else [])
    assert len(failures) == {None: 0, "shout": 1, "clean": 1 + 20}[failing]


MUST_PASS = ("--noise=none", "--attack=none", "--min_accuracy=100")


def test_each_example_that_fails_is_printed_written_and_a_junit_case(cli):
    wrong = [f"=fine \x1b[2J<b>\nfilm {number}" for number in range(25)]
    pd.DataFrame({"text": ["so good", *wrong, "poor"], "label": ["pos"] * 26 + ["=neg"]}).to_csv(
        "examples.csv", index=False
    )
    status, out, err = cli("audit", "--model=mine.py:keyword", "--data=examples.csv", *MUST_PASS)
    assert status == 1 and "It gets 25 of 27 texts wrong." in err and "\x1b" not in out + err
    printed = [line for line in err.splitlines() if "expected 'pos', got '=neg'" in line]
    assert [line.split()[-1] for line in printed] == [str(number) for number in range(25)]
    failures = pd.read_csv("runs/audit/failures.csv")
    assert list(failures) == ["model", "row", "text", "expected", "given"]
    assert failures["text"].str.endswith(tuple(text[-7:] for text in wrong)).sum() == 25
    assert set(zip(failures["expected"], failures["given"], strict=True)) == {("pos", "'=neg")}
    cases = [name for name, tag in outcomes().items() if tag == "failure"]
    assert [name.partition(":")[0] for name in cases[1:]] == [f"row {n}" for n in failures["row"]]
    assert "25 wrong answers" in Path("runs/audit/report.html").read_text()


def test_examples_that_all_pass_and_a_limit_that_allows_some_to_fail(cli):
    status, _, err = cli("audit", "--model=mine.py:keyword", "--data=data.csv", *MUST_PASS)
    assert (status, outcomes(), "expected" in err) == (0, {"clean": "system-out"}, False)
    assert pd.read_csv("runs/audit/failures.csv").empty
    lenient = *MUST_PASS[:2], "--min_accuracy=50", "--overwrite"
    assert cli("audit", "--model=mine.py:constant", "--data=data.csv", *lenient)[0] == 0
    assert (outcomes(), len(pd.read_csv("runs/audit/failures.csv"))) == (
        {"clean": "system-out"},
        20,
    )


def test_a_model_on_the_hub_is_ours_and_not_a_transformer(monkeypatch):
    monkeypatch.setattr(audit_command, "load_model", lambda reference: f"ours: {reference}")
    assert audit_command._load("hf://owner/repo/model.keras") == "ours: hf://owner/repo/model.keras"


@pytest.mark.parametrize(
    ("flags", "name", "expected"),
    [
        ("--noise=case --attack=all", "worst_synonym", 0),
        ("--noise=case --attack=all,worst_synonym", "worst_synonym", 2),
        ("--noise=case,synonym --attack=none --max_drop=0", "synonym", 2),
        ("--noise=case --alpha=0 --attack=worst_typo", "case", 2),
    ],
)
def test_a_named_test_that_cannot_run_is_an_error(cli, monkeypatch, flags, name, expected):
    monkeypatch.setenv("NLTK_DATA", "nowhere")
    monkeypatch.setattr(rewording, "_folders", lambda _: [])
    status, _, err = cli("audit", "--model=mine.py:keyword", "--data=data.csv", *flags.split())
    assert status == expected
    assert (f"error: {name} could not run" in err) == bool(expected)
    assert outcomes()[name] == ("error" if expected else "skipped")


def test_repeated_flags_add_up(cli, tmp_path):
    (tmp_path / "more.csv").write_text("text,label\nvery good,pos\n")
    flags = "--noise=mask --noise=mine.py:shout --attack=worst_typo --attack=every_typo --alpha=1"
    data = ("--data=data.csv", "--data=more.csv")
    status, _, err = cli("audit", "--model=mine.py:keyword", *data, *flags.split())
    assert (status, err.count("every_typo will ask")) == (0, 1)
    assert set(outcomes()) == {"clean", "mask", "shout", "worst_typo", "every_typo"}
    flips = pd.read_csv("runs/audit/flips.csv").query("text == 'very good'")
    assert set(zip(flips["file"], flips["row"], strict=True)) == {("more.csv", 2)}


def test_own_twins_and_own_misspellings(cli, tmp_path):
    rows = "typed,text,label\nso g00d,so good,pos\n,good too,pos\nso p00r,so poor,=neg\n"
    (tmp_path / "twins.csv").write_text(rows)
    (tmp_path / "pairs.csv").write_text("misspelling,correction\ngud,good\n")
    flags = "--noisy_column=typed --noise=misspelling=pairs.csv --alpha=1 --attack=none"
    assert cli("audit", "--model=mine.py:keyword", "--data=twins.csv", *flags.split())[0] == 0
    assert pd.read_csv("runs/audit/audit.csv")["examples"].tolist() == [3, 3, 2]
    flips = pd.read_csv("runs/audit/flips.csv")
    assert flips["noisy_text"].tolist() == ["so gud", "gud too", "so g00d"]


def test_the_output_of_predict_is_scored_on_its_true_labels(cli):
    table = pd.read_csv("data.csv").rename(columns={"label": "input_label"})
    table.assign(label="pos", confidence=0.9).to_csv("predicted.csv", index=False)
    _, out, err = cli("audit", "--model=mine.py:constant", "--data=predicted.csv", *FEW)
    assert "50.0% accurate" in out
    assert "input_label" in err


def test_the_label_column_is_found_as_run_finds_it(cli):
    pd.read_csv("unlabelled.csv").assign(rating=[5, 1] * 20).to_csv("rated.csv", index=False)
    _, out, _ = cli("audit", "--model=mine.py:by_rating", "--data=rated.csv", *FEW)
    assert "100.0% accurate" in out


@pytest.mark.parametrize(("name", "compress"), [("model.joblib", 3), ("model.bin", 0)])
def test_a_joblib_file_is_not_opened_and_the_lines_shown_work(cli, tmp_path, name, compress):
    import joblib
    from sklearn.dummy import DummyClassifier

    joblib.dump(DummyClassifier().fit(["a", "b", "c"], ["pos", "pos", "=neg"]), name, compress)
    status, _, err = cli("audit", f"--model={name}", "--data=data.csv", *FEW)
    message, *lines = err.splitlines()
    assert (status, len(lines)) == (2, 3)
    assert "would run any code" in message
    (tmp_path / "my_model.py").write_text("\n".join(map(str.strip, lines)))
    _, out, _ = cli("audit", "--model=my_model.py:predict", "--data=data.csv", *FEW)
    assert "50.0% accurate" in out


def test_a_gate_fails_a_model_that_is_no_better_than_the_commonest_class(cli):
    flags = "--model=mine.py:constant", "--data=data.csv", "--noise=case", "--attack=none"
    status, _, err = cli("audit", *flags, "--max_drop=2")
    assert status == 1 and "No better than the commonest class" in err
    [failure] = ElementTree.parse(next(Path().rglob("junit.xml"))).iter("failure")
    assert failure.text == failure.get("message") and "commonest" in failure.text


def test_two_models_are_compared_with_no_noise(cli):
    models = "--model=mine.py:keyword", "--model=mine.py:constant"
    flags = "--data=data.csv", "--noise=none", "--attack=none", "--output_dir=out"
    status, out, _ = cli("audit", *models, *flags)
    assert status == 0 and out.startswith("'mine.py:constant' is worse than 'mine.py:keyword'")
    overall, *classes = pd.read_csv("out/comparison.csv").itertuples()
    assert overall.difference_low < overall.difference == -50 < overall.difference_high < 0
    assert sorted(row.difference for row in classes) == [-100, 0]
    assert len(pd.read_csv("out/worse.csv")) == overall.examples / 2
    assert "newly gets wrong" in Path("out/report.html").read_text()


def test_an_audit_says_when_the_model_was_trained_on_its_texts(cli):
    tiny = "--vectors=none --recipe=paper --dimension=8 --filters=4 --epochs=1 --output_dir=run"
    assert cli("run", f"--data={SAMPLE}", *tiny.split())[0] == 0
    flags = "--model=run", "--noise=typo", "--attack=none", "--overwrite"
    assert "was trained on" not in cli("audit", *flags, "--data=run/test_part.csv")[2]
    seen = 400 - len(pd.read_csv("run/test_part.csv"))
    assert f"trained on {seen} of these 400 texts" in cli("audit", *flags, f"--data={SAMPLE}")[2]
