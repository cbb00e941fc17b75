"""Shows notes, warnings and progress bars to the user.

The logger named `robust_repr` decides what is shown. At its default level only warnings are, as
Python warnings of the class `InputWarning`. `INFO` adds notes and bars, and `ERROR` silences all.
"""

import contextlib
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import InputWarning
from .output import terminal_safe

logger = logging.getLogger("robust_repr")


def note(message: object) -> None:
    """Tell the user what is being done or was decided, in one line."""
    logger.info("%s", terminal_safe(message))


def warn(message: str) -> None:
    """Tell the user that input was usable, but probably not what they intended."""
    if logger.level <= logging.WARNING:
        warnings.warn(message, InputWarning, stacklevel=3)


@contextlib.contextmanager
def without_warnings() -> Iterator[None]:
    """Suppress `InputWarning` during the block, for input that was already warned about."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        yield


def progress_bar(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """Return a tqdm bar, which appears only on a terminal and only while notes are shown."""
    from tqdm import tqdm

    shown = logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()
    return tqdm(items, leave=False, disable=not shown, **options)


@contextlib.contextmanager
def showing_notes(shown: bool = True) -> Iterator[None]:
    """Print notes to standard error during the block. With `shown` false, change nothing."""
    if not shown or _printer in logger.handlers:
        yield
        return
    level, propagate = logger.level, logger.propagate
    logger.addHandler(_printer)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # Or a handler of the root logger would print each note again.
    try:
        yield
    finally:
        logger.removeHandler(_printer)
        logger.setLevel(level)
        logger.propagate = propagate


class _Printer(logging.Handler):
    """A log handler that prints to the current `sys.stderr`, which notebooks and tests replace."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


_printer = _Printer()
