from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.data.examples import Examples, Split
from robust_repr.data.splits import hold_out, split_examples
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
        assert abs(held.labels.count(label) - share * size) <= 1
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
        assert split.test.labels.count(label) == pytest.approx(0.2 * size, abs=3)
        assert split.validation.labels.count(label) == pytest.approx(0.08 * size, abs=3)


def test_rows_without_a_group_are_not_one_group():
    assert len(hold_out(examples("ab" * 50, [""] * 100), 0.2, 0)[1]) == 20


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


def test_repeats_count_across_parts_only():
    parts = (["a b", "a b", "c"], ["A  b", "d"], ["d", "e", "e"])
    split = Split("x", "x", 0, *(examples([0] * len(texts), texts=texts) for texts in parts))
    assert repeated_texts(split) == 2
