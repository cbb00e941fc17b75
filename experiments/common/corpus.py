"""Plain text from NLTK's corpora, and a filter that keeps held-out sentences out of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from robust_repr.data.tokens import tokenize

GENERAL = ("brown", "reuters", "gutenberg", "movie_reviews")
_FILES = {
    "brown": "c[a-r][0-9][0-9]",
    "reuters": "t*/[0-9]*",
    "gutenberg": "*.txt",
    "movie_reviews": "*/cv*.txt",
    "pros_cons": "Integrated*.txt",
}
_MARKUP = {"brown": r"/[^/\s]+(?=\s|$)", "pros_cons": r"</?(Pros|Cons)>"}
_PARAGRAPH_BREAK = {"reuters": r"\n {4,}", "gutenberg": r"\n\s*\n"}
SHORTEST, RUN = 4, 8


def nltk_texts(nltk_data: Path, corpora: Sequence[str]) -> Iterator[str]:
    """Yield the sentences or paragraphs of NLTK's corpora, without tags or line wrapping."""
    for name in corpora:
        files = sorted((nltk_data / "corpora" / name).glob(_FILES[name]))
        if not files:
            raise SystemExit(f"error: {nltk_data} has no unzipped corpora/{name}. See --nltk_data.")
        for file in files:
            text = file.read_text(encoding="latin-1")
            if name in _MARKUP:
                text = re.sub(_MARKUP[name], "", text)
            for part in re.split(_PARAGRAPH_BREAK.get(name, r"\n"), text):
                if words := part.split():
                    yield " ".join(words)


def without(texts: Iterable[str], held_out: Iterable[str]) -> Iterator[str]:
    """Yield the texts that neither contain a held-out sentence nor share 8 running words with one.

    Case and punctuation are ignored. A held-out sentence of under 4 words, such as "easy to use",
    is an everyday phrase, so it removes only a text that says nothing else.
    """
    sentences = set(map(_words, held_out))
    runs = {
        sentence[start : start + RUN]
        for sentence in sentences
        if len(sentence) >= SHORTEST
        for start in range(max(1, len(sentence) - RUN + 1))
    }
    openings = {run[:SHORTEST] for run in runs}
    for text in texts:
        words = _words(text)
        shingles = zip(*(words[i:] for i in range(SHORTEST)), strict=False)
        starts = (i for i, shingle in enumerate(shingles) if shingle in openings)
        shared = (words[i : i + n] in runs for i in starts for n in range(SHORTEST, RUN + 1))
        if words not in sentences and not any(shared):
            yield text


def _words(text: str) -> tuple[str, ...]:
    return tuple(filter(str.isalnum, tokenize(text)))
