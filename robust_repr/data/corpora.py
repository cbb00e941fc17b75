"""The benchmark data sets. Importing this is cheap, so that flags are checked at once."""

import csv
from dataclasses import dataclass
from pathlib import Path

from robust_repr._core.checks import check_number
from robust_repr._core.output import PathLike
from robust_repr.data import intents, splits
from robust_repr.data.examples import Examples, Split
from robust_repr.errors import InputError

FOLDS = 10


@dataclass(frozen=True)
class _Corpus:
    """`labels[d]` names the digit `d` that starts a line. The intent sets name their own."""

    file: str
    labels: tuple[str, ...]
    encoding: str = "utf-8"
    fixed_split: bool = False
    has_validation: bool = True  # Whether a fixed split comes with one.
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
    "clinc150": _Corpus(
        "clinc150/data_full.json", (), fixed_split=True, off_topic=intents.OUT_OF_SCOPE
    ),
}
DATASETS = tuple(_CORPORA)
SAMPLE = Path(__file__).with_name("sample.csv")


def check_datasets(dataset: str, test_dataset: str | None = None, folds: int | None = None) -> None:
    """Refuse a bad choice of data sets without reading any."""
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
    """The label that a benchmark gives to texts that should be refused, if it has one."""
    return _CORPORA[dataset].off_topic


def count_splits(dataset: str, test_dataset: str | None = None, folds: int | None = None) -> int:
    """The length of the list that `load_splits` would return."""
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
    """The first `folds` cross-validation splits, or the only split where there is one."""
    count = count_splits(dataset, test_dataset, folds)
    other = test_dataset or dataset
    if not _CORPORA[dataset].has_validation:
        train = _part(dataset, "train", data_dir)
        train, validation = splits.hold_out(train, splits.VALIDATION, seed)
    elif _CORPORA[dataset].fixed_split:
        train, validation = (_part(dataset, part, data_dir) for part in ("train", "dev"))
    elif other != dataset:
        train, validation = splits.hold_out(_read(dataset, data_dir), splits.VALIDATION, seed)
    else:
        return splits.cross_validation(dataset, _read(dataset, data_dir), FOLDS, seed)[:count]
    test = _part(other, "test", data_dir) if _CORPORA[other].fixed_split else _read(other, data_dir)
    return [Split(dataset, other, 0, train, validation, test)]


def load_test_examples(dataset: str, data_dir: PathLike | None = None) -> Examples:
    """The test part; for a cross-validated set, that of the first fold with seed 0."""
    check_datasets(dataset)
    if _CORPORA[dataset].fixed_split:
        return _part(dataset, "test", data_dir)
    return load_splits(dataset, folds=1, data_dir=data_dir)[0].test


def _part(dataset: str, part: str, data_dir: PathLike | None) -> Examples:
    file_name = _CORPORA[dataset].file
    if dataset == "banking77":
        return intents.read_banking77(_fetch(f"{file_name}/{part}.csv", data_dir))
    if dataset == "clinc150":
        return intents.read_clinc150(_fetch(file_name, data_dir), part)
    if dataset != "sample":
        return _read(dataset, data_dir, f".{part}")
    with open(SAMPLE, encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    texts, labels = map(list, zip(*rows, strict=True))
    split = splits.split_examples(dataset, Examples(texts, labels, list(range(2, len(rows) + 2))))
    return {"train": split.train, "dev": split.validation, "test": split.test}[part]


def _fetch(name: str, data_dir: PathLike | None) -> Path:
    from robust_repr.data.downloads import fetch

    return fetch(name, data_dir)


def _read(dataset: str, data_dir: PathLike | None, suffix: str = "") -> Examples:
    corpus = _CORPORA[dataset]
    path = _fetch(corpus.file + suffix, data_dir)
    names = {str(digit): name for digit, name in enumerate(corpus.labels)}
    content = path.read_bytes().decode(corpus.encoding, errors="replace")
    texts, labels = [], []
    for row, line in enumerate(content.rstrip("\r\n").split("\n"), 1):
        digit, _, text = line.strip().partition(" ")
        if digit not in names:
            raise InputError(
                f"{path}, line {row}, does not start with a label from 0 to {len(names) - 1}. "
                "Replace the file, or delete it to have it downloaded."
            )
        texts.append(text)
        labels.append(names[digit])
    return Examples(texts, labels, list(range(1, len(texts) + 1)))
