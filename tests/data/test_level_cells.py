import json

import pytest

from robust_repr.data.tables import ReadOptions, read_examples
from robust_repr.errors import InputError, InputWarning

HEAD = "text,team,topic\nlate parcel,Post,Delay\nno refund yet,Money,Other\n"


def read(tmp_path, content, name="tickets.csv", **arguments):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return read_examples(tmp_path / name, label_column="team,topic", **arguments)


def test_columns_of_categories_are_combined(tmp_path):
    unlabelled = []
    with pytest.warns(InputWarning, match="'post' read as 'Post'"):
        more = "torn box,post,Other\nwho are you,Post,\nhello there,,\nbig sum,Money,a > b\n"
        found = read(tmp_path, HEAD + more, unlabelled=unlabelled)
    assert found.labels == [
        "Post > Delay",
        "Money > Other",
        "Post > Other",
        "Post",
        "Money > a > b",
    ]
    assert found.levels == found.take([0]).levels == ("team", "topic")
    assert unlabelled == ["hello there"]


def test_numeric_codes_are_categories_but_ticks_are_not(tmp_path):
    def lines(*pairs):
        return "\n".join(json.dumps({"text": "a b c", "team": a, "topic": b}) for a, b in pairs)

    assert read(tmp_path, lines((1, 10.0), (2, 20)), "a.jsonl").labels == ["1 > 10", "2 > 20"]
    ticks = read(tmp_path, lines((1, 0), (1, 1)), "b.jsonl")
    assert (ticks.labels, ticks.levels) == ([("team",), ("team", "topic")], ())


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ("torn box,,Damage", {}, "row 4, has 'Damage' but nothing in 'team'"),
        ("torn box,Post > Van,Damage", {}, "row 4, has '>'"),
        ("torn box,Post,Damage", {"label_separator": "|"}, "Drop --label_separator"),
    ],
)
def test_levels_that_cannot_be_combined_are_refused(tmp_path, row, options, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, HEAD + row, options=ReadOptions(**options))
