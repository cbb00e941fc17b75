"""The scripts of the guide on data pipelines give the labels of `predict`."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from experiments.portable.pipelines import compare_with_predict
from robust_repr.data.corpora import SAMPLE

MODEL = Path(__file__).parents[1] / "releases/0.3.0/robust_cnn.keras"


@pytest.mark.slow
@pytest.mark.parametrize("library", ["pandas", "polars", "duckdb", "spark"])
def test_the_script_gives_the_labels_of_predict(tmp_path, monkeypatch, library):
    pytest.importorskip("pyarrow")
    pytest.importorskip("pyspark" if library == "spark" else library)
    if library == "spark" and not shutil.which("java"):
        pytest.skip("needs java on PATH")
    monkeypatch.setenv("ROBUST_REPR_COMPILE", "0")
    texts = [*pd.read_csv(SAMPLE).text[:97], "", " ", "أين بطاقتي"]
    assert compare_with_predict(MODEL, texts, tmp_path, [library]) == {library: 100}
