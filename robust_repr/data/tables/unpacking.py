"""The one file inside a compressed file or an archive, whatever its name."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from robust_repr.data.labels import quoted
from robust_repr.errors import InputError, require

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

_BUFFER = 1 << 18
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


def _open_zstandard(file: Any) -> Any:
    return require("pyarrow", "tables", "Reading Zstandard").CompressedInputStream(file, "zstd")


_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": _open_zstandard,
}


@contextlib.contextmanager
def unpacked(file: Any, name: str) -> Iterator[Any]:
    """The content of a buffered binary file, as another. Reading it may raise any of `DAMAGE`."""
    with unpacked_member(file, name) as (content, _):
        yield content


@contextlib.contextmanager
def unpacked_member(file: Any, name: str) -> Iterator[tuple[Any, str]]:
    """As `unpacked`, with the name that the content has in its archive, else `name`."""
    with contextlib.ExitStack() as stack:

        def buffered(stream: Any) -> Any:
            return stack.enter_context(io.BufferedReader(stream, _BUFFER))

        start, member = file.peek(1024), name
        for signature, decompress in _COMPRESSIONS.items():
            if re.match(signature, start):
                file = buffered(decompress(file))
        start = file.peek(1024)
        if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
            tar = stack.enter_context(tarfile.open(fileobj=file, mode="r:"))
            member = _only([entry.name for entry in tar if entry.isfile()], name)
            file = buffered(tar.extractfile(member))
        elif start.startswith(b"PK\x03\x04"):
            try:
                archive = stack.enter_context(zipfile.ZipFile(file))
                members = [entry for entry in archive.namelist() if not entry.endswith("/")]
                if "[Content_Types].xml" in members:  # A workbook is read as it is.
                    file.seek(0)
                else:
                    member = _only(members, name)
                    file = buffered(archive.open(member))
            except InputError:
                raise
            except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
                raise InputError(
                    f"{name} is a damaged or password-protected zip or xlsx file "
                    f"({str(error)[:100]}). Save it again, or as CSV."
                ) from error
        yield file, member


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that operating systems leave behind."""
    return name.startswith(".") or name.lower() in _CLUTTER


def _only(members: list[str], name: str) -> str:
    # pandas names the member after the archive, which may itself be hidden.
    if len(members) > 1:
        members = [each for each in members if not any(map(is_clutter, PurePosixPath(each).parts))]
    if len(members) != 1:
        raise InputError(
            f"{name} holds {len(members)} files ({quoted(members)}), not one table. "
            "Unpack it and name a file or folder; save a spreadsheet as xlsx or CSV."
        )
    return members[0]
