"""Reads a user's spelling and label rules from a file with the columns text, read_as and label."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._core.output import PathLike, without_guard
from ..errors import InputError
from .tables.table import DETECT, ReadOptions, as_text
from .tokens import LONGEST_RULE

MOST_RULES = 100_000


class Rule(NamedTuple):
    """What to do with a word or phrase.

    Attributes:
        text: The word or phrase. Its case does not matter.
        read_as: What the model reads in its place. The text itself protects it from correction.
        label: The label of any text that has this word or phrase.
    """

    text: str
    read_as: str | None = None
    label: Any = None


def as_rules(source: PathLike | Iterable[Sequence[Any]] | None) -> list[Rule] | None:
    """Return the rules in a file, or in rows of `(text, read_as, label)`. None gives None."""
    if source is None:
        return None
    if isinstance(source, str | os.PathLike):
        return read_rules(source)
    rows = list(source)
    if not all(isinstance(row, list | tuple) and len(row) in (2, 3) for row in rows):
        raise InputError("rules takes a file, or rows such as ('wd', 'withdrawal', None).")
    return [_checked(f"Rule {number}", *row) for number, row in enumerate(rows, 1)]


def read_rules(path: PathLike, options: ReadOptions = DETECT) -> list[Rule]:
    """Return the rules in a CSV or similar file, in order. It may lack `read_as` or `label`."""
    from .tables.formats import open_table

    with open_table(path, Rule._fields, options) as table:
        names = [re.sub(r"[\s_-]+", "_", name.strip().lower()) for name in table.columns]
        if "text" not in names or not {"read_as", "label"}.intersection(names):
            raise InputError(
                f"{path} is not a table of rules. Give it the header text,read_as,label."
            )
        rules: list[Rule] = []
        for number, cells in table.rows:
            if len(rules) == MOST_RULES:
                raise InputError(
                    f"{path} has over {MOST_RULES:,} rules. "
                    "Move the label rules into --data as labelled rows."
                )
            row = dict(zip(names, cells, strict=True))
            rules.append(_checked(f"{path}, row {number}", *map(row.get, Rule._fields)))
    return rules


def _checked(place: str, text: Any, read_as: Any, label: Any = None) -> Rule:
    text, read_as = (" ".join(without_guard(as_text(cell)).split()) for cell in (text, read_as))
    label = without_guard(as_text(label)).strip() or None
    if not text:
        raise InputError(f"{place} has no text. Give the word or phrase that the rule is about.")
    if not read_as and label is None:
        raise InputError(
            f"{place} says nothing about {text!r}. Fill in read_as or label. To protect a word "
            "from correction, repeat it in read_as."
        )
    if max(len(text), len(read_as)) > LONGEST_RULE:
        raise InputError(f"{place} is over {LONGEST_RULE} characters long. Shorten it to a phrase.")
    return Rule(text, read_as or None, label)
