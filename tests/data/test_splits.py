import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.data.duplicates import duplicate_groups
from robust_repr.data.examples import Examples
from robust_repr.data.splits import (
    copies_of_earlier,
    cross_validation,
    hold_out,
    split_examples,
    warn_of_conflicts,
    without_outdated_labels,
)
from robust_repr.errors import InputError, InputWarning


def examples(labels, groups=None, texts=None):
    rows = list(range(1, len(labels) + 1))
    return Examples(texts or [f"text {row}" for row in rows], list(labels), rows, groups)


@given(st.lists(st.integers(0, 5), max_size=200), st.floats(0.05, 0.5), st.integers(0, 99))
def test_hold_out_is_a_stratified_partition(labels, share, seed):
    data = examples(labels)
    rest, held = hold_out(data, share, seed)
    assert sorted(rest.rows + held.rows) == data.rows
    assert set(rest.labels) == set(labels)
    for label, size in Counter(labels).items():
        assert abs(held.labels.count(label) - share * size) <= 1 + math.sqrt(size) / 2
    assert hold_out(data, share, seed) == (rest, held)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abcdefghijkl")), max_size=80))
def test_a_group_stays_in_one_part(pairs):
    data = examples([label for label, _ in pairs], [group for _, group in pairs])
    rest, held = hold_out(data, 0.2, 0)
    assert sorted(rest.rows + held.rows) == data.rows
    assert not set(rest.groups) & set(held.groups)
    assert set(rest.labels) == set(data.labels)


def test_groups_are_stratified_too():
    groups = [str(group) for group in range(300) for _ in range(1 + group % 5)]
    labels = ["rare" if int(group) % 7 == 0 else "common" for group in groups]
    split = split_examples("tickets", examples(labels, groups))
    for label, size in Counter(labels).items():
        assert split.test.labels.count(label) == pytest.approx(0.2 * size, rel=0.2)
        assert split.validation.labels.count(label) == pytest.approx(0.08 * size, rel=0.35)


def test_rows_without_a_group_are_not_one_group():
    assert len(hold_out(examples("ab" * 50, [""] * 100), 0.2, 0)[1]) in range(14, 27)


def test_large_groups_still_give_a_test_part():
    split = split_examples("tickets", examples("ab" * 20, ["x"] * 20 + ["y"] * 20))
    assert (len(split.train), len(split.test)) == (20, 20)


def test_a_class_with_one_example_is_trained_on():
    with pytest.warns(InputWarning, match=r"one example of 'c' \(row 41\)"):
        split = split_examples("tickets", examples("ab" * 20 + "c"))
    assert "c" in split.train.labels


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (examples("aaaa"), "only the label 'a'"),
        (examples("abcdefgh"), "too few examples"),
        (examples("ab" * 9, ["x"] * 18), "too few groups"),
    ],
)
def test_unusable_data_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        split_examples("tickets", data)


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        (["1", "2", "other"], [1, 2], ["1", "2"]),
        ([1, 2], ["1", "2.0"], [1, 2]),
        (["Spam", "not spam"], ["spam", "Not  Spam"], ["Spam", "not spam"]),
    ],
)
def test_test_labels_take_the_form_of_the_training_ones(train, test, expected):
    split = split_examples("train", examples(train * 10), test=examples(test), test_name="test")
    assert split.test.labels == expected
    assert len(split.train) + len(split.validation) == 10 * len(train)


def test_test_labels_that_training_lacks():
    with pytest.warns(InputWarning, match="lacks: 'c'"):
        split_examples("train", examples("ab" * 10), test=examples("abc"))
    with pytest.raises(InputError, match="same labels in both"):
        split_examples("train", examples("ab" * 10), test=examples([0, 1]))


def sentences(count):
    chance = random.Random(0)
    words = ["".join(chance.choices("aeioubdklmnprst", k=5)) for _ in range(500)]
    return [" ".join(chance.sample(words, 8)) for _ in range(count)]


@pytest.mark.parametrize(
    ("other", "is_copy"),
    [
        ("PLEASE  send my new card to the office today", True),
        ("Please send my new card to the office today ref 88213", True),
        ("Please send my new card to the office today, Maria", True),
        ("Please send my old card to the office today", True),
        ("Please cancel the card that you sent me", False),
    ],
)
def test_near_copies(other, is_copy):
    first, second = duplicate_groups(["Please send my new card to the office today", other])
    assert (first == second) == is_copy


def test_copies_stay_in_one_part_and_count_once():
    originals = sentences(200)
    texts = [
        *originals,
        *originals,
        *(f"{text} ref {1000 + i}" for i, text in enumerate(originals)),
    ]
    split = split_examples("tickets", examples("ab" * 300, texts=texts))
    parts = [
        {row % 200 for row in part.rows} for part in (split.train, split.validation, split.test)
    ]
    assert sum(map(len, parts)) == 200
    assert 3 * len(split.test.distinct()) == len(split.test)


def test_a_row_keeps_its_part_when_rows_are_added_and_reordered():
    rows = examples("abcde" * 240, texts=sentences(1200))
    before = split_examples("rows", rows.take(range(1000)))
    after = split_examples("rows", rows.take(range(1199, -1, -1)))
    trained = set((before.train + before.validation).rows)
    assert len(trained.intersection(after.test.rows)) <= 0.05 * len(after.test)


def test_equal_texts_under_two_labels_are_named_unless_a_later_file_corrects_one():
    rows = Examples(["late", "broken", "Late"], ["a", "b", "b"], [2, 3, 2], files=["x", "x", "y"])
    with pytest.warns(InputWarning, match="'late' is .*'a' in row x:2"):
        warn_of_conflicts("rows", rows)
    assert without_outdated_labels(rows).texts == ["broken", "Late"]


@pytest.mark.parametrize("seed", range(12))
def test_a_template_that_fills_the_file_is_trained_on(seed):
    codes = [f"Use {100_000 + 7 * i} to sign in within five minutes" for i in range(400)]
    data = examples("ab" * 50 + "a" * 400, texts=sentences(100) + codes)
    split = split_examples("messages", data, seed=seed)
    assert set(codes) <= set(split.train.texts)
    assert 12 <= len(split.test) <= 28
    assert all(set(codes) <= set(rest.texts) for rest, _ in cross_validation(data, seed))


FORM = (
    "## What happened\n{}\n## How to reproduce it\nList each step that leads to the problem\n"
    "## Checklist\nI have searched the open reports, I run the latest version, and I agree to "
    "follow the rules of this project in every reply"
)


@pytest.mark.parametrize(("in_form", "words"), [(200, 8), (30, 4), (200, 2)])
def test_a_shared_form_alone_makes_no_copy(in_form, words):
    own = [" ".join(text.split()[:words]) for text in sentences(200)]
    texts = [FORM.format(text) for text in own[:in_form]] + own[in_form:]
    train, test = examples("ab" * 100, texts=texts).parted(range(0, 200, 5))
    copied = examples("b", texts=[f"{texts[1].upper()} ticket 4471"])
    assert copies_of_earlier(train, test + copied) == {40: 0}


def test_a_long_template_with_one_slot_is_one_text():
    towns = [text.split()[0] for text in sentences(30)]
    assert len(set(duplicate_groups([FORM.format(town) for town in towns], ["a"] * 30))) == 1


def test_cross_validation_scores_each_row_once_unless_its_class_would_be_lost():
    texts = sentences(31)
    data = examples("abc" * 10 + "d" + "a", texts=[*texts, texts[0]])
    folds = cross_validation(data, 0)
    assert len(folds) == 5
    assert sorted(row for _, held in folds for row in held.rows) == [*range(1, 31), 32]
    for rest, held in folds:
        assert set(rest.labels) == set("abcd") and not set(rest.texts) & set(held.texts)
