"""The real tasks and the real noise of the benchmark, from pinned downloads.

sources.csv has each file's address and checksum. A file is also looked for, under the same
name, in ROBUST_REPR_DATA. docs/results/benchmark.md credits the people who made and labelled them.
"""

import csv
import dataclasses
import functools
import json
import os
import random
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pooch

from experiments.common import corpus
from robust_repr._core.downloads import DownloadError, download
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Examples, Split
from robust_repr.data.splits import hold_out
from robust_repr.data.stratified import VALIDATION, stratified_hold_out

TITLES = {
    "banking77-10": "Banking77, ten-shot",
    "clinc150-10": "CLINC150, ten-shot",
    "curekart": "HINT3 Curekart",
    "sst-100": "SST, 100 a class",
    "sst": "SST",
    "emotion": "Tweets, emotion",
    "banking77": "Banking77",
    "germeval": "GermEval (German)",
    "goemotions": "GoEmotions, macro-F1",
    "offensive": "Tweets, offensive",
    "imdb": "IMDb, whole reviews",
    "xsid-de": "xSID (German)",
    "xsid-ar": "xSID (Arabic)",
    "xsid-zh": "xSID (Chinese)",
    "sst>cr": "SST → CR",
    "sst>uci": "SST → UCI's phone reviews",
}
SHIFT = ">"  # Between the task that a model is trained on, and the data that it is tested on.
OFF_TOPIC = "oos"
_XSID_FIELDS = "# text = ", "# intent = "


def fetch(name: str) -> Path:
    local = Path(os.environ.get("ROBUST_REPR_DATA", "."), name)
    if local.is_file():
        return local
    source = pd.read_csv(Path(__file__).with_name("sources.csv"), index_col="file").loc[name]
    cached = Path(pooch.os_cache("robust_repr"), "corpora", name)
    try:
        if not cached.is_file():
            download(source.url, f"sha256:{source.sha256}", cached)
    except DownloadError as error:
        raise SystemExit(f"error: {error}. Put it at {name} under ROBUST_REPR_DATA.") from error
    return cached


def load(task: str, seed: int = 0) -> Split:
    """Return a task's training, validation and test sets. `seed` draws a missing validation set."""
    train, validation, test = _parts(task)
    if validation is None:
        train, validation = stratified_hold_out(train, VALIDATION, seed)
    return Split(task, task, 0, train, validation, test)


def left_out(task: str) -> Examples:
    """Return the training rows of the full task that its few-shot version does not use."""
    whole, taken = _parts(task.rpartition("-")[0])[0], set(map(str.lower, _parts(task)[0].texts))
    return whole.take(
        i
        for i, (text, label) in enumerate(zip(whole.texts, whole.labels, strict=True))
        if text.lower().strip() not in taken and label != OFF_TOPIC
    )


def unlabelled(task: str) -> list[str]:
    """Return a task's unlabelled texts: Banking77's unused rows, or NLTK's film reviews for SST."""
    if task == "banking77-10":
        return left_out(task).texts
    held_out = [text for part in _parts("sst") for text in part.texts]
    reviews = corpus.nltk_texts(nltk_data(), ["movie_reviews"])
    return list(corpus.without(reviews, held_out))


def nltk_data() -> Path:
    if "NLTK_DATA" not in os.environ:
        raise SystemExit("error: set NLTK_DATA to a folder with NLTK's corpora, unzipped.")
    return Path(os.environ["NLTK_DATA"])


@functools.cache
def toefl_pairs() -> list[tuple[str, str]]:
    """Return TOEFL-Spell's one-word misspellings with their corrections, repeats included."""
    table = _table("toefl_spell/Annotations.tsv", sep="\t", quoting=csv.QUOTE_NONE)
    table = table[table["Type"] == "M"]
    return list(zip(table["Misspelling"].str.lower(), table["Correction"].str.lower(), strict=True))


def hatecheck_pairs() -> tuple[list[str], list[str]]:
    """Return HateCheck's plainly spelt hateful cases, and the disguised version of each."""
    cases = _table("hatecheck/test_suite_cases.csv").set_index("case_id")
    disguised = cases[cases.functionality.str.startswith("spell_")]
    twins = disguised.ref_case_id.astype(float).astype(int).astype(str)
    return cases.test_case[twins].tolist(), disguised.test_case.tolist()


@functools.cache
def _parts(task: str) -> tuple[Examples, Any, Examples]:
    """Return a task's training set, its validation set or None, and its test set."""
    if task == "sst":
        (split,) = load_splits("sst")
        return split.train, split.validation, split.test
    if task == "sst>cr":
        (split,) = load_splits("sst", test_dataset="cr")
        return split.train, split.validation, split.test
    if task == "sst>uci":
        train, validation, _ = _parts("sst")
        rows = [line.split("\t") for line in _lines("uci_sentiment/amazon_cells_labelled.txt")]
        labels = sorted(set(train.labels))
        return train, validation, _pairs([(text, labels[int(number)]) for text, number in rows])
    if task == "sst>yelp":
        train, validation, _ = _parts("sst")
        return train, validation, yelp_sentences(rewritten=False)
    if task == "offensive-5000":
        rows = dataclasses.replace(_parts("offensive")[0], is_public=False)
        return rows.take(range(5000)), None, rows.take(range(5000, len(rows)))
    if task == "spam":
        train, test = hold_out(spam(), 0.2, seed=0)
        return train, None, test
    if task == "atis":
        train, test = atis("train"), atis("test")
        return train.take(sorted(random.Random(0).sample(range(len(train)), 1200))), None, test
    if task == "paraphrases":
        rows, test = (_csv(f"paraphrases/clinc_orig_{part}.csv") for part in ("train", "test"))
        return _per_class(rows, 15), None, _unseen(test, rows)
    if task == "clinc150-oos":
        train, validation, test = _parts("clinc150")
        rows = train + validation + test
        off_topic = rows.take(i for i, label in enumerate(rows.labels) if label == OFF_TOPIC)
        known, new = off_topic.parted(random.Random(0).sample(range(len(off_topic)), 600))
        return _without(train, OFF_TOPIC) + known, None, _without(test, OFF_TOPIC) + new
    if task == "sst-100":
        train, _, test = _parts("sst")
        return _per_class(train, 100), None, test
    if task.endswith("-10"):
        name = task.removesuffix("-10")
        train = _examples(_lines(f"ten_shot/{name}.seq.in"), _lines(f"ten_shot/{name}.label"))
        return train, None, _without(_parts(name)[2], OFF_TOPIC)
    if task == "banking77":
        train, test = (_csv(f"banking77/{part}.csv") for part in ("train", "test"))
        return train, None, test
    if task == "curekart":
        train, test = (_csv(f"hint3/curekart_{part}.csv") for part in ("train", "test"))
        return train, None, _without(test, "NO_NODES_DETECTED")
    if task == "germeval":
        files = (f"germeval/germeval2018.{part}.txt" for part in ("training", "test"))
        train, test = (_pairs([line.split("\t")[:2] for line in _lines(file)]) for file in files)
        return train, None, test
    if task.startswith("xsid-"):
        return _xsid(task, "valid"), None, _xsid(task, "test")
    if task == "imdb":
        tables = (_table(f"imdb_reviews/{part}.tsv", sep="\t") for part in ("train", "dev", "test"))
        train, validation, test = (_examples(list(t.Text), list(t.Sentiment)) for t in tables)
        return train, validation, test
    read = {"clinc150": _clinc, "goemotions": _goemotions}.get(task, _tweets)
    train, validation, test = (read(task, part) for part in ("train", "val", "test"))
    return train, validation, test


def spam() -> Examples:
    """Return the labelled text messages of Almeida and Gómez Hidalgo (2011), as private data."""
    pairs = [line.split("\t", 1)[::-1] for line in _lines("sms_spam/sms.tsv")]
    return dataclasses.replace(_pairs(pairs), is_public=False)


def atis(part: str, heard: bool = False) -> Examples:
    """Return ATIS's intents as they were typed, or as a speech recogniser heard them."""
    names = "en.classification" if heard else "text_original", "labels.classification"
    with zipfile.ZipFile(fetch("speech/atis.zip")) as archive:
        texts, labels = (archive.read(f"atis/{part}/{n}.txt").decode().splitlines() for n in names)
    return _examples(texts, labels)


def human_paraphrases() -> Examples:
    """Return people's paraphrases of CLINC150's queries, which avoid each intent's usual words."""
    return _unseen(_csv("paraphrases/clinc_human.csv"), _csv("paraphrases/clinc_orig_train.csv"))


def yelp_sentences(rewritten: bool) -> Examples:
    """Return sentences of Yelp reviews, or people's rewrites of them to the opposite sentiment."""
    labels = sorted(set(_parts("sst")[0].labels))
    return _pairs([
        (line.split("\t")[rewritten], labels[number ^ rewritten])
        for number in (0, 1)
        for line in _lines(f"yelp_rewrites/reference.{number}")
    ])  # fmt: skip


def _per_class(rows: Examples, count: int) -> Examples:
    order = random.Random(0).sample(range(len(rows)), len(rows))
    classes = ([i for i in order if rows.labels[i] == y] for y in sorted(set(rows.labels)))
    return rows.take(sorted(i for own in classes for i in own[:count]))


def _unseen(test: Examples, train: Examples) -> Examples:
    seen = set(train.texts)
    return test.take(i for i, text in enumerate(test.texts) if text not in seen)


def tweet_stream() -> list[str]:
    """Return the distinct texts among 45,000 unlabelled tweets."""
    return list(dict.fromkeys(_lines("tweeteval/emoji_train_text.txt")))


def _xsid(task: str, part: str) -> Examples:
    lines = _lines(f"xsid/{task.removeprefix('xsid-')}.{part}.conll")
    fields = ([line[len(key) :] for line in lines if line.startswith(key)] for key in _XSID_FIELDS)
    return _examples(*fields)


def _clinc(_: str, part: str) -> Examples:
    data = json.loads(fetch("clinc150/data_full.json").read_bytes())
    return _pairs(data[part] + data[f"oos_{part}"])


def _goemotions(_: str, part: str) -> Examples:
    names = _lines("goemotions/labels.txt")
    rows = [line.split("\t") for line in _lines(f"goemotions/{part.replace('val', 'dev')}.tsv")]
    answers = [tuple(sorted(names[int(n)] for n in row[1].split(","))) for row in rows]
    return _examples([row[0] for row in rows], answers)


def _tweets(task: str, part: str) -> Examples:
    names = dict(line.split("\t") for line in _lines(f"tweeteval/{task}_mapping.txt"))
    labels = [names[number] for number in _lines(f"tweeteval/{task}_{part}_labels.txt")]
    return _examples(_lines(f"tweeteval/{task}_{part}_text.txt"), labels)


def _lines(name: str) -> list[str]:
    text = fetch(name).read_text(encoding="utf-8")
    return [line.strip() for line in text.rstrip("\n").split("\n")]


def _table(name: str, **options: Any) -> pd.DataFrame:
    return pd.read_csv(fetch(name), dtype=str, keep_default_na=False, **options)


def _csv(name: str) -> Examples:
    return _pairs(_table(name).to_numpy().tolist())


def _pairs(rows: Sequence[Sequence[str]]) -> Examples:
    return _examples([text for text, _ in rows], [label for _, label in rows])


def _examples(texts: list[str], labels: list[Any]) -> Examples:
    assert len(texts) == len(labels)
    return Examples(texts, labels, list(range(1, len(texts) + 1)), is_public=True)


def _without(examples: Examples, label: str) -> Examples:
    kept = examples.take(i for i, each in enumerate(examples.labels) if each != label)
    return dataclasses.replace(kept, rows=list(range(1, len(kept) + 1)))
