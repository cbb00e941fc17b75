"""The audit of our own models, which may refuse a text or overrule their probabilities."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robust_repr import audit
from robust_repr.data.corpora import SAMPLE
from robust_repr.inference.model_file import load_predictor
from robust_repr.noise import apply_noise

STORED = Path(__file__).parents[1] / "releases" / "0.3.0"
ROWS = pd.read_csv(SAMPLE).head(40)
TEXTS, LABELS = ROWS["text"].tolist(), ROWS["label"].tolist()


@pytest.fixture(scope="module")
def model():
    return load_predictor(STORED / "robust_cnn.keras")


@pytest.mark.parametrize("off_topic", ["other", "positive"])
def test_the_audit_scores_what_predict_answers(model, off_topic):
    floor = float(np.median(model.predict_proba(TEXTS).max(axis=1)))
    abstention = dataclasses.replace(model.abstention, off_topic=off_topic, floor=floor)
    refusing = dataclasses.replace(model, abstention=abstention)
    labels = [off_topic] * 10 + LABELS[10:]
    assert refusing.predict(TEXTS) != model.predict(TEXTS)

    report = audit(refusing, TEXTS, labels, noises=["mask"], alphas=[0.5], attacks=["worst_typo"])
    for row, texts in enumerate([TEXTS, apply_noise("mask", TEXTS, 0.5)]):
        right = np.array(refusing.predict(texts)) == labels
        assert report.table["accuracy"][row] == pytest.approx(100 * right.mean())
    assert refusing.predict(report.flips["noisy_text"].tolist()) == report.flips["after"].tolist()
    assert off_topic in set(report.flips["after"])
