"""The benchmark data sets. Importing this is cheap, so that flags are checked at once."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core.checks import check_number
from .._core.output import PathLike
from ..errors import InputError
from .examples import Examples, Split
from .stratified import TEST, VALIDATION, stratified_folds, stratified_hold_out

FOLDS = 10


@dataclass(frozen=True)
class _Corpus:
    """A benchmark's file. A line that starts with the digit `d` has the label `labels[d]`.

    The intent sets hold their labels' names, so their `labels` is empty.
    """

    file: str
    labels: tuple[str, ...]
    encoding: str = "utf-8"
    fixed_split: bool = False
    has_validation: bool = True  # Whether the fixed split includes a validation set.
    off_topic: str | None = None


_POLARITY = ("negative", "positive")
_THREE = ("negative", "negative", "neutral", "positive", "positive")
_FIVE = ("very negative", "negative", "neutral", "positive", "very positive")
_CORPORA = {
    "sample": _Corpus("sample.csv", _POLARITY, fixed_split=True),
    "mr": _Corpus("rt-polarity.all", _POLARITY, "cp1252"),
    "subj": _Corpus("subj.all", ("subjective", "objective"), "cp1252"),
    "cr": _Corpus("custrev.all", _POLARITY),
    "sst": _Corpus("stsa.binary", _POLARITY, fixed_split=True),
    "sst3": _Corpus("stsa.fine", _THREE, fixed_split=True),
    "sst5": _Corpus("stsa.fine", _FIVE, fixed_split=True),
    "banking77": _Corpus("banking77", (), fixed_split=True, has_validation=False),
    "clinc150": _Corpus("clinc150/data_full.json", (), fixed_split=True, off_topic="oos"),
}
DATASETS = tuple(_CORPORA)
SAMPLE = Path(__file__).with_name("sample.csv")


def check_datasets(dataset: str, test_dataset: str | None = None, folds: int | None = None) -> None:
    """Raise `InputError` for an unknown or unusable pair of data sets, without reading them."""
    other = test_dataset or dataset
    for flag, name in (("--dataset", dataset), ("--test_dataset", other)):
        if name not in DATASETS:
            raise InputError(f"{flag} must be one of {', '.join(DATASETS)}, not {name!r}.")
    if folds is not None:
        check_number("--folds", folds, int, least=1, most=FOLDS)
    if {dataset[:3], other[:3]} == {"mr", "sst"}:
        raise InputError(
            f"Cannot train on {dataset} and test on {other}: SST was drawn from MR, so they share "
            "sentences. Use --test_dataset=cr."
        )
    ours, theirs = (sorted(set(_CORPORA[name].labels)) for name in (dataset, other))
    if other != dataset and (ours != theirs or not ours):
        first, second = (", ".join(labels) or "intents" for labels in (ours, theirs))
        raise InputError(
            f"Cannot train on {dataset} ({first}) and test on {other} ({second}): "
            "their labels differ. Pair cr with mr or sst."
        )


def off_topic_label(dataset: str) -> str | None:
    """Return the label of a benchmark's off-topic texts, or None if it has no such texts."""
    return _CORPORA[dataset].off_topic


def count_splits(dataset: str, test_dataset: str | None = None, folds: int | None = None) -> int:
    """Return the length of the list that `load_splits` would return."""
    check_datasets(dataset, test_dataset, folds)
    single = _CORPORA[dataset].fixed_split or (test_dataset or dataset) != dataset
    return 1 if single else folds or FOLDS


def load_splits(
    dataset: str,
    *,
    test_dataset: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    data_dir: PathLike | None = None,
) -> list[Split]:
    """Load a benchmark's first `folds` cross-validation splits, or its one fixed split."""
    count = count_splits(dataset, test_dataset, folds)
    other = test_dataset or dataset
    if not _CORPORA[dataset].has_validation:
        train = _part(dataset, "train", data_dir)
        train, validation = stratified_hold_out(train, VALIDATION, seed)
    elif _CORPORA[dataset].fixed_split:
        train, validation = (_part(dataset, part, data_dir) for part in ("train", "dev"))
    elif other != dataset:
        train, validation = stratified_hold_out(_read(dataset, data_dir), VALIDATION, seed)
    else:
        return _cross_validation(dataset, _read(dataset, data_dir), seed)[:count]
    test = _part(other, "test", data_dir) if _CORPORA[other].fixed_split else _read(other, data_dir)
    return [Split(dataset, other, 0, train, validation, test)]


def load_test_examples(dataset: str, data_dir: PathLike | None = None) -> Examples:
    """Load a benchmark's test set. If it is cross-validated, load the first fold of seed 0."""
    check_datasets(dataset)
    if _CORPORA[dataset].fixed_split:
        return _part(dataset, "test", data_dir)
    return load_splits(dataset, folds=1, data_dir=data_dir)[0].test


def _cross_validation(name: str, examples: Examples, seed: int) -> list[Split]:
    return [
        Split(name, name, fold, *stratified_hold_out(rest, VALIDATION, seed * FOLDS + fold), test)
        for fold, (rest, test) in enumerate(stratified_folds(examples, FOLDS, seed))
    ]


def _part(dataset: str, part: str, data_dir: PathLike | None) -> Examples:
    """Load the `train`, `dev` or `test` set of a corpus with a fixed split."""
    file_name = _CORPORA[dataset].file
    if dataset == "sample":
        rest, test = stratified_hold_out(_read_pairs(SAMPLE), TEST, 0)
        train, validation = stratified_hold_out(rest, VALIDATION, 0)
        return {"train": train, "dev": validation, "test": test}[part]
    if dataset == "banking77":
        return _read_pairs(_fetch(f"{file_name}/{part}.csv", data_dir))
    if dataset == "clinc150":
        return _read_pairs(_fetch(file_name, data_dir), part.replace("dev", "val"))
    return _read(dataset, data_dir, f".{part}")


def _read_pairs(path: Path, part: str = "") -> Examples:
    """Read a CSV file of texts and labels, or a `part` of CLINC150 with its off-topic queries."""
    try:
        with open(path, encoding="utf-8", newline="") as file:
            if not part:
                return _examples(list(csv.reader(file))[1:], first_row=2)
            parts = json.load(file)
            return _examples([*parts[part], *parts[f"oos_{part}"]], first_row=1)
    except (ValueError, KeyError, TypeError, csv.Error) as error:
        raise InputError(
            f"{path} does not hold pairs of a text and a label. "
            "Replace the file, or delete it to have it downloaded."
        ) from error


def _examples(pairs: Sequence[Sequence[str]], first_row: int) -> Examples:
    texts, labels = map(list, zip(*pairs, strict=True))
    return Examples(texts, labels, list(range(first_row, first_row + len(texts))), is_public=True)


def _fetch(name: str, data_dir: PathLike | None) -> Path:
    from .downloads import fetch

    return fetch(name, data_dir)


def _read(dataset: str, data_dir: PathLike | None, suffix: str = "") -> Examples:
    corpus = _CORPORA[dataset]
    path = _fetch(corpus.file + suffix, data_dir)
    names = {str(digit): name for digit, name in enumerate(corpus.labels)}
    content = path.read_bytes().decode(corpus.encoding, errors="replace")
    pairs = []
    for row, line in enumerate(content.rstrip("\r\n").split("\n"), 1):
        digit, _, text = line.strip().partition(" ")
        if digit not in names:
            raise InputError(
                f"{path}, line {row}, does not start with a label from 0 to {len(names) - 1}. "
                "Replace the file, or delete it to have it downloaded."
            )
        pairs.append((text, names[digit]))
    return _examples(pairs, first_row=1)
