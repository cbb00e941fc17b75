"""Measures how well words are corrected, beside SymSpell, and fills docs/results/reading.md.

    ROBUST_REPR_DATA=folder NLTK_DATA=folder python -m experiments.reading

It needs `experiments/requirements-light.txt` and NLTK's Brown and Reuters corpora, and takes about
two minutes. Each reader is made from SST's training sentences, and sees nothing else.
"""

import argparse
import html
import importlib.resources
import json
import operator
import os
import re
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pandas as pd
import wordfreq
from scipy.stats import binomtest

from experiments.common import publish
from experiments.common.datasets import toefl_pairs
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.data.tokens import tokenize
from robust_repr.fitting.lexicon import fit_lexicon
from robust_repr.noise import apply_noise
from robust_repr.noise.misspellings import public_list
from robust_repr.settings import Settings
from robust_repr.text.lexicon import ungrouped
from robust_repr.text.reader import Reader

PAGE = "docs/results/reading.md"
OURS, SYMSPELL = "Ours", "SymSpell"
SETTINGS = Settings(readings=True, fold_unicode=True, recover_words=True)
RUNS = {"`aB3+/x`": "aB3+/x", "flag emoji": "🇫🇷", "combining marks": "\u0301\u0316"}
LENGTHS = (60_000, 600_000)
PASSAGES = 10_000  # Drawn from each corpus of correct text.
LEAD = "this is one of those long sentences in which each word is spelled as it ought to be , then "
CARRIERS = (
    "the report says it was {}",
    "we talked about {} for a long time today",
    "my {} is late",
)
NOISES = {"inner_typo": 0.5, "stretch": 0.5, "leet": 0.5, "starred": 0.5, "spaced": 0.3}

Pair = tuple[str, str]  # A misspelling and its correction.
Count = tuple[str, int, int]  # A measure, how many cases it held for, and out of how many.


@dataclass(frozen=True)
class Contender:
    """A speller: a function from texts to their lower-case words, and its word list."""

    read: Callable[[list[str]], list[list[str]]]
    words: Container[str]


def our_reader(training: list[str]) -> Reader:
    return Reader(fit_lexicon(training, SETTINGS, is_public=True).lexicon)


def our_speller(training: list[str]) -> Contender:
    reader = our_reader(training)
    words = ungrouped(reader.lexicon.general + reader.lexicon.domain)
    return Contender(lambda texts: list(reader.likeliest(texts)), words)


def symspell(training: list[str]) -> Contender:
    """Return SymSpell with its own word list and the training words, allowing two edits."""
    from symspellpy import SymSpell, Verbosity

    speller = SymSpell(max_dictionary_edit_distance=2)
    bundled = importlib.resources.files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    speller.load_dictionary(str(bundled), term_index=0, count_index=1)
    for word in sorted({word for text in training for word in tokenize(text)}):
        speller.create_dictionary_entry(word, 1)

    def corrected(word: str) -> str:
        found = speller.lookup(word, Verbosity.TOP) if word.isalpha() else []
        return found[0].term if found else word

    def read(texts: list[str]) -> list[list[str]]:
        return [list(map(corrected, tokenize(text))) for text in texts]

    return Contender(read, speller.words)


def brown(corpora: Path, files: str = "c[a-r][0-9][02468]") -> Iterator[str]:
    """Yield the sentences of Brown's even-numbered files. The other files are for tuning."""
    for path in sorted(corpora.glob(f"brown/{files}")):
        for line in path.read_text(encoding="latin-1").splitlines():
            if words := [token.rpartition("/")[0] for token in line.split()]:
                yield " ".join(words)


def reuters(corpora: Path, part: str = "test") -> Iterator[str]:
    """Yield the paragraphs and headlines of Reuters' test set. Its training set is for tuning."""
    for path in sorted(corpora.glob(f"reuters/{part}/*")):
        for paragraph in re.split(r"\n {4,}", path.read_text(encoding="latin-1")):
            yield html.unescape(" ".join(paragraph.split()))


def technical_words(corpora: Path, part: int = 0) -> list[str]:
    """Return 500 rare nouns of WordNet on anatomy, animals, plants, substances and conditions.

    Each has over five letters, and is rarer than one word in three million. Part 1 is for tuning.
    """
    lines = (corpora / "wordnet" / "data.noun").read_text(encoding="latin-1").splitlines()
    entries = (line.split() for line in lines if not line.startswith(" "))
    nouns = {entry[4] for entry in entries if entry[1] in ("05", "08", "20", "22", "26", "27")}
    words = sorted(w for w in nouns if w.isalpha() and w.islower() and len(w) > 5)
    rare = [word for word in words if wordfreq.zipf_frequency(word, "en") < 2.5]
    return Random(0).sample(rare, 1000)[500 * part :][:500]


def jargon_changed(contender: Contender, words: list[str]) -> Count:
    texts = [CARRIERS[i % len(CARRIERS)].format(word) for i, word in enumerate(words)]
    changed = sum(map(operator.ne, contender.read(texts), map(tokenize, texts)))
    return "Technical words changed, each in a clean sentence", changed, len(words)


def misspellings_read(contender: Contender, pairs: list[Pair], lead: str = "") -> tuple[int, int]:
    """Return how many misspellings are corrected, each after `lead`, and how many there are."""
    found = contender.read([lead + wrong for wrong, _ in pairs])
    meant = (tokenize(lead + right) for _, right in pairs)
    return sum(map(operator.eq, found, meant)), len(pairs)


def chat_corrected(contender: Contender, file: str = "test_truth.json") -> Count:
    """Count the tokens of `lexnorm` that people replaced by one word, and that are read as it.

    A token counts if its tweet's reading has lost the token and gained its replacement.
    The file `train_data.json` is for tuning.
    """
    with tarfile.open(
        Path(os.environ["ROBUST_REPR_DATA"], "lexnorm", "lexnorm2015.tgz")
    ) as archive:
        tweets = json.load(archive.extractfile(f"lexnorm2015/{file}"))  # type: ignore[arg-type]
    readings = contender.read([" ".join(tweet["input"]) for tweet in tweets])
    corrected = total = 0
    for tweet, found in zip(tweets, readings, strict=True):
        gained = Counter(found) - Counter(tokenize(" ".join(tweet["input"])))
        lost = Counter(tokenize(" ".join(tweet["input"]))) - Counter(found)
        for written, meant in zip(tweet["input"], tweet["output"], strict=True):
            if len(meant.split()) == 1 and written.lower() != meant:
                before, after = Counter(tokenize(written)), Counter(tokenize(meant))
                total += 1
                if before - after <= lost and after - before <= gained:
                    corrected += 1
                    lost, gained = lost - (before - after), gained - (after - before)
    return "Chat spellings of `lexnorm` corrected", corrected, total


def changed_words(contender: Contender, texts: list[str]) -> tuple[Counter[str], Counter[str]]:
    """Return how often correction removes each word of the texts, and how often it occurs."""
    changed: Counter[str] = Counter()
    running: Counter[str] = Counter()
    for text, found in zip(texts, contender.read(texts), strict=True):
        words = Counter(filter(str.isalpha, tokenize(text)))
        running.update(words)
        changed.update(words - Counter(found))
    return changed, running


def harm(contender: Contender, corpus: str, texts: list[str], trained: set[str]) -> list[Count]:
    changed, running = changed_words(contender, texts)
    new = running.keys() - trained
    correct = set(running).difference(*public_list().values())
    return [
        (f"{corpus}: running words changed", changed.total(), running.total()),
        (
            f"{corpus}: the same, less the misspellings that codespell lists",
            sum(changed[word] for word in correct),
            sum(running[word] for word in correct),
        ),
        (
            f"{corpus}: running words changed, of those not in the training text",
            sum(changed[word] for word in new),
            sum(running[word] for word in new),
        ),
        (f"{corpus}: distinct such words ever changed", len(new & changed.keys()), len(new)),
    ]


def recovered(contender: Contender, noise: str, texts: list[str]) -> Count:
    """Count the words that a noise alters and that correction restores."""
    noisy = apply_noise(noise, texts, alpha=NOISES[noise], seed=0)
    kept = altered = 0
    for text, written, found in zip(texts, noisy, contender.read(noisy), strict=True):
        words = Counter(filter(str.isalpha, tokenize(text)))
        hit = words - Counter(tokenize(written))
        altered += hit.total()
        kept += (hit - (words - Counter(found))).total()
    return f"Words recovered from `{noise}`", kept, altered


def measure(corpora: Path) -> pd.DataFrame:
    (split,) = load_splits("sst")
    training = split.train.texts
    trained = {word for text in training for word in tokenize(text)}
    makers = {OURS: our_speller, SYMSPELL: symspell}
    contenders = {name: make(training) for name, make in makers.items()}
    correct = {
        name: Random(0).sample(list(passages(corpora)), PASSAGES)
        for name, passages in (("Brown", brown), ("Reuters", reuters))
    }
    pairs = [(wrong, right) for wrong, right in toefl_pairs() if wrong != right]
    shared = [pair for pair in pairs if all(pair[1] in c.words for c in contenders.values())]
    rows = []
    for name, contender in contenders.items():
        listed = [pair for pair in pairs if pair[1] in contender.words]
        counts: list[Count] = [
            ("TOEFL-Spell: right, of those on its own list", *misspellings_read(contender, listed)),
            ("TOEFL-Spell: right, of those on every list", *misspellings_read(contender, shared)),
            (
                "The same, at the end of a correct sentence",
                *misspellings_read(contender, shared, LEAD),
            ),
            *(count for item in correct.items() for count in harm(contender, *item, trained)),
            chat_corrected(contender),
            jargon_changed(contender, technical_words(corpora)),
            *(recovered(contender, noise, split.test.texts) for noise in NOISES),
        ]
        rows += [(name, *count) for count in counts]
    return pd.DataFrame(rows, columns=["reader", "measure", "count", "total"])


def times_by_length() -> pd.DataFrame:
    """Return the processor seconds that reading takes for runs without a space, of two lengths."""
    reader = our_reader(["a fine film"])
    reader.read("a wondreful f1lm 😊")  # This loads the compiled code before the clock starts.
    rows = []
    for name, unit in RUNS.items():
        for length in LENGTHS:
            began = time.process_time()
            reader.read(unit * (length // len(unit)))
            rows.append((name, length, round(time.process_time() - began, 3)))
    return pd.DataFrame(rows, columns=["run", "characters", "seconds"])


def length_table(times: pd.DataFrame) -> str:
    seconds = times.pivot(index="run", columns="characters", values="seconds").map("{:.2f}".format)
    seconds.columns = [f"Seconds for {length:,} characters" for length in seconds.columns]
    return publish.markdown_table(seconds.reset_index(names="One run of"))


def table(results: pd.DataFrame) -> str:
    """Return a Markdown table of percentages, with their 95% Wilson intervals."""

    def cell(count: int, total: int) -> str:
        low, high = binomtest(count, total).proportion_ci(method="wilson")
        style = ".2f" if count < total / 20 else ".1f"
        return f"{100 * count / total:{style}} ({100 * low:{style}} to {100 * high:{style}})"

    rows: dict[str, dict[str, str]] = {}
    for reader, name, count, total in results.itertuples(index=False):
        rows.setdefault(name, {"Percent": name})[reader] = cell(count, total)
    return publish.markdown_table(pd.DataFrame(rows.values()))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args(argv)
    corpora = Path(os.environ.get("NLTK_DATA", ""), "corpora")
    if "ROBUST_REPR_DATA" not in os.environ or not (corpora / "brown").is_dir():
        parser.error("set ROBUST_REPR_DATA, and NLTK_DATA to a folder that has corpora/brown")
    os.environ["ROBUST_REPR_COMPILE"] = "1"
    results = measure(corpora)
    write_csv(publish.RESULTS / "reading.csv", results)
    print(markdown := table(results))
    publish.fill(PAGE, "reading", markdown)
    times = times_by_length()
    write_csv(publish.RESULTS / "reading_length.csv", times)
    publish.fill(PAGE, "length", length_table(times))


if __name__ == "__main__":
    main()
