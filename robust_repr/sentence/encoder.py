"""Loads a pretrained sentence encoder by name, and turns texts into cached vectors."""

import functools
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._core import messages
from .._core.downloads import PINS, sha256
from ..errors import InputError
from .cache import VectorCache
from .checkpoint import FILES, checkpoint_files, read_checkpoint, read_usage
from .layers import Layers

SHORT_NAMES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_CACHE_VERSION = 2  # Raise this when the same checkpoint files start to give other vectors.
_BLOCK = 2000  # Texts between two writes to the cache.
# Some checkpoints, such as RoBERTa's, have a few huge activations, which 8 bits cannot hold.
_SAMPLE_TEXTS = (
    "Where is my card?",
    "A dull film, and far too long.",
    "The battery was really good",
    "i cant log in since the update, please help!!",
    "Could you move my booking to Friday the 12th, and send me the new invoice?",
    "The story is poor, but the music and the two young actors make it worth an evening.",
)
_LEAST_COSINE = 0.98


class SentenceEncoder:
    """Turns texts into unit vectors, with a checkpoint from Hugging Face or from a folder."""

    def __init__(self, name: str) -> None:
        source = SHORT_NAMES.get(name, name)
        usage = read_usage(source)  # First, so that a refusal costs no large download.
        files = checkpoint_files(source)
        self.name, self.prefix, self.checkpoint = name, usage.prefix, read_checkpoint(files, usage)
        self._identity = [_CACHE_VERSION, usage, *map(sha256, files)]
        shape, weights = self.checkpoint.shape, self.checkpoint.weights
        self._exact, self._quick = (Layers(shape, weights, integers) for integers in (False, True))
        if source not in PINS and not self._agreement() >= _LEAST_COSINE:
            self._quick = self._exact

    def compute(self, texts: Sequence[str], exact: bool = False) -> np.ndarray:
        """Return a vector for each text, bypassing the cache. `exact` forbids int8 arithmetic."""
        ids, offsets, _ = self.checkpoint.pieces.encode(self.prefix + text for text in texts)
        return (self._exact if exact else self._quick).vectors(ids, offsets)

    def cache(self, exact: bool = False) -> VectorCache:
        """Return the disk cache of this encoder's vectors. `exact` selects the float vectors."""
        return VectorCache(repr([*self._identity, self.uses_integers and not exact]))

    def vectors(self, texts: Sequence[str], exact: bool = False) -> np.ndarray:
        """Return a vector for each text, using the cache. All vectors are rounded to float16."""
        cache = self.cache(exact)
        distinct = list(dict.fromkeys(texts))
        known = cache.get(distinct)
        missing = [text for text in distinct if text not in known]
        if len(missing) > _BLOCK:
            messages.note(f"{self.name} is encoding {len(missing):,} texts")
        with messages.progress_bar(total=len(missing), desc=self.name, unit=" texts") as bar:
            for start in range(0, len(missing), _BLOCK):
                block = missing[start : start + _BLOCK]
                new = dict(zip(block, self.compute(block, exact).astype(np.float16), strict=True))
                cache.put(new)
                known |= new
                bar.update(len(block))
        rows = np.array([known[text] for text in texts], np.float32)
        return rows.reshape(len(texts), self._exact.dimension)

    @property
    def uses_integers(self) -> bool:
        """Whether the encoder multiplies in int8 when `exact` is not asked for."""
        return self._quick.integers

    def words_a_second(self) -> float:
        """Time a few texts, and return the words a second that this machine can encode."""
        self.compute(_SAMPLE_TEXTS)
        texts, began = _SAMPLE_TEXTS * 8, time.perf_counter()
        self.compute(texts)
        return len(" ".join(texts).split()) / (time.perf_counter() - began)

    def _agreement(self) -> float:
        """Return the cosine similarity of sample texts' centred vectors in int8 and in float32."""
        exact, quick = self.compute(_SAMPLE_TEXTS, exact=True), self.compute(_SAMPLE_TEXTS)
        exact, quick = exact - exact.mean(axis=0), quick - quick.mean(axis=0)
        return float((exact * quick).sum() / (np.linalg.norm(exact) * np.linalg.norm(quick)))


def load_encoder(name: str) -> SentenceEncoder:
    """Load a sentence encoder by its short name, its name on Hugging Face, or its folder."""
    try:
        return SentenceEncoder(name) if Path(name).is_dir() else _from_hub(name)
    except MemoryError:
        raise
    except Exception as error:  # The hub's client, tokenizers and safetensors each have their own.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot use the encoder {name}: {reason}. Name a BERT, DistilBERT, RoBERTa or MPNet "
            f"model on huggingface.co, or a folder that holds {', '.join(FILES)}."
        ) from error


@functools.lru_cache(maxsize=2)
def _from_hub(name: str) -> SentenceEncoder:
    return SentenceEncoder(name)
