import pytest

from robust_repr import TextClassifier
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError, InputWarning
from robust_repr.fitting.distillation.class_names import class_descriptions, with_class_names
from robust_repr.fitting.job import NEVER, deal_folds
from tests.checkpoints import GOOD, reviews


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ({"card_arrival": "", "LostPIN": "a code"}, ["card arrival", "lost pin: a code"]),
        ({0: "", 1: ""}, []),
        ({"T17": "", "T18": "refunds"}, ["refunds"]),
        ({"LABEL_0": "", "LABEL_1": ""}, []),
        ({"退款": "", "Rückgabe": ""}, ["退款", "rückgabe"]),
    ],
)
def test_only_telling_names_are_used(classes, expected):
    assert list(class_descriptions(classes).values()) == expected


def test_a_name_joins_a_class_of_few_rows_and_is_never_held_out():
    rows = Examples(reviews(12)[0], ["praise"] * 10 + ["complaint"] * 2, list(range(1, 13)))
    named = with_class_names(rows, rows.take([]), {"question": ""})
    assert named.texts[12:] == named.labels[12:] == ["complaint", "question"]
    assert (deal_folds(named, 0) == NEVER).tolist() == [False] * 12 + [True] * 2
    with pytest.raises(InputError, match="No row has the class 'T1'"):
        with_class_names(rows, rows.take([]), {"T1": ""})


@pytest.mark.slow
def test_a_function_and_no_labelled_row_give_a_model_that_promises_nothing():
    def label(texts):
        return [int(bool(set(GOOD) & set(text.split()))) for text in texts]

    small = {"vectors": "none", "dimension": 16, "filters": 8, "learning_rate": 0.02}
    model = TextClassifier(**small, teacher=label).fit(reviews(200)[0], classes=[0, 1])
    texts = reviews(50, 1)[0]
    assert model.score(texts, label(texts)) > 0.9
    with pytest.warns(InputWarning, match="no record of held-out rows"):
        model.predict(texts, precision=90)
