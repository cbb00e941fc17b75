"""The `robust-repr` command: runs a subcommand, and reports bad input as one line.

A subcommand is a module with a docstring (its help), `define(flag_values)` and
`main(flag_values, arguments)`, which returns the exit status or None.
"""

import importlib
import inspect
import os
import sys
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

from absl import flags

from .._core import messages
from .._core.output import terminal_safe
from .._core.version import __version__
from ..errors import InputError, InputWarning
from .options import warn_of_repeats

COMMANDS = {
    "run": "Train a classifier and measure its accuracy under noise.",
    "predict": "Label new text with a saved model.",
    "explain": "Show which words led a saved model to its label.",
    "edit": "Change a saved model's rules without training it again.",
    "suspects": "List the rows whose label is probably wrong.",
    "suggest": "List the unlabelled rows most worth labelling.",
    "serve": "Serve a saved model over HTTP.",
    "export": "Write a saved model as a portable folder, a Python package, a SavedModel or ONNX.",
    "compile": "Compile the prediction code ahead of time, as for a Dockerfile.",
    "sweep": "Run a grid of experiments, locally or on a cluster.",
    "audit": "Show what breaks a classifier.",
    "augment": "Write a training file with noisy copies of each row.",
    "vectors train": "Train skip-gram vectors on your own text.",
    "vectors neighbours": "List the words nearest to a word.",
    "vectors analogy": "Complete an analogy, or add and subtract words.",
    "vectors plot": "Plot words by their first two principal components.",
    "vectors evaluate": "Score vectors on analogy and similarity sets.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, by default the process's own, and return the exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    _prepare_streams()
    try:
        with warnings.catch_warnings(), messages.showing_notes():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = _show_warning
            status = _dispatch(arguments)
        if sys.stdout is not None:
            sys.stdout.flush()
        return status
    except BrokenPipeError:  # The program reading our output, such as `head`, has exited.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"error: {terminal_safe(error)}", file=sys.stderr)
        return 2
    except MemoryError:
        print("error: Out of memory. Use less data, or smaller sizes.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. Files that were already written are complete.", file=sys.stderr)
        return 130


def _prepare_streams() -> None:
    if sys.stderr is None:  # It is closed, and `print` would send notes to standard output.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["--version"]:
        print(f"robust_repr {__version__}")
        return 0
    name = next((n for n in COMMANDS if arguments[: len(n.split())] == n.split()), None)
    if name is None:
        words = [word for word in arguments if word not in ("-h", "--help", "help")]
        if words not in ([], ["vectors"]):
            raise InputError(f"Unknown command '{' '.join(words[:2])}'. Use {', '.join(COMMANDS)}.")
        print("usage: robust-repr COMMAND [--help]\n")
        for command, summary in COMMANDS.items():
            if command.startswith(" ".join(words)):
                print(f"  {command:<20}{summary}")
        return 0

    module, values = load_command(name)
    if {"-h", "--help", "--helpfull", "--helpshort"} & set(arguments):
        print(_help(module, values))
        return 0
    try:
        rest = values([name, *arguments[len(name.split()) :]])[1:]
    except flags.Error as error:
        reason = " ".join(str(error).split()).rstrip(".").replace(" ?", "?")
        stop = "" if reason.endswith("?") else "."
        raise InputError(f"{reason}{stop} See robust-repr {name} --help.") from error
    warn_of_repeats(values)
    return module.main(values, rest) or 0


def load_command(name: str) -> tuple[Any, flags.FlagValues]:
    """Import the subcommand `name`, and return it with its flags, defined but not yet parsed."""
    first, _, second = name.partition(" ")
    module = importlib.import_module(f"{__package__}.{first}")
    command: Any = getattr(module, second.capitalize()) if second else module
    values = flags.FlagValues()
    values.set_gnu_getopt()
    command.define(values)
    return command, values


def flag_help(command: Any, values: flags.FlagValues) -> dict[str, dict[str, str]]:
    """Return the help of each flag, grouped under the headings of the command's `HELP_SECTIONS`."""
    sections = getattr(command, "HELP_SECTIONS", {})
    listed = {name for names in sections.values() for name in names}
    last = "for research" if sections else "flags"
    described: dict[str, dict[str, str]] = {}
    for heading, names in {**sections, last: [n for n in values if n not in listed]}.items():
        for flag in map(values.__getitem__, names):
            default = ",".join(flag.default) if isinstance(flag.default, list) else flag.default
            suffix = "" if default in (None, "") or default is False else f" (default: {default})"
            text = flag.help.partition(";\n")[0]  # What follows is absl's note on repeating a flag.
            spelling = f"--{'[no]' if flag.boolean else ''}{flag.name}"
            described.setdefault(heading, {})[spelling] = text + suffix
    return described


def _help(command: Any, values: flags.FlagValues) -> str:
    """Return the text that `--help` prints for a command."""
    lines = [inspect.getdoc(command) or ""]
    for heading, described in flag_help(command, values).items():
        lines += ["", f"{heading}:"]
        for spelling, text in described.items():
            lines += [f"  {spelling}", textwrap.indent(textwrap.fill(text, 74), " " * 6)]
    return "\n".join(lines)


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """Print an `InputWarning` as one line, and hide libraries' warnings from the command line."""
    if issubclass(category, InputWarning):
        print(f"warning: {terminal_safe(message)}", file=sys.stderr)
