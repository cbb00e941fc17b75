import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robust_repr import TextClassifier
from robust_repr.data.corpora import SAMPLE, load_splits
from robust_repr.data.tables.lines import MAX_CHARACTERS
from robust_repr.data.tokens import MAX_TOKENS
from robust_repr.errors import InputWarning

TEXTS = ["great food, great staff", "", 'a "terrible" café 😀', "  ", "good\rline\u2028only"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    train = load_splits("sample")[0].train
    labels = ["=other" if i % 5 == 0 else label for i, label in enumerate(train.labels)]
    classifier = TextClassifier(vectors="none", teacher="none", epochs=2, dimension=16, filters=8)
    path = tmp_path_factory.mktemp("model") / "model.keras"
    classifier.fit(train.texts, labels).save(path)
    return classifier, path


@pytest.fixture
def predict(cli, trained, monkeypatch):
    def call(*flags, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        status, out, err = cli("predict", f"--model={trained[1]}", *flags)
        return status, list(csv.DictReader(io.StringIO(out, newline=""))), err

    return call


def test_each_line_gets_the_classifiers_answer(predict, trained):
    status, rows, err = predict(stdin="\r\n".join(TEXTS))
    assert (status, err) == (0, "")
    assert [row["text"] for row in rows] == TEXTS
    labels = trained[0].predict(TEXTS).tolist()
    labels[1] = labels[3] = ""  # There is nothing to read in these.
    assert [row["label"].lstrip("'") for row in rows] == labels
    confidences = [float(row["confidence"]) for row in rows]
    np.testing.assert_allclose(confidences, trained[0].predict_proba(TEXTS).max(1), atol=1e-5)


@pytest.mark.slow
def test_order_is_kept_across_batches(predict):
    texts = [f"good number {i}" for i in range(20_000)]
    assert [row["text"] for row in predict(stdin="\n".join(texts))[1]] == texts


def test_other_columns_are_kept_and_never_become_formulas(predict, tmp_path):
    data = tmp_path / "new.csv"
    data.write_text('id;text;Label;input_label;=x\n007;"=1+1\ngood";NA;-5;@me\n')
    status, [row], err = predict(f"--data={data}", "--top_k=3")
    assert status == 0 and "text from 'text'" in err
    assert list(row.items())[:5] == [
        ("id", "007"),
        ("text", "'=1+1\ngood"),
        ("input_input_Label", "NA"),
        ("input_label", "-5"),
        ("'=x", "'@me"),
    ]
    assert {row["label"], row["label_2"], row["label_3"]} == {"'=other", "negative", "positive"}


def test_text_in_which_it_can_read_nothing_gets_no_label(predict):
    junk = "\nأين بطاقتي\nxkcvb qwrtz\n"
    assert [row["label"] for row in predict("--precision=10", stdin=junk)[1]] == [""] * 3
    assert [row["label"] for row in predict(stdin=junk)[1][:2]] == [""] * 2


@pytest.mark.parametrize("suffix", ["jsonl", pytest.param("parquet", marks=pytest.mark.slow)])
def test_output_for_programs_passes_cells_through(predict, tmp_path, suffix):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    record = {"id": 7, "text": "=great food", "tags": ["a"], "note": "@me"}
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    output = tmp_path / f"out.{suffix}"
    assert predict(f"--data={tmp_path / 'in.jsonl'}", f"--output={output}", "--top_k=3")[0] == 0
    table = pd.read_parquet(output) if suffix == "parquet" else pd.read_json(output, lines=True)
    [row] = json.loads(table.to_json(orient="records"))
    assert record.items() <= row.items() and "=other" in row.values()


def test_fill_keeps_the_labels_that_a_file_has(predict, trained, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\ngreat food,mine\ngreat staff,\n")
    rows = predict(f"--data={tmp_path / 'a.csv'}", "--fill")[1]
    assert [row["label"].lstrip("'") for row in rows] == [
        "mine",
        *trained[0].predict(["great staff"]),
    ]
    assert [row["labelled_by"] == "model" for row in rows] == [False, True]


def test_fill_takes_an_empty_list_for_a_blank(predict, tmp_path):
    rows = [{"text": "great food", "label": ["mine"]}, {"text": "great staff", "label": []}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    rows = predict(f"--data={tmp_path / 'a.jsonl'}", "--fill")[1]
    assert [row["labelled_by"] for row in rows] == ["file", "model"]


def test_a_recall_gives_the_label_more_often_as_python_does(predict, trained):
    texts = load_splits("sample")[0].test.texts
    _, rows, err = predict("--recall=negative:99", stdin="\n".join(texts))
    labels = [row["label"].lstrip("'") for row in rows]
    with warnings.catch_warnings(action="ignore"):
        assert labels == trained[0].predict(texts, recall={"negative": 99}).tolist()
    assert labels.count("negative") > trained[0].predict(texts).tolist().count("negative")
    assert "precision" in err


def test_text_of_another_kind_is_warned_of(predict):
    words = "pin card loan limit wallet salary fee account transfer cheque rate bank".split()  # noqa: SIM905
    err = predict(stdin="".join(f"{a} or {b} please\n" for a in words for b in words) * 3)[2]
    assert err.count("robust-repr suggest") == 1


def test_top_k_stops_at_the_number_of_classes(predict):
    [row] = predict("--top_k=9", stdin="great\n")[1]
    confidences = [float(value) for name, value in row.items() if name.startswith("confidence")]
    assert len(confidences) == 3 and confidences == sorted(confidences, reverse=True)
    assert sum(confidences) == pytest.approx(1, abs=1e-5)


def test_doubtful_rows_are_left_unlabelled(predict):
    lines = "great\nterrible food\nthe\n"
    confidences = [row["confidence"] for row in predict(stdin=lines)[1]]
    rows = predict(f"--min_confidence={max(confidences)}", stdin=lines)[1]
    assert [row["confidence"] for row in rows] == confidences
    assert [bool(row["label"]) for row in rows] == [c == max(confidences) for c in confidences]
    assert not all(row["label"] for row in rows)


def test_a_precision_leaves_the_same_rows_unlabelled_as_python_and_keeps_suggestions(
    predict, trained
):
    classifier, texts = trained[0], load_splits("sample")[0].test.texts
    with pytest.warns(InputWarning, match="promise"):
        expected = classifier.predict(texts, precision=60)
    _, rows, err = predict("--precision=60", "--suggestions=2", stdin="\n".join(texts))
    assert err.count("\n") == 1 and "promise 60% precision" in err
    assert [row["label"].lstrip("'") or None for row in rows] == expected.tolist()
    assert [row["suggestion_1"].lstrip("'") for row in rows] == classifier.predict(texts).tolist()


def test_a_model_without_a_curve_says_so(cli):
    old = Path(__file__).parents[1] / "releases/0.1.0/run"
    status, out, err = cli("predict", f"--model={old}", f"--data={SAMPLE}", "--precision=70")
    assert status == 0 and "no record of held-out rows" in err
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [bool(row["label"]) for row in rows] == [float(r["confidence"]) >= 0.7 for r in rows]


def test_a_long_text_is_cut_and_the_stream_goes_on(predict):
    csv.field_size_limit(MAX_CHARACTERS)
    status, rows, err = predict(stdin="fine\n" * 5000 + "good " * (MAX_TOKENS + 1) + "\nlast\n")
    assert (status, len(rows), rows[-1]["text"]) == (0, 5002, "last")
    assert "Row 5001 " in err


def test_a_failure_leaves_an_earlier_output_whole(predict, tmp_path):
    output = tmp_path / "out.csv"
    assert predict(f"--output={output}", stdin="fine\n")[:2] == (0, [])
    before = output.read_text()
    assert before.startswith("text,label,confidence\nfine,")
    assert "add --overwrite" in predict(f"--output={output}", stdin="other\n")[2]
    status, _, err = predict(
        f"--output={output}", "--overwrite", stdin="ok\n" + "x" * (MAX_CHARACTERS + 1)
    )
    assert status == 2 and "line 2, is longer than the limit" in err
    assert output.read_text() == before and list(tmp_path.iterdir()) == [output]
    assert "would replace --data" in predict(f"--output={output}", f"--data={output}")[2]
    assert predict(f"--output={output}", "--overwrite", stdin="other\n")[0] == 0
    assert "other" in output.read_text()


@pytest.mark.parametrize("stream", ["stdin", "stdout"])
def test_a_closed_stream_gets_one_line(cli, trained, monkeypatch, stream):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        status, _, err = cli("predict", f"--model={trained[1]}")
    assert (status, err.count("\n")) == (2, 1) and "is closed" in err


def test_several_files_are_predicted_in_order(predict, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,great food\n")
    (tmp_path / "b.csv").write_text("id,text\n2,bad food\n")
    rows = predict(f"--data={tmp_path / 'a.csv'}", f"--data={tmp_path / 'b.csv'}")[1]
    assert [(row["id"], row["text"]) for row in rows] == [("1", "great food"), ("2", "bad food")]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="Windows ends a process without a signal")
def test_sigterm_leaves_no_partial_file(trained, tmp_path):
    command = [sys.executable, "-m", "robust_repr", "predict", f"--model={trained[1]}"]
    with subprocess.Popen([*command, f"--output={tmp_path}/p.csv"], stdin=subprocess.PIPE) as child:
        while child.poll() is None and not os.listdir(tmp_path):
            time.sleep(0.05)
        child.terminate()
        assert child.wait(60) == -signal.SIGTERM
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--top_k=0", "--top_k"),
        ("--min_confidence=nan", "--min_confidence"),
        ("--min_confidence=80", "at most 1"),
        ("--precision=0.95", "Write 95"),
        ("--precision=101", "below 100"),
        ("--suggestions=-1", "--suggestions"),
        ("--text_column=body", "needs --data"),
        ("--header_row=0", "needs --data"),
        ("--encoding=klingon", "klingon"),
        ("--output=out.xlsx", "written as CSV"),
        ("--data=absent.csv", "absent.csv"),
    ],
)
def test_bad_flags_get_one_line(predict, flag, cause):
    status, rows, err = predict(flag)
    assert (status, rows, err.count("\n")) == (2, [], 1)
    assert cause in err


@pytest.mark.parametrize("command", ["predict", "explain", "serve"])
def test_a_missing_model_is_named(cli, command):
    status, _, err = cli(command)
    assert (status, err.count("\n")) == (2, 1) and "--model is missing" in err


def test_an_open_pipe_is_answered_line_by_line_without_heavy_imports(trained):
    code = (
        "import signal, sys; from robust_repr.cli.main import main;"
        "getattr(signal, 'alarm', int)(120); main(); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, "predict", f"--model={trained[1]}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"text,label,confidence\n"
        for text in (b"a", b"terrible"):
            process.stdin.write(text + b"\n")
            process.stdin.flush()
            assert process.stdout.readline().startswith(text + b",")
        loaded = set(process.communicate()[0].decode().split())
    assert "numpy" in loaded
    assert not loaded & {"tensorflow", "keras", "pandas", "sklearn", "jinja2", "tqdm"}
