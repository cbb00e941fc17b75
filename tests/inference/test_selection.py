"""Sentence selection and the owner's rules, on one small model of a shop's messages."""

import dataclasses
import io
import itertools
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from robust_repr import TextClassifier
from robust_repr.errors import InputError
from robust_repr.inference.tasks import MultiLabel
from robust_repr.recipes import resolve_settings

SMALL = {"vectors": "none", "dimension": 16, "filters": 8, "learning_rate": 0.02, "epochs": 6}
SMALL |= {"teacher": "none", "refit": False}
TOPICS = {
    "delivery": ("parcel", "courier", "tracking", "package"),
    "refund": ("refund", "money", "repayment", "withdrawal"),
    "login": ("password", "login", "username", "passcode"),
}
FRAMES = "my {} is missing", "check my {} and {}", "{} problem", "wrong {} again", "{} or {} failed"
ROWS = [
    (frame.format(*pair), label)
    for label, words in TOPICS.items()
    for frame in FRAMES
    for pair in itertools.permutations(words, 2)
]
QUOTE = "\n\nOn 3 May 2022, Shop wrote:\n> check my refund and money\n> repayment or refund failed"
MAIL = f"Hello,\n\nmy parcel is missing\n\nKind regards,\nAda Obi{QUOTE}"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model = TextClassifier(**SMALL).fit(*zip(*ROWS, strict=True))
    model.save(path := tmp_path_factory.mktemp("shop") / "model.keras")
    return path


@pytest.fixture
def model(saved):
    """The model, without a default answer, which its random word vectors might give it."""
    loaded = TextClassifier.load(saved)
    return loaded._adopt(with_default(loaded.predictor_, None))


def with_default(predictor, default):
    selector = dataclasses.replace(predictor.selector, default=default)
    return dataclasses.replace(predictor, selector=selector)


def test_a_signature_and_a_quote_do_not_vote_unless_selection_is_turned_off(model):
    np.testing.assert_array_equal(*model.predict_proba([MAIL, "my parcel is missing"]))
    assert model.predict([MAIL]) == "delivery"
    assert "refund" in model.read([MAIL])[0]
    assert model.edit(select=False).predict([MAIL]) == "refund"
    with pytest.raises(InputError, match="no sentence selection"):
        model.edit(select=True)


def test_a_short_line_that_opens_with_a_greeting_is_a_message(model):
    assert model.predictor_.kept(["Hi, my parcel. Thanks!", "  Hi, my parcel."]) == 2 * [
        "my parcel."
    ]


def test_an_unrelated_sentence_is_dropped_and_related_ones_are_kept(model):
    chat = "we had a long walk by the river and then they went home to the city with him."
    texts = [
        f"{chat} My parcel is missing.",
        "My parcel is missing. Check my courier and tracking.",
    ]
    assert model.predictor_.kept(texts) == ["My parcel is missing.", texts[1]]


def test_a_short_line_and_a_message_of_thanks_alone_are_read_whole(model):
    texts = ["Parcel? Thanks!", "Parcel? Thanks!\n", "Hello!\nMany thanks.", "", "\n\n"]
    assert model.predictor_.kept(texts) == texts
    assert model.predictor_.kept([f"Thanks!{QUOTE}"]) == ["Thanks!"]


def test_skipping_text_never_turns_another_label_into_the_default(model):
    guarded = with_default(model.predictor_, (model.predictor_.labels.index("delivery"),))
    other = f"my password is missing{QUOTE}"
    assert guarded.predict([MAIL, other]) == ["refund", "login"]


@pytest.mark.slow
def test_harmless_lines_of_a_quote_do_not_dilute_the_line_that_counts(model):
    guarded = with_default(model.predictor_, (model.predictor_.labels.index("delivery"),))
    padding = "> Check my parcel and courier.\n> Tracking or package failed.\n"
    mail = f"parcel problem\n\nAl wrote:\n{padding}> Check my refund and money."
    assert guarded.reading_whole().predict([mail]) == ["delivery"]
    assert guarded.kept([mail]) == ["parcel problem > Check my refund and money."]


def test_a_model_of_spam_finds_its_default_label_and_spam_cannot_hide():
    spam = [f"win {a} cash {b} now" for a in ("free", "big") for b in ("prize", "bonus", "jackpot")]
    words = [
        "we",
        "you",
        "they",
        "were",
        "have",
        "will",
        "be",
        "at",
        "the",
        "with",
        "of",
        "and",
        "to",
        "it",
        "that",
        "for",
        "on",
        "not",
    ]
    ham = [" ".join(np.random.default_rng(i).choice(words, 6)) for i in range(90)]
    model = TextClassifier(**SMALL).fit(ham + 5 * spam, ["ham"] * 90 + ["spam"] * 30)
    hidden = [f"see you at the station\n{mark}\n> {spam[0]}" for mark in ("--", "Al wrote:")]
    assert model.predict(hidden).tolist() == ["spam", "spam"]


@pytest.mark.slow
def test_held_out_rows_turn_selection_off_where_the_label_is_in_the_quote(monkeypatch):
    monkeypatch.setattr("robust_repr.fitting.selection._default_answer", lambda *_: None)
    texts = [f"order {i} is here\n\nShop wrote:\n> {text}" for i, (text, _) in enumerate(ROWS)]
    model = TextClassifier(**SMALL).fit(texts, [label for _, label in ROWS])
    assert model.predictor_.selector is None and model.predict(texts[:1]) == ROWS[0][1]


def test_a_model_of_several_labels_skips_only_quotes_and_signatures(model):
    selector = dataclasses.replace(model.predictor_.selector, word_scores=None)
    tagger = dataclasses.replace(model.predictor_, selector=selector, task=MultiLabel([*TOPICS]))
    assert tagger.kept([MAIL]) == ["Hello,\n\nmy parcel is missing\n\nKind regards,"]
    assert not resolve_settings("hardened").select and not resolve_settings("paper").select


def test_an_explanation_marks_the_skipped_words_and_weighs_the_rest_as_if_alone(model):
    whole, alone = model.explain([MAIL, "my parcel is missing"])
    assert whole.word[~whole.skipped].tolist() == alone.word.tolist()
    assert not whole.weight[whole.skipped].any() and whole.skipped.sum() > 10
    np.testing.assert_allclose(whole.weight[~whole.skipped], alone.weight, atol=1e-5)


def test_a_file_with_selection_has_a_format_that_earlier_releases_refuse(saved):
    with zipfile.ZipFile(saved) as archive:
        assert json.loads(archive.read("robust_repr.json"))["format_version"] == 3


RULES = "text,read_as,label\nwd,withdrawal,\nparcle,parcle,\npaytm,,Refund\npaytm pin,,login\n"


def test_rules_respell_protect_and_label_but_leave_the_probabilities_alone(model, tmp_path):
    (tmp_path / "rules.csv").write_text(RULES)
    texts = ["My PAYTM parcel is missing", "paytmm parcel", "my paytm pin parcel", "paytmx1 parcel"]
    assert model.read(["wd parcle"]) == [["wd", "parcel"]]
    before = model.predict_proba(texts[:1])
    model.edit(tmp_path / "rules.csv")
    assert model.read(["WD parcle"]) == [["withdrawal", "parcle"]]
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert copy.predict(texts).tolist() == ["refund", "refund", "login", "delivery"]
    assert model.predict(600 * texts).tolist() == 600 * model.predict(texts).tolist()  # In batches.
    assert model.predict_proba(texts[:1]).argmax() == before.argmax() == 0
    assert model.predict([f"my parcel is missing{QUOTE} paytm"]) == "delivery"
    assert model.explain(texts[:1])[0].attrs["label"] == "refund"


@pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")
def test_a_rule_overrides_a_threshold_and_the_later_of_two_wins(model):
    assert model.predict(["zxqv"], precision=90).tolist() == [None]
    model.edit([("zxqv", None, "login"), ("ZXQV", None, "refund")])
    assert model.predict(["zxqv"], precision=90).tolist() == ["refund"]
    assert model.edit([]).predict(["zxqv"], precision=90).tolist() == [None]


def test_with_several_labels_a_rule_adds_its_label(model):
    task = MultiLabel(model.predictor_.labels)
    tagger = dataclasses.replace(model.predictor_, task=task)
    tagger = tagger.edited(model.edit([("paytm", "", "refund")]).predictor_.rules.rows)
    found = tagger.predictions(["paytm", "other"], np.array([[0.9, 0, 0]] * 2))
    assert found.answers() == [("delivery", "refund"), ("delivery",)]
    assert found.rules == ["paytm", None]


def test_edit_replaces_and_prints_the_rules(saved, cli, tmp_path):
    (tmp_path / "rules.csv").write_text(RULES)
    new = tmp_path / "new.keras"
    assert cli("edit", f"--model={saved}")[1] == "text,read_as,label\n"
    assert (
        cli("edit", f"--model={saved}", f"--rules={tmp_path}/rules.csv", f"--output={new}")[0] == 0
    )
    assert cli("edit", f"--model={new}")[1] == RULES.replace("Refund", "refund")
    assert "The rule for 'paytm' gave" in cli("explain", f"--model={new}", "paytm parcel")[1]
    assert cli("edit", f"--model={new}", "--noselect", f"--output={new}", "--overwrite")[0] == 0
    edited = TextClassifier.load(new)
    assert edited.predictor_.selector is None and edited.predict(["paytm parcel"]) == "refund"
    words = pd.read_csv(io.StringIO(cli("explain", f"--model={new}", MAIL, "--output=-")[1]))
    assert not words.skipped.any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,read_as,label\npaytm,,refnud\n", "gives the label 'refnud'"),
        ("text,read_as,label\na,b,\npaytm,,\n", "row 3 says nothing about 'paytm'"),
        ("text,read_as,label\n,b,\n", "row 2 has no text"),
        ("word,meaning\nwd,withdrawal\n", "not a table of rules"),
    ],
)
def test_a_bad_rule_is_named_and_nothing_is_written(saved, cli, tmp_path, content, message):
    (tmp_path / "rules.csv").write_text(content)
    flags = f"--rules={tmp_path}/rules.csv", f"--output={tmp_path}/new.keras"
    status, _, err = cli("edit", f"--model={saved}", *flags)
    assert status == 2 and message in err and not (tmp_path / "new.keras").exists()


@pytest.mark.slow
def test_edit_does_not_start_tensorflow(saved, tmp_path):
    flags = ["edit", f"--model={saved}", "--noselect", f"--output={tmp_path}/new.keras"]
    code = f"import sys; from robust_repr.cli.main import main; assert main({flags}) == 0;"
    subprocess.run(
        [sys.executable, "-c", code + "assert 'tensorflow' not in sys.modules"], check=True
    )
