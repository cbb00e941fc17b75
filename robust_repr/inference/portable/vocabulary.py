"""The tokens of a portable model, and the rows of the embedding table that each token stands for.

Words and word pieces stand for their own rows. A listed misspelling or emoji stands for the
mixture of rows that the full model's tokenizer gives it.
"""

import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
import tokenizers

from ...data.tokens import MASK_ID, PAD_ID, BaseTokenizer
from ...text import codes
from ...text.mixing import MixingTokenizer
from .misspellings import likeliest_misspellings
from .normalizer import Component, normalizer, pre_tokenizer

Mixture = list[tuple[int, float]]  # Embedding rows with their weights, largest first.

MIXED_ROWS = 2  # The most rows that one token stands for.
PAD, UNKNOWN, CONTINUES = "[PAD]", "[UNK]", "##"

_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_EMOJI_RANGES = range(0x2190, 0x2C00), range(0x1F000, 0x1FB00)


@dataclass(frozen=True)
class Vocabulary:
    """A WordPiece tokenizer, and the meaning of its ids.

    Attributes:
        definition: The content of `tokenizer.json`.
        rows: For each id, `MIXED_ROWS` rows of the embedding table.
        weights: The weights of those rows. Each token's weights sum to 1.
        first_piece: The ids from this one on are pieces that continue a word.
    """

    definition: str
    rows: np.ndarray
    weights: np.ndarray
    first_piece: int


def build_vocabulary(
    tokenizer: BaseTokenizer, word_weights: Mapping[str, float], most_misspellings: int
) -> Vocabulary:
    """Return the WordPiece vocabulary that best imitates one of our word tokenizers.

    Args:
        tokenizer: Tokenizer 1 or 2.
        word_weights: For each word, how much it matters that its misspellings are corrected.
        most_misspellings: The most misspellings to list.
    """
    lexicon = tokenizer.reader.lexicon if isinstance(tokenizer, MixingTokenizer) else None
    normalize = _as_tokenizer(normalizer(lexicon, {}, {}), {UNKNOWN: 0}).normalizer.normalize_str
    tokens: dict[str, Mixture] = {PAD: [(PAD_ID, 1.0)], UNKNOWN: [(MASK_ID, 1.0)]}
    # Where two words normalize alike, the one that is spelt that way keeps the token.
    words = [(normalize(word), word, row) for row, word in enumerate(tokenizer.words) if row]
    for key, _, row in sorted(words, key=lambda entry: entry[0] != entry[1]):
        if key and key != CONTINUES:
            tokens.setdefault(key, [(row, 1.0)])

    corrects = getattr(lexicon or tokenizer, "recover_words", False)
    aliases = lexicon.aliases if lexicon and corrects else {}
    emoji = filter(_EMOJI.match, map(chr, itertools.chain(*_EMOJI_RANGES)))
    misspellings = likeliest_misspellings(word_weights, most_misspellings if corrects else 0)
    listed = dict.fromkeys([*aliases, *emoji, *misspellings])
    reachable = set(normalize(" ".join(listed)).split()) - tokens.keys()
    mixtures = _mixtures(tokenizer, [key for key in listed if key in reachable])
    tokens |= mixtures

    # A token is one word, so an alias such as `dont` is replaced in the text.
    replaced = {normalize(k): normalize(v) for k, v in aliases.items() if k not in mixtures}
    spellings = tokenizer.rules.spellings.items()
    rules = {text: normalize(v) for k, v in spellings if (text := normalize(k).strip())}
    return _numbered(tokens, normalizer(lexicon, replaced, rules))


def _mixtures(tokenizer: BaseTokenizer, strings: list[str]) -> dict[str, Mixture]:
    """Map each string that is read as one known word to its main (embedding row, weight) pairs."""
    found, offsets, _ = tokenizer.encode(strings)
    word_counts = np.diff(codes.word_offsets(found, offsets)).tolist()
    pairs = list(zip(codes.rows_of(found).tolist(), codes.weights_of(found).tolist(), strict=True))
    bounds = itertools.pairwise(offsets.tolist())
    return {
        string: sorted(pairs[start:end], key=lambda pair: -pair[1])[:MIXED_ROWS]
        for string, count, (start, end) in zip(strings, word_counts, bounds, strict=True)
        if count == 1 and pairs[start][0] != MASK_ID
    }


def _numbered(tokens: dict[str, Mixture], cleaning: Component) -> Vocabulary:
    names = sorted(tokens, key=lambda name: name.startswith(CONTINUES))
    rows = np.zeros((len(names), MIXED_ROWS), np.int32)
    weights = np.zeros(rows.shape, np.float32)
    for number, name in enumerate(names):
        for place, (row, weight) in enumerate(tokens[name]):
            rows[number, place], weights[number, place] = row, weight
    definition = _definition(cleaning, {name: number for number, name in enumerate(names)})
    first_piece = sum(not name.startswith(CONTINUES) for name in names)
    return Vocabulary(definition, rows, weights / weights.sum(axis=1, keepdims=True), first_piece)


def _as_tokenizer(cleaning: Component, ids: dict[str, int]) -> Any:
    return tokenizers.Tokenizer.from_str(_definition(cleaning, ids))


def _definition(cleaning: Component, ids: dict[str, int]) -> str:
    definition: dict[str, Any] = {
        "version": "1.0",
        "truncation": None,
        "padding": {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": PAD_ID,
            "pad_type_id": 0,
            "pad_token": PAD,
        },
        "added_tokens": [],
        "normalizer": cleaning,
        "pre_tokenizer": pre_tokenizer(),
        "post_processor": None,
        "decoder": {"type": "WordPiece", "prefix": CONTINUES, "cleanup": False},
        "model": {
            "type": "WordPiece",
            "unk_token": UNKNOWN,
            "continuing_subword_prefix": CONTINUES,
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }
    return json.dumps(definition, ensure_ascii=False, separators=(",", ":"))
