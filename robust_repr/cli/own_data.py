"""Reads a user's labelled files and splits them, for `run` and `sweep`."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from .._core import messages
from ..data.duplicates import plain_text
from ..data.examples import Examples, Split
from ..data.labels import flattened, is_multi_label, match_labels, quoted, relabelled
from ..data.splits import (
    copies_of_earlier,
    cross_validation,
    hold_out,
    split_examples,
    warn_of_conflicts,
    without_outdated_labels,
)
from ..data.stratified import VALIDATION
from ..data.trained_on import was_trained_on
from ..errors import InputError
from .options import define_repeated, define_text, read_options

_ROWS_NAMED = 10
FEWEST_TEST_TEXTS = 50  # A smaller test set gives way to cross-validation.


def own_splits(given: Mapping[str, Any], seeds: Sequence[int]) -> list[Split]:
    """Read the files once, and split them for each seed.

    Args:
        given: The flags' values by name. `data` is a list of paths. The lists `test_data`,
            `validation_data` and `corrections`, and all other flags, may be missing or None.
        seeds: Each seed decides which examples are held out.

    Returns:
        One split for each seed, in order.
    """
    unlabelled: list[str] = []
    examples = read_partly_labelled(given, unlabelled, need_labels=not given.get("classes"))
    if given.get("classes") and not len(examples):
        if given.get("corrections"):
            raise InputError(
                "--corrections needs labelled rows in --data. "
                "Give the corrections file as --data instead."
            )
        tested = _read_held_out(given, "test_data", False) or examples
        labels = match_labels(tested.labels, read_classes(given))
        tested = dataclasses.replace(tested, labels=labels)
        name = _name(given["data"] or given["unlabelled"] or [given["classes"]])
        return [Split(name, name, 0, examples, examples, tested, tuple(unlabelled)) for _ in seeds]
    multi_label = is_multi_label(examples.labels)
    test = _read_held_out(given, "test_data", multi_label)
    validation = _read_held_out(given, "validation_data", multi_label)
    corrections = _read_corrections(given, examples)
    if len(corrections):
        examples = _without_texts_of(corrections, examples, "--data")
        test = test and _without_texts_of(corrections, test, "--test_data")
        validation = validation and _without_texts_of(corrections, validation, "--validation_data")
    splits = [
        split_examples(
            _name(given["data"]),
            examples,
            test=test,
            test_name=None if test is None else _name(given["test_data"]),
            validation=validation,
            off_topic=given.get("off_topic"),
            seed=seed,
        )
        for seed in seeds
    ]
    if validation is not None:
        splits = list(map(_without_copied_validation, splits))
    first = splits[0]
    if test is not None and (copies := copies_of_earlier(examples, first.test)):
        pairs = [
            f"row {first.test.place(i)} (training row {examples.place(j)})"
            for i, j in copies.items()
        ]
        more = f" and {len(pairs) - _ROWS_NAMED:,} more" if pairs[_ROWS_NAMED:] else ""
        messages.warn(
            f"{len(copies):,} of the {len(test):,} texts of --test_data are copies or near-copies "
            f"of training texts, which inflates the scores: {', '.join(pairs[:_ROWS_NAMED])}{more}."
        )
    splits = [
        dataclasses.replace(split, unlabelled=tuple(unlabelled), corrections=corrections)
        for split in splits
    ]
    unseen = [_with_unseen_test(given, split) for split in splits]
    return [new if len(new.test) else old for new, old in zip(unseen, splits, strict=True)]


def warn_if_teacher_knows(given: Mapping[str, Any], splits: Sequence[Split]) -> None:
    """Warn if a saved teacher was trained on the test rows, as happens if no row is new to it."""
    if any(_known_to_teacher(given, split.test) for split in splits):
        messages.warn(
            "The --teacher model was trained on the test texts, so the scores are too high. "
            "Give texts that are new to it as --test_data."
        )


def folds_if_small(given: Mapping[str, Any], split: Split, seed: int) -> list[Split]:
    """Return cross-validation folds if the split's own test set is too small, or else [].

    A test set from --test_data is never replaced, and --validation_data stays in every fold. If no
    fold can be made of a small file, the split itself is the only fold.
    """
    unseen = _with_unseen_test(given, split).test
    if given.get("test_data") or len(unseen.distinct()) >= FEWEST_TEST_TEXTS:
        return []
    has_own_validation = bool(given.get("validation_data"))
    rows = split.train + split.test
    if not has_own_validation:
        rows += split.validation
    rows = rows.take(sorted(range(len(rows)), key=rows.rows.__getitem__))
    folds, small = [], [split] if len(split.test.distinct()) < FEWEST_TEST_TEXTS else []
    for fold, (rest, test) in enumerate(cross_validation(rows, seed)):
        sets = (rest, split.validation) if has_own_validation else hold_out(rest, VALIDATION, seed)
        one = dataclasses.replace(split, fold=fold, train=sets[0], validation=sets[1], test=test)
        folds.append(_with_unseen_test(given, one))
    return [fold for fold in folds if len(fold.test)] or small


def define_without_labels(values: flags.FlagValues) -> None:
    """Define --unlabelled and --classes."""
    text = "Texts without labels, in any format of --data. Repeat it for several files."
    define_repeated(values, "unlabelled", text)
    text = (
        "A file with a class on each line, as NAME or NAME: DESCRIPTION. Labels are then optional."
    )
    define_text(values, "classes", None, text)


def read_partly_labelled(
    given: Mapping[str, Any], unlabelled: list[str], need_labels: bool = True
) -> Examples:
    """Return the labelled rows of --data, and add the other rows' texts to `unlabelled`.

    If two files give one text different labels, the later file wins.
    """
    examples = Examples([], [], [])
    if given["data"]:
        group = given.get("group_column")
        try:
            examples = read_flag(given, "data", group, unlabelled=unlabelled)
        except InputError:  # If only the labels' column is missing, it is all unlabelled text.
            if need_labels or given.get("label_column"):
                raise
            found = read_flag(given, "data", group, unlabelled=unlabelled, need_labels=False)
            if any(label is not None for label in found.labels):
                raise
            unlabelled += found.texts
        examples = without_outdated_labels(examples)
        warn_of_conflicts(_name(given["data"]), examples)
    labelled = set(map(plain_text, examples.texts))
    unlabelled[:] = [text for text in unlabelled if plain_text(text) not in labelled]
    return examples


def read_unlabelled(given: Mapping[str, Any]) -> list[str]:
    """Read the texts of --unlabelled. If the flags for --data do not fit, detect the layout."""
    from ..data.tables import ReadOptions, stream_texts

    def read(path: str, columns: Sequence[str], reading: ReadOptions) -> list[str]:
        texts = stream_texts(path, text_columns=columns, options=reading, announce=messages.note)
        return list(filter(None, texts))

    texts = []
    for path in given["unlabelled"] or ():
        if not path:
            raise InputError("--unlabelled is empty. Give a file, as in --unlabelled=texts.txt.")
        try:
            found = read(path, given["text_column"] or (), read_options(given))
        except InputError:
            found = read(path, (), ReadOptions())  # Any other fault is raised again here.
        if not found:
            raise InputError(f"{path} has no texts. Give another file as --unlabelled.")
        texts += found
    return texts


def read_classes(given: Mapping[str, Any]) -> dict[str, str]:
    """Read the file of --classes, as a mapping from each class to its description."""
    from ..data.streaming import read_class_list

    return {} if given["classes"] is None else read_class_list(given["classes"])


def _read_corrections(given: Mapping[str, Any], data: Examples) -> Examples:
    """Read --corrections, with labels spelt as in `data`. Of equal texts, the last row wins."""
    paths, multi_label = given.get("corrections"), is_multi_label(data.labels)
    if not paths:
        return Examples([], [], [])
    try:
        rows = read_flag(given, "corrections", None, multi_label)
    except InputError as error:  # A run's misclassified.csv has other columns than --data has.
        try:
            rows = read_flag({"corrections": paths}, "corrections", None, multi_label)
        except InputError:
            raise error from None
    known = dict.fromkeys(flattened(data.labels))
    labels = relabelled(rows.labels, lambda each: match_labels(each, known))
    if new := [label for label in dict.fromkeys(flattened(labels)) if label not in known]:
        if any(isinstance(label, str) for label in new) != isinstance(next(iter(known)), str):
            raise InputError(
                f"--corrections has the labels {quoted(new)}, but --data has {quoted(known)}. "
                "Use the same labels in both."
            )
        messages.warn(
            f"--corrections has labels that --data lacks: {quoted(new)}. Each is a new class."
        )
    rows = dataclasses.replace(rows, labels=labels, files=rows.files or [paths[0]] * len(rows))
    return rows.take(sorted({plain_text(text): i for i, text in enumerate(rows.texts)}.values()))


def _without_texts_of(corrections: Examples, examples: Examples, flag: str) -> Examples:
    """Drop the examples of `flag` whose text equals that of a correction, case and spaces aside."""
    corrected = set(map(plain_text, corrections.texts))
    equal = (i for i, text in enumerate(examples.texts) if plain_text(text) in corrected)
    rest, dropped = examples.parted(equal)
    if not len(rest):
        raise InputError(f"Every text of {flag} is in --corrections. Add other texts to {flag}.")
    if len(dropped):
        messages.note(f"--corrections replaces {len(dropped):,} rows of {flag}.")
    return rest


def _with_unseen_test(given: Mapping[str, Any], split: Split) -> Split:
    """Take out of the test set each row that would leak in through the teacher or --corrections.

    Those are the rows that a saved teacher was trained on, and near-copies of corrections. They
    join the training set. Of --test_data, only the teacher's rows are taken out, and are dropped.
    """
    known = _known_to_teacher(given, split.test)
    if len(split.corrections) and not given.get("test_data"):
        known += copies_of_earlier(split.corrections, split.test)
    if not known:
        return split
    test, moved = split.test.parted(known)
    train = split.train if given.get("test_data") else split.train + moved
    return dataclasses.replace(split, train=train, test=test)


def _known_to_teacher(given: Mapping[str, Any], examples: Examples) -> list[int]:
    """Return the positions of the examples that a saved model in --teacher was trained on."""
    teacher = given.get("teacher")
    names = {teacher, *teacher.split("+")} if isinstance(teacher, str) else set()
    records = [was_trained_on(name, examples.texts) for name in names if name]
    return [i for record in records for i, is_known in enumerate(record or ()) if is_known]


def _without_copied_validation(split: Split) -> Split:
    """Move each validation row that copies a training row into the training set."""
    copies = copies_of_earlier(split.train, split.validation)
    if not copies:
        return split
    messages.warn(
        f"{len(copies):,} texts of --validation_data are copies or near-copies of training texts, "
        "so they are moved to the training set."
    )
    validation, copied = split.validation.parted(copies)
    return dataclasses.replace(split, train=split.train + copied, validation=validation)


def read_flag(
    given: Mapping[str, Any],
    flag: str,
    group_column: str | None = None,
    multi_label: bool | None = None,
    unlabelled: list[str] | None = None,
    need_labels: bool = True,
) -> Examples:
    """Read the labelled examples in the files that `flag` names, as the other flags direct."""
    from ..data.tables import read_examples

    if not all(given[flag]):
        raise InputError(f"--{flag} is empty. Give a file, as in --{flag}=reviews.csv.")
    return read_examples(
        given[flag],
        text_columns=given.get("text_column") or (),
        label_column=given.get("label_column"),
        group_column=group_column,
        multi_label=multi_label,
        announce=messages.note,
        options=read_options(given),
        unlabelled=unlabelled,
        need_labels=need_labels,
    )


def _read_held_out(given: Mapping[str, Any], flag: str, multi_label: bool) -> Examples | None:
    """Read --test_data or --validation_data, if given. These files may lack the group column."""
    if not given.get(flag):
        return None
    if not given.get("group_column"):
        return read_flag(given, flag, None, multi_label)
    try:
        return read_flag(given, flag, given["group_column"], multi_label)
    except InputError:  # Any other fault is raised again here.
        examples = read_flag(given, flag, None, multi_label)
    messages.note(f"--{flag} lacks the --group_column, so shared groups cannot be looked for.")
    return examples


def _name(paths: Sequence[str]) -> str:
    """Return the name that results give to the data in these files."""
    return "+".join(Path(path).absolute().name for path in paths)
