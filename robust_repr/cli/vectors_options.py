"""Flags and output that the `vectors` commands share."""

import os
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from robust_repr._core.output import terminal_safe
from robust_repr.cli.options import numbers
from robust_repr.errors import InputError


def define_source(values: flags.FlagValues) -> None:
    text = "minilm, multilingual, word2vec, glove, a vector file, a spaCy folder or a model.keras."
    flags.DEFINE_string("vectors", "minilm", text, flag_values=values)
    text = "How many of the commonest words to search."
    flags.DEFINE_string("limit", "100000", text, flag_values=values)


def read_source(values: flags.FlagValues) -> tuple[str, int]:
    if values.vectors == "none":
        raise InputError("--vectors=none leaves nothing to look at. Name some vectors or a model.")
    return values.vectors, numbers("limit", [values.limit], int, least=1)[0]


def define_top_k(values: flags.FlagValues, default: int) -> None:
    flags.DEFINE_string("top_k", str(default), "How many words to list.", flag_values=values)


def read_top_k(values: flags.FlagValues) -> int:
    return numbers("top_k", [values.top_k], int, least=1)[0]


def define_output(values: flags.FlagValues, text: str) -> None:
    flags.DEFINE_string("output", None, text, flag_values=values)
    flags.DEFINE_bool("overwrite", False, "Replace an existing --output.", flag_values=values)


def read_output(values: flags.FlagValues, example: str) -> Path:
    """The file to write, checked before any work is done."""
    if not values.output:
        raise InputError(f"Name the file to write, such as --output={example}.")
    path = Path(values.output).expanduser()
    if path.is_dir():
        raise InputError(f"--output={path} is a folder. Give a file name, such as {example}.")
    if path.is_file() and not values.overwrite:
        raise InputError(f"{path} exists. Choose another --output, or add --overwrite.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is not a writable folder. Choose another --output.")
    return path


def print_ranking(title: str, ranking: Sequence[tuple[str, float]]) -> None:
    print(terminal_safe(title))
    for word, cosine in ranking:
        print(f"  {cosine:6.3f}  {terminal_safe(word)}")
