"""The audit of our own models, which may refuse a text or overrule their probabilities."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robust_repr import audit
from robust_repr.auditing.audited import answer_keys_of
from robust_repr.data.corpora import SAMPLE
from robust_repr.data.rules_file import Rule
from robust_repr.errors import InputError
from robust_repr.inference.abstention import PrecisionCurve
from robust_repr.inference.levels import Levels
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.selection import Selector
from robust_repr.inference.tasks import SingleLabel
from robust_repr.noise import apply_noise
from tests.noise.test_every_typo import brute_force, survivors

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


def selecting(model):
    """The model, skipping quotes and signatures, with a rule that overrules it."""
    model = dataclasses.replace(model, selector=Selector(200, None, 0.0, None))
    return model.edited([Rule("zorblat", None, "positive")])


def test_every_typo_equals_brute_force_with_selection_rules_and_refusals(model):
    refusing = dataclasses.replace(model.abstention, off_topic="other", expects_words=True)
    model = selecting(dataclasses.replace(model, abstention=refusing))
    # A typo in "wrote" hides the quote, and a typo in the rule's word may or may not be corrected.
    texts = ["bad\n\nAl wrote:\nzorblat", "bad\n> zorblat", "bad zorblat", "good", "a bad day"]
    report = audit(model, texts, noises=[], attacks=["every_typo"])
    survived = [row not in set(report.flips["row"]) for row in range(1, len(texts) + 1)]
    assert survived == survivors(model.predict, texts)
    assert survived[:2] == [False, True]

    copies = sorted(set(texts).union(*map(brute_force, texts)))
    probabilities = model.predict_proba(copies).round(5).tolist()
    outcomes = list(zip(map(tuple, probabilities), model.predict(copies), strict=True))
    keys = answer_keys_of(model)(copies)
    assert len(set(zip(keys, outcomes, strict=True))) == len(set(keys)) < len(copies) / 2


def test_rules_count_for_several_labels_too():
    model = load_predictor(STORED / "several_labels.keras")
    [label, *_] = (each for each in model.labels if each not in model.predict(["zorblat"])[0])
    ruled = model.edited([Rule("zorblat", None, label)])
    expected = [list(answer) for answer in ruled.predict(["zorblat", *TEXTS[:5]])]
    report = audit(
        {"a": model, "b": ruled}, ["zorblat", *TEXTS[:5]], expected, noises=[], attacks=[]
    )
    assert report.failures[["model", "row"]].to_numpy().tolist() == [["a", 1]]


def test_only_the_defences_that_a_model_lacks_are_offered(model):
    def lacks(**changes):
        changed = dataclasses.replace(
            model, settings=dataclasses.replace(model.settings, **changes)
        )
        return audit(changed, TEXTS, LABELS, noises=[], attacks=[]).origins["model"].lacks

    assert lacks() == {"hardening", "selection", "mishearing"}
    assert lacks(select=True, mishear=True, readings=False) == {"hardening", "spelling"}
    assert lacks(recipe="hardened", mishear=True) == set()


def test_noselect_audits_the_model_on_whole_texts(model, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("robust_repr.cli.audit.load_model", lambda _: selecting(model))
    (tmp_path / "mail.csv").write_text('text,label\n"bad\n> zorblat",negative\n')
    flags = f"--model=m --data={tmp_path}/mail.csv --output_dir={tmp_path}/out --overwrite"
    flags += " --noise=none --attack=none --min_accuracy=100"
    assert [cli("audit", *flags.split(), flag)[0] for flag in ("--select", "--noselect")] == [0, 1]


def test_a_model_with_levels_names_the_columns_that_it_needs(model):
    levels = Levels(("team", "topic"), (PrecisionCurve(),))
    model = dataclasses.replace(model, task=SingleLabel(["IT > a", "IT > b"]), levels=levels)
    with pytest.raises(InputError, match="Give --label_column=team,topic"):
        audit(model, ["a text"], ["IT"], noises=[], attacks=[])
