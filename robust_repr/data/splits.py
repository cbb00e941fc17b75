"""Splits users' examples by their content, so that no text is scored after training on its copy.

A unit is a text with its near-copies, and with the rest of its group if there are groups. A hash
of the unit decides which set it joins, so it stays in that set when rows are added or reordered.
The hash is overruled only where a class would get far from its share. Every class keeps a training
row, and a text that is repeated very often is always trained on.
"""

import dataclasses
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from .._core import messages
from ..errors import InputError
from .duplicates import duplicate_groups, stable_hash
from .examples import Examples, Split
from .labels import (
    flattened,
    label_key,
    match_labels,
    members,
    quoted,
    relabelled,
)
from .stratified import TEST, VALIDATION, stratified_hold_out

FOLDS = 5
# A unit is too large to hold out if its repeats outnumber all three: this count, this share of all
# rows, and this multiple of the median unit's size.
_MANY_REPEATS, _LARGE_SHARE, _TIMES_THE_MEDIAN = 10, 0.02, 5


def hold_out(examples: Examples, share: float, seed: int) -> tuple[Examples, Examples]:
    """Return (rest, held out) with about `share` of each class held out. Near-copies stay together.

    Nothing is held out if the data is too small to spare anything.
    """
    return examples.parted(_chosen(examples, units_of(examples), share, seed))


def units_of(examples: Examples) -> dict[int, list[int]]:
    """Map a hash to the positions of each unit (rows that must stay together) that may be held out.

    A unit with very many repeats, such as a template that fills much of the file, is left out.
    Holding it out would hide a large part of the data from training, in return for one test text.
    """
    units = _all_units(examples)
    median = statistics.median(map(len, units.values())) if units else 0
    most = max(_MANY_REPEATS, _LARGE_SHARE * len(examples), _TIMES_THE_MEDIAN * median)
    return {
        unit: positions
        for unit, positions in units.items()
        if len(positions) - len({examples.copies[i] for i in positions}) <= most
    }


def cross_validation(examples: Examples, seed: int) -> list[tuple[Examples, Examples]]:
    """Return (rest, held out) for up to `FOLDS` stratified folds. Near-copies stay together.

    Rows are never held out if that would leave one of their labels without a training row.
    """
    units = units_of(examples)

    def place(unit: int) -> tuple[str, int]:
        return min(repr(examples.labels[i]) for i in units[unit]), stable_hash(int(seed), unit)

    dealt, folds = sorted(units, key=place), []
    for fold in range(FOLDS):
        left, held = Counter(flattened(examples.labels)), []
        for unit in dealt[fold::FOLDS]:
            own = Counter(flattened(examples.labels[i] for i in units[unit]))
            if all(left[label] > count for label, count in own.items()):
                left -= own
                held += units[unit]
        if held:
            folds.append(examples.parted(held))
    return folds


def _all_units(examples: Examples) -> dict[int, list[int]]:
    """Map a content hash to the positions of each unit: rows that must stay in the same set.

    If a stock phrase would tie most of the groups into one unit, the groups alone are the units.
    """
    if examples.groups is None:
        return _gathered(examples.copies)
    pairs = list(zip(examples.groups, examples.copies, strict=True))
    groups = [stable_hash(group) if group else copy for group, copy in pairs]
    parent = {number: number for number in (*groups, *examples.copies)}

    def root(number: int) -> int:
        while parent[number] != number:
            parent[number] = parent[parent[number]]
            number = parent[number]
        return number

    for pair in zip(groups, examples.copies, strict=True):
        lower, higher = sorted(map(root, pair))
        parent[higher] = lower
    units = _gathered(map(root, groups))
    is_tangled = max(map(len, units.values()), default=0) > len(examples) / 2
    return _gathered(groups) if is_tangled else units


def split_examples(
    name: str,
    examples: Examples,
    *,
    test: Examples | None = None,
    test_name: str | None = None,
    validation: Examples | None = None,
    off_topic: Any = None,
    seed: int = 0,
) -> Split:
    """Split examples into training, validation and test sets.

    Args:
        name: What messages and results call the data.
        examples: The labelled rows.
        test: The test set. If None, it is held out from `examples`.
        test_name: What messages and results call that test set.
        validation: The validation set. If None, it is held out from `examples`.
        off_topic: A label that `test` and `validation` may have even if `examples` lacks it.
        seed: Decides which rows are held out.

    Returns:
        The three sets.
    """
    sizes = Counter(flattened(examples.labels))
    if len(sizes) < 2:
        found = f"only the label {quoted(sizes)}" if sizes else "no labelled examples"
        raise InputError(
            f"{name} has {found}, and a classifier needs two classes. "
            "Add examples of another, or choose another --label_column."
        )
    if test is None:
        examples, test = _with_test_set(name, examples, seed)
    else:
        test = _matched(test, test_name or "The test data", examples, off_topic)
    if single := [label for label, size in sizes.items() if size == 1]:
        numbered = zip(examples.labels, examples.rows, strict=True)
        row_of = {label: row for answer, row in numbered for label in members(answer)}
        messages.warn(
            f"{name} has only one example of {quoted(single)} "
            f"(row {quoted(row_of[label] for label in single)}), which is kept for training. "
            "If it is a total or a second line of the header, delete it."
        )
    if validation is None:
        examples, validation = hold_out(examples, VALIDATION, seed)
    else:
        validation = _matched(validation, "The validation data", examples, off_topic)
    return Split(name, test_name or name, 0, examples, validation, test)


def copies_of_earlier(earlier: Examples, later: Examples) -> dict[int, int]:
    """Map the position of each `later` example that copies an `earlier` one to that one's position.

    Near-copies count as copies.
    """
    groups = duplicate_groups(earlier.texts + later.texts, earlier.labels + later.labels)
    original = {group: i for i, group in reversed(list(enumerate(groups[: len(earlier)])))}
    copied = enumerate(groups[len(earlier) :])
    return {i: original[group] for i, group in copied if group in original}


def without_outdated_labels(examples: Examples) -> Examples:
    """Drop each example whose text has another label in a later file."""
    files, outdated = examples.files, []
    for positions in examples.conflicts() if files else ():
        assert files is not None
        latest = [i for i in positions if files[i] == files[positions[-1]]]
        labels = {examples.labels[i] for i in latest}
        outdated += [i for i in positions if examples.labels[i] not in labels]
    if outdated:
        messages.note(f"{len(outdated):,} rows are left out because a later file relabels them.")
    return examples.parted(outdated)[0]


def warn_of_conflicts(name: str, examples: Examples) -> None:
    """Warn about rows that have the same text under different labels."""
    if conflicts := examples.conflicts():
        cases = []
        for positions in conflicts[:3]:
            rows = {examples.labels[i]: examples.place(i) for i in reversed(positions)}
            labels = " and ".join(f"{y!r} in row {row}" for y, row in list(rows.items())[:3])
            cases.append(f"{quoted([examples.texts[positions[0]]])} is {labels}")
        messages.warn(
            f"{name} has {len(conflicts):,} texts with more than one label: {'; '.join(cases)}. "
            "Give each text one label; `robust-repr suspects` lists them all."
        )


def _with_test_set(name: str, examples: Examples, seed: int) -> tuple[Examples, Examples]:
    rest, test = hold_out(examples, TEST, seed)
    if not len(test) and examples.groups is None:
        rest, test = stratified_hold_out(examples, TEST, seed)
        if len(test):
            messages.warn(
                f"Each class of {name} has too few distinct texts to spare one, so the test rows "
                "are near-copies of training rows, and the scores say nothing about new text. "
                "Add other texts, or give --test_data."
            )
    if not len(test):
        unit = "examples" if examples.groups is None else "groups"
        raise InputError(
            f"{name} has too few {unit} for each of its labels to spare any for testing. "
            "Add more, give --test_data, or choose another --label_column."
        )
    return rest, test


def _matched(test: Examples, name: str, train: Examples, off_topic: Any) -> Examples:
    """Return held-out examples with their labels in the type and spelling of the training set."""
    known = dict.fromkeys(flattened(train.labels))
    labels = relabelled(test.labels, lambda given: match_labels(given, known))
    unseen = Counter(label for label in flattened(labels) if label not in known)
    if unseen.total() == len(flattened(labels)):
        raise InputError(
            f"{name} has the labels {quoted(unseen)}, but the training data has {quoted(known)}. "
            "Use the same labels in both files."
        )
    if off_topic is not None:
        expected = label_key(off_topic)
        unseen = Counter(label for label in unseen.elements() if label_key(label) != expected)
    if unseen:
        messages.warn(
            f"{name} has labels that the training data lacks: {quoted(unseen)}. "
            f"Their rows ({unseen.total()}) count as errors."
        )
    if shared := set(train.groups or ()) & set(test.groups or ()) - {""}:
        messages.warn(f"{name} shares groups with the training data: {quoted(sorted(shared))}.")
    return dataclasses.replace(test, labels=labels)


def _gathered(numbers: Iterable[int]) -> dict[int, list[int]]:
    positions = defaultdict(list)
    for position, number in enumerate(numbers):
        positions[number].append(position)
    return positions


def _chosen(examples: Examples, units: dict[int, list[int]], share: float, seed: int) -> list[int]:
    """Return the positions to hold out: whole `units`, with about `share` of each class's texts."""
    draws = {unit: stable_hash(int(seed), share, unit) / 2**64 for unit in units}
    order = sorted(units, key=draws.__getitem__)
    counts = {unit: _label_counts(examples, units[unit]) for unit in order}
    sizes: Counter[Any] = Counter()
    units_with = defaultdict(list)
    for unit in order:
        sizes.update(counts[unit])
        for label in counts[unit]:
            units_with[label].append(unit)
    bounds = {label: _bounds(size, share) for label, size in sizes.items()}
    held: set[int] = set()
    taken: Counter[Any] = Counter()

    def take(unit: int, limits: dict[Any, int]) -> None:
        if unit not in held and all(taken[y] + n <= limits[y] for y, n in counts[unit].items()):
            held.add(unit)
            taken.update(counts[unit])

    most = {label: high for label, (_, high) in bounds.items()}
    for unit in order:
        if draws[unit] < share:
            take(unit, most)
    for label in sorted(sizes, key=lambda label: (sizes[label], repr(label))):
        for unit in units_with[label]:
            if taken[label] < bounds[label][0]:
                take(unit, most)
    all_but_one = {label: size - 1 for label, size in sizes.items()}
    for unit in sorted(order, key=lambda unit: counts[unit].total()):
        if not held and round(sizes.total() * share):  # Every unit is larger than the share.
            take(unit, all_but_one)
    return [position for unit in held for position in units[unit]]


def _label_counts(examples: Examples, positions: Sequence[int]) -> Counter[Any]:
    """Count the distinct texts of each label. Texts without a label are counted under None."""
    answers = {(examples.copies[i], examples.labels[i]) for i in positions}
    return Counter(label for _, answer in answers for label in members(answer) or [None])


def _bounds(size: int, share: float) -> tuple[int, int]:
    """Return the fewest and most texts to hold out of a class: its share ± a standard deviation."""
    expected, spread = size * share, math.sqrt(size * share * (1 - share))
    fewest = max(math.floor(expected - spread), int(expected >= 0.5))
    return fewest, min(max(round(expected + spread), 1), size - 1)
