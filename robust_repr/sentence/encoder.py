"""A pretrained sentence encoder by its name: texts in, cached vectors out."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robust_repr._core import messages
from robust_repr._core.downloads import sha256
from robust_repr.errors import InputError
from robust_repr.sentence.cache import VectorCache
from robust_repr.sentence.checkpoint import FILES, checkpoint_files, read_checkpoint
from robust_repr.sentence.layers import Layers

SHORT_NAMES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_ARITHMETIC = 1  # Part of the cache's keys. Raise it when the same files give other vectors.
_BLOCK = 2000  # Texts between two writes to the cache.


class SentenceEncoder:
    """The mean-pooled unit vectors of a checkpoint on huggingface.co or in a folder."""

    def __init__(self, name: str) -> None:
        source = SHORT_NAMES.get(name, name)
        files = checkpoint_files(source)
        self.name, self.checkpoint = name, read_checkpoint(files)
        # The e5 family was trained with this word before each text.
        self.prefix = "query: " if "e5" in Path(source).name.lower().split("-") else ""
        self._layers = Layers(self.checkpoint.shape, self.checkpoint.weights, integers=True)
        self._cache = VectorCache(repr([_ARITHMETIC, self.prefix, *map(sha256, files)]))

    def compute(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text, without the cache."""
        ids, offsets, _ = self.checkpoint.pieces.encode(self.prefix + text for text in texts)
        return self._layers.vectors(ids, offsets)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text, rounded as the cache holds it, whether it came from there or not."""
        distinct = list(dict.fromkeys(texts))
        known = self._cache.get(distinct)
        missing = [text for text in distinct if text not in known]
        if len(missing) > _BLOCK:
            messages.note(f"{self.name} is reading {len(missing):,} texts")
        with messages.progress_bar(total=len(missing), desc=self.name, unit=" texts") as bar:
            for start in range(0, len(missing), _BLOCK):
                block = missing[start : start + _BLOCK]
                new = dict(zip(block, self.compute(block).astype(np.float16), strict=True))
                self._cache.put(new)
                known |= new
                bar.update(len(block))
        rows = np.array([known[text] for text in texts], np.float32)
        return rows.reshape(len(texts), self._layers.dimension)


def load_encoder(name: str) -> SentenceEncoder:
    """The encoder with this short name, name on huggingface.co, or folder."""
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
