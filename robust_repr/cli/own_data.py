"""A user's labelled files as training, validation and test parts, for `run` and `sweep`."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from .._core import messages
from ..data.duplicates import plain_text
from ..data.examples import Examples, Split
from ..data.labels import is_multi_label, match_labels
from ..data.splits import (
    copies_of_earlier,
    split_examples,
    warn_of_conflicts,
    without_outdated_labels,
)
from ..errors import InputError
from .options import define_repeated, define_text, read_options

_ROWS_NAMED = 10


def own_splits(given: Mapping[str, Any], seeds: Sequence[int]) -> list[Split]:
    """Read the files once, and split them for each seed.

    Args:
        given: Flags' values by name. `data` is a list of paths. `test_data` and
            `validation_data` (also lists), `label_column`, `group_column`, `off_topic` and those
            of `table_flags` may be missing or None.
        seeds: Each decides which examples are held out.

    Returns:
        One split for each seed, in order.
    """
    unlabelled: list[str] = []
    examples = read_partly_labelled(given, unlabelled, need_labels=not given.get("classes"))
    if given.get("classes") and not len(examples):
        tested = _read_held_out(given, "test_data", False) or examples
        labels = match_labels(tested.labels, read_classes(given))
        tested = dataclasses.replace(tested, labels=labels)
        name = _name(given["data"] or given["unlabelled"] or [given["classes"]])
        return [Split(name, name, 0, examples, examples, tested, tuple(unlabelled)) for _ in seeds]
    multi_label = is_multi_label(examples.labels)
    test = _read_held_out(given, "test_data", multi_label)
    validation = _read_held_out(given, "validation_data", multi_label)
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
    return [dataclasses.replace(split, unlabelled=tuple(unlabelled)) for split in splits]


def define_without_labels(values: flags.FlagValues) -> None:
    """Define --unlabelled and --classes."""
    text = "Texts without labels, in any format of --data. Repeat it for several files."
    define_repeated(values, "unlabelled", text)
    text = (
        "A file with a class on each line, as NAME or NAME: DESCRIPTION. No row then needs a label."
    )
    define_text(values, "classes", None, text)


def read_partly_labelled(
    given: Mapping[str, Any], unlabelled: list[str], need_labels: bool = True
) -> Examples:
    """The labelled rows of --data, with later files' corrections. The others join `unlabelled`."""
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
    """The texts of --unlabelled. Where the flags for --data do not fit, the layout is detected."""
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
    """Each class of --classes, with its description."""
    from ..data.streaming import read_class_list

    return {} if given["classes"] is None else read_class_list(given["classes"])


def _without_copied_validation(split: Split) -> Split:
    """A validation row that copies a training row is no evidence, so it joins the training part."""
    copies = copies_of_earlier(split.train, split.validation)
    if not copies:
        return split
    messages.warn(
        f"{len(copies):,} texts of --validation_data are copies or near-copies of training texts, "
        "so they are trained on, and choose nothing."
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
    """The labelled examples in the files that `flag` names, read as the other flags say."""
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
    """Such data is never split, so its groups only serve to warn of overlap and may be absent."""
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
    """What results call the data."""
    return "+".join(Path(path).absolute().name for path in paths)
