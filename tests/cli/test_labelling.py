"""From a partly labelled file, or from class names, to a model: `suggest` and `run`."""

from pathlib import Path

import pandas as pd
import pytest

from robust_repr import TextClassifier, suggest
from robust_repr.data.corpora import SAMPLE
from robust_repr.data.streaming import read_class_list
from robust_repr.errors import InputError
from tests.checkpoints import reviews

TINY = [
    "--vectors=none",
    "--dimension=8",
    "--filters=4",
    "--epochs=1",
    "--teacher=none",
    "--norefit",
]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_most_doubtful_texts_are_suggested_once_each():
    texts, labels = reviews(60)
    doubtful = ["good but bad", "great yet awful"]
    texts += [*reviews(20, 1)[0], *doubtful, "Good but bad", texts[0], " "]
    table = suggest(texts, labels + [None] * 25, 22, vectors="none")
    assert set(table.text[:2]) == set(doubtful) and table.text.tolist() == [
        texts[i] for i in table.index
    ]
    assert table.likely_label[60] == "good" and table.doubt.is_monotonic_decreasing
    assert table.index.max() == 81
    assert len(suggest(texts, count=5, vectors="none").text.unique()) == 5
    with pytest.raises(InputError, match="No new text lacks a label"):
        suggest(texts[:60], labels, vectors="none")


def test_a_suggested_file_once_filled_in_is_further_data(cli):
    rows = pd.read_csv(SAMPLE).set_axis(["Ticket wording", "Queue"], axis=1)
    truth = dict(rows.to_numpy())
    rows.assign(Queue=rows.Queue.where(rows.index % 2 == 0)).to_csv("rows.csv", index=False)
    assert (
        cli("suggest", "--data=rows.csv", "--count=20", "--output=next.csv", "--vectors=none")[0]
        == 0
    )
    listed = pd.read_csv("next.csv")
    assert list(listed) == ["Ticket wording", "Queue", "likely_label", "doubt"]
    assert listed.Queue.isna().all() and len(listed) == 20

    listed["Queue"] = listed["Ticket wording"].map(truth)
    listed.loc[20] = rows.iat[0, 0], {"positive": "negative"}[rows.iat[0, 1]], None, None
    listed.to_csv("next.csv", index=False)
    status, _, err = cli("run", "--data=rows.csv", "--data=next.csv", "--output_dir=out", *TINY)
    assert status == 0 and "1 rows are left out" in err and "200 rows are unlabelled" in err
    results = pd.read_csv("out/results.csv").iloc[0]
    assert pd.read_csv("out/test_part.csv").label.notna().all()
    assert 190 < results.examples + results.train_examples <= 220


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "billing: Charges, and refunds\n\nlogin\n"),
        ("a.txt", "\ufeffbilling\tCharges, and refunds\r\nlogin:\r\n"),
        ("a.csv", 'name,description\n"billing","Charges, and refunds"\nlogin,\n'),
        ("a.csv", "billing;Charges, and refunds\nlogin;"),
        (
            "a.csv",
            "Our classes\n\nDescription;Class;Owner\nCharges, and refunds;billing;Jo\n;login;Al",
        ),
    ],
)
def test_a_list_of_classes(name, content):
    Path(name).write_bytes(content.encode())
    assert read_class_list(name) == {"billing": "Charges, and refunds", "login": ""}


@pytest.mark.parametrize(
    ("classes", "flags", "cause"),
    [
        ("good\nGood", [], "line 2, repeats the class"),
        ("good\nbad", [], "there must be unlabelled texts"),
        ("0\n1", ["--unlabelled=texts.txt"], "says nothing of its class"),
        ("good", ["--unlabelled=texts.txt"], "at least two classes"),
    ],
)
def test_classes_that_cannot_be_learnt_get_one_line(cli, classes, flags, cause):
    Path("classes.txt").write_text(classes)
    Path("texts.txt").write_text("a good film\na bad film\n")
    status, _, err = cli("run", "--classes=classes.txt", *flags, *TINY)
    assert status == 2 and cause in err.splitlines()[-1]


@pytest.mark.slow
def test_class_names_alone_give_a_model_and_no_score(cli):
    rows = pd.read_csv(SAMPLE)
    rows.text.to_csv("texts.csv", index=False)
    Path("classes.txt").write_text("positive: great, I love it\nnegative: awful, I hate it\n")
    flags = "--classes=classes.txt --unlabelled=texts.csv --teacher_texts=1000 --output_dir=out"
    status, out, _ = cli("run", *flags.split())
    assert status == 0 and "no score and no precision thresholds" in out and "%" not in out
    assert TextClassifier.load("out").score(rows.text, rows.label) > 0.7
    assert (
        cli("run", *flags.split(), f"--test_data={SAMPLE}", "--overwrite")[0] == 2
    )  # All are tested.
    rows[::4].to_csv("test.csv", index=False)
    assert (
        cli("run", *flags.split(), "--test_data=test.csv", "--overwrite", "--teacher=none")[0] == 0
    )
    assert pd.read_csv("out/results.csv").accuracy[0] > 60
