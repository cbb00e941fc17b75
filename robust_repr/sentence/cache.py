"""Sentence vectors on disk, so that folds, seeds and reruns share them. No text is stored."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

MOST_VECTORS = 1_000_000  # About 1 GB. The oldest go first.


def cache_file() -> Path:
    import pooch

    return Path(os.environ.get("ROBUST_REPR_CACHE") or pooch.os_cache("robust_repr"), "vectors.db")


class VectorCache:
    """The vectors of one encoder. Where the file cannot be used, nothing is found or kept."""

    def __init__(self, encoder: str) -> None:
        self._encoder = encoder

    def get(self, texts: list[str]) -> dict[str, np.ndarray]:
        found = {}
        with contextlib.suppress(OSError, sqlite3.Error), _opened() as database:
            for text in texts:
                query = "SELECT vector FROM vectors WHERE key = ?"
                if row := database.execute(query, [self._key(text)]).fetchone():
                    found[text] = np.frombuffer(row[0], np.float16)
        return found

    def put(self, vectors: dict[str, np.ndarray]) -> None:
        rows = [(self._key(text), vector.tobytes()) for text, vector in vectors.items()]
        with contextlib.suppress(OSError, sqlite3.Error), _opened() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            newest = database.execute("SELECT max(rowid) FROM vectors").fetchone()[0]
            database.execute("DELETE FROM vectors WHERE rowid <= ?", [newest - MOST_VECTORS])

    def _key(self, text: str) -> bytes:
        content = f"{self._encoder}\n{text}".encode(errors="surrogatepass")
        return hashlib.blake2b(content, digest_size=16).digest()


@contextlib.contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    file = cache_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(file, timeout=30)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
        database.execute("BEGIN")
        yield database
