"""The model file: an ordinary `.keras` archive with one more member, `robust_repr.json`.

Reading takes only that member and the weights. It never follows Keras's `config.json`, so a file
cannot name code to run.
"""

import io
import json
import os
import zipfile
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np

from robust_repr._core.output import PathLike, atomic_path
from robust_repr._core.settings import Settings
from robust_repr._core.version import __version__
from robust_repr.errors import InputError
from robust_repr.inference.folded import FoldedCNN
from robust_repr.inference.network import Network
from robust_repr.inference.predictor import Predictor
from robust_repr.text.tokens import Encoder

FORMAT_VERSION = 1
MANIFEST = "robust_repr.json"
WEIGHTS = "model.weights.h5"

# Where Keras stores the weights of `build_cnn`, in their order.
_CNN_WEIGHTS = (
    "layers/sentence_convolution/vars/0",
    "layers/sentence_convolution/vars/1",
    "layers/sentence_convolution/embedding/vars/0",
    "layers/dense/vars/0",
    "layers/dense/vars/1",
)
_WORD_SCORES = "layers/word_evidence/vars/0"


def write(predictor: Predictor, path: PathLike) -> None:
    if not os.fspath(path).endswith(".keras"):
        raise InputError(f"Cannot save to {path}: a model's file name must end in .keras.")
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "labels": predictor.labels,
        "settings": predictor.settings.to_dict(),
        "encoder": predictor.encoder.to_config(),
    }
    if hasattr(predictor.network, "blueprint"):
        manifest["network"] = predictor.network.blueprint
    model = predictor.keras_model()
    with atomic_path(path) as scratch:
        model.save(scratch)
        with zipfile.ZipFile(scratch, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest))


def read(path: PathLike, start_tensorflow: Callable[[], None] = lambda: None) -> Predictor:
    """`start_tensorflow` is called first if the model is one that needs TensorFlow."""
    if os.path.isdir(path) and os.path.isfile(os.path.join(path, "model.keras")):
        path = os.path.join(path, "model.keras")
    if not os.path.isfile(path):
        raise InputError(f"No model file at {path}. `robust-repr run` writes one as model.keras.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            weights = archive.read(WEIGHTS)
        settings = Settings(**manifest["settings"])
        encoder = _encoder(manifest["encoder"], settings)
        if settings.model == "cnn":
            network = _network(manifest, settings, weights)
        else:
            start_tensorflow()
            network = _keras_network(manifest, encoder, weights)
        return Predictor(encoder, network, list(manifest["labels"]), settings)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # zipfile, zlib, json and h5py each have errors of their own.
        raise InputError(
            f"{path} is damaged, cut short or not a model ({error}). Copy it or train it again."
        ) from error


def _manifest(archive: zipfile.ZipFile, path: PathLike) -> dict[str, Any]:
    if MANIFEST not in archive.namelist():
        raise InputError(
            f"{path} has no vocabulary or labels, so it cannot read text. "
            "Give a file from `robust-repr run` or TextClassifier.save."
        )
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {manifest['format_version']}, and this robust_repr reads "
            f"formats up to {FORMAT_VERSION}. Upgrade robust_repr to open it."
        )
    return manifest


def _network(manifest: dict[str, Any], settings: Settings, weights: bytes) -> Network:
    with h5py.File(io.BytesIO(weights)) as file:
        arrays = [_array(file, name) for name in _CNN_WEIGHTS]
        scores = _array(file, _WORD_SCORES) if settings.naive_bayes else None
    if (len(arrays[2]), len(arrays[4])) != (
        len(manifest["encoder"]["words"]),
        len(manifest["labels"]),
    ):
        raise ValueError("its weights do not fit its vocabulary and labels")
    return FoldedCNN(arrays, settings.widths, scores)


def _encoder(config: dict[str, Any], settings: Settings) -> Encoder:
    if settings.model != "transformer":
        return Encoder.from_config(config)
    from robust_repr.text.pieces import PieceEncoder

    return PieceEncoder.from_config(config)


def _keras_network(manifest: dict[str, Any], encoder: Encoder, weights: bytes) -> Network:
    from robust_repr.inference.keras_network import KerasNetwork

    blueprint = manifest["network"]
    sizes = blueprint["vocabulary_size"], blueprint["num_classes"]
    if sizes != (len(encoder.words), len(manifest["labels"])):
        raise ValueError("its weights do not fit its vocabulary and labels")
    with h5py.File(io.BytesIO(weights)) as file:
        names: list[str] = []
        file.visit_links(names.append)
        for name in names:  # Keras reads the file itself, so first see that it holds only arrays.
            hard = isinstance(file.get(name, getlink=True), h5py.HardLink)
            if not (hard and isinstance(file[name], h5py.Group)):
                _array(file, name)
    return KerasNetwork.build(blueprint, weights)


def _array(file: h5py.File, name: str) -> np.ndarray:
    """A stored array. HDF5 can point to other files, which a model has no reason to do."""
    node = file
    for part in name.split("/"):
        if not isinstance(node.get(part, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is missing")
        node = node[part]
    if node.external or node.is_virtual or node.dtype.kind != "f":
        raise ValueError(f"{name} is not a plain array")
    return node[()]
