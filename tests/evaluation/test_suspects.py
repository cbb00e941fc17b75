import random

import numpy as np
import pandas as pd
import pytest

from robust_repr.data.examples import Examples
from robust_repr.evaluation.labelling import rank_suspects
from robust_repr.inference.tasks import MultiLabel, SingleLabel

TOPICS = {
    "=money": ["refund", "invoice", "charge", "payment", "price"],
    "post": ["parcel", "delivery", "courier", "late", "tracking"],
    "\x1b[31mrepair": ["broken", "screen", "crack", "battery", "faulty"],
}


def test_the_least_likely_label_comes_first_and_equal_texts_are_named():
    examples = Examples(["w", "x", "Same  text", "same text", "z"], [*"aabab"], [2, 3, 4, 5, 6])
    first = np.array([0.9, 0.3, 0.4, 0.6, 0.95])
    table = rank_suspects(examples, SingleLabel("ab"), np.column_stack([first, 1 - first]))
    assert table.row[:2].tolist() == [6, 3] and table.doubt.tolist() == [0.95, 0.7, 0.4, 0.4]
    assert table.likelier_label[:2].tolist() == ["a", "b"]
    assert dict(zip(table.row, table.conflicts_with, strict=True)) == {6: "", 3: "", 4: "5", 5: "4"}


def test_with_several_labels_a_missing_one_is_as_suspect_as_a_wrong_one():
    examples = Examples([*"xyz"], [("a",), ("a", "b"), ()], [1, 1, 2], files=["f", "g", "g"])
    probabilities = np.array([[0.9, 0.99], [0.9, 0.2], [0.1, 0.1]])
    table = rank_suspects(examples, MultiLabel("ab"), probabilities)
    assert table[["file", "row"]].to_numpy().tolist() == [["f", 1], ["g", 1]]
    assert table.likelier_label.tolist() == [("a", "b"), ("a",)]


def test_one_of_several_labels_is_not_doubted_merely_for_being_below_a_half():
    examples = Examples([*"abcdefghij"], [("a",)] * 2 + [()] * 8, list(range(10)))
    probabilities = np.array([[0.4], [0.05]] + [[0.1]] * 8)
    assert rank_suspects(examples, MultiLabel("a"), probabilities).row.tolist() == [1]


@pytest.fixture
def data(tmp_path):
    """A file whose rows 2 and 3 are mislabelled, and whose last row contradicts row 5."""
    rng = random.Random(0)
    rows = [
        (f"{' '.join(rng.sample(words, 3))} {i}", label)
        for i in range(20)
        for label, words in TOPICS.items()
    ]
    rows[0], rows[1] = (rows[0][0], "post"), (rows[1][0], "=money")
    table = pd.DataFrame([*rows, (rows[3][0].upper(), "post")], columns=["text", "label"])
    table.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_the_command_finds_planted_mistakes(cli, data):
    output = data.with_name("suspects.csv")
    status, out, _ = cli("suspects", f"--data={data}", "--vectors=none", f"--output={output}")
    assert status == 0 and "row 3: =money -> post" in out and "\x1b" not in out
    assert "row 5: =money, but row 62 has another label" in out
    table = pd.read_csv(output)
    assert set(table.row[:3]) == {2, 3, 62} and 5 in set(table.row)
    assert table.set_index("row").likelier_label[2] == "'=money"


def test_bad_input_gets_one_line_and_loses_nothing(cli, data):
    one_label = data.with_name("one.csv")
    one_label.write_text("text,label\na b,x\nc d,x\n")
    cases = {
        "--data is missing": [],
        "would replace --data": [f"--data={data}", f"--output={data}", "--overwrite"],
        "only the label 'x'": [f"--data={one_label}", "--vectors=none"],
    }
    for cause, flags in cases.items():
        status, out, err = cli("suspects", *flags)
        assert (status, out) == (2, "") and cause in err.splitlines()[-1]


def test_a_template_that_is_never_held_out_hides_no_mistake(cli, data):
    with open(data, "a", encoding="utf-8") as file:
        file.writelines(f"courier code {i} for the parcel,post\n" for i in range(200))
    status, out, _ = cli("suspects", f"--data={data}", "--vectors=none")
    assert status == 0 and "row 3: =money -> post" in out and "courier code" not in out
