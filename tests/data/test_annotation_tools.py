"""The exports of labelling tools, and labels that JSON makes awkward."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from robust_repr.data.tables import ReadOptions, read_examples
from robust_repr.errors import InputError, InputWarning

TEXTS = ["the parcel is late", "it came late, and broken", "the lid is broken"]
SETS = [("delay",), ("damage", "delay"), ("damage",)]

pytestmark = pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")


def lines(records):
    return "\n".join(map(json.dumps, records))


def read(folder, name, content, **options):
    (folder / name).write_text(content, encoding="utf-8")
    found = read_examples(folder / name, **options)
    return found.texts, found.labels


def task(text, **questions):
    result = [
        {"from_name": name, "type": min(value), "value": value} for name, value in questions.items()
    ]
    return {"data": {"text": text}, "annotations": [{"result": result}]}


def test_label_studios_choices_in_each_of_its_formats(tmp_path):
    cells = [each[0] if len(each) == 1 else {"choices": list(each)} for each in SETS]
    minimal = [{"text": text, "label": cell} for text, cell in zip(TEXTS, cells, strict=True)]
    as_text = [cell if isinstance(cell, str) else json.dumps(cell) for cell in cells]
    table = pd.DataFrame({"text": TEXTS, "label": as_text}).to_csv(index=False)
    full = [task(text, topic={"choices": each}) for text, each in zip(TEXTS, SETS, strict=True)]
    assert read(tmp_path, "a.csv", table) == (TEXTS, SETS)
    assert read(tmp_path, "min.json", json.dumps(minimal)) == (TEXTS, SETS)
    assert read(tmp_path, "full.json", json.dumps(full)) == (TEXTS, SETS)


def test_a_taxonomy_gives_labels_and_several_questions_are_named(tmp_path):
    paths = [[["post", label] for label in each] for each in SETS]
    tasks = [task(text, topic={"taxonomy": each}) for text, each in zip(TEXTS, paths, strict=True)]
    _, labels = read(tmp_path, "a.json", json.dumps(tasks))
    assert [len(each) for each in labels] == [1, 2, 1] and "delay" in labels[0][0]
    tasks = [task(t, topic={"choices": [t[-4:]]}, mood={"choices": [t[:2]]}) for t in TEXTS]
    with pytest.raises(InputError, match="topic.*mood.*--label_column"):
        read(tmp_path, "b.json", json.dumps(tasks))


def test_prodigys_rejected_and_ignored_rows_never_train_on_their_label(tmp_path):
    answers = ["accept", "reject", "ignore"]
    records = [
        {"text": t, "label": "delay", "answer": a} for t, a in zip(TEXTS, answers, strict=True)
    ]
    records.append({"text": "it is cracked", "label": "damage", "answer": "accept"})
    found = dict(zip(*read(tmp_path, "a.jsonl", lines(records)), strict=True))
    assert "delay" in found[TEXTS[0]] and "delay" not in found.get(TEXTS[1], ())
    assert TEXTS[2] not in found


def test_spacys_categories(tmp_path):
    def records(sets):
        pairs = zip(TEXTS, sets, strict=True)
        return lines({"text": t, "cats": {y: float(y in s) for y in SETS[1]}} for t, s in pairs)

    assert read(tmp_path, "a.jsonl", records(SETS)) == (TEXTS, SETS)
    single = records([SETS[0], SETS[0], SETS[2]])
    assert read(tmp_path, "b.jsonl", single)[1] == ["delay", "delay", "damage"]


def test_doccanos_quoted_fasttext_lines(tmp_path):
    rows = [f"{' '.join(f'__label__{y}' for y in s)} {t}" for t, s in zip(TEXTS, SETS, strict=True)]
    content = "\n".join(f'"{row}"' if "," in row else row for row in rows)
    assert read(tmp_path, "a.txt", content) == (TEXTS, SETS)


def test_huge_numbers_stay_apart_and_half_a_character_is_read(tmp_path):
    records = [{"text": "cut \ud83d", "label": 10**19}, {"text": "whole", "label": 10**19 + 1}]
    texts, labels = read(tmp_path, "a.jsonl", lines(records))
    assert list(map(str, labels)) == [str(10**19), str(10**19 + 1)]
    assert texts[0].encode().startswith(b"cut")


def doccano(annotated, total, **extra):
    labels = [["delay", "damage"], *[["delay"], ["damage"]] * total][:annotated]
    labels += [[]] * (total - annotated)
    return lines({"id": i, "text": f"text {i}", "label": y, **extra} for i, y in enumerate(labels))


def test_rows_that_are_not_yet_annotated_in_doccano_are_unlabelled(tmp_path):
    unlabelled = []
    _, labels = read(tmp_path, "a.jsonl", doccano(9, 100, Comments=[]), unlabelled=unlabelled)
    assert (len(labels), len(unlabelled)) == (9, 91) and all(labels)


@pytest.mark.parametrize("annotated", [9, 70])
def test_many_empty_lists_from_an_unknown_tool_need_a_flag(tmp_path, annotated):
    content = doccano(annotated, 100)
    with pytest.raises(InputError, match=f"{100 - annotated} of 100 .*--empty_list=unlabelled"):
        read(tmp_path, "a.jsonl", content)
    for meaning, rows in (("unlabelled", annotated), ("none", 100)):
        _, labels = read(tmp_path, "a.jsonl", content, options=ReadOptions(empty_list=meaning))
        assert (len(labels), labels.count(())) == (rows, rows - annotated)


def prodigy_verdict(text, label, fits):
    return {"text": text, "label": label, "answer": "accept" if fits else "reject"}


def spacy_verdict(text, label, fits):
    return {"text": text, "cats": {label: float(fits)}}


@pytest.mark.parametrize("verdict", [prodigy_verdict, spacy_verdict])
@pytest.mark.parametrize("count", [6, 1100])
@pytest.mark.parametrize("kinds", [[*SETS, ()], [SETS[0], SETS[2], ()]])
def test_one_pass_for_each_label_is_merged_by_text(tmp_path, verdict, count, kinds):
    truth = {f"text {i}": kinds[i % len(kinds)] for i in range(count)}
    records = [verdict(t, y, y in labels) for y in SETS[1] for t, labels in truth.items()]
    records.append(verdict("judged on one label only", "delay", True))
    with pytest.warns(InputWarning) as caught:
        assert read(tmp_path, "a.jsonl", lines(records)) == ([*truth], [*truth.values()])
    assert "1 texts" in str(caught[0].message) and "lack a verdict" in str(caught[0].message)


@pytest.mark.parametrize("verdict", [prodigy_verdict, spacy_verdict])
def test_verdicts_on_a_single_label_make_two_classes(tmp_path, verdict):
    records = [verdict(text, "delay", "late" in text) for text in TEXTS]
    assert read(tmp_path, "a.jsonl", lines(records))[1] == ["delay", "delay", "not delay"]


def test_a_question_that_is_first_answered_late_gets_its_own_column(tmp_path):
    tasks = [task(f"text {i}", topic={"choices": ["ab"[i % 2]]}) for i in range(1001)]
    content = json.dumps(tasks + [task(text, mood={"choices": [text[:2]]}) for text in TEXTS])
    with pytest.raises(InputError, match="topic.*mood.*--label_column"):
        read(tmp_path, "a.json", content)
    assert read(tmp_path, "a.json", content, label_column="annotations.mood")[0] == TEXTS
    assert set(read(tmp_path, "a.json", content, label_column="annotations.topic")[1]) == {"a", "b"}


@pytest.mark.parametrize("words", ["a café 😀", "очень хорошо", "很好的产品", "plain"])
@pytest.mark.parametrize("half", [b"\xf0\x9f", b"\xf0\x9f\x98", b"\xed\xa0\xbd", b"\xe2\x80"])
@pytest.mark.parametrize("count", [3, 2000])
def test_a_character_that_was_cut_in_half_leaves_other_rows_intact(tmp_path, words, half, count):
    texts = [f"{words} {i}" for i in range(count)]
    rows = "".join(f"{i % 2},{text}\n" for i, text in enumerate(texts)).encode()
    (tmp_path / "a.csv").write_bytes(b"label,text\n0,cut " + half + b"\n" + rows)
    assert read_examples(tmp_path / "a.csv").texts[1:] == texts


def test_verdicts_merge_despite_the_spacing_of_texts_and_the_case_of_labels(tmp_path):
    passes = [("a b", "x", 1), ("c", "X", 0), ("a\xa0b ", "y", 1), ("c", "y", 1)]
    content = lines(prodigy_verdict(*each) for each in passes)
    assert read(tmp_path, "a.jsonl", content) == (["a b", "c"], [("x", "y"), ("y",)])


@pytest.mark.parametrize(
    ("extra", "flags"), [({"Comments": []}, []), ({}, ["--empty_list=unlabelled"])]
)
def test_predict_fills_the_rows_that_are_not_yet_annotated(tmp_path, cli, extra, flags):
    model = Path(__file__).parents[1] / "releases" / "0.3.0" / "several_labels.keras"
    (tmp_path / "a.jsonl").write_text(doccano(3, 30, **extra))
    status, out, _ = cli(
        "predict", f"--model={model}", f"--data={tmp_path}/a.jsonl", "--fill", *flags
    )
    assert status == 0
    assert pd.read_csv(io.StringIO(out))["labelled_by"].tolist() == ["file"] * 3 + ["model"] * 27
