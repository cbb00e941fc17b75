import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr._core.output import csv_cell, spreadsheet_safe, without_guard, write_csv


@given(st.lists(st.text("'=+-@＝ \t\r1.e", max_size=5), min_size=40, max_size=40))
def test_the_guard_is_undone_exactly(cells):
    assert [without_guard(spreadsheet_safe(cell)) for cell in cells] == cells


@pytest.mark.parametrize("start", [*"=+-@＝＋－＠\t\r", " =", "\n@", "\u3000＝", "'=", "''+"])
def test_whatever_starts_a_formula_is_guarded(start):
    assert spreadsheet_safe(f"{start}SUM(A1)") == f"'{start}SUM(A1)"


@pytest.mark.parametrize("cell", ["-5", "+1.5e-3", "-0,5", "'-5", "'tis", "'", "a=b", ""])
def test_numbers_and_plain_text_are_left_alone(cell):
    assert spreadsheet_safe(cell) == without_guard(cell) == cell


@pytest.mark.parametrize("separator", ";\t,\n\r")
def test_a_formula_after_any_separator_stays_inside_quotes(separator):
    assert csv_cell(f"a{separator}=1+1") == f'"a{separator}=1+1"'


def test_only_a_file_for_people_has_a_byte_order_mark(tmp_path):
    table = pd.DataFrame({"text": ["déçu", None], "score": [-0.25, None], 7: [1, 2]})
    write_csv(tmp_path / "script.csv", table)
    write_csv(tmp_path / "people.csv", table, for_people=True)
    plain = "text,score,7\r\ndéçu,-0.25,1\r\n,,2\r\n".encode()
    assert (tmp_path / "script.csv").read_bytes() == plain
    assert (tmp_path / "people.csv").read_bytes() == b"\xef\xbb\xbf" + plain


def test_a_row_of_one_empty_cell_does_not_vanish(tmp_path):
    write_csv(tmp_path / "one.csv", pd.DataFrame({"text": ["", "a"]}))
    with open(tmp_path / "one.csv", newline="") as file:
        assert list(csv.reader(file)) == [["text"], [""], ["a"]]
