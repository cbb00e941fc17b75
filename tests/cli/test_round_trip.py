"""Awkward texts and labels go through each CSV that we write, and come back the same."""

import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robust_repr import audit
from robust_repr._core.output import atomic_text_file, write_csv
from robust_repr.cli import prediction_files
from robust_repr.data import streaming
from robust_repr.data.examples import Examples, Split
from robust_repr.data.tables import ReadOptions, read_examples
from robust_repr.data.tokens import RESERVED, Encoder
from robust_repr.evaluation import baselines
from robust_repr.evaluation.breakdown import breakdown
from robust_repr.evaluation.run_folder import write_run
from robust_repr.evaluation.trial import Trial
from robust_repr.inference.abstention import Policy
from robust_repr.inference.predictor import Predictor
from robust_repr.inference.tasks import SingleLabel
from robust_repr.settings import Settings

PIECES = [*"'\"=+-@＝＋;,|\t\n\\ ", "''", "-5", "1.0", "NA", "déçu", "太", "😀", "text", "sep="]
TEXTS = st.lists(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join).filter(str.strip),
    min_size=4,
    max_size=8,
).map(lambda texts: [text.strip() for text in texts])
LABELS = st.lists(
    st.sampled_from(["+", "-", "'+", "=a", "＠b", "a;=b", 'c "d"', "e,f", "007", "très", "'g"]),
    min_size=2,
    max_size=2,
    unique=True,
)


def first_label(labels):
    """A model that always gives the first of its labels."""
    network = SimpleNamespace(
        logits=lambda _, offsets: np.tile([1, 0], (len(offsets) - 1, 1)), uses_one_core=True
    )
    return Predictor(Encoder(RESERVED), network, SingleLabel(labels), "cnn", {}, Settings())


def alternating(labels, count):
    return [labels[i % 2] for i in range(count)]


def renamed(path):
    return path.rename(path.with_name("renamed.csv"))


def read_back(path, **columns):
    examples = read_examples(path, **columns)
    return examples.texts, examples.labels


def table_of(path, header_row=None):
    with streaming.from_file(path, ["1"], None, ReadOptions(header_row=header_row)) as source:
        rows = [cells for batch in source.batches for _, cells in batch]
        return pd.DataFrame(rows, columns=source.columns, dtype=object)


@pytest.mark.filterwarnings("ignore:.*holds a model's predictions")
@given(TEXTS, LABELS)
def test_the_output_of_predict(texts, classes):
    labels = alternating(classes, len(texts))
    with tempfile.TemporaryDirectory() as folder:
        data, output = Path(folder, "data.csv"), Path(folder, "output.csv")
        write_csv(data, pd.DataFrame({"text": texts, "label": labels}))
        with streaming.from_file(data, (), None) as source, atomic_text_file(output) as file:
            rows = prediction_files.predicted(first_label(classes), source, Policy(), top_k=2)
            prediction_files.write_csv(rows, file)
        assert read_back(output, need_labels=False) == (texts, labels)
        table = table_of(output)
        assert (set(table.label), set(table.label_2)) == ({classes[0]}, {classes[1]})


@settings(max_examples=25)
@given(TEXTS, LABELS)
def test_the_tables_of_a_run(texts, classes):
    labels = alternating(classes, len(texts))
    examples = Examples(texts, labels, list(range(2, len(texts) + 2)), is_public=True)
    with tempfile.TemporaryDirectory() as parent, pytest.MonkeyPatch.context() as patch:
        patch.setattr(baselines, "tfidf_svm", lambda *_: labels)
        patch.setattr(os, "fsync", lambda _: None)
        tables = breakdown([Trial(Split("a", "a", 0, *[examples] * 3), first_label(classes))])
        tables["predictions"] = pd.DataFrame({"row": examples.rows, "label": labels})
        folder = Path(parent, "run")
        write_run(folder, tables, {}, None, overwrite=False)
        assert read_back(renamed(folder / "test_part.csv")) == (texts, labels)
        assert read_back(renamed(folder / "misclassified.csv")) == (texts[1::2], labels[1::2])
        assert table_of(folder / "predictions.csv").label.tolist() == labels
        assert table_of(folder / "classes.csv").label.tolist() == classes
        confusion = table_of(folder / "confusion.csv", header_row=1)
        assert confusion.columns[1:].tolist() == confusion.iloc[:, 0].tolist() == classes


@settings(max_examples=10)
@given(TEXTS, LABELS)
def test_the_tables_of_an_audit(texts, classes):
    def model(batch):
        return [classes[text.endswith("!")] for text in batch]

    def shout(text, *_):
        return text + "!"

    labels = [classes[0]] * len(texts)
    options = {"noises": [shout], "alphas": [1], "attacks": [], "classes": classes}
    report = audit({classes[1]: model}, texts, labels, **options)
    with tempfile.TemporaryDirectory() as folder:
        report.save(folder)
        flips = table_of(Path(folder, "flips.csv"))
        assert set(table_of(Path(folder, "audit.csv")).model) == {classes[1]}
    assert flips.text.tolist() == texts and flips.label.tolist() == labels
    assert flips.noisy_text.tolist() == [text + "!" for text in texts]
