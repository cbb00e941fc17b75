"""The exports of labelling tools, and labels that JSON makes awkward."""

import json

import pandas as pd
import pytest

from robust_repr.data.tables import read_examples
from robust_repr.errors import InputError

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
