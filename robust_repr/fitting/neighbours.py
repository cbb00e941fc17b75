"""Lists the vectors that noise can turn each word into, for the penalty `worst_case`."""

import numpy as np

from ..data.tokens import MASK_ID, RESERVED, BaseTokenizer
from ..noise.typos import inner_typos, long_words
from ..text.codes import rows_of, starts_word, weights_of

GUARDED = {"mask": "the masking of any one word", "typo": "any one typo inside a word"}
MOST_WORDS = 4000  # Only so many common words get neighbours, since each has some 300 typos.
NEIGHBOURS, ROWS_MIXED = 16, 4


def neighbours_under(
    noise: str, tokenizer: BaseTokenizer, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors that each word can be read as under a noise.

    Args:
        noise: "mask", or "typo" for any one typo inside a word.
        tokenizer: Reads the typos.
        ids: The encoded training texts, whose commonest words get neighbours.

    Returns:
        For each row of the embedding table and each of its neighbours, the rows that are mixed in
        that neighbour, padded with -1; and their weights.
    """
    count = len(tokenizer.words)
    if noise == "mask":
        rows = np.full((count, 1, 1), MASK_ID, np.int32)
        rows[: len(RESERVED)] = -1
        return rows, np.ones(rows.shape, np.float32)
    rows = np.full((count, NEIGHBOURS, ROWS_MIXED), -1, np.int32)
    weights = np.zeros(rows.shape, np.float32)
    uses = np.bincount(rows_of(ids), minlength=count)
    uses[: len(RESERVED)] = 0
    common = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)].tolist()
    alterable = [row for row in common if _is_long_word(tokenizer.words[row])]
    for row in alterable[:MOST_WORDS]:
        for i, (mixed, shares) in enumerate(_furthest_readings(tokenizer, row)):
            rows[row, i, : len(mixed)], weights[row, i, : len(mixed)] = mixed, shares
    return rows, weights


def _is_long_word(word: str) -> bool:
    return list(long_words(word)) == [(0, len(word))]


def _furthest_readings(tokenizer: BaseTokenizer, row: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the worst embedding mixtures, as (ids, weights), that typos of word `row` give."""
    codes, offsets, _ = tokenizer.encode(list(inner_typos(tokenizer.words[row])))
    rows, weights = rows_of(codes), weights_of(codes)
    typos = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    weights /= np.bincount(typos, starts_word(codes))[typos]  # A typo can be read as two words.
    kept = np.bincount(typos, weights * (rows == row), len(offsets) - 1)
    found: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    for typo in np.argsort(kept, kind="stable").tolist():
        if kept[typo] > 0.9 or len(found) == NEIGHBOURS:
            break
        own = np.arange(offsets[typo], offsets[typo + 1])
        own = own[np.argsort(-weights[own], kind="stable")[:ROWS_MIXED]]
        for other in rows[own][rows[own] != row][:1].tolist():
            found.setdefault(other, (rows[own], weights[own] / weights[own].sum()))
    return list(found.values())
