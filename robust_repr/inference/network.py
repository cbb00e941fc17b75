"""The interface of a trained network, and safe reading of the file that holds its weights."""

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
    """A trained network, which turns token ids into logits."""

    words_a_second: int  # Roughly, on one core. A server bounds a request's work by it.
    uses_one_core: bool  # If so, a `Predictor` shares a large job among threads.

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the logits of texts whose ids are concatenated, and are cut by `offsets`.

        If `shift` is given, `shift[t]` is added to the vector of word t. `ids` are rows of the word
        table or, from a tokenizer that mixes rows, the codes of `text/codes.py`.
        """

    def word_vectors(self) -> np.ndarray:
        """Return the embedding table, which has one vector for each id."""

    def weights(self) -> Weights:
        """Return the weights by name, as `Architecture.network` takes them."""

    def keras_model(self) -> "keras.Model":
        """Return this network as a Keras model from padded token ids to logits."""


class WeightsFile:
    """Reads Keras's HDF5 weights from bytes. A link to another file raises `ValueError`."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    @staticmethod
    def content_of(model: "keras.Model") -> bytes:
        """Return the bytes of the HDF5 file that holds a model's weights."""
        with cleanup_before_termination(), tempfile.TemporaryDirectory() as folder:
            model.save_weights(path := Path(folder, "model.weights.h5"))
            return path.read_bytes()

    def names(self) -> list[str]:
        """Return the path of every array and link in the file."""
        with self._opened() as file:
            names: list[str] = []
            file.visit_links(names.append)
            return [name for name in names if not _is_group(file, name)]

    def array(self, name: str) -> np.ndarray:
        """Return the array at this path in the file."""
        with self._opened() as file:
            return self._read(file, name)

    def table(self, layer: str) -> np.ndarray:
        """Return an embedding layer's weights, in floats even if they are quantised to 8 bits."""
        stored = self.array(f"{layer}/vars/0")
        if stored.dtype == np.int8:
            return from_8_bits(stored, self.array(f"{layer}/vars/1"))
        return stored

    def load_into(self, model: "keras.Model") -> None:
        """Check every array in the file, and then load the weights into a Keras model."""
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
