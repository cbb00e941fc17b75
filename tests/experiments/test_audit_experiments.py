import numpy as np
import pandas as pd
import pytest

from experiments.audit import augment, remedies, speed
from experiments.common import peers, publish
from robust_repr import TextClassifier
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


def test_the_comparison_resumes_and_is_drawn(corpora, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    from experiments.audit import comparison, comparison_report

    flags = ["--quick", f"--output_dir={tmp_path}", "--models", "TF-IDF"]
    comparison.main(flags)
    monkeypatch.setitem(comparison.MODELS, "TF-IDF", None)  # It is not made again.
    monkeypatch.setitem(comparison.MODELS, "model2vec", comparison.tfidf)
    comparison.main([*flags, "model2vec"])
    results = pd.read_csv(tmp_path / "audit_comparison.csv")
    assert results["noise"].tolist() == ["clean", "leet", "toefl_spell"] * 2
    counted = 100 * results["right"].str.count("y") / results["right"].str.len()
    np.testing.assert_allclose(results["accuracy"], counted, atol=1e-3)
    assert comparison_report.markdown(results).count("**") == 2 * len(results)  # All tie.
    assert len(comparison_report.picture(results).legends[0].texts) == 2
    assert comparison_report.is_clearly_behind("n" * 10 + "y" * 90, "y" * 100)


def test_the_page_shows_the_committed_results_of_every_noise_that_has_a_remedy():
    results = pd.read_csv(publish.RESULTS / "audit_remedies.csv")
    assert set(results["noise"]) == {"clean", *remedies.NOISES}
    assert remedies.markdown(results) in (publish.ROOT / "docs/results/audit.md").read_text("utf-8")


def test_augmenting_adds_rows(corpora, tmp_path):
    augment.main(["--quick", f"--output_dir={tmp_path}"])
    rows = pd.read_csv(tmp_path / "audit_augment.csv").groupby("copies")["training_rows"].max()
    assert rows["none"] == 16 < min(rows["typo"], rows["misspelling"])


def test_the_benchmark_times_both_audits_of_a_saved_model(corpora, tmp_path):
    pytest.importorskip("nlpaug")
    train, model = load_splits("sample")[0].train, tmp_path / "model.keras"
    tiny = {"recipe": "paper", "vectors": "none", "dimension": 8, "filters": 4, "epochs": 1}
    TextClassifier(**tiny).fit(train.texts, train.labels).save(model)
    speed.main(["--quick", f"--output_dir={tmp_path}", f"--model={model}", "--repeats=1"])
    results = pd.read_csv(tmp_path / "audit_speed.csv")
    assert set(results["task"]) == {*speed.AUDITS, *speed.typo_makers()}
