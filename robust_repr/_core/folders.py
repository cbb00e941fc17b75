"""Writes a folder of results atomically, so that a failure leaves earlier results intact."""

import contextlib
import itertools
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import InputError
from .output import (
    OVERWRITE_REMEDY,
    PathLike,
    check_output_dir,
    cleanup_before_termination,
    reason_of,
)

_LOCK = ".replacing"
_LOCK_SECONDS = 5.0


@contextlib.contextmanager
def atomic_folder(
    folder: PathLike, names: Sequence[str], overwrite: bool, remedy: str = OVERWRITE_REMEDY
) -> Iterator[Path]:
    """Yield an empty scratch folder, whose entries move to `folder` if the block succeeds.

    A new folder appears in one step. In an existing folder, all of `names` are replaced or removed
    together and other entries stay. If finished results cannot be moved in, because another command
    came first or a file is locked, they are saved in a new folder beside `folder`.

    Args:
        folder: Where the results belong.
        names: Every entry that this kind of output can have, in the order they should appear.
        overwrite: Whether entries among `names` may be replaced.
        remedy: The advice in the error message if they exist and may not be replaced.
    """
    target = Path(os.path.realpath(folder))
    # An existing folder may be a mount point, or the only place that we may write to.
    home = target if target.is_dir() else target.parent
    scratch = home / f".{uuid.uuid4().hex}.partial"
    check_output_dir(folder, (), overwrite)
    with cleanup_before_termination():
        try:
            with _explaining_failure(folder):
                scratch.mkdir(parents=True)
                yield scratch
                _flush(scratch)
            try:
                if not _renamed(scratch, target):
                    with _locked(target, trash=scratch) as earlier:
                        check_output_dir(folder, names, overwrite, remedy)
                        _exchange(scratch, target, earlier, names)
            except OSError as error:
                name = Path(error.filename or folder).name
                raise InputError(
                    f"Cannot replace {name} in {folder}: {reason_of(error)}. Close any program "
                    f"that has it open; the folder is unchanged.{_keep_beside(scratch, target)}"
                ) from error
            except InputError as error:
                raise InputError(f"{error}{_keep_beside(scratch, target)}") from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def _explaining_failure(folder: PathLike) -> Iterator[None]:
    """Turn a disk error into an `InputError` that names the user's folder, not the scratch one."""
    try:
        yield
    except (OSError, InputError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        raise InputError(
            f"Cannot write to {folder}: {reason_of(cause)}. Free some space or choose another "
            "folder; any earlier results there are unchanged."
        ) from cause


def _flush(scratch: Path) -> None:
    for path in scratch.rglob("*"):
        if path.is_file():
            with open(path, "rb+") as file:
                os.fsync(file.fileno())


def _renamed(scratch: Path, target: Path) -> bool:
    """Rename `scratch` to `target` unless `target` exists. Return whether it was renamed."""
    if os.path.lexists(target):
        return False
    try:
        os.rename(scratch, target)
    except OSError:
        if os.path.lexists(target):  # Another command made it in between.
            return False
        raise
    return True


@contextlib.contextmanager
def _locked(target: Path, trash: Path) -> Iterator[Path]:
    """Create and yield a lock folder inside `target`, which one command can hold at a time.

    If the block succeeds, the lock folder and its contents are moved into `trash`.
    """
    lock = target / _LOCK
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise InputError(
                    f"Another command is replacing the files of {target}, or was killed while it "
                    f"did. If none is running, take what you need from {lock} and delete it."
                ) from None
            time.sleep(0.05)
    try:
        yield lock
    except BaseException:
        with contextlib.suppress(OSError):  # It stays if it still holds the user's files.
            lock.rmdir()
        raise
    os.rename(lock, trash / _LOCK)


def _exchange(scratch: Path, target: Path, earlier: Path, names: Sequence[str]) -> None:
    """Move the old entries of `target` to `earlier`, and the new ones in from `scratch`.

    If a move fails, all moves are undone.
    """
    names = [*sorted(set(os.listdir(scratch)) - set(names)), *names]
    outward = [(target / name, earlier / name) for name in reversed(names)]
    inward = [(scratch / name, target / name) for name in names]
    begun = []
    try:
        for source, destination in outward + inward:
            if os.path.lexists(source):
                begun.append((source, destination))
                os.replace(source, destination)
    except BaseException:
        _move_back(begun, earlier)
        raise


def _move_back(moves: list[tuple[Path, Path]], earlier: Path) -> None:
    try:
        for source, destination in reversed(moves):
            if not os.path.lexists(source):
                os.replace(destination, source)
    except OSError as error:
        raise InputError(
            f"Cannot restore {earlier.parent} after a failure: {reason_of(error)}. "
            f"The earlier files that it lacks are in {earlier}."
        ) from error


def _keep_beside(scratch: Path, target: Path) -> str:
    """Move `scratch` to a free name beside `target`. Return a sentence that gives that name."""
    places = (target.parent / f"{target.name}-{number}" for number in itertools.count(2))
    try:
        kept = next(place for place in places if _renamed(scratch, place))
    except OSError:
        return ""
    return f" The new results are in {kept}."
