import dataclasses
from pathlib import Path

import numpy as np
from huggingface_hub import ModelCard

from robust_repr.inference.abstention import PrecisionCurve
from robust_repr.inference.card import Scores, model_card
from robust_repr.inference.model_file import load_predictor

MODEL = load_predictor(Path(__file__).parents[1] / "releases/0.3.0/robust_cnn.keras")


def test_the_hub_reads_a_card_with_the_labels_scores_and_credits():
    scores = Scores("Accuracy on 40 texts.", {"Clean": {"Model": 91.26, "TF-IDF": 80}})
    card = ModelCard(model_card(MODEL, scores))
    assert card.data.pipeline_tag == "text-classification" and card.data.language == ["en"]
    assert "| | Model | TF-IDF |\n|---|---|---|\n| Clean | 91.3 | 80.0 |\n" in card.text
    assert all(f"| {label} |" in card.text for label in MODEL.labels)
    assert "wordfreq" in card.text


def test_labels_stay_text_and_local_paths_stay_private():
    task = type(MODEL.task)(["a|b\n# <img src=x>", "[x](y) _a_b_"])
    settings = dataclasses.replace(MODEL.settings, vectors="/home/me/v.txt", teacher="/home/me/t")
    card = model_card(dataclasses.replace(MODEL, task=task, settings=settings))
    assert r"| 0 | a\|b\\n\# \<img src=x\> |" in card and r"| \[x\](y) \_a_b\_ |" in card
    assert "/home/me" not in card


def test_only_supported_precision_targets_are_listed():
    confidences = np.linspace(1, 0.5, 5000)
    is_right = np.arange(5000) % 16 > 0  # 93.75% at any confidence.
    card = model_card(MODEL, curve=PrecisionCurve.measure(confidences, is_right, 5000))
    assert "| 90 | 0.5 | 100 |" in card and "| 95 |" not in card
