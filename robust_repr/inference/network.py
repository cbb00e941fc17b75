"""What a trained architecture offers to a `Predictor`, and the file that holds its weights."""

import io
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import h5py
import numpy as np

from .._core.eight_bits import from_8_bits
from .._core.output import cleanup_before_termination

if TYPE_CHECKING:
    import keras

# By the names of `models.weights`. `word_scores`, where present, are the naive Bayes vote's.
Weights = dict[str, np.ndarray]


class Network(Protocol):
    """Ids in, logits out."""

    words_a_second: int  # Roughly, on one core. A server bounds a request's work by it.
    uses_one_core: bool  # If so, a `Predictor` shares a large job among threads.

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        """Scores for texts that lie end to end. `shift[t]` is added to the vector of word t.

        `ids` are those of a tokenizer: rows of the table or, if it mixes them, codes.
        """

    def word_vectors(self) -> np.ndarray:
        """A row for each id."""

    def weights(self) -> Weights:
        """What `Architecture.network` makes this network from."""

    def keras_model(self) -> "keras.Model":
        """The same function as a Keras model from padded ids to logits."""


class WeightsFile:
    """HDF5 can point to other files. A model has no reason to, so that raises `ValueError`."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    @staticmethod
    def content_of(model: "keras.Model") -> bytes:
        """The file of a model's weights."""
        with cleanup_before_termination(), tempfile.TemporaryDirectory() as folder:
            model.save_weights(path := Path(folder, "model.weights.h5"))
            return path.read_bytes()

    def names(self) -> list[str]:
        """The path of everything in the file that is not a group."""
        with self._opened() as file:
            names: list[str] = []
            file.visit_links(names.append)
            return [name for name in names if not _is_group(file, name)]

    def array(self, name: str) -> np.ndarray:
        with self._opened() as file:
            return self._read(file, name)

    def table(self, layer: str) -> np.ndarray:
        """What a `CompactEmbedding` stored."""
        stored = self.array(f"{layer}/vars/0")
        if stored.dtype == np.int8:
            return from_8_bits(stored, self.array(f"{layer}/vars/1"))
        return stored

    def load_into(self, model: "keras.Model") -> None:
        with self._opened() as file:
            for name in self.names():  # Keras reads the file itself, so check it all first.
                self._read(file, name)
        with cleanup_before_termination(), tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.weights.h5")
            path.write_bytes(self._content)
            model.load_weights(path)

    def _read(self, file: h5py.File, name: str) -> np.ndarray:
        dataset = _plain_dataset(file, name)
        if dataset.nbytes > len(self._content):
            raise ValueError(f"{name} is larger than its file")
        array = dataset[()]
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinity")
        return array

    def _opened(self) -> h5py.File:
        return h5py.File(io.BytesIO(self._content))


def _is_group(file: h5py.File, name: str) -> bool:
    is_local = isinstance(file.get(name, getlink=True), h5py.HardLink)
    return is_local and isinstance(file[name], h5py.Group)


def _plain_dataset(file: h5py.File, name: str) -> h5py.Dataset:
    node = file
    for part in name.split("/"):
        if not isinstance(node.get(part, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is missing")
        node = node[part]
    if node.external or node.is_virtual or node.dtype.kind not in "fi":
        raise ValueError(f"{name} is not a plain array")
    return node
