"""What counts as a label, and when two labels are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from robust_repr._core import messages
from robust_repr._core.output import without_guard

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WHOLE_DECIMAL = re.compile(r"(0|-?[1-9][0-9]{0,17})[.,]0+")


def clean_labels(cells: Sequence[Any], source: str, *, typed: bool) -> list[Any]:
    """Labels of one type, with one spelling for each class.

    A file that is not `typed` holds only strings. They become integers if every one of them
    would be written back as it was, so `7` does and `007` does not.
    """
    labels = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    if len(set(map(type, labels))) > 1:
        labels, typed = list(map(str, labels)), False
    spellings: dict[str, list[Any]] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(_key(label), []).append(label)
    merged = [variants for variants in spellings.values() if len(variants) > 1]
    if merged:
        messages.warn(
            f"{source}: labels that differ only in case, spaces, a final .0 or a spreadsheet's "
            "apostrophe are one class: "
            + "; ".join(f"{quoted(each[1:])} read as {each[0]!r}" for each in merged[:5])
            + ("; and more" if len(merged) > 5 else "")
            + ". Rename them if they are different classes."
        )
    chosen = {label: variants[0] for variants in spellings.values() for label in variants}
    if not typed and all(_INTEGER.fullmatch(label) for label in chosen.values()):
        chosen = {label: int(spelling) for label, spelling in chosen.items()}
    return [chosen[label] for label in labels]


def match_labels(labels: Sequence[Any], known: Iterable[Any]) -> list[Any]:
    """`labels` in the type and spelling of the `known` ones. Any other label stays as it is."""
    classes = dict.fromkeys(known)
    by_key = {_key(label): label for label in classes}
    kind = str if all(isinstance(label, str) for label in classes) else lambda label: label
    matches = {
        label: label if label in classes else by_key.get(_key(label), kind(label))
        for label in set(labels)
    }
    return [matches[label] for label in labels]


def quoted(values: Iterable[Any], most: int = 5) -> str:
    """The first few values, shortened, for a message."""
    shown = [repr(v[:37] + "..." if isinstance(v, str) and len(v) > 40 else v) for v in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")


def _key(label: Any) -> str:
    text = " ".join(unicodedata.normalize("NFKC", without_guard(str(label))).casefold().split())
    whole = _WHOLE_DECIMAL.fullmatch(text)  # pandas writes 1 as 1.0 in a column with gaps.
    return whole[1] if whole else text
