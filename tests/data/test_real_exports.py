"""Files as pandas, R, spreadsheets, databases and labelling tools write them."""

import io
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robust_repr.data import streaming
from robust_repr.data.tables import ReadOptions, read_examples, stream_texts
from robust_repr.errors import InputError, InputWarning

TEXTS = ["the soup was cold", "a warm welcome for us", "no table was free", "we will come again"]
LABELS = ["bad", "good", "bad", "good"]
ROWS = list(zip(TEXTS, LABELS, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def lines(form, rows=ROWS):
    return "".join(form.format(*row, n=n) + "\n" for n, row in enumerate(rows, 1))


def pairs(path, **arguments):
    examples = read_examples(path, **arguments)
    return list(zip(examples.texts, examples.labels, strict=True))


PIECES = [*"\"',;|\\{}[]:#\n ", "é", "語", "😀", "NA", "text", "label", "007", "-", "word"]
CELLS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).map(str.strip)
CLASSES = [["yes", "no"], [0, 1, 10], ["a, b", "NA", "007"], ["naïve", "好"]]
WRITERS = {
    "a.csv": lambda table, path: table.to_csv(path),
    "bare.csv": lambda table, path: table.to_csv(path, index=False),
    "excel.csv": lambda table, path: table.to_csv(path, sep=";", encoding="utf-8-sig"),
    "wide.csv": lambda table, path: table.to_csv(path, encoding="utf-16", quoting=1),
    "a.tsv": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "a.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    **{
        f"{shape}{indent}.json": lambda table, path, shape=shape, indent=indent: table.to_json(
            path, orient=shape, indent=indent
        )
        for shape in ("columns", "records", "index", "split", "table", "values")
        for indent in (0, 2)
    },
}


@pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")
@pytest.mark.filterwarnings("ignore:.*will not write the byte order mark")
@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20)
@given(
    texts=st.lists(CELLS.filter(bool), min_size=1, max_size=12),
    classes=st.sampled_from(CLASSES),
    packing=st.sampled_from(["", ".gz", ".bz2", ".xz", ".zip", ".tar", ".tar.gz"]),
    shuffled=st.booleans(),
)
def test_what_pandas_writes_reads_back(tmp_path_factory, name, texts, classes, packing, shuffled):
    texts = [text for text in texts if text not in ("text", "label") and text[0] != "'"] or ["a"]
    labels = [classes[i % len(classes)] for i in range(len(texts))]
    index = range(len(texts))[:: -1 if shuffled else 1]
    path = tmp_path_factory.getbasetemp() / (name + packing)
    WRITERS[name](pd.DataFrame({"text": texts, "label": labels}, index), path)
    columns = {"text_columns": ["1"], "label_column": "2"} if name.startswith("values") else {}
    assert pairs(path, **columns) == list(zip(texts, labels, strict=True))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "document",
    [
        {"data": RECORDS},
        {"version": 2, "title": "Reviews", "rows": RECORDS},
        {"text": TEXTS, "label": LABELS},
        [{"id": 1, "data": {"text": text}, "meta": {"label": label}} for text, label in ROWS],
    ],
)
def test_wrapped_column_wise_and_nested_json(save, document):
    assert pairs(save("a.json", document)) == ROWS
    assert list(stream_texts(save("a.json", document))) == TEXTS


def test_nested_keys_are_dotted_and_an_object_is_never_a_text(save):
    records = [{"post": {"said": text, "by": "x"}, "tags": ["y"], "label": y} for text, y in ROWS]
    path = save("a.jsonl", "\n".join(map(json.dumps, records)))
    assert pairs(path, text_columns=["post.said"]) == pairs(path) == ROWS
    with pytest.raises(InputError, match="no column 'post'.*'post.said'"):
        read_examples(path, text_columns=["post"])
    with pytest.raises(InputError, match="not a text"):
        read_examples(path, text_columns=["tags"])


def test_label_studio_gives_the_agreed_choice(save):
    def task(text, *choices):
        results = ([{"from_name": "mood", "value": {"choices": [each]}}] for each in choices)
        annotations = [{"result": result} for result in results]
        return {"id": 1, "updated_by": 1, "data": {"text": text}, "annotations": annotations}

    tasks = [*(task(text, y, y) for text, y in ROWS), task("so so", "bad", "good"), task("new")]
    with pytest.warns(InputWarning) as caught:
        assert pairs(save("a.json", tasks)) == ROWS
    assert "disagree in 1 of the tasks (row 5)" in str(caught[0].message)
    assert "skipped 2 rows without a label" in str(caught[1].message)


def test_doccanos_unlabelled_rows_are_counted(save):
    records = [{"text": text, "label": [y]} for text, y in ROWS] + [{"text": "new", "label": []}]
    with pytest.warns(InputWarning, match=r"skipped 1 row without a label \(row 5\)"):
        assert pairs(save("a.jsonl", "\n".join(map(json.dumps, records)))) == ROWS


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("0 1 NA 1", [0, 1, 1]), ("a \\N b #N/A", ["a", "b"]), ("1 nan 0 null", [1, 0])],
)
def test_a_missing_label_is_never_a_class(save, cells, labels):
    content = "text,label\n" + lines("{},{}", zip(TEXTS, cells.split(), strict=True))
    with pytest.warns(InputWarning, match="is read as a missing label"):
        assert read_examples(save("a.csv", content)).labels == labels


@pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize(
    "texts",
    [
        [*TEXTS[:2], "feedback", TEXTS[2]],
        [*TEXTS[:2], "question, topic", TEXTS[2]],
        ["Fine", *TEXTS],
    ],
)
def test_a_text_that_looks_like_a_header_drops_no_rows(save, name, texts):
    assert list(stream_texts(save(name, "\n".join(texts)))) == texts


def test_a_doubtful_header_is_quoted_and_a_flag_settles_it(save):
    path = save("a.csv", "great,Loved it\n" + lines("{1},{0}"))
    with streaming.from_file(path, ["2"], (notes := []).append):
        assert "'great', 'Loved it'; --header_row=0" in notes[0]
    assert pairs(path, options=ReadOptions(header_row=0)) == [("Loved it", "great"), *ROWS]
    assert pairs(save("a.csv", lines("{1},{0}"))) == ROWS
    path = save("a.csv", "text,label\nsaid,kind\n" + lines("{},{}"))
    assert pairs(path, options=ReadOptions(header_row=2)) == ROWS


@pytest.mark.parametrize("separator", ["\t", " "])
def test_rs_row_names_are_not_a_column_of_the_header(save, separator):
    content = '"text"|"label"\n' + lines('"{n}"|"{}"|"{}"')
    assert pairs(save("a.tsv", content.replace("|", separator))) == ROWS


@pytest.mark.parametrize("separator", ",;")
def test_a_headerless_txt_names_the_flag_that_reads_it(save, separator):
    path = save("a.txt", lines("{}" + separator + "{}"))
    with pytest.raises(InputError, match="--separator"):
        read_examples(path)
    assert pairs(path, options=ReadOptions(separator=separator)) == ROWS


def test_an_archive_of_several_files_names_them(save):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for name in ("train.csv", "test.csv", "__MACOSX/._train.csv"):
            file.writestr(name, "text,label\n" + lines("{},{}"))
    with pytest.raises(InputError, match="2 files .'train.csv', 'test.csv'"):
        read_examples(save("a.zip", archive.getvalue()))


SENTENCES = {
    "cp1251": "Доставка была очень быстрой/Товар пришёл сломанным/Спасибо за хорошее обслуживание",
    "shift_jis": "配達がとても早かったです/商品が壊れていました/丁寧な対応をありがとうございました",
    "gbk": "这家餐厅的服务非常好/我们收到的商品已经坏了/送货速度很快，下次还会再买",
    "euc-kr": "배송이 정말 빨랐습니다/상품이 파손되어 도착했어요/친절한 응대에 감사드립니다",
    "cp1250": "Przesyłka dotarła bardzo późno/Jakość jest świetna/Dziękuję za miłą obsługę",
    "mac-roman": "Le café était très bon/Nous sommes déçus/Hôtel agréable, à côté du marché",
    "cp1252": "Le café était très bon/Die Größe passt für mich/It’s not worth €5",
}


@pytest.mark.parametrize("encoding", SENTENCES)
def test_an_encoding_is_detected_and_named_or_can_be_given(save, encoding):
    texts = SENTENCES[encoding].split("/") * 4
    path = save("a.tsv", "\n".join(["text", *texts]).encode(encoding))
    with pytest.warns(InputWarning, match="is read as .*--encoding"):
        assert list(stream_texts(path)) == texts
    assert list(stream_texts(path, options=ReadOptions(encoding))) == texts


def test_a_stream_with_old_mac_line_ends_is_not_silently_one_text():
    source = streaming.from_lines(io.BytesIO("\r".join(TEXTS).encode()), "The input")
    with pytest.warns(InputWarning, match="read as one text.*--data"):
        assert sum(map(len, source.batches)) == 1


def test_running_out_of_memory_is_one_line(save, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    path = save("a.json", RECORDS)
    monkeypatch.setattr(json, "loads", exhausted)
    with pytest.raises(InputError, match="Ran out of memory while reading .*a.json"):
        read_examples(path)


@pytest.mark.slow
def test_a_sheets_errors_escapes_and_stray_cells(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("text", "label"), ("one_x000B_two", 1), ("three", "#N/A"), ("four", 0)]:
        book.active.append(row)
    book.active["XFD2"] = "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(InputWarning) as caught:
        assert pairs(tmp_path / "a.xlsx") == [("one\vtwo", 1), ("four", 0)]
    assert "'stray', are left out" in str(caught[0].message)
    assert "without a label (row 3)" in str(caught[1].message)


@pytest.mark.slow
def test_damage_inside_parquet_gets_one_line(tmp_path):
    pytest.importorskip("pyarrow")
    content = pd.DataFrame(RECORDS).to_parquet()
    (tmp_path / "a.parquet").write_bytes(content[:5] + b"\xff" * 12 + content[17:])
    with pytest.raises(InputError, match="damaged") as caught:
        read_examples(tmp_path / "a.parquet")
    assert "\n" not in str(caught.value)


def test_numbers_in_json_may_come_with_a_label_separator(save):
    path = save("a.json", [{"text": text, "label": n} for n, text in enumerate(TEXTS[:2])])
    assert read_examples(path, options=ReadOptions(label_separator=",")).labels == [(0,), (1,)]
