"""Compile the prediction code ahead of time.

usage: robust-repr compile

Run it once after installing, for example in a Dockerfile. It takes about a minute. Every later
process then starts at the compiled rate, even as another user or on a read-only file system.
Without it, a new installation answers more slowly until it has compiled in the background.
"""

from absl import flags

from .._core.output import terminal_safe
from ..errors import InputError


def define(values: flags.FlagValues) -> None:
    """Define no flags: NUMBA_CACHE_DIR chooses the folder, as it does when the model runs."""


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    """Compile the speller and the CNN, and print the folder that has the result."""
    from ..inference import folded  # noqa: F401
    from ..text import compiling, reader  # noqa: F401

    if arguments:
        raise InputError(f"`compile` takes no arguments, but got {arguments[0]!r}.")
    try:
        folder = compiling.compile_ahead()
    except compiling.CompileError as error:
        raise InputError(str(error)) from error
    print(f"The compiled code is in {terminal_safe(folder)}")
