"""Stratified division of examples. Every class keeps at least one example for training."""

import dataclasses
import random
from collections import Counter
from collections.abc import Iterable
from typing import Any

from robust_repr._core import messages
from robust_repr.data.examples import Examples, Split
from robust_repr.data.label_sets import flattened, is_multi_label, members, relabelled
from robust_repr.data.labels import label_key, match_labels, quoted
from robust_repr.errors import InputError

TEST = 0.2
VALIDATION = 0.1


def hold_out(examples: Examples, share: float, seed: int) -> tuple[Examples, Examples]:
    """(rest, held): about `share` of each class is held, in whole groups where there are any.

    The held part is empty where the data is too small to spare anything.
    """
    choose = _choose_rows if examples.groups is None else _choose_groups
    if is_multi_label(examples.labels):
        choose = _choose_by_rarest_label
    return _parted(examples, choose(examples, share, random.Random(int(seed))))


def cross_validation(name: str, examples: Examples, folds: int, seed: int) -> list[Split]:
    """Stratified folds, each with validation data held out of its training part."""
    classes = _shuffled_classes(examples, random.Random(int(seed)))
    dealt = [index for rows in classes for index in rows]
    parts = [_parted(examples, dealt[fold::folds]) for fold in range(folds)]
    return [
        Split(name, name, fold, *hold_out(rest, VALIDATION, seed * folds + fold), test)
        for fold, (rest, test) in enumerate(parts)
    ]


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
    """Hold out whichever of `test` and `validation` is not given.

    Those may have the label `off_topic`, which the training data need not have.
    """
    sizes = Counter(flattened(examples.labels))
    if len(sizes) < 2:
        found = f"only the label {quoted(sizes)}" if sizes else "no labelled examples"
        raise InputError(
            f"{name} has {found}, and a classifier needs two classes. "
            "Add examples of another, or choose another --label_column."
        )
    if test is None:
        examples, test = hold_out(examples, TEST, seed)
        if not len(test):
            unit = "examples" if examples.groups is None else "groups"
            raise InputError(
                f"{name} has too few {unit} for each of its {len(sizes)} labels to spare any for "
                "testing. Add more, give --test_data, or choose another --label_column."
            )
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


def repeated_texts(split: Split) -> int:
    """How many validation and test texts are also in an earlier part, case and spaces aside."""
    seen: set[str] = set()
    count = 0
    for part in (split.train, split.validation, split.test):
        texts = [" ".join(text.casefold().split()) for text in part.texts]
        count += sum(text in seen for text in texts)
        seen.update(texts)
    return count


def _matched(test: Examples, name: str, train: Examples, off_topic: Any) -> Examples:
    """Held-out examples whose labels have the type and spelling of the training ones."""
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


def _parted(examples: Examples, indices: Iterable[int]) -> tuple[Examples, Examples]:
    held = set(indices)
    rest = (index for index in range(len(examples)) if index not in held)
    return examples.take(rest), examples.take(sorted(held))


def _shuffled_classes(examples: Examples, rng: random.Random) -> list[list[int]]:
    order = list(range(len(examples)))
    rng.shuffle(order)
    classes: dict[Any, list[int]] = {}
    for index in order:
        classes.setdefault(examples.labels[index], []).append(index)
    return list(classes.values())


def _choose_rows(examples: Examples, share: float, rng: random.Random) -> list[int]:
    """Each class gives its share rounded down; those with the largest remainders give one more."""
    classes = _shuffled_classes(examples, rng)
    classes.sort(key=lambda rows: -(len(rows) * share % 1))
    lacking = round(len(examples) * share) - sum(int(len(each) * share) for each in classes)
    held = []
    for rows in classes:
        count = int(len(rows) * share)
        if lacking > 0 and count + 1 < len(rows):
            count, lacking = count + 1, lacking - 1
        held += rows[:count]
    return held


def _choose_by_rarest_label(examples: Examples, share: float, rng: random.Random) -> list[int]:
    """Settle the groups or rows of the rarest label first, as in iterative stratification.

    A label too rare for its share to be a whole row still gives one, until twice the share is held.
    """
    groups = _shuffled_groups(examples, rng)
    counts = [_label_counts(examples, group) for group in groups]
    sizes = _label_counts(examples, range(len(examples)))
    groups_of: dict[Any, list[int]] = {}
    for number, own in enumerate(counts):
        for label in own:
            groups_of.setdefault(label, []).append(number)
    held: list[int] = []
    taken: Counter[Any] = Counter()
    settled: set[int] = set()
    for label in sorted(groups_of, key=sizes.__getitem__):
        for number in groups_of[label]:
            own = counts[number]
            is_wanted = not taken[label] or taken[label] + own[label] / 2 < share * sizes[label]
            has_room = len(held) + len(groups[number]) <= 2 * share * len(examples)
            is_spare = all(taken[each] + count < sizes[each] for each, count in own.items())
            if is_wanted and has_room and is_spare and number not in settled:
                held += groups[number]
                taken.update(own)
        settled.update(groups_of[label])
    return held or _choose_groups(examples, share, rng)


def _label_counts(examples: Examples, rows: Iterable[int]) -> Counter[Any]:
    """How many of these rows have each label. Those that have none are counted under None."""
    return Counter(label for row in rows for label in members(examples.labels[row]) or [None])


def _shuffled_groups(examples: Examples, rng: random.Random) -> list[list[int]]:
    rows_of: dict[str | int, list[int]] = {}
    for index, name in enumerate(examples.groups or [""] * len(examples)):
        rows_of.setdefault(name or index, []).append(index)  # A row with no group stands alone.
    groups = list(rows_of.values())
    rng.shuffle(groups)
    return groups


def _choose_groups(examples: Examples, share: float, rng: random.Random) -> list[int]:
    """Take, in random order, each group that brings the held classes nearer to their shares."""
    groups = _shuffled_groups(examples, rng)
    sizes = _label_counts(examples, range(len(examples)))
    taken: Counter[Any] = Counter()

    def cost(group: list[int]) -> float:
        """The change in the sum of (taken - wanted)² / size over the classes."""
        counts = _label_counts(examples, group).items()
        if any(taken[label] + n == sizes[label] for label, n in counts):
            return float("inf")
        return sum(n * (n + 2 * (taken[c] - share * sizes[c])) / sizes[c] for c, n in counts)

    held: list[int] = []
    for group in groups:
        if cost(group) < 0:
            held += group
            taken.update(_label_counts(examples, group))
    if not held and round(len(examples) * share):  # Every group is larger than the share.
        best = min(groups, key=cost)
        return best if cost(best) < float("inf") else []
    return held
