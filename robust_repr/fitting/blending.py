"""Typos that land on a real word, such as `god` for `good`, which no speller can undo."""

from collections.abc import Iterator

import numpy as np

from robust_repr.data.tokens import BaseEncoder, Encoder
from robust_repr.text.mixing import MixingEncoder
from robust_repr.text.negation import negates
from robust_repr.text.speller import OWN_SHARE

_WORTH_TRYING = 11.0  # Typos of words rarer than this cost (1 in 60,000) are too rare to matter.

_LEAST_ODDS = 3.0  # A source that is this many nats less likely than the word itself is left out.

_Sources = Iterator[tuple[str, list[str], np.ndarray]]  # A word, its sources and their odds.


def blend_typos(encoder: BaseEncoder, *tables: np.ndarray | None) -> None:
    """Make a word's row in each table the mean of those it may stand for, by their chances.

    The tables change in place. An encoder of pieces has no words, and leaves them as they are.
    """
    if isinstance(encoder, MixingEncoder):
        suspects = _sources_by_slips(encoder)
    elif isinstance(encoder, Encoder):
        suspects = _sources_by_one_edit(encoder)
    else:
        return
    row = {word: i for i, word in enumerate(encoder.words)}
    mixtures = []
    for word, sources, odds in suspects:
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


def _sources_by_one_edit(encoder: Encoder) -> _Sources:
    speller = encoder.speller
    common = [word for word, cost in speller.costs.items() if cost < _WORTH_TRYING]
    suspects = {near for word in common if len(word) > 2 for _, near in speller.typos(word)}
    for word in suspects:
        sources = [(cost, other) for cost, other in speller.typos(word) if other != word]
        if len(word) > 2 and sources:
            odds = np.exp([speller.costs[word] - cost for cost, _ in sources])
            yield word, [other for _, other in sources], odds


def _sources_by_slips(encoder: MixingEncoder) -> _Sources:
    """Only words that are taken as written: the encoder mixes the readings of the others."""
    speller, has_row = encoder.reader.speller, encoder.rows.own
    words = [word for word in encoder.words if word in speller.known and not negates(word)]
    limits = [speller.known[word] + _LEAST_ODDS for word in words]
    for word, costs in zip(words, speller.misspelt(words, limits), strict=True):
        if sources := [other for other in costs if other in has_row and not negates(other)]:
            yield word, sources, np.exp([speller.known[word] - costs[other] for other in sources])
