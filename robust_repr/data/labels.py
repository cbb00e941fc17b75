"""What counts as a label, and when two labels are the same.

An example's answer is one label or, in multi-label data, a sorted tuple of them.
"""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._core import messages

NO_LABEL = "(no label)"
LEVEL_SEPARATOR = " > "  # Joins the levels of a label, as in `Hardware > Laptop`.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_WHOLE_DECIMAL = re.compile(r"(0|-?[1-9][0-9]{0,17})[.,]0+")
_NUMBER_OR_TRUTH = re.compile(r"-?(0|[1-9][0-9]*)([.,][0-9]+)?|true|false", re.IGNORECASE)
# MySQL's null, and the errors of a spreadsheet.
_NEVER_A_CLASS = frozenset(
    ["", "\\N", "#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"]
)
_NO_NUMBER = frozenset(["na", "n/a", "<na>", "nan", "null", "none"])
_JOINER = re.compile(r"[|#;,+]")


def is_multi_label(answers: Iterable[Any]) -> bool:
    """Tell whether the answers are tuples of labels. Only the first answer is looked at."""
    return isinstance(next(iter(answers), None), tuple)


def answer_text(answer: Any) -> str:
    """Format a label, or a tuple of labels, for display."""
    return ", ".join(map(str, members(answer))) or NO_LABEL


def members(answer: Any) -> tuple[Any, ...]:
    """Return the labels of one answer as a tuple, even if it is a single label."""
    return answer if isinstance(answer, tuple) else (answer,)


def flattened(answers: Iterable[Any]) -> list[Any]:
    """Return every label of every answer, in order and with repeats."""
    return [label for answer in answers for label in members(answer)]


def label_set(labels: Iterable[Any]) -> tuple[Any, ...]:
    """Return the labels as a multi-label answer: a sorted tuple, with numbers before strings."""
    return tuple(sorted(set(labels), key=lambda label: (isinstance(label, str), label)))


def split_levels(label: Any, count: int) -> tuple[str | None, ...]:
    """Split a hierarchical label into `count` levels. A level that the label lacks is None.

    >>> split_levels("Hardware > Laptop", 2), split_levels("Spam", 2)
    (('Hardware', 'Laptop'), ('Spam', None))
    """
    parts = str(label).split(LEVEL_SEPARATOR, count - 1)
    return (*parts, *[None] * (count - len(parts)))


def relabelled(answers: Sequence[Any], rename: Callable[[list[Any]], list[Any]]) -> list[Any]:
    """Rename the labels in the answers. `rename` maps a list of labels to a list as long."""
    if not is_multi_label(answers):
        return rename(list(answers))
    renamed = iter(rename(flattened(answers)))
    return [label_set(itertools.islice(renamed, len(answer))) for answer in answers]


def missing_labels(cells: Iterable[Any]) -> set[Any]:
    """Return the cell values that mean a missing label. `NA` is one only among numeric labels."""
    texts = {cell: str(cell).strip() for cell in set(cells)}
    missing = {cell for cell, text in texts.items() if text in _NEVER_A_CLASS}
    doubtful = {cell for cell, text in texts.items() if text.lower() in _NO_NUMBER}
    others = [text for cell, text in texts.items() if cell not in missing and cell not in doubtful]
    if others and all(map(_NUMBER_OR_TRUTH.fullmatch, others)):
        return missing | doubtful
    return missing


def clean_labels(cells: Sequence[Any], source: str, *, typed: bool) -> list[Any]:
    """Return the cells as labels of one type, with one spelling for each class.

    A file that is not `typed` holds only strings. They become integers if every one of them
    would be written back as it was, so `7` does and `007` does not.
    """
    labels = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    is_huge = any(isinstance(label, int) and abs(label) >= 2**53 for label in labels)
    if len(set(map(type, labels))) > 1 or is_huge or not typed:  # Tables would round a huge one.
        labels, typed = list(map(str, labels)), False
    spellings: dict[str, list[Any]] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(label_key(label), []).append(label)
    merged = [variants for variants in spellings.values() if len(variants) > 1]
    if merged:
        messages.warn(
            f"{source}: labels that differ only in case, spaces or a final .0 are one class: "
            + "; ".join(f"{quoted(each[1:])} read as {each[0]!r}" for each in merged[:5])
            + ("; and more" if len(merged) > 5 else "")
            + ". Rename them if they are different classes."
        )
    _warn_of_joined([str(variants[0]) for variants in spellings.values()], source)
    chosen = {label: variants[0] for variants in spellings.values() for label in variants}
    if not typed and all(_INTEGER.fullmatch(label) for label in chosen.values()):
        chosen = {label: int(spelling) for label, spelling in chosen.items()}
    return [chosen[label] for label in labels]


def match_labels(labels: Sequence[Any], known: Iterable[Any]) -> list[Any]:
    """Return `labels` in the type and spelling of the `known` labels. Unknown labels are kept."""
    classes = dict.fromkeys(known)
    by_key = {label_key(label): label for label in classes}
    kind = str if all(isinstance(label, str) for label in classes) else lambda label: label
    matches = {
        label: label if label in classes else by_key.get(label_key(label), kind(label))
        for label in set(labels)
    }
    return [matches[label] for label in labels]


def quoted(values: Iterable[Any], most: int = 5) -> str:
    """Format the first `most` values for a message, quoted and shortened."""
    shown = [repr(v[:37] + "..." if isinstance(v, str) and len(v) > 40 else v) for v in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")


def _warn_of_joined(classes: list[str], source: str) -> None:
    """Warn about class names such as `a|b`, which look like several labels joined."""
    parts = {name: [part.strip("[]'\" ") for part in _JOINER.split(name)] for name in classes}
    single = {each[0] for each in parts.values() if len(each) == 1}
    joined = [
        name
        for name, each in parts.items()
        if len(each) > 1 and all(each) and single & set(each) and not _is_decimal(name, classes)
    ]
    if joined:
        [(sign, _)] = Counter(_JOINER.findall("".join(joined))).most_common(1)
        messages.warn(
            f"{source}: {len(joined)} of the {len(classes)} classes, such as {quoted(joined, 3)}, "
            "look like several labels joined, as in a multi-label export. Each combination is a "
            f"class of its own. If a text can have several labels, add --label_separator='{sign}'."
        )


def _is_decimal(name: str, classes: list[str]) -> bool:
    """Tell whether `4,5` is a rating with a decimal comma, not the labels 4 and 5."""
    return name.endswith(",5") and all(map(_NUMBER_OR_TRUTH.fullmatch, classes))


def label_key(label: Any) -> str:
    """Return a key that is equal for labels that differ only in case, spaces or a final `.0`."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    whole = _WHOLE_DECIMAL.fullmatch(text)  # pandas writes 1 as 1.0 in a column with gaps.
    return whole[1] if whole else text
