"""The noises of the benchmark on real tasks. Most change words of four letters or more."""

from collections.abc import Sequence
from random import Random

from experiments.common import datasets
from robust_repr.noise import apply_noise, misspelling_from
from robust_repr.noise.typos import misspell
from robust_repr.noise.words import LONG_WORD

TITLES = {
    "human": "Human",
    "two_edits": "Two edits",
    "stretch": "Stretched",
    "leet": "Digits",
    "spaced": "Spaced out",
    "apostrophe": "No apostrophes",
    "inner_typo": "A typo in each word",
    "case": "Wrong case",
    "lookalike": "Look-alikes",
    "invisible": "Invisible characters",
}
_SHARES = {"two_edits": 0.5, "stretch": 0.5, "leet": 0.5, "spaced": 0.3}  # Else every word.


def noisy(name: str, texts: Sequence[str], draw: int) -> list[str]:
    if name == "clean":
        return list(texts)
    noise = two_edits if name == "two_edits" else name
    if name == "human":
        noise = misspelling_from([pair for pair in datasets.toefl_pairs() if len(pair[1]) >= 4])
    return apply_noise(noise, texts, _SHARES.get(name, 1.0), draw)


def two_edits(text: str, alpha: float, rng: Random) -> str:
    """Two random edits in a word, at any of its letters."""

    def edited(word: str) -> str:
        return misspell(misspell(word, rng.getrandbits(60)), rng.getrandbits(60))

    return LONG_WORD.sub(lambda run: edited(run[0]) if rng.random() < alpha else run[0], text)
