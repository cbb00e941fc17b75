"""A disk cache of sentence vectors, so that folds, seeds and reruns share them.

No text is stored. But a vector can reveal much of its text, so only the owner may read the file.
"""

import contextlib
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .._core import messages

MOST_BYTES = 1_000_000_000  # Beyond this size, the oldest vectors are deleted.

_warned_about: set[Path] = set()


def cache_folder() -> Path:
    """Return the folder for cached results: ROBUST_REPR_CACHE, or the user's cache folder."""
    import pooch

    return Path(os.environ.get("ROBUST_REPR_CACHE") or pooch.os_cache("robust_repr"))


class VectorCache:
    """Stores one encoder's float16 vectors in an SQLite file, under a hash of each text.

    If the file cannot be read or written, there is one warning and nothing is cached. Each vector
    has a checksum, and a damaged vector counts as missing.
    """

    def __init__(self, encoder: str, file: str = "vectors.db") -> None:
        self._encoder, self._file = encoder, file

    def get(self, texts: list[str]) -> dict[str, np.ndarray]:
        """Return the cached vectors of these texts. Texts that are not cached are left out."""
        found = {}
        with _warning_on_failure(self._file), _opened(self._file) as database:
            for text in texts:
                key, query = self._key(text), "SELECT CAST(vector AS BLOB) FROM vectors WHERE key=?"
                [stored] = database.execute(query, [key]).fetchone() or [b""]
                if stored and stored == _with_checksum(key, stored[:-4]):
                    found[text] = np.frombuffer(stored[:-4], np.float16)
        return found

    def put(self, vectors: dict[str, np.ndarray]) -> None:
        """Store the vector of each text. If the file is full, delete the oldest vectors."""
        keys = map(self._key, vectors)
        rows = [
            (k, _with_checksum(k, v.tobytes())) for k, v in zip(keys, vectors.values(), strict=True)
        ]
        with _warning_on_failure(self._file), _opened(self._file) as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            oldest = "SELECT rowid FROM vectors ORDER BY rowid LIMIT 500"
            while _bytes_used(database) > MOST_BYTES:
                if not database.execute(f"DELETE FROM vectors WHERE rowid IN ({oldest})").rowcount:
                    break

    def _key(self, text: str) -> bytes:
        content = f"{self._encoder}\n{text}".encode(errors="surrogatepass")
        return hashlib.blake2b(content, digest_size=16).digest()


def _with_checksum(key: bytes, vector: bytes) -> bytes:
    return vector + zlib.crc32(key + vector).to_bytes(4)


def _bytes_used(database: sqlite3.Connection) -> int:
    names = "page_count", "freelist_count", "page_size"
    pages, free, size = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    return (pages - free) * size


@contextlib.contextmanager
def _warning_on_failure(name: str) -> Iterator[None]:
    """Turn a failure of the cache file `name` into a warning, given once for each file."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if (file := cache_folder() / name) not in _warned_about:
            _warned_about.add(file)
            messages.warn(
                f"Cannot use the cache {file} ({getattr(error, 'strerror', None) or error}), so "
                "its results are computed again. If this recurs, set ROBUST_REPR_CACHE to a "
                "writable folder."
            )


@contextlib.contextmanager
def _opened(name: str) -> Iterator[sqlite3.Connection]:
    """Open the database in a transaction. Delete it if it is damaged, so that it is made anew."""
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
