"""Typos that land on a real word, such as `god` for `good`, which no speller can undo."""

import numpy as np

from robust_repr.text.tokens import Encoder

OWN_SHARE = 1 / 3  # However likely a typo it is, a word keeps this much of its own vector.
_WORTH_TRYING = 11.0  # Typos of words rarer than this cost (1 in 60,000) are too rare to matter.


def blend_typos(encoder: Encoder, *tables: np.ndarray | None) -> None:
    """Make a word's row in each table the mean of those it may stand for, by their chances."""
    speller, row = encoder.speller, {word: i for i, word in enumerate(encoder.words)}
    common = [word for word, cost in speller.costs.items() if cost < _WORTH_TRYING]
    suspects = {near for word in common if len(word) > 2 for _, near in speller.typos(word)}
    mixtures = []
    for word in suspects:
        sources = [(cost, other) for cost, other in speller.typos(word) if other != word]
        if len(word) > 2 and sources:
            odds = np.exp([speller.costs[word] - cost for cost, _ in sources])
            own = max(1 / (1 + odds.sum()), OWN_SHARE)
            rows = np.array([row[word], *(row[other] for _, other in sources)])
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
