"""Rules, levels of labels and sentence selection, in `predict`'s output and in exports."""

import csv
import dataclasses
import io
import json
from pathlib import Path

import pandas as pd
import pytest

from robust_repr.data.corpora import SAMPLE
from robust_repr.data.rules_file import Rule
from robust_repr.inference.abstention import PrecisionCurve
from robust_repr.inference.levels import Levels
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.selection import Selector
from robust_repr.inference.text_sketch import TextSketch

PLAIN = load_predictor(Path(__file__).parents[1] / "releases/0.3.0/robust_cnn.keras")
RULES = [Rule("gift card", label="negative"), Rule("yum", read_as="great")]
CONTROLLED = dataclasses.replace(PLAIN, selector=Selector(40, None, 0.0, None)).edited(RULES)
MAIL = "great food\n\nOn 3 May 2022, Ada wrote:\n> terrible, awful, rude and dirty"


@pytest.fixture
def command(cli, tmp_path, monkeypatch):
    """Runs a command with a model that is in memory, on these rows."""

    def call(model, name, rows, *flags):
        for module in ("cli.options.load_model", "inference.model_file.load_predictor"):
            monkeypatch.setattr(f"robust_repr.{module}", lambda _: model)
        if rows is not None:
            pd.DataFrame(rows).to_csv(tmp_path / "data.csv", index=False)
            flags += (f"--data={tmp_path / 'data.csv'}",)
        return cli(name, "--model=in_memory.keras", *flags)

    return call


def table(result):
    assert result[0] == 0, result[2]
    return list(csv.DictReader(io.StringIO(result[1])))


def test_the_output_names_the_rule_that_gave_a_label(command):
    rows = {"text": ["great gift card", "great food", "a gift card"], "label": ["", "", "mine"]}
    ruled, free, _ = table(command(CONTROLLED, "predict", rows))
    assert (ruled["label"], ruled["rule"], free["rule"]) == ("negative", "gift card", "")
    filled = table(command(CONTROLLED, "predict", rows, "--fill"))
    assert [row["labelled_by"] for row in filled] == ["rule", "model", "file"]
    assert [row["rule"] for row in filled] == ["gift card", "", ""]
    assert "rule" not in table(command(PLAIN, "predict", rows))[0]


def test_selection_can_be_turned_off(command):
    rows = {"text": [MAIL, "great food"]}
    mail, alone = (row["confidence"] for row in table(command(CONTROLLED, "predict", rows)))
    whole = table(command(CONTROLLED, "predict", rows, "--noselect"))[0]["confidence"]
    assert mail == alone != whole == table(command(PLAIN, "predict", rows))[0]["confidence"]


def test_each_level_gets_a_column_and_the_upper_one_outlasts_a_doubt(command):
    task = type(PLAIN.task)([f"Review > {label}" for label in PLAIN.labels])
    levels = Levels(("Kind", "label"), (PrecisionCurve((0.9,), (9000,), (9000,), 9000),))
    model, rows = dataclasses.replace(PLAIN, task=task, levels=levels), {"text": ["the food"]}
    [row] = table(command(model, "predict", rows | {"KIND": ["mine"]}))
    assert list(row) == ["text", "input_KIND", "label", "confidence", "Kind", "level_label"]
    assert row["label"] == f"{row['Kind']} > {row['level_label']}"
    [row] = table(command(model, "predict", rows, "--precision=99.9"))
    assert (row["label"], row["Kind"], row["level_label"]) == ("", "Review", "")
    status, _, err = command(model, "predict", rows | {"label": [""]}, "--fill")
    assert status == 2 and "Leave out --fill" in err


def test_a_portable_export_says_what_it_lacks_and_skips_training_texts(
    command, tmp_path, monkeypatch
):
    monkeypatch.setattr("robust_repr.inference.portable.folder._MOST_MISSPELLINGS", 100)
    rows = pd.read_csv(SAMPLE)[:40]
    model = dataclasses.replace(CONTROLLED, trained_on=TextSketch.of(rows.text[:10].tolist()))
    _, out, err = command(model, "export", rows, "--format=portable", f"--output={tmp_path / 'a'}")
    assert "lacks sentence selection" in out and "label rules (1)" in err
    assert "Leaving out 1" in err and "only a rough record" in err


@pytest.mark.slow
def test_a_saved_model_says_what_it_lacks_and_has_the_spellings(command, tmp_path):
    status, out, err = command(CONTROLLED, "export", None, f"--output={tmp_path}")
    assert status == 0 and "lacks sentence selection" in out and "label rules (1)" in err
    vocabulary = json.loads((tmp_path / "vocabulary.json").read_text())
    exported = type(PLAIN.tokenizer).from_config(vocabulary)
    assert exported.padded(["yum"]).tolist() == PLAIN.tokenizer.padded(["great"]).tolist()
