"""Trains skip-gram vectors with negative sampling and subsampling, using gensim."""

import gzip
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from tqdm import tqdm

from .._core.output import PathLike, atomic_path, cleanup_before_termination
from ..data.tokens import _Memo, tokenize
from ..errors import InputError
from .settings import SkipGramSettings

# gensim fills a batch with lines until it passes 10,000 tokens, then drops the known words beyond
# that. Short lines, each padded by an eighth with a token that it does not know, never lose any.
_LINE_TOKENS = 1000
_PADDING = "------- "
_CODE_BYTES = len(_PADDING)
_WORDS_PER_WORKER = 100_000  # On less, the workers' batches would overlap noticeably.


class _Codes(dict[str, str]):
    """Gives each word a code of a fixed length, which stands for it in gensim's corpus file.

    gensim starts its workers at even byte offsets but stops them at even word counts. With real
    words, a corpus whose words are longer in one part would have stretches that nobody reads.
    """

    def __missing__(self, word: str) -> str:
        code = self[word] = f"{len(self):07x}"
        return code


@dataclass(frozen=True)
class TokenFile:
    """A tokenized corpus in a file that gensim's workers can read, with its word counts."""

    path: Path
    counts: Counter[str]
    codes: dict[str, str]


def train_skipgram(
    texts: Iterable[str], settings: SkipGramSettings, *, progress: bool = False
) -> Word2Vec:
    """Train skip-gram vectors on texts, and return gensim's model, whose `wv` holds them.

    `texts` is read once, so it may be a stream. Context windows do not cross from one text to the
    next. `progress` draws progress bars on a terminal.
    """
    with cleanup_before_termination(), tempfile.TemporaryDirectory(prefix="robust_repr-") as folder:
        tokens = write_tokens(texts, Path(folder, "tokens"), progress=progress)
        return train_on_tokens(tokens, settings, progress=progress)


def write_tokens(texts: Iterable[str], path: Path, *, progress: bool = False) -> TokenFile:
    """Tokenize the texts into the file `path`, writing each word as a code of fixed length."""
    codes = _Codes()
    codes_of = _Memo(lambda chunk: "".join([codes[token] + " " for token in tokenize(chunk)]))
    size = _LINE_TOKENS * _CODE_BYTES
    bar = tqdm(desc="Reading", unit=" tokens", unit_scale=True, disable=None if progress else True)
    try:
        with bar, open(path, "w", encoding="ascii", newline="") as file:
            for text in texts:
                coded = "".join(map(codes_of.__getitem__, text.split()))
                for start in range(0, len(coded), size):
                    line = coded[start : start + size]
                    file.write(f"{line}{_PADDING * (len(line) // _CODE_BYTES // 8)}-------\n")
                bar.update(len(coded) // _CODE_BYTES)
    except OSError as error:
        if error.filename:  # A file of the corpus, which the message names already.
            raise
        raise InputError(
            f"Cannot keep the tokenized corpus in {path.parent}: {error.strerror or error}. "
            "It takes about 9 bytes a token; set TMPDIR to a folder with room."
        ) from error
    return TokenFile(path, _count(path, codes), codes)


def _count(path: Path, codes: dict[str, str]) -> Counter[str]:
    """Count each word in a token file.

    A code and its space are 8 bytes, which NumPy counts fast.
    """
    found: Counter[bytes] = Counter()
    with open(path, "rb") as file:
        while block := file.read(_CODE_BYTES << 19):
            keys, counts = np.unique(np.frombuffer(block, np.uint64), return_counts=True)
            found.update(dict(zip(keys.view("S8").tolist(), counts.tolist(), strict=True)))
    return Counter({word: found[f"{code} ".encode()] for word, code in codes.items()})


def train_on_tokens(
    tokens: TokenFile, settings: SkipGramSettings, *, progress: bool = False
) -> Word2Vec:
    """Train skip-gram vectors on a corpus that `write_tokens` has written."""
    total = tokens.counts.total()
    kept = {word: count for word, count in tokens.counts.items() if count >= settings.min_count}
    if len(kept) < 2:
        raise InputError(_too_small(tokens.counts, settings.min_count))
    model = Word2Vec(
        sg=1,
        hs=0,
        vector_size=settings.dimension,
        window=settings.window,
        negative=settings.negatives,
        ns_exponent=settings.exponent,
        sample=settings.threshold,
        min_count=settings.min_count,
        epochs=settings.epochs,
        seed=settings.seed,
        workers=max(1, min(settings.workers or available_cores(), total // _WORDS_PER_WORKER)),
    )
    model.build_vocab_from_freq({tokens.codes[word]: count for word, count in kept.items()})
    bar = tqdm(
        desc="Training", total=settings.epochs, unit="epoch", disable=None if progress else True
    )
    with bar:
        model.train(
            corpus_file=str(tokens.path),
            total_words=tokens.path.stat().st_size // _CODE_BYTES,
            epochs=settings.epochs,
            callbacks=[_Advance(bar)],
        )
    model.corpus_total_words = total
    word_of = {tokens.codes[word]: word for word in kept}
    model.wv.index_to_key = [word_of[code] for code in model.wv.index_to_key]
    model.wv.key_to_index = {word: row for row, word in enumerate(model.wv.index_to_key)}
    return model


def save_word2vec(vectors: KeyedVectors, path: PathLike, *, overwrite: bool = True) -> None:
    """Write vectors in word2vec's format: as text for .txt and .vec, else binary.

    A further .gz compresses the file. If `path` exists and `overwrite` is false, the new file gets
    another name, which an `InputError` gives. gensim's own writer is not used because it is slow
    for text, and picks compressions that we cannot read.
    """
    name = Path(path).name.lower()
    as_text = name.removesuffix(".gz").endswith((".txt", ".vec"))
    numbers = b" ".join([b"%.6g"] * vectors.vector_size)
    with atomic_path(path, overwrite=overwrite) as scratch, open(scratch, "wb") as raw:
        file: IO[bytes] | gzip.GzipFile = raw
        if name.endswith(".gz"):
            file = gzip.GzipFile("", "wb", 1, raw, mtime=0)
        with file:
            file.write(b"%d %d\n" % vectors.vectors.shape)
            for word, row in zip(vectors.index_to_key, vectors.vectors, strict=True):
                values = numbers % tuple(row.tolist()) if as_text else row.astype("<f4").tobytes()
                file.write(b"%s %s\n" % (word.encode(errors="replace"), values))


def keep_probabilities(model: Word2Vec) -> np.ndarray:
    """Return the probability that subsampling keeps an occurrence of each word of `model.wv`."""
    return model.wv.expandos["sample_int"] / (2**32 - 1)


def negative_probabilities(model: Word2Vec) -> np.ndarray:
    """Return the probability that each word of `model.wv` is drawn as a negative sample."""
    return np.diff(model.cum_table.astype(np.int64), prepend=0) / model.cum_table[-1]


def available_cores() -> int:
    """Return the number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _too_small(counts: Counter[str], min_count: int) -> str:
    if not counts:
        return "The corpus is empty: it holds no words. Give --data a file or folder of text."
    if len(counts) == 1:
        return "The corpus holds only one distinct word. Give --data more text."
    return (
        f"The corpus is too small: of its {counts.total():,} tokens, fewer than two distinct "
        f"words occur {min_count} times. Give --data more text, or lower --min_count to "
        f"{counts.most_common(2)[1][1]}."
    )


class _Advance(CallbackAny2Vec):
    def __init__(self, bar: tqdm) -> None:
        self._bar = bar

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._bar.update()
