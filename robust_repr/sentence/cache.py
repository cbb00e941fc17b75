"""Sentence vectors on disk, so that folds, seeds and reruns share them.

No text is stored, but a vector can give away much of its text, so the file is its owner's alone.
"""

import contextlib
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

MOST_BYTES = 1_000_000_000  # The oldest vectors go first.


def cache_folder() -> Path:
    """Where results are kept that can be worked out again."""
    import pooch

    return Path(os.environ.get("ROBUST_REPR_CACHE") or pooch.os_cache("robust_repr"))


class VectorCache:
    """The float16 vectors of one encoder. Where the file cannot be used, nothing is kept.

    Each vector is followed by a checksum, and one that fails it counts as missing.
    """

    def __init__(self, encoder: str, file: str = "vectors.db") -> None:
        self._encoder, self._file = encoder, file

    def get(self, texts: list[str]) -> dict[str, np.ndarray]:
        """The vectors of those texts that are in the cache."""
        found = {}
        with contextlib.suppress(OSError, sqlite3.Error), _opened(self._file) as database:
            for text in texts:
                key, query = self._key(text), "SELECT CAST(vector AS BLOB) FROM vectors WHERE key=?"
                [stored] = database.execute(query, [key]).fetchone() or [b""]
                if stored and stored == _sealed(key, stored[:-4]):
                    found[text] = np.frombuffer(stored[:-4], np.float16)
        return found

    def put(self, vectors: dict[str, np.ndarray]) -> None:
        """Keep these vectors, at the cost of the oldest if the file is full."""
        keys = map(self._key, vectors)
        rows = [(k, _sealed(k, v.tobytes())) for k, v in zip(keys, vectors.values(), strict=True)]
        with contextlib.suppress(OSError, sqlite3.Error), _opened(self._file) as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            oldest = "SELECT rowid FROM vectors ORDER BY rowid LIMIT 500"
            while _bytes_used(database) > MOST_BYTES:
                if not database.execute(f"DELETE FROM vectors WHERE rowid IN ({oldest})").rowcount:
                    break

    def _key(self, text: str) -> bytes:
        content = f"{self._encoder}\n{text}".encode(errors="surrogatepass")
        return hashlib.blake2b(content, digest_size=16).digest()


def _sealed(key: bytes, vector: bytes) -> bytes:
    return vector + zlib.crc32(key + vector).to_bytes(4)


def _bytes_used(database: sqlite3.Connection) -> int:
    names = "page_count", "freelist_count", "page_size"
    pages, free, size = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    return (pages - free) * size


@contextlib.contextmanager
def _opened(name: str) -> Iterator[sqlite3.Connection]:
    """The database, in a transaction. A damaged one is deleted, and the next use makes another."""
    file = cache_folder() / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.chmod(0o600)
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=30)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
            database.execute("BEGIN")
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            file.unlink()
        raise
