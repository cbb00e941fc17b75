"""Misspellings that people have really made, from a public list or from the user's own.

The public list is the dictionary of codespell (https://github.com/codespell-project/codespell),
which derives from English Wikipedia and is under CC BY-SA 3.0. It is read where it is installed.
"""

import functools
import importlib.resources
import os
import unicodedata
from collections.abc import Callable, Iterable
from random import Random

from robust_repr.errors import InputError, require
from robust_repr.noise.rewording import replace_from
from robust_repr.noise.words import change_words

Pair = tuple[str, str]  # A misspelling and its correction.
Misspellings = dict[str, list[str]]  # Each word's misspellings, in lower case.


def misspelling(text: str, alpha: float, rng: Random, table: Misspellings | None = None) -> str:
    """Words replaced by human misspellings of them."""
    known = public_list() if table is None else table
    return change_words(text, alpha, rng, functools.partial(replace_from, known))


def misspelling_from(
    pairs: str | os.PathLike[str] | Iterable[Pair],
) -> Callable[[str, float, Random], str]:
    """The noise `misspelling`, with a list of your own.

    >>> misspelling_from([("freind", "friend")])("Friend or foe?", 1.0, Random(0))
    'Freind or foe?'

    Args:
        pairs: Pairs of a misspelling and its correction, or a file that has the columns
            `misspelling` and `correction`. A pair that is repeated is drawn more often.

    Returns:
        A noise function.
    """
    source = "The list"
    if isinstance(pairs, str | os.PathLike):
        source, pairs = str(pairs), _read_pairs(pairs)
    table = _by_correction(pairs)
    if not table:
        raise InputError(f"{source} has no misspellings. Give each beside its correction.")
    return functools.partial(misspelling, table=table)


@functools.cache
def public_list() -> Misspellings:
    """codespell's misspellings. Raises InputError if it is not installed."""
    package = require("codespell_lib", "misspellings", "The list of human misspellings")
    dictionary = importlib.resources.files(package) / "data" / "dictionary.txt"
    lines = (line.partition("->") for line in dictionary.read_text(encoding="utf-8").splitlines())
    return _by_correction(
        (wrong, right) for wrong, _, corrections in lines for right in corrections.split(",")
    )


def _by_correction(pairs: Iterable[Pair]) -> Misspellings:
    table: Misspellings = {}
    for pair in pairs:
        match pair:
            case [str(wrong), str(right)]:
                wrong, right = _plain(wrong), _plain(right).replace("’", "'")
            case _:
                raise InputError(f"{pair!r:.60} is not a pair. Give (misspelling, correction).")
        if wrong and right and wrong != right:
            table.setdefault(right, []).append(wrong)
    return table


def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word.strip().lower())


def _read_pairs(path: str | os.PathLike[str]) -> list[Pair]:
    from robust_repr.data.tables.formats import open_table
    from robust_repr.data.tables.table import as_text

    wanted = ["misspelling", "correction"]
    if not os.fspath(path):
        raise InputError("Name the file of misspellings, as in --noise=misspelling=pairs.csv.")
    with open_table(path, wanted) as table:
        columns = [name.strip().lower() for name in table.columns]
        if not set(wanted) <= set(columns):
            raise InputError(
                f"{path} needs the columns 'misspelling' and 'correction'. "
                "Name them in its first row."
            )
        wrong, right = map(columns.index, wanted)
        return [(as_text(cells[wrong]), as_text(cells[right])) for _, cells in table.rows]
