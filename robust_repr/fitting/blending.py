"""Typos that land on a real word, such as `god` for `good`, which no speller can undo."""

from collections.abc import Iterator

import numpy as np

from robust_repr.data.tokens import BaseEncoder
from robust_repr.text.mixing import MixingEncoder
from robust_repr.text.negation import negates
from robust_repr.text.speller import OWN_SHARE

_LEAST_ODDS = 3.0  # A source that is this many nats less likely than the word itself is left out.

_Sources = Iterator[tuple[str, list[str], np.ndarray]]  # A word, its sources and their odds.


def blend_typos(encoder: BaseEncoder, *tables: np.ndarray | None) -> None:
    """Make a word's row in each table the mean of those it may stand for, by their chances.

    The tables change in place.
    """
    assert isinstance(encoder, MixingEncoder)
    row = {word: i for i, word in enumerate(encoder.words)}
    mixtures = []
    for word, sources, odds in _sources(encoder):
        own = max(1 / (1 + odds.sum()), OWN_SHARE)
        rows = np.array([row[word], *(row[other] for other in sources)])
        mixtures.append((rows, np.array([own, *((1 - own) * odds / odds.sum())])))
    for table in tables:
        if table is not None:  # It may have rows for the first words only; the others are zero.
            blended = {
                rows[0]: shares[rows < len(table)] @ table[rows[rows < len(table)]]
                for rows, shares in mixtures
                if rows[0] < len(table)
            }
            for i, vector in blended.items():
                table[i] = vector


def _sources(encoder: MixingEncoder) -> _Sources:
    """Only words that are taken as written: the encoder mixes the readings of the others."""
    speller, has_row = encoder.reader.speller, encoder.rows.own
    words = [word for word in encoder.words if word in speller.known and not negates(word)]
    limits = [speller.known[word] + _LEAST_ODDS for word in words]
    for word, costs in zip(words, speller.misspelt(words, limits), strict=True):
        if sources := [other for other in costs if other in has_row and not negates(other)]:
            yield word, sources, np.exp([speller.known[word] - costs[other] for other in sources])
