import dataclasses
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

from robust_repr import TextClassifier, audit
from robust_repr.errors import InputError
from robust_repr.evaluation.wording import CASCADE, OURS, losses
from robust_repr.fitting.cascade import _margin
from robust_repr.inference.tasks import SingleLabel
from tests.checkpoints import reviews

# A CNN that hardly learns, so that its second stage has work to do.
WEAK = {"vectors": "none", "dimension": 4, "filters": 2, "epochs": 1, "learning_rate": 1e-5}
WEAK |= {"teacher": "none", "naive_bayes": 0, "refit": False, "model": "cascade"}
TEXTS, LABELS = reviews(40, 1)


@pytest.fixture(scope="module")
def saved(tiny_encoder, tmp_path_factory):
    model = TextClassifier(**WEAK, pretrained=str(tiny_encoder)).fit(*reviews(400))
    model.save(path := tmp_path_factory.mktemp("cascade") / "model.keras")
    return model, path


def test_the_encoder_mends_what_the_cnn_is_unsure_of_and_nothing_else(saved):
    predictor = saved[0].predictor_
    alone = predictor.first
    assert np.mean(np.array(alone.predict(TEXTS)) == LABELS) < 0.8 < saved[0].score(TEXTS, LABELS)

    margins = predictor.task.margins(alone.predict_proba(TEXTS))
    half = dataclasses.replace(predictor, margin=np.median(margins))
    changed = half.logits(TEXTS) != alone.logits(TEXTS)
    assert changed.any(axis=1).tolist() == (margins < half.margin).tolist()


def test_a_negated_text_goes_to_the_encoder_however_sure_the_cnn_is(saved):
    sure = dataclasses.replace(saved[0].predictor_, margin=0)
    texts = ["a good film", "not a good film", "it isn't good", "far from good", "a notable film"]
    changed = (sure.logits(texts) != sure.first.logits(texts)).any(axis=1)
    assert changed.tolist() == [False, True, True, True, False]


def test_its_file_and_any_batch_give_the_same_probabilities(saved):
    model, path = saved
    texts = ["", "a dreadfull story", "😀 неизвестно", *TEXTS[:5]]
    for copy in (TextClassifier.load(path), pickle.loads(pickle.dumps(model))):
        singly = [copy.predict_proba([text])[0] for text in texts]
        np.testing.assert_allclose(singly, model.predict_proba(texts), atol=1e-6)


def test_it_is_explained_audited_and_promises_a_precision(saved):
    model, _ = saved
    [words] = model.explain(["the film was lovely"], label="good")
    assert words.word[words.weight.idxmax()] == "lovely"
    table = audit(model, TEXTS[:6], LABELS[:6], noises=[], attacks=["every_typo"]).table
    assert table.accuracy[0] == 100 * model.score(TEXTS[:6], LABELS[:6]) >= table.accuracy[1]
    answers = model.predict(TEXTS, precision=80)
    assert np.mean(answers == np.array(LABELS)) > 0.8


def test_it_exports_as_a_package_but_not_as_a_graph(saved, cli, tmp_path):
    flags = f"--model={saved[1]}", f"--output={tmp_path / 'out'}"
    status, _, err = cli("export", *flags)
    assert status == 2 and "--format=package" in err and not (tmp_path / "out").exists()
    assert cli("export", *flags, "--format=package", "--name=mine")[0] == 0


def test_a_file_without_its_second_stage_is_damaged(saved, tmp_path):
    with zipfile.ZipFile(saved[1]) as whole, zipfile.ZipFile(tmp_path / "a.keras", "w") as part:
        for name in set(whole.namelist()) - {"second.weights.h5"}:
            part.writestr(name, whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        TextClassifier.load(tmp_path / "a.keras")


def test_the_margin_lies_just_past_the_texts_whose_answers_the_encoder_mends():
    task, sureness = SingleLabel([0, 1]), np.linspace(0.505, 0.995, 50)
    first = task.logits(np.column_stack([sureness, 1 - sureness]))
    joined = np.where(sureness[:, None] < 0.6, [0, 5], first)
    assert _margin(task, first, joined, np.ones(50)) == pytest.approx(0.21, abs=1e-3)


def test_a_run_says_what_the_cascade_would_gain_and_cost():
    methods = [OURS, f"{CASCADE} (40% of texts go to the encoder)"]
    [sentence] = losses(pd.DataFrame({"method": methods, "accuracy": [80.0, 88.0]}))
    assert "would gain 8.0 points of accuracy" in sentence and "MB" in sentence


@pytest.mark.slow
def test_it_takes_its_teachers_encoder_and_gives_several_labels(tiny_encoder):
    texts, labels = reviews(200)
    answers = [
        [label, *["film"] * ("film" in text)] for text, label in zip(texts, labels, strict=True)
    ]
    options = WEAK | {"teacher": str(tiny_encoder), "teacher_texts": 300}
    model = TextClassifier(**options).fit(texts, answers)
    given = model.predict(TEXTS)
    assert np.mean([label in each for label, each in zip(LABELS, given, strict=True)]) > 0.8
