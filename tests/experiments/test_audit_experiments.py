import numpy as np
import pandas as pd
import pytest

from experiments import audit_example, audit_speed, peers
from robust_repr.data.corpora import load_splits

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", peers.PEERS)
def test_peers_learn_and_their_columns_follow_their_classes(name):
    if "fastText" in name:
        pytest.importorskip("fasttext")
    split = load_splits("sample")[0]
    model = peers.PEERS[name](split, quick=True)
    probabilities = model.predict_proba([*split.train.texts, "", "two\nlines"])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(model.classes_[probabilities[:-2].argmax(axis=1)] == split.train.labels) > 0.8


def test_the_example(tmp_path):
    pytest.importorskip("fasttext")
    pytest.importorskip("playwright")
    audit_example.main(["--quick", f"--output_dir={tmp_path}"])
    table = pd.read_csv(tmp_path / "audit_example.csv")
    assert table["model"].nunique() == 4
    assert "| `worst_typo`, 2 edits |" in audit_example.markdown(table)
    assert (tmp_path / "audit.png").read_bytes().startswith(b"\x89PNG")


def test_the_benchmark_audits_a_saved_model(tmp_path):
    pytest.importorskip("nlpaug")
    audit_speed.main(["--quick", f"--output_dir={tmp_path}"])
    results = pd.read_csv(tmp_path / "audit_speed.csv")
    assert set(results["task"]) == {"audit", *audit_speed.typo_makers()}
