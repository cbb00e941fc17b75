"""Several labels for one text: in Python, in files and in splits."""

import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from robust_repr._core.output import write_csv
from robust_repr.data.examples import Examples
from robust_repr.data.in_memory import as_labels, as_weights, indicator_matrix
from robust_repr.data.labels import flattened
from robust_repr.data.splits import hold_out, split_examples
from robust_repr.data.tables import ReadOptions, read_examples
from robust_repr.errors import InputError, InputWarning

TEXTS = ["late and broken", "it came late", "all was well", "it is broken"]
SETS = [("damage", "delay"), ("delay",), (), ("damage",)]
MATRIX = [[1, 1], [0, 1], [0, 0], [1, 0]]


def saved(folder, name, content):
    (folder / name).write_text(content)
    return folder / name


def table(header, cells):
    return header + "\n" + "".join(f"{t},{c}\n" for t, c in zip(TEXTS, cells, strict=True))


def json_lines(cells):
    return "\n".join(json.dumps({"text": t, "label": c}) for t, c in zip(TEXTS, cells, strict=True))


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
def test_lists_of_labels(kind):
    given = [kind(each[::-1]) for each in SETS]
    assert as_labels(given) == as_labels(pd.Series(given)) == SETS
    assert indicator_matrix(given) is None


@pytest.mark.parametrize(
    "kind", [list, np.array, sparse.csr_matrix, pd.DataFrame, lambda m: np.array(m, bool)]
)
def test_a_matrix_gives_the_positions_of_its_ones(kind):
    assert as_labels(kind(MATRIX)) == [(0, 1), (1,), (), (0,)]
    assert indicator_matrix(kind(MATRIX)).tolist() == MATRIX


def test_what_is_not_a_matrix():
    assert as_labels(np.array([[0], [1]])) == [0, 1]
    assert as_labels([[0, 2], [1, 2]]) == [(0, 2), (1, 2)]
    assert as_labels([["0", "1"], ["1", "1"]]) == [("0", "1"), ("1",)]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([["a"], "b"], "mix lists and single values"),
        ([["a"], [None]], "position 1 is None"),
        ([["a"], [1]], "mix strings and numbers"),
        (np.array([[0, 2], [1, 0]]), "one column"),
    ],
)
def test_bad_label_sets(labels, cause):
    with pytest.raises(InputError, match=cause):
        as_labels(labels)


def test_a_set_weighs_the_mean_of_its_labels():
    weights = as_weights(None, {"damage": 3}, SETS)
    assert weights == pytest.approx(np.array([2, 1, 1, 3]) / 1.75)


FILES = {
    "lists.jsonl": (json_lines(SETS), {}),
    "mixed.jsonl": (json_lines([["delay", "damage"], "delay", [], "damage"]), {}),
    "tuples.csv": (table("text,label", [f'"{each}"' for each in SETS]), {}),
    "arrays.csv": (table("text,label", [f"{np.array(each)}" for each in SETS]), {}),
    "postgres.csv": (table("text,label", ['"{' + ",".join(each) + '}"' for each in SETS]), {}),
    "joined.csv": (
        table("text,label", ["delay | damage", "delay", "[]", "damage|"]),
        {"options": ReadOptions(label_separator="|")},
    ),
    "spaces.csv": (
        table("text,label", [" ".join(each) or "[]" for each in SETS]),
        {"options": ReadOptions(label_separator="space")},
    ),
    "pandas.csv": (pd.DataFrame({"text": TEXTS, "label": map(list, SETS)}).to_csv(), {}),
    "named.csv": (
        table("text,damage,delay", ["1,1", "0,1", "0,0", "1.0,0"]),
        {"label_column": "damage,delay"},
    ),
    "range.csv": (
        table("text,damage,delay", ["x,x", "no,x", "no,no", "x,no"]),
        {"label_column": "damage:delay"},
    ),
    "known.csv": (
        table("text,paid,damage,delay", ["1,1,1", "0,0,1", "1,0,0", "0,1,0"]),
        {"known_labels": ["damage", "delay"], "need_labels": False, "multi_label": True},
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_each_form_of_file(tmp_path, name):
    content, arguments = FILES[name]
    examples = read_examples(saved(tmp_path, name, content), **arguments)
    assert (examples.texts, examples.labels) == (TEXTS, SETS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json_lines(MATRIX)),
        ("a.csv", table("text,label", [f'"{row}"' for row in MATRIX])),
        ("b.csv", table("text,label", ["[0 1]", "[1]", "[]", "[0]"])),
    ],
)
def test_a_row_of_ones_and_zeros_is_a_label_for_each_position(tmp_path, name, content):
    expected = [(0, 1), (1,), (), (0,)]
    assert read_examples(saved(tmp_path, name, content)).labels == expected
    assert as_labels(pd.Series(MATRIX)) == expected


def test_a_blank_is_unlabelled_and_an_empty_list_is_counted(tmp_path, caplog):
    path, unlabelled = saved(tmp_path, "a.jsonl", json_lines([["a", "b"], None, [], ["a"]])), []
    with caplog.at_level("INFO", "robust_repr"):
        assert read_examples(path, unlabelled=unlabelled).labels == [("a", "b"), (), ("a",)]
    assert unlabelled == [TEXTS[1]] and "1 rows have an empty list" in caplog.text


@pytest.mark.slow
def test_lists_in_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"text": TEXTS, "labels": map(list, SETS)}).to_parquet(tmp_path / "a.parquet")
    assert read_examples(tmp_path / "a.parquet").labels == SETS


def test_columns_of_ticks_are_found_with_a_warning(tmp_path):
    path = saved(tmp_path, "a.csv", table("text,damage,delay", ["1,1", "0,1", "0,0", "1,0"]))
    with pytest.warns(InputWarning, match="'damage', 'delay' is read as a label.*--label_column"):
        assert read_examples(path).labels == SETS
    assert read_examples(path, label_column="delay").labels == [1, 1, 0, 0]


def test_an_unanswered_row_is_not_a_row_without_labels(tmp_path):
    ticks = saved(tmp_path, "a.csv", table("text,damage,delay", ["1,1", "0,1", "0,", "1,0"]))
    nulls = saved(tmp_path, "a.jsonl", json_lines([SETS[0], SETS[1], None, SETS[3]]))
    for path, column in ((ticks, "2:3"), (nulls, None)):
        with pytest.warns(InputWarning, match="skipped 1 row without a label"):
            assert read_examples(path, label_column=column).labels == [SETS[0], SETS[1], SETS[3]]


def test_a_column_of_ticks_holds_nothing_else(tmp_path):
    path = saved(tmp_path, "a.csv", table("text,damage,delay", ["1,1", "0,-1", "0,0", "1,0"]))
    with pytest.raises(InputError, match="row 3, has '-1' in 'delay'"):
        read_examples(path, label_column="damage,delay")


def test_without_the_flag_a_joined_label_is_one_and_the_warning_names_the_flag(tmp_path):
    cells = ["damage;delay", "delay", "none", "damage"]
    with pytest.warns(InputWarning, match="--label_separator=';'"):
        assert read_examples(saved(tmp_path, "a.csv", table("text,label", cells))).labels == cells


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cells", [["a|b", "c,d"], ["[0, 5]", "[5, 9]"], ["[1]", "[2]"]])
def test_signs_in_a_label_do_not_split_it(tmp_path, cells):
    write_csv(tmp_path / "a.csv", pd.DataFrame({"text": TEXTS, "label": cells * 2}))
    assert read_examples(tmp_path / "a.csv").labels == cells * 2


def test_one_file_with_several_labels_makes_all_multi_label(tmp_path):
    first = saved(tmp_path, "a.csv", table("text,label", ["delay", "delay", "[]", "damage"]))
    second = saved(tmp_path, "b.jsonl", json_lines(SETS))
    assert read_examples([first, second]).labels == [("delay",), *SETS[1:], *SETS]
    with pytest.raises(InputError, match="row 1, has the labels 'damage', 'delay'"):
        read_examples(second, multi_label=False)


def test_joined_numbers_are_integers(tmp_path):
    path = saved(tmp_path, "a.csv", table("text,label", ['"10,2"', "2", "[]", "10"]))
    labels = read_examples(path, options=ReadOptions(label_separator=",")).labels
    assert labels == [(2, 10), (2,), (), (10,)]


@pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")
@given(st.lists(st.sets(st.sampled_from(["=a", "b|c", 'd "e"', "f,g", "007", "très"])), min_size=1))
def test_the_sets_that_we_write_read_back(tmp_path_factory, sets):
    path = tmp_path_factory.getbasetemp() / "sets.csv"
    answers = [tuple(sorted(each)) for each in sets]
    write_csv(path, pd.DataFrame({"text": "some words", "label": answers}))
    assert read_examples(path, multi_label=True).labels == answers


def tagged(count, seed, groups=False):
    """Examples with common labels, and five labels that have three examples each."""
    rng = random.Random(seed)
    sets = [{label for label in "abc" if rng.random() < 0.3} for _ in range(count)]
    for number, index in enumerate(rng.sample(range(0, count, 2), 15)):
        sets[index].add(f"rare{number % 5}")
    labels = [tuple(sorted(each)) for each in sets]
    names = [str(i // 2) for i in range(count)] if groups else None
    return Examples([f"text {i}" for i in range(count)], labels, list(range(count)), names)


@pytest.mark.parametrize("groups", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_rare_labels_are_trained_on_and_tested(seed, groups):
    examples = tagged(400, seed, groups)
    split = split_examples("a", examples, seed=seed)
    parts = split.train, split.validation, split.test
    assert sorted(row for part in parts for row in part.rows) == examples.rows
    sizes = Counter(flattened(examples.labels))
    assert all(set(flattened(part.labels)) == set(sizes) for part in (split.train, split.test))
    in_test = Counter(flattened(split.test.labels))
    assert all(abs(in_test[label] / sizes[label] - 0.2) < 0.06 for label in "abc")
    assert () in split.test.labels and abs(len(split.test) - 80) <= 15


@given(st.lists(st.sets(st.integers(0, 9), max_size=4), max_size=30), st.integers(0, 9))
def test_training_keeps_every_label(sets, seed):
    labels = [tuple(sorted(each)) for each in sets]
    rest, _ = hold_out(Examples([""] * len(sets), labels, list(range(len(sets)))), 0.2, seed)
    assert set(flattened(rest.labels)) == set(flattened(labels))


def test_test_labels_take_the_spelling_of_training():
    test = Examples(["x", "y"], [("A", "z"), ()], [1, 2])
    with pytest.warns(InputWarning, match="lacks: 'z'"):
        assert split_examples("a", tagged(60, 0), test=test).test.labels == [("a", "z"), ()]
