"""A user's labelled files as training, validation and test parts, for `run` and `sweep`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robust_repr._core import messages
from robust_repr.cli.table_flags import read_options
from robust_repr.data.examples import Examples, Split
from robust_repr.data.label_sets import is_multi_label
from robust_repr.data.splits import repeated_texts, split_examples
from robust_repr.errors import InputError


def own_splits(given: Mapping[str, Any], seeds: Sequence[int]) -> list[Split]:
    """Read the files once, and split them for each seed.

    Args:
        given: Flags' values by name. `data` is a list of paths. `test_data` (also a list),
            `label_column`, `group_column` and those of `table_flags` may be missing or None.
        seeds: Each decides which examples are held out.

    Returns:
        One split for each seed, in order.
    """
    examples = _read(given, "data", given.get("group_column"))
    name, test, test_name = _name(given["data"]), None, None
    if given.get("test_data"):
        test = _read_test(given, is_multi_label(examples.labels))
        test_name = _name(given["test_data"])
    splits = [
        split_examples(name, examples, test=test, test_name=test_name, seed=seed) for seed in seeds
    ]
    if repeated := max(map(repeated_texts, splits)):
        messages.warn(
            f"{repeated:,} validation or test texts are repeated from another part, which can "
            "flatter the scores. Remove the repeats, or keep them together with --group_column."
        )
    return splits


def _read(
    given: Mapping[str, Any], flag: str, group_column: str | None, multi_label: bool | None = None
) -> Examples:
    from robust_repr.data.tables import read_examples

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
    )


def _read_test(given: Mapping[str, Any], multi_label: bool) -> Examples:
    """Test data is never split, so its groups only serve to warn of overlap and may be absent."""
    if not given.get("group_column"):
        return _read(given, "test_data", None, multi_label)
    try:
        return _read(given, "test_data", given["group_column"], multi_label)
    except InputError:  # Any other fault is raised again here.
        examples = _read(given, "test_data", None, multi_label)
    messages.note("--test_data lacks the --group_column, so shared groups cannot be looked for.")
    return examples


def _name(paths: Sequence[str]) -> str:
    """What results call the data."""
    return "+".join(Path(path).absolute().name for path in paths)
