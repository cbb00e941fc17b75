import csv
import gzip
import io
import itertools
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.data.tables import is_table, read_examples, stream_texts
from robust_repr.data.tables.lines import MAX_CHARACTERS, LineReader
from robust_repr.errors import InputError, InputWarning

ROWS = [
    ("The café was great, really", "good"),
    ('He said "no"; twice', "bad"),
    ("NA", "null"),
    ("first line\nand the second", "bad"),
    ("007", "007"),
    ("don’t go there at all", "good"),
    ("so good that I came back", "NA"),
]


def delimited(rows, header=("text", "label"), **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows([header, *rows])
    return text.getvalue()


def pairs(examples):
    return list(zip(examples.texts, examples.labels, strict=True))


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write(content, name="data.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


CLEAN = delimited(ROWS)
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
VARIANTS = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16-unmarked.csv": CLEAN.encode("utf-16-be"),
    "utf32.csv": CLEAN.encode("utf-32"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no-last-newline.csv": CLEAN.rstrip(),
    "semicolons.csv": delimited(ROWS, delimiter=";"),
    "hint.csv": "sep=;\n" + delimited(ROWS, delimiter=";"),
    "tabs.tsv": delimited(ROWS, delimiter="\t"),
    "tabs.csv": delimited(ROWS, delimiter="\t"),
    "excel-unicode.txt": delimited(ROWS, delimiter="\t").encode("utf-16"),
    "all-quoted.csv": delimited(ROWS, quoting=csv.QUOTE_ALL),
    "backslashes.csv": CLEAN.replace('""no""', r"\"no\""),
    "spaces.csv": delimited(ROWS[:1], quoting=csv.QUOTE_ALL).replace('","', '" , "')
    + delimited(ROWS[2:], ROWS[1]),
    "title.csv": "Reviews\nExported,Monday\n,\n" + CLEAN,
    "title-other-names.csv": "Survey,\n\n" + delimited(ROWS, ("What they said", "Verdict")),
    "empty-rows.csv": "\n" + CLEAN.replace("good\n", "good\n\n,\n") + "\n\n",
    "header-case.csv": delimited(ROWS, (" TEXT ", "Label ")),
    "header-repeated.csv": delimited(ROWS[:3]) + "\ufeff" + delimited(ROWS[3:]),
    "no-header.csv": delimited(ROWS[1:], ROWS[0]),
    "index.csv": delimited([(i, *row) for i, row in enumerate(ROWS)], ("", "text", "label")),
    "numbered.csv": delimited(ROWS, (0, 1)),
    "last-separator.csv": delimited([(*row, "") for row in ROWS], ("text", "label", "")),
    "label-first.csv": delimited([row[::-1] for row in ROWS], ("kind", "said")),
    "packed.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines-unnamed": "\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "array.json": json.dumps(RECORDS, indent=2),
}


@pytest.mark.filterwarnings("error", "ignore:.*title.*--header_row")
@pytest.mark.parametrize("name", VARIANTS)
def test_variants_give_the_clean_result(save, name):
    assert pairs(read_examples(save(VARIANTS[name], name))) == ROWS


def test_windows_1252_is_read_even_when_it_shows_late(save):
    content = delimited([("plain words", "good")] * 30_000 + ROWS).encode("cp1252")
    with pytest.warns(InputWarning, match="Windows-1252") as caught:
        assert pairs(read_examples(save(content)))[-len(ROWS) :] == ROWS
    assert len(caught) == 1


CELLS = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cf"]) | st.sampled_from('\n\t",;|'))
TABLES = st.lists(
    st.tuples(CELLS.map(str.strip).filter(bool), st.sampled_from(["NA", "007", "a b", "x,y"])),
    min_size=1,
    max_size=8,
)


@given(
    TABLES,
    st.sampled_from(",;|\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_any_delimited_table_round_trips(save, rows, separator, encoding, ending, flip):
    if separator == "\t":  # A quoted text with tabs and line breaks can look like stray quotes.
        rows = [(text.replace("\t", " "), label) for text, label in rows]
    header, *body = [row[::-1] if flip else row for row in [("text", "label"), *rows]]
    content = delimited(body, header, delimiter=separator, lineterminator=ending)
    assert pairs(read_examples(save(content.encode(encoding)))) == rows


@given(TABLES, st.booleans())
def test_any_json_lines_round_trip(save, rows, escaped):
    lines = [json.dumps({"label": b, "text": a}, ensure_ascii=escaped) for a, b in rows]
    assert pairs(read_examples(save("\n".join(lines), "data.jsonl"))) == rows


@pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")
@given(
    st.binary() | st.text('ab1 ,;\t"\n\\{}[]:').map(str.encode),
    st.sampled_from([b"", b"text,label\n", b"__label__a ", b"\xff\xfe", b"\x1f\x8b", b"PAR1"]),
    st.sampled_from(["a.csv", "a.tsv", "a.jsonl", "a.txt"]),
)
def test_any_bytes_give_examples_or_a_message(save, content, start, name):
    try:
        examples = read_examples(save(start + content, name))
    except InputError as error:
        assert name in str(error) or "extra" in str(error)
    else:
        assert all(examples.texts) and examples.rows == sorted(set(examples.rows))


@given(
    st.lists(st.text("aé語😀\x85\u2028 ")), st.integers(1, 9), st.sampled_from(["utf-8", "utf-16"])
)
def test_lines_do_not_depend_on_how_bytes_arrive(lines, size, encoding):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return self.read(size)

    content = "".join(line + "\r\n" for line in lines).encode(encoding)
    assert list(LineReader().lines(Trickle(content), "pipe")) == lines


@pytest.mark.filterwarnings("ignore:.*quotes enclose")
@pytest.mark.parametrize(
    "texts",
    list(itertools.permutations(['"opens only', 'is 6 feet 2"', '"Best" film', "plain"], 3)),
)
def test_stray_quotes_in_a_tsv_swallow_no_rows(save, texts):
    rows = [(text, "good") for text in texts]
    first = "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows)
    last = "label\ttext\n" + "".join(f"{label}\t{text}\n" for text, label in rows)
    assert pairs(read_examples(save(first, "a.tsv"))) == rows
    assert pairs(read_examples(save(last, "a.tsv"))) == rows


def test_fasttext_lines(save):
    path = save("__label__a one, two\n\nthree __label__b\n__label__a\tfour\n", "train.txt")
    examples = read_examples(path)
    assert pairs(examples) == [("one, two", "a"), ("three", "b"), ("four", "a")]
    assert examples.rows == [1, 3, 4]


def test_a_folder_for_each_class(tmp_path):
    files = {"b/1.txt": "two\r\nlines".encode("utf-16"), "a/2.txt": "café".encode()}
    files |= {"a/.DS_Store": b"x", "a/photo.png": bytes(50) + b"x"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.warns(InputWarning, match="not text: 'photo.png'"):
        assert pairs(read_examples(tmp_path)) == [("café", "a"), ("two\nlines", "b")]
    (tmp_path / "a" / "deeper").mkdir()
    with pytest.raises(InputError, match="deeper is not a single text"):
        read_examples(tmp_path)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "-2", " 30"], [1, -2, 30]),
        (["7", "007"], ["7", "007"]),
        (["EU", "NA"], ["EU", "NA"]),
        (["1.5", "+1"], ["1.5", "+1"]),
    ],
)
def test_labels_are_integers_only_if_they_would_be_written_back_the_same(save, cells, labels):
    assert read_examples(save(delimited(("some text", cell) for cell in cells))).labels == labels


@pytest.mark.parametrize(
    ("cells", "labels"), [(["1", "2"], ["1", "2"]), ([1, 2.0], [1, 2]), ([1, "x"], ["1", "x"])]
)
def test_json_labels_keep_their_type(save, cells, labels):
    lines = [json.dumps({"text": "some text", "label": cell}) for cell in cells]
    assert repr(read_examples(save("\n".join(lines), "a.jsonl")).labels) == repr(labels)


def test_labels_that_differ_in_case_or_spaces_are_one_class(save):
    path = save("text,label\na,not  Spam\nb,not spam\nc,not spam \nd,spam\n")
    with pytest.warns(InputWarning, match="'not  Spam' read as 'not spam'"):
        assert read_examples(path).labels == ["not spam"] * 3 + ["spam"]


def test_rows_are_numbered_as_in_a_spreadsheet_and_gaps_are_reported(save):
    path = save('Title\ntext,label\n"two\nlines",a\n\nno label,\nshort\n,b\nlast,b\n')
    with pytest.warns(InputWarning) as caught:
        assert read_examples(path).rows == [3, 8]
    assert "skipped: 'Title'" in str(caught[0].message)
    assert "2 rows without a label (rows 5, 6)" in str(caught[1].message)
    assert "1 row without a text (row 7)" in str(caught[2].message)


def test_named_columns_are_joined_and_announced(save):
    path = save("Subject,Body,Team Name,Customer\nHi,Help me,it,A\n,Pay me,hr,a \n")
    notes = []
    examples = read_examples(
        path,
        text_columns=["subject", "2"],
        label_column="team_name",
        group_column="customer",
        announce=notes.append,
    )
    assert pairs(examples) == [("Hi Help me", "it"), ("Pay me", "hr")]
    assert examples.groups == ["a", "a"]
    assert list(stream_texts(path, text_columns=["subject,body"])) == examples.texts
    assert notes == [
        f"{path}: text from 'Subject' + 'Body', label from 'Team Name', group from 'Customer'"
    ]


def test_columns_are_found_by_content_in_a_file_sorted_by_label(save):
    rows = [(i, f"这个产品很好{i}", "好" if i < 1500 else "差") for i in range(2000)]
    examples = read_examples(save(delimited(rows, ("编号", "评论", "情感"))))
    assert pairs(examples) == [row[1:] for row in rows]


def test_a_label_that_is_also_a_column_name_is_not_the_header(save):
    rows = [(f"how are you on day {i}", ["question", "remark"][i % 2]) for i in range(4)]
    assert pairs(read_examples(save(delimited(rows, ("said", "kind"))))) == rows
    assert pairs(read_examples(save(delimited(rows[1:], rows[0])))) == rows


def test_labels_may_be_optional(save):
    path = save("text,shop\none,x\ntwo,x\n")
    assert read_examples(path, need_labels=False).labels == [None, None]
    assert pairs(read_examples(save(CLEAN), need_labels=False)) == ROWS


@pytest.mark.filterwarnings("ignore:.*Exported in May")
@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", 'one, two\n\n"three, four\n', ["one, two", "", '"three, four']),
        ("a.csv", 'text\none, two\n\n"three, four"\n\n', ["one, two", "", "three, four"]),
        ("a.csv", "Great phone\nBad, sadly\nFine\n", ["Great phone", "Bad, sadly", "Fine"]),
        ("a.csv", "Exported in May, by hand\n\ntext\none\ntwo\n", ["one", "two"]),
        ("a.csv", "id,text\n1,\n2,two\n", ["", "two"]),
    ],
)
def test_texts_without_labels(save, name, content, texts):
    assert list(stream_texts(save(content, name))) == texts


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "no rows of data"),
        ("a.csv", "id,label\n1,a\n2,b\n", "no text column"),
        ("a.csv", "text\none\ntwo\n", "no label column"),
        ("a.csv", "review,comment,label\na,b,c\n", "several.*'review', 'comment'.*--text_column"),
        ("a.csv", "text,x,y\n" + "a,1,3\nb,2,4\n" * 2, "several.*--label_column"),
        ("a.csv", "text,label\nfine,a\none, two,b\n", "row 3, has 3 cells"),
        ("a.csv", 'text,label\nfine,a\n"open,b\nmore,a\n', "row 3, opens a quote"),
        ("a.csv", 'text,label\n"Great, yes" ok\nmore,a\n', "row 2, opens a quote"),
        ("a.csv", "subject,body,label\na,b,c\n", "several.*'body', 'subject'.*joined"),
        ("a.csv", bytes(range(256)), "not text"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(9), "Save it as plain xlsx"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-20], "Cannot read"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": \n', "line 2, is not valid JSON"),
        ("a.jsonl", '{"text": "a", "label": [[0, 4, "name"]]}', "row 1.*as a label"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unusable_files_name_the_cause(save, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_examples(save(content, name))


def test_wrong_names_list_the_right_ones(save, tmp_path):
    with pytest.raises(InputError, match="no column 'body'.*'text', 'label'"):
        read_examples(save(CLEAN), text_columns=["body"])
    with pytest.raises(InputError, match="Cannot read .*absent.csv"):
        read_examples(tmp_path / "absent.csv")


def test_the_size_limit(save):
    long = "word, " * 1_000_000 + "end"
    assert read_examples(save(delimited([(long, "a")]))).texts == [long]
    for cell in ("x" * (MAX_CHARACTERS + 1), ("x" * 999 + "\n") * (MAX_CHARACTERS // 999)):
        with pytest.raises(InputError, match="(line|row) 2.*limit of 10,000,000"):
            read_examples(save(f'text,label\n"{cell}",a\n'))


def test_streaming_takes_constant_memory(save):
    def peak(count):
        path = save("id,text\n" + f"1,{'some words ' * 40}\n" * count)
        tracemalloc.start()
        assert sum(1 for _ in stream_texts(path)) == count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(30_000) < 1.5 * peak(3_000)


def test_is_table(tmp_path):
    assert is_table("a.CSV") and is_table("a.jsonl.gz") and is_table(tmp_path)
    assert not is_table("corpus.txt")


@pytest.mark.slow
def test_xlsx(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Data")
    for row in [["Title"], [], [None, "Text", "Label"], *([None, *row] for row in ROWS)]:
        sheet.append(row)
    sheet["C8"], sheet["C8"].number_format = 7, "000"
    path = tmp_path / "data.xlsx"
    book.save(path)
    with pytest.warns(InputWarning, match="only the sheet 'Data'"), pytest.warns(match="'Title'"):
        examples = read_examples(path)
    assert pairs(examples) == ROWS
    assert examples.rows == list(range(4, 11))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        read_examples(path)


@pytest.mark.slow
def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    import pandas as pd

    path = tmp_path / "data.parquet"
    pd.DataFrame(RECORDS).astype({"label": "category"}).to_parquet(path)
    assert pairs(read_examples(path)) == ROWS
    pd.DataFrame({"text": ["a", "b", "c"], "label": [1, None, 2]}).to_parquet(path)
    with pytest.warns(InputWarning, match="1 row without a label"):
        assert repr(read_examples(path).labels) == "[1, 2]"
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        read_examples(path)
