"""Missing texts, and results as the columns of data frames."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robust_repr import TextClassifier
from robust_repr.errors import InputError

MODELS = Path(__file__).parents[1] / "releases" / "0.3.0"
TEXTS = ["great food", None, "terrible service", "", "أين بطاقتي"]


def load(name="robust_cnn", labels=None):
    model = TextClassifier.load(MODELS / f"{name}.keras")
    if labels is None:
        return model
    task = type(model.predictor_.task)(labels[: len(model.classes_)])
    return model._adopt(dataclasses.replace(model.predictor_, task=task))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_text_gets_a_missing_result(gap):
    model, texts = load(), ["great food", gap, "nan"]
    first, last = model.predict(texts[::2])
    assert model.predict(texts).tolist() == [first, None, last]
    assert np.isnan(model.predict_proba(texts)).all(axis=1).tolist() == [False, True, False]
    assert model.read(texts)[1] == [] and model.explain(texts)[1].empty
    assert load("several_labels").predict(texts)[1] is None


def test_a_text_of_another_type_is_refused():
    with pytest.raises(InputError, match="position 1 is 7"):
        load().predict(["fine", 7])


@pytest.mark.parametrize(("labels", "dtype"), [([*"abcd"], "string"), ([3, 5, 7, 9], "Int64")])
def test_a_pandas_column_keeps_its_index_and_has_the_labels_type(labels, dtype):
    model, texts = load(labels=labels), pd.Series(TEXTS, index=[9, 8, 7, 6, 5])
    for column in (model.predict(texts), model.predict_column(texts)):
        assert column.dtype == dtype and column.index.equals(texts.index)
        assert column[9] == model.predict(TEXTS[:1])[0] and column[8] is pd.NA
    assert model.predict_column(texts[1:2]).dtype == dtype
    assert isinstance(model.predict(texts.dropna()), np.ndarray)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["robust_cnn", "several_labels"])
def test_polars_and_arrow_columns_have_the_labels_type(name):
    pl, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    model, is_list = load(name, [3, 5, 7, 9, 11, 13]), name == "several_labels"
    for texts in (TEXTS, [None]):
        column = model.predict_column(pl.Series(texts, dtype=pl.String))
        assert column.dtype == (pl.List(pl.Int64) if is_list else pl.Int64)
        array = model.predict_column(arrow.chunked_array([texts], arrow.string()))
        assert array.type == (arrow.list_(arrow.int64()) if is_list else arrow.int64())
        assert column.to_list() == array.to_pylist() == model.predict_column(texts)


@pytest.mark.parametrize("name", ["robust_cnn", "several_labels"])
def test_a_column_gets_the_labels_of_the_command(cli, tmp_path, name):
    data, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    data.write_text("".join(json.dumps({"id": 1, "text": text}) + "\n" for text in TEXTS))
    cli("predict", f"--model={MODELS / name}.keras", f"--data={data}", f"--output={output}")
    labels = [json.loads(line)["label"] for line in output.read_text().splitlines()]
    assert load(name).predict_column(TEXTS) == labels
    assert labels[1] is None
