"""An example's answer is one label or, in multi-label data, a sorted tuple of them.

These functions take either kind, so that their callers need not tell the two apart.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def is_multi_label(answers: Iterable[Any]) -> bool:
    """Whether these are tuples of labels. All the answers of one data set are of one kind."""
    return isinstance(next(iter(answers), None), tuple)


def members(answer: Any) -> tuple[Any, ...]:
    """The labels in one answer."""
    return answer if isinstance(answer, tuple) else (answer,)


def flattened(answers: Iterable[Any]) -> list[Any]:
    """Every label of every answer, in order and with repeats."""
    return [label for answer in answers for label in members(answer)]


def label_set(labels: Iterable[Any]) -> tuple[Any, ...]:
    """The answer that has these labels: each once, sorted, with numbers before strings."""
    return tuple(sorted(set(labels), key=lambda label: (isinstance(label, str), label)))


def relabelled(answers: Sequence[Any], rename: Callable[[list[Any]], list[Any]]) -> list[Any]:
    """The answers after `rename`, which takes all of their labels and returns as many."""
    if not is_multi_label(answers):
        return rename(list(answers))
    renamed = iter(rename(flattened(answers)))
    return [label_set(itertools.islice(renamed, len(answer))) for answer in answers]
