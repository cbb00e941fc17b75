import itertools
import math
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from robust_repr import audit
from robust_repr.auditing.scores import drop_interval, share_interval
from robust_repr.errors import InputError, InputWarning
from robust_repr.noise import NOISES, apply_noise, rewording

TEXTS = [f"{word} film number {i}" for i in range(20) for word in ("good", "poor")]
LABELS = ["pos", "neg"] * 20
FEW = {"noises": ["typo"], "alphas": [0.5], "attacks": ["worst_typo"], "edits": [1]}


def keyword(texts):
    return ["pos" if "good" in text.split() else "neg" for text in texts]


def chance(texts):
    return np.array([0.9 if label == "pos" else 0.2 for label in keyword(texts)])


def matrix(texts):
    return np.column_stack([1 - chance(texts), chance(texts)])


@pytest.fixture(autouse=True, scope="module")
def no_wordnet():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NLTK_DATA", "none")
        patch.setattr(rewording, "_folders", lambda _: [])
        yield


def test_the_table_agrees_with_counting_by_hand():
    labels = ["neg", *LABELS[1:]]
    report = audit(keyword, TEXTS, labels, noises=["typo", "mask"], attacks=[], seed=3)
    assert len(report.table) == 7
    clean = np.array(keyword(TEXTS))
    for row in report.table.iloc[1:].itertuples():
        noisy = np.array(keyword(apply_noise(row.noise, TEXTS, row.alpha, seed=3)))
        assert row.accuracy == pytest.approx(100 * np.mean(noisy == labels))
        assert row.drop == pytest.approx(97.5 - row.accuracy)
        assert row.flipped == pytest.approx(100 * np.mean(noisy != clean))
        scores = report.by_class.query("noise == @row.noise and alpha == @row.alpha")
        right = (noisy == labels)[np.array(labels) == "pos"]
        assert scores.set_index("label")["accuracy"]["pos"] == pytest.approx(100 * right.mean())


def test_the_default_audit_says_what_it_skipped():
    report = audit(keyword, TEXTS, LABELS)
    assert set(report.table["noise"]) == {"clean", "worst_typo", *NOISES} - set(report.skipped)
    assert {"synonym", "worst_synonym"} <= set(report.skipped)
    assert report.missing == []
    for shown in (str(report), report._repr_html_()):
        assert "Skipped synonym and worst_synonym" in shown
        assert "searched blindly" in shown
        assert "only an upper bound" in shown


def test_a_noise_that_adds_text_changes_every_text_unless_levels_are_given():
    table = audit(keyword, TEXTS, LABELS, noises=["distract", "typo"], attacks=[]).table
    assert table["alpha"].tolist() == [0, 1, 0.1, 0.2, 0.3] and table["changed"][1] == 100
    table = audit(keyword, TEXTS, LABELS, noises=["distract"], alphas=[0.2], attacks=[]).table
    assert table["alpha"].tolist() == [0, 0.2]


def test_an_attack_alone_gives_accuracy_and_queries():
    table = audit(matrix, TEXTS, LABELS, noises=[], attacks=["worst_typo"], edits=[1]).table
    assert table["accuracy"].tolist() == [100, 50]
    assert table["queries"].iloc[1] == 3 * 8


@pytest.mark.parametrize(
    "model",
    [
        chance,
        matrix,
        lambda texts: matrix(texts).tolist(),
        lambda texts: chance(texts)[:, None],
        lambda texts: np.log(matrix(texts)),
        lambda texts: pd.DataFrame({"pos": chance(texts), "neg": 1 - chance(texts)}),
        lambda texts: [{"pos": p, "neg": 1 - p} for p in chance(texts)],
        lambda texts: pd.Series(keyword(texts), dtype="category"),
        lambda texts: iter(keyword(texts)),
        lambda texts: [{"label": label.upper(), "score": 0.9} for label in keyword(texts)],
        lambda texts: [[{"label": label, "score": 0.9}] for label in keyword(texts)],
        lambda texts: [
            [{"label": "POS", "score": p}, {"label": "NEG", "score": 1 - p}] for p in chance(texts)
        ],
    ],
)
def test_every_form_of_answer_means_the_same(model):
    expected = audit(keyword, TEXTS, LABELS, **FEW).table
    pd.testing.assert_frame_equal(audit(model, TEXTS, LABELS, **FEW).table, expected)


@pytest.mark.parametrize("labels", [[1, 0], ["1", "0"], [1.0, 0.0], [True, False], ["10", "9"]])
def test_labels_of_any_type_match_the_columns(labels):
    assert audit(matrix, TEXTS, labels * 20, **FEW).table["accuracy"][0] == 100


def test_classes_order_the_columns_and_allow_labels_that_the_data_lacks():
    flipped = audit(lambda t: matrix(t)[:, ::-1], TEXTS, LABELS, classes=["pos", "neg"], **FEW)
    assert flipped.table["accuracy"][0] == 100
    one_class = audit(keyword, TEXTS[::2], LABELS[::2], classes=["pos", "neg"], **FEW)
    assert one_class.table["accuracy"].iloc[-1] == 0


@pytest.mark.parametrize("head", [LogisticRegression(), LinearSVC()])
def test_a_pipeline_and_its_methods_agree(head):
    pipeline = make_pipeline(CountVectorizer(), head).fit(TEXTS, LABELS)
    texts = pd.Series(TEXTS, index=range(100, 140))
    report = audit({"whole": pipeline, "method": pipeline.predict}, texts, LABELS, **FEW)
    typos = report.table.query("noise == 'typo'")["accuracy"]
    expected = 100 * pipeline.score(apply_noise("typo", TEXTS, 0.5), LABELS)
    assert typos.tolist() == pytest.approx([expected, expected])
    assert ["'method'" in note for note in report.notes if "blindly" in note] == [True]
    with pytest.warns(InputWarning, match="'neutral'"):
        audit(pipeline, TEXTS, ["neutral", *LABELS[1:]], **FEW)
    with pytest.raises(InputError, match="has the classes 'neg', 'pos'"):
        audit(pipeline, TEXTS, [0, 1] * 20, **FEW)


def test_several_models_get_identical_noise():
    seen = {"a": [], "b": []}
    models = {name: lambda t, log=log: log.extend(t) or keyword(t) for name, log in seen.items()}
    audit(models, TEXTS, LABELS, attacks=[])
    assert seen["a"] == seen["b"]
    assert len(set(seen["a"])) > len(TEXTS)


def test_without_labels_there_are_only_flips():
    report = audit(keyword, TEXTS, **FEW)
    assert not {"accuracy", "drop"} & set(report.table)
    assert report.table["flipped"].equals(audit(keyword, TEXTS, LABELS, **FEW).table["flipped"])
    assert "100.0% of 'pos' predictions change" in str(report)
    assert "50.0% of predictions change" in str(report)
    assert "50.0% of predictions change" in report._repr_html_()


@settings(max_examples=15)
@given(st.lists(st.text(st.characters(exclude_categories=[])), min_size=1, max_size=4))
def test_every_reported_flip_is_real_on_any_unicode(texts):
    def model(batch):
        return [sum(map(ord, text)) % 3 for text in batch]

    report = audit(model, texts, alphas=[0.7])
    flips = report.flips
    assert model(flips["text"]) == flips["before"].tolist()
    assert model(flips["noisy_text"]) == flips["after"].tolist()
    assert (flips["before"] != flips["after"]).all()
    assert len(flips) == round(report.table["flipped"].sum() * len(texts) / 100)
    assert report._repr_html_().encode()


def test_a_flip_that_the_model_does_not_repeat_is_not_reported():
    seen = set(TEXTS)

    def fickle(texts):
        answers = ["pos" if text in seen else "neg" for text in texts]
        seen.update(texts)
        return answers

    with pytest.warns(InputWarning, match="different answers"):
        report = audit(fickle, TEXTS, LABELS, **FEW)
    assert report.flips.empty


def test_a_models_warning_about_its_input_is_shown_once():
    def wary(texts):
        warnings.warn("Row 1 is too long.", InputWarning, stacklevel=1)
        return keyword(texts)

    with pytest.warns(InputWarning) as caught:
        audit(wary, TEXTS, LABELS, **FEW)
    assert len(caught) == 1


def test_own_noises_and_mask_token():
    def mask(text, alpha, rng):
        return text.upper()

    noises = ["mask", mask, lambda text, *_: text[1:], lambda text, *_: text]
    report = audit(keyword, TEXTS, LABELS, noises=noises, alphas=1, attacks=[], mask_token="good")
    assert report.table["noise"].tolist() == [
        "clean",
        "builtin_mask",
        "mask",
        "<lambda>",
        "<lambda>_2",
    ]
    assert report.table["changed"].tolist() == [0, 100, 100, 100, 0]
    assert set(report.flips.query("noise == 'builtin_mask'")["noisy_text"]) == {
        "good good good good"
    }


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: 1 / 0, "raised ZeroDivisionError"),
        (lambda texts: [{"pos": "pos"}[text] for text in texts], "raised KeyError"),
        (lambda texts: keyword(texts)[1:], "39 answers for 40 texts"),
        (lambda texts: keyword(TEXTS), "40 answers for"),
        (lambda texts: None, "returned NoneType"),
        (lambda texts: "pos", "returned str"),
        (lambda texts: matrix(texts) * np.nan, "NaN"),
        (lambda texts: [0.5 if text in TEXTS else math.nan for text in texts], "NaN"),
        (lambda texts: [None] * len(texts), "NaN or None"),
        (lambda texts: matrix(texts) * np.inf, "infinite"),
        (lambda texts: ["POSITIVE"] * len(texts), "unknown label 'POSITIVE'"),
        (lambda texts: [1] * len(texts), "unknown label 1"),
        (lambda texts: np.ones((len(texts), 3)), "scores for 3 classes"),
        (lambda texts: [[0.5] * (1 + i % 2) for i in range(len(texts))], "unequal length"),
        (lambda texts: [("pos", 0.9)] * len(texts), "not numbers"),
        (lambda texts: [{"label": "pos", "score": "high"}] * len(texts), "not numbers"),
        (lambda texts: [{"yes": 0.9, "no": 0.1}] * len(texts), "has the classes 'yes'"),
        ("model.keras", "is a str"),
    ],
)
def test_a_faulty_model_gets_a_clear_error(model, message):
    with pytest.raises(InputError, match=f"^The model 'mine' .*{message}"):
        audit({"mine": model}, TEXTS, LABELS, **FEW)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"texts": []}, "no texts"),
        ({"texts": pd.DataFrame({"text": TEXTS})}, "not DataFrame"),
        ({"labels": LABELS[1:]}, "40 texts but 39 labels"),
        ({"labels": [math.nan] * 40}, "Label 1 is nan"),
        ({"model": {}}, "empty"),
        ({"alphas": [2]}, "alphas must be"),
        ({"edits": []}, "edits must be"),
        ({"target_class": "other"}, "Use one of 'pos', 'neg'"),
        ({"target_class": "pos", "attacks": []}, "none is to run"),
        ({"noisy_texts": TEXTS[1:]}, "40 texts but 39 in"),
        ({"noisy_texts": [" "] * 40}, "no noisy text"),
        ({"noisy_texts": [1] * 40}, "Text 1 of 'noisy_texts' is 1"),
        ({"attacks": ["typo"]}, "Unknown attack"),
        ({"noises": [], "attacks": [], "labels": None}, "Choose a noise"),
        ({"noises": ["synonym"], "attacks": []}, "need WordNet"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(InputError, match=message):
        audit(**{"model": keyword, "texts": TEXTS, "labels": LABELS, **change})


@given(st.integers(0, 300), st.integers(0, 300))
def test_the_interval_of_a_share_is_wilsons(right, wrong):
    total = right + wrong + 1
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert share_interval(right, total)[1:] == pytest.approx(100 * np.array(expected), abs=1e-9)


def test_the_interval_of_a_drop_covers_the_truth_95_times_in_100():
    draws = np.random.default_rng(0).multinomial(300, [0.12, 0.05, 0.83], size=4000)
    intervals = itertools.starmap(drop_interval, ((*draw[:2], 300) for draw in draws))
    assert np.mean([low <= 7 <= high for _, low, high in intervals]) == pytest.approx(
        0.95, abs=0.015
    )


def test_an_audit_does_not_import_tensorflow():
    code = (
        "import sys, robust_repr\n"
        "robust_repr.audit(lambda t: [len(x) % 2 for x in t], ['some text'])._repr_html_()\n"
        "print({'tensorflow', 'keras'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_users_function_keeps_the_name_of_a_real_world_noise():
    def leet(text, alpha, rng):
        return text.upper()

    report = audit(keyword, TEXTS, LABELS, noises=["leet", leet], alphas=1, attacks=[])
    assert report.table["noise"].tolist() == ["clean", "builtin_leet", "leet"]
    assert report.flips.query("noise == 'leet'")["noisy_text"].str.isupper().all()
    assert "With leet at 100%" in str(report)


def test_noisy_twins_are_scored_on_the_rows_that_have_one():
    twins = ["g00d film", "p00r film", "good film!", "", *[None] * 35, math.nan]
    report = audit(keyword, TEXTS, LABELS, noises=[], attacks=[], noisy_texts={"typed": twins})
    row = report.table.iloc[1]
    assert (row["noise"], row["examples"], row["changed"]) == ("typed", 3, 100)
    assert row["drop"] == pytest.approx(100 / 3)
    assert report.by_class.query("noise == 'typed'")["drop"].tolist() == [50, 0]
    assert report.flips["noisy_text"].tolist() == ["g00d film"]
    assert "3 pairs" in report._repr_html_()


@pytest.mark.parametrize(("target", "drops"), [(None, [100, 100]), ("POS", [100, 0])])
def test_an_attack_can_be_aimed_at_one_class(target, drops):
    def brittle(texts):
        return [
            "pos" if ("good" in text) or ("poor" not in text and "p" in text) else "neg"
            for text in texts
        ]

    attack = {"noises": [], "attacks": ["every_typo"], "target_class": target}
    report = audit(brittle, TEXTS[:4], LABELS[:4], **attack)
    assert report.by_class.query("noise == 'every_typo'")["drop"].tolist() == drops


def test_every_typo_states_its_cost_before_it_asks(capsys):
    asked = []

    def steady(texts):
        asked.append((len(texts), capsys.readouterr().err))
        return ["pos"] * len(texts)

    report = audit(steady, ["a good one"], noises=[], attacks=["every_typo"], progress=True)
    said = next(text for count, text in asked if count > 1)
    assert f"up to {report.table['queries'][1]:.0f} copies of 1 texts" in said
    assert report.table["edits"].tolist()[1:] == [1]
    assert "certified" in str(report)
    assert "bound" not in str(report)


def test_labels_match_as_in_training_unless_the_model_tells_them_apart():
    assert audit(keyword, TEXTS, ["Pos", " NEG"] * 20, **FEW).table["accuracy"][0] == 100
    assert audit(matrix, TEXTS, ["1.0", "0.0"] * 20, **FEW).table["accuracy"][0] == 100
    cased = audit(matrix, TEXTS, ["a", "A"] * 20, classes=["a", "A"], **FEW)
    assert cased.table["accuracy"][0] == 0


def test_a_noise_that_changes_nothing_is_not_taken_for_robustness():
    report = audit(keyword, TEXTS, LABELS, noises=["apostrophe", "typo"], attacks=[])
    assert report.notes == [
        "No text was changed by apostrophe, so that is no evidence of robustness."
    ]
