import pandas as pd
import pytest

from robust_repr.cli.own_data import folds_if_small, own_splits, warn_if_teacher_knows
from robust_repr.cli.run import _fold_settings
from robust_repr.data.corpora import SAMPLE
from robust_repr.errors import InputError, InputWarning
from robust_repr.evaluation.run_folder import write_run
from robust_repr.settings import Settings

ROWS = pd.read_csv(SAMPLE)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes each table to a file, and returns the flags that name the files."""
    monkeypatch.chdir(tmp_path)

    def write(**tables):
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False)
        return {name: [f"{name}.csv"] for name in tables}

    return write


def test_copied_test_rows_are_named(files):
    given = files(data=ROWS[:100], test_data=pd.concat([ROWS[200:210], ROWS[5:6]]))
    with pytest.warns(InputWarning, match=r"1 of the 11 .*: row 12 \(training row 7\)\."):
        own_splits(given, [0])


def test_corrections_replace_equal_texts_and_are_never_scored(files):
    tested = own_splits(files(data=ROWS), [0])[0].test
    near = f"{tested.texts[1]} ref 5512"
    fixes = [(tested.texts[0], "NEGATIVE"), (tested.texts[0].upper(), "POSITIVE")]
    fixes = pd.DataFrame([*fixes, (near, tested.labels[1].upper())], columns=["text", "label"])
    [split] = own_splits(files(data=ROWS, corrections=fixes), [0])
    assert split.corrections.texts == [tested.texts[0].upper(), near]
    assert split.corrections.labels[0] == "positive"
    assert tested.texts[0] not in (split.train + split.validation + split.test).texts
    assert tested.texts[1] in split.train.texts

    given = files(data=ROWS[:200], test_data=ROWS[200:], corrections=ROWS[200:220])
    assert own_splits(given, [0])[0].test.texts == ROWS.text[220:].tolist()


def test_corrections_with_other_labels(files):
    with pytest.warns(InputWarning, match="lacks: 'mixed'"):
        own_splits(files(data=ROWS, corrections=ROWS[:1].assign(label="mixed")), [0])
    numbered = ROWS.assign(label=(ROWS.label == "positive").astype(int))
    with pytest.raises(InputError, match="same labels"):
        own_splits(files(data=numbered, corrections=ROWS[:1]), [0])


def test_only_a_small_test_set_of_our_own_gives_way_to_folds(files):
    def folds(**tables):
        given = files(**tables)
        return folds_if_small(given, own_splits(given, [0])[0], 0)

    assert folds(data=ROWS) == folds(data=ROWS[:60], test_data=ROWS[300:310]) == []
    for fold in folds(data=ROWS[:60], validation_data=ROWS[300:310]):
        assert len(fold.train) + len(fold.test) == 60
        assert fold.validation.texts == ROWS.text[300:310].tolist()

    small, paying = folds(data=ROWS[:60]), Settings(teacher_queries=1000)
    assert sum(len(fold.test) for fold in small) == 60
    assert _fold_settings(paying, small, {"unlabelled": []}).teacher_queries <= 48


def test_rows_that_a_saved_teacher_was_trained_on_are_not_scored(files, tmp_path):
    write_run(tmp_path / "old", {}, {}, None, overwrite=False, trained_on=ROWS.text[:380].tolist())
    given = files(data=ROWS) | {"teacher": "old+tfidf"}
    [split] = own_splits(given, [0])
    assert len(split.train) + len(split.validation) + len(split.test) == 400
    tested = [text for fold in folds_if_small(given, split, 0) for text in fold.test.texts]
    assert sorted(tested) == sorted(ROWS.text[380:])

    given = files(data=ROWS[:370]) | {"teacher": "old/model.keras"}
    [split] = own_splits(given, [0])
    assert folds_if_small(given, split, 0) == []
    with pytest.warns(InputWarning, match="scores are too high"):
        warn_if_teacher_knows(given, [split])
