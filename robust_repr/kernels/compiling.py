"""How the loops are compiled."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on its first call, and keep the result until a file beside it changes.

    Numba watches only the function's own file, though its cache holds the callees' code too. It
    files that code under the function's name, so the name gets a digest of the whole folder.
    """
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    options: dict[str, Any] = {"nogil": True, "fastmath": {"contract", "reassoc"}}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so compile in each process.
        return numba.njit(**options)(function)


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]
