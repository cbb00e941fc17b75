"""Everyday English for the teacher to label, so that the student sees more than the user's rows.

The sentences are from the training comments of GoEmotions (Demszky et al., 2020; Apache 2.0),
without their labels. They are the same for every task, so their vectors are cached for all.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from ..._core import messages
from ...data.downloads import fetch
from ...data.tokens import tokenize
from ...errors import InputError

SOURCE = "goemotions/train.tsv"
SHORTEST, LONGEST = 3, 16  # Words.
NEGATIONS = ("not {}", "not {} at all", "no {} at all", "it isn't {}", "never {}", "I don't {} it")

_PATIENCE = 3  # Seconds to wait for an answer from the network.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def general_sentences(tested: Sequence[str] = ()) -> list[str]:
    """Return the distinct general sentences in a fixed order, less any that a test text contains.

    Args:
        tested: The test texts.

    Returns:
        The sentences. The list is empty only if the download failed, and a warning then says why.
    """
    try:
        lines = fetch(SOURCE, patience=_PATIENCE).read_text(encoding="utf-8").split("\n")
    except InputError as error:
        cause = str(error).partition(". Name a ")[0]
        messages.warn(
            "Training without the general English text, so the model will be less accurate on "
            f"unfamiliar wording: {cause}. To include it, train again with a network, or set "
            f"ROBUST_REPR_DATA to a folder that holds {SOURCE}."
        )
        return []
    comments = (line.partition("\t")[0].strip('"') for line in lines)
    taken = set(map(overlap_key, [*tested, *_sentences(tested)]))
    usable = filter(_is_usable, dict.fromkeys(_sentences(comments)))
    return [sentence for sentence in usable if overlap_key(sentence) not in taken]


def overlap_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spaces and punctuation."""
    tokens = tokenize(text)
    return "".join(filter(str.isalnum, "".join(tokens))) or "".join(tokens)


def _sentences(texts: Iterable[str]) -> Iterator[str]:
    return (sentence.strip() for text in texts for sentence in _SENTENCE_END.split(text))


def _is_usable(sentence: str) -> bool:
    has_placeholder = "[" in sentence  # Such as [NAME].
    return SHORTEST <= len(sentence.split()) <= LONGEST and not has_placeholder


def negated(words: Iterable[str]) -> list[str]:
    """Return short phrases that negate each word, such as "not bad", for the teacher to label."""
    return [phrase.format(word) for word in words for phrase in NEGATIONS]
