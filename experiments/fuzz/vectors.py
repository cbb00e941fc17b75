"""Fuzz the vector readers under caps on memory and time.

    python -m experiments.fuzz.vectors --seconds=600

Each case writes a valid file or spaCy folder, damages most of them, and reads it. An undamaged one
must give the vectors that were written, or a warning. A damaged one must give finite vectors or
one line of refusal. Anything else is printed with its number, which `--first=N --cases=1` repeats.
Unix only.
"""

import io
import json
import random
import sys
import warnings
from pathlib import Path

import msgpack
import numpy as np

from experiments.fuzz.damage import PACKERS, damage, fuzz
from robust_repr.errors import InputError, InputWarning
from robust_repr.vectors import load_vectors, word_list
from robust_repr.vectors.spacy_folder import murmur_hashes

WORDS = ["the", "good", "bad", "café", "好", "1999", "fine", "nan", "."]
LONG_KEY = "x" * 300  # It is a word, so it may be among the commonest.
ODD_KEYS = ["new york", "route 66", "a day", "I am", "at the end", "", " ", "à la", LONG_KEY]


def vector_file(keys: list[str], matrix: np.ndarray, rng: random.Random) -> bytes:
    header = b"%d %d\n" % matrix.shape
    if rng.random() < 0.5:
        end = rng.choice([b"", b"\n"])
        rows = [row.tobytes() for row in matrix]
    else:
        end = rng.choice([b"\n", b" \n", b"\r\n"])
        rows = [" ".join(map(repr, row)).encode() for row in matrix.tolist()]
        header = rng.choice([header, b""])
    records = (key.encode() + b" " + row + end for key, row in zip(keys, rows, strict=True))
    return header + b"".join(records)


def spacy_files(keys: list[str], matrix: np.ndarray) -> dict[str, bytes]:
    table = io.BytesIO()
    np.save(table, matrix)
    rows = {key: row for row, key in enumerate(murmur_hashes(keys).tolist())}
    return {
        "vectors": table.getvalue(),
        "key2row": msgpack.packb(rows),
        "strings.json": json.dumps(keys).encode(),
    }


def write_source(
    folder: Path, keys: list[str], matrix: np.ndarray, damaged: bool, rng: random.Random
) -> Path:
    if rng.random() < 0.25:
        files = spacy_files(keys, matrix)
        if damaged:
            victim = rng.choice(list(files))
            files[victim] = damage(files[victim], rng)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return folder
    content = vector_file(keys, matrix, rng)
    pack = rng.choice(PACKERS) if rng.random() < 0.3 else bytes
    if not damaged:
        content = pack(content)
    elif rng.random() < 0.5:
        content = pack(damage(content, rng))
    else:
        content = damage(pack(content), rng)
    (folder / "file").write_bytes(content)
    return folder / "file"


def run_case(number: int, folder: Path) -> str:
    """Write and read one set of vectors. Return the outcome, or raise if the reader misbehaved."""
    rng = random.Random(number)
    words = rng.sample(WORDS, rng.randint(4, len(WORDS)))
    keys = words + rng.sample(ODD_KEYS, rng.randint(0, 2))
    rng.shuffle(keys)
    shape = len(keys), rng.choice([2, 5, 10, 50, 300])
    matrix = np.random.default_rng(number).normal(size=shape).astype("<f4")
    damaged = rng.random() < 0.8
    source = write_source(folder, keys, matrix, damaged, rng)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InputWarning)
            vectors = load_vectors(source, words, common=5)
        word_list(source, 5)
    except InputError as error:
        assert str(error).isprintable(), f"not one plain line: {str(error)!r}"
        return "damaged, refused" if damaged else "whole, refused"
    assert np.isfinite(vectors.matrix).all()
    if damaged:
        return "damaged, read"
    if any("two ways" in str(each.message) for each in caught):
        return "whole, called ambiguous"
    found = sorted(set(vectors.words) - {LONG_KEY})
    assert found == sorted(words), f"{found} from {keys}, {shape}"
    written = matrix[[keys.index(word) for word in vectors.words]]
    scale = np.linalg.norm(vectors.matrix) / np.linalg.norm(written)
    assert 0.1 < scale * np.linalg.norm(matrix, axis=1).mean() / 3 < 10
    np.testing.assert_allclose(vectors.matrix, written * scale, rtol=1e-4)
    return "whole, read right"


if __name__ == "__main__":
    sys.exit(fuzz(run_case, "Fuzz the vector readers."))
