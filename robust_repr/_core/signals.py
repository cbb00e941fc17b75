"""Letting a block clean up after itself when the process is told to end."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType

_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextlib.contextmanager
def cleanup_before_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, run the block's `finally` clauses, and then die of that signal.

    A program that handles or ignores these signals itself is left to do so.
    """
    received = []

    def unwind(number: int, _: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not cut the cleanup short.
            raise SystemExit(128 + number)

    may_handle = threading.current_thread() is threading.main_thread()
    taken = [each for each in _ENDING if may_handle and signal.getsignal(each) is signal.SIG_DFL]
    try:
        for each in taken:
            signal.signal(each, unwind)
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
