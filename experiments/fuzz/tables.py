"""Fuzz the table readers under caps on memory and time.

    python -m experiments.fuzz.tables --seconds=600

Each case writes a valid file in some format, damages most of them, and reads it. An undamaged one
must give the rows that were written. A damaged one must give examples or one line of refusal.
Anything else is printed with its number, which `--first=N --cases=1` repeats. It needs Unix and the
extra `tables`.
"""

import io
import json
import random
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.fuzz.damage import PACKERS, damage, fuzz
from robust_repr.data.splits import hold_out
from robust_repr.data.tables import ReadOptions, read_examples, stream_texts
from robust_repr.errors import InputError

WORDS = ["good", "café", "好", "a,b", "c;d", '"no"', "it's", "x|y", "1.5", "NA", "😀", "{", "\\"]
LABELS = [["yes", "no"], [0, 1], ["très bien", "x,y"], [["a", "b"], ["a"], []]]
SHAPES = ["records", "columns", "index", "split", "table"]
KEYS = [
    "text",
    "label",
    "data",
    "columns",
    "schema",
    "annotations",
    "result",
    "value",
    "choices",
    "0",
]
ATOMS = [None, True, 0, 1, -1.5, 1e400, 10**30, "", "a", "some more words", "\ud800", "[1]", "NA"]
ARGUMENTS: list[dict[str, Any]] = [
    *([{}] * 6),
    {"need_labels": False, "known_labels": ["yes", "no"]},
    {"text_columns": ["1"], "label_column": "2"},
    {"label_column": "2:3", "group_column": "1"},
    {"multi_label": True},
    {"options": ReadOptions(label_separator=",")},
    {"options": ReadOptions(header_row=0)},
    {"options": ReadOptions(header_row=2, separator=";")},
    {"options": ReadOptions(encoding="utf-16")},
]


def tarred(content: bytes) -> bytes:
    archive, member = io.BytesIO(), tarfile.TarInfo("content")
    member.size = len(content)
    with tarfile.open(fileobj=archive, mode="w") as file:
        file.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def written(table: pd.DataFrame, rng: random.Random) -> tuple[bytes, str]:
    """Return the table's bytes in a randomly chosen format, and that format's suffix."""
    suffix = rng.choice([".csv", ".csv", ".tsv", ".jsonl", ".json", ".txt", ".xlsx", ".parquet"])
    if suffix in (".xlsx", ".parquet"):
        file = io.BytesIO()
        (table.to_excel if suffix == ".xlsx" else table.to_parquet)(file, index=False)
        return file.getvalue(), suffix
    if suffix == ".txt":
        tags = (each if isinstance(each, list) else [each] for each in table["label"])
        marks = ("".join(f"__label__{tag} " for tag in each) for each in tags)
        text = "\n".join(mark + text for mark, text in zip(marks, table["text"], strict=True))
    elif suffix == ".jsonl":
        text = table.to_json(orient="records", lines=True, force_ascii=rng.random() < 0.5)
    elif suffix == ".json":
        text = table.to_json(orient=rng.choice(SHAPES), indent=rng.choice([None, 1]))
    else:
        separator = "\t" if suffix == ".tsv" else rng.choice(",;|")
        text = table.to_csv(sep=separator, index=rng.random() < 0.3)
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])), suffix


def damaged_workbook(content: bytes, rng: random.Random) -> bytes:
    """Return a valid xlsx archive in which one member is damaged."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        victim = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 5])
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), rng) if name == victim else old.read(name))
    return result.getvalue()


def any_json(rng: random.Random, depth: int) -> Any:
    """Return a random valid JSON value that uses the keys that the readers look for."""
    kind = rng.choice(["atom", "list", "object", "object"]) if depth else "atom"
    if kind == "atom":
        return rng.choice(ATOMS)
    parts = [any_json(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return parts if kind == "list" else dict(zip(rng.sample(KEYS, 3), parts, strict=False))


def spoilt(content: bytes, suffix: str, rng: random.Random) -> bytes:
    if suffix == ".xlsx" and rng.random() < 0.7:
        return damaged_workbook(content, rng)
    if suffix.startswith(".json") and rng.random() < 0.5:
        lines = 1 if suffix == ".json" else 3
        return "\n".join(json.dumps(any_json(rng, 4)) for _ in range(lines)).encode()
    pack = rng.choice([*PACKERS, tarred]) if rng.random() < 0.3 else bytes
    return pack(damage(content, rng)) if rng.random() < 0.5 else damage(pack(content), rng)


def run_case(number: int, folder: Path) -> str:
    """Write and read one file. Return the outcome, or raise if the reader misbehaved."""
    rng = random.Random(number)
    texts = [" ".join(rng.choices(WORDS, k=rng.randint(2, 6))) for _ in range(rng.randint(3, 12))]
    classes = rng.choice(LABELS)
    labels = [classes[i % len(classes)] for i in range(len(texts))]
    content, suffix = written(pd.DataFrame({"text": texts, "label": labels}), rng)
    path = folder / f"data{suffix}"
    has_spaced_tags = suffix == ".txt" and "très bien" in classes
    if rng.random() < 0.15 and not has_spaced_tags:
        path.write_bytes(content)
        examples = read_examples(path)
        assert examples.texts == texts == list(stream_texts(path))
        assert examples.labels == [tuple(each) if each in LABELS[-1] else each for each in labels]
        return "whole, read right"
    path.write_bytes(spoilt(content, suffix, rng))
    outcome = "damaged, read"
    for read in (
        lambda: list(stream_texts(path)),
        lambda: hold_out(read_examples(path, **rng.choice(ARGUMENTS)), 0.2, 0),
    ):
        try:
            read()
        except InputError as error:
            assert "\n" not in str(error), f"not one line: {str(error)!r}"
            outcome = "damaged, refused"
    return outcome


if __name__ == "__main__":
    sys.exit(fuzz(run_case, "Fuzz the table readers."))
