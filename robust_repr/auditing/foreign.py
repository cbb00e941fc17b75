"""Loads other libraries' models, and adapts each to one way of calling it."""

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._core.downloads import is_offline
from ..errors import InputError, require
from ..inference.hub import is_hub_reference
from ..inference.model_file import MANIFEST

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_PICKLE_MAGICS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_PICKLE_SUFFIXES = {".joblib", ".pkl", ".pickle"}

_FASTTEXT_PREFIX = "__label__"
_PIPELINE_BATCH = 32
_KERAS_BATCH = 512


class PickleError(InputError):
    """Raised for a pickled model, which is never opened. `lines` is Python that would open it."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} is a joblib or pickle file, and opening one would run any code that is in it. "
            "If you trust it, save these three lines as my_model.py and give "
            "--model=my_model.py:predict"
        )
        self.lines = ["import joblib", f"model = joblib.load({path!r})", "predict = model.predict"]


def load_foreign(reference: str) -> Any:
    """Load a Hugging Face, fastText or Keras model. Return None if `reference` is none of these."""
    is_transformer = reference.startswith("hf:") and not is_hub_reference(reference)
    if is_transformer and not os.path.exists(reference):
        return _load_hugging_face(reference.removeprefix("hf:"))
    if not os.path.isfile(reference):
        return None
    with open(reference, "rb") as file:
        start = file.read(4)
    if start == _FASTTEXT_MAGIC:
        return _load_fasttext(reference)
    if start.startswith(_PICKLE_MAGICS) or _PICKLE_SUFFIXES & set(Path(reference).suffixes):
        raise PickleError(reference)
    if _is_keras_for_strings(reference):
        return _load_keras(reference)
    return None


def _load_hugging_face(name: str) -> Any:
    if not name:
        raise InputError("--model=hf: needs a name or a folder after the colon.")
    transformers = require("transformers", "hf", "--model=hf:NAME")
    require("torch", "hf", "--model=hf:NAME")
    safely = {"trust_remote_code": False, "local_files_only": is_offline()}
    try:
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, use_safetensors=True, output_loading_info=True, **safely
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safely)
    except Exception as error:
        raise InputError(
            f"Cannot load hf:{name} ({_reason(error)}). Give the name or folder of a text "
            "classifier with safetensors weights."
        ) from error
    if loading["missing_keys"]:
        raise InputError(
            f"hf:{name} has no trained classifier, so its answers would be random. "
            "Give a model that was fine-tuned for text classification."
        )
    return transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)


def _load_fasttext(path: str) -> Any:
    fasttext = require("fasttext", "fasttext", "A fastText model")
    try:
        return fasttext.load_model(path)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"fastText cannot read {path} ({_reason(error)}). Get a fresh copy of the file."
        ) from error


def _is_keras_for_strings(path: str) -> bool:
    """Return whether a file is someone else's Keras model that takes strings."""
    try:
        with zipfile.ZipFile(path) as archive:
            if MANIFEST in archive.namelist():
                return False
            config = json.dumps(json.loads(archive.read("config.json")))
    except (zipfile.BadZipFile, KeyError, ValueError):
        return False  # `load_predictor` will report what is wrong with the file.
    return '"dtype": "string"' in config or '"TextVectorization"' in config


def _load_keras(path: str) -> Any:
    from .. import runtime

    runtime.configure()
    import keras

    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:
        raise InputError(
            f"Keras cannot load {path} without running your code ({_reason(error)}). "
            "Load it in a file of your own, and give --model=file.py:function."
        ) from error


def _reason(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


@dataclass(frozen=True)
class Adapted:
    """A function that scores texts with a model, and the labels of its columns if known."""

    call: Callable[[list[str]], Any]
    names: list[str] | None = None


def adapt(model: Any) -> Adapted:
    """Wrap any library's model in a function that scores texts, with its class labels if known.

    Libraries are recognised by name, without an import.
    """
    ancestors = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}
    if ("transformers", "TextClassificationPipeline") in ancestors:
        return _pipeline(model)
    if ("fasttext", "_FastText") in ancestors:
        return _fasttext(model)
    if ("keras", "Model") in ancestors:
        return _keras(model)
    methods = ("predict_proba", "decision_function", "predict")
    return Adapted(next((getattr(model, name) for name in methods if hasattr(model, name)), model))


def is_labelled_score(answer: Any) -> bool:
    """Return whether `answer` is a Hugging Face pipeline's dict of a label and a score."""
    return (
        isinstance(answer, Mapping) and "score" in answer and isinstance(answer.get("label"), str)
    )


def _pipeline(pipeline: Any) -> Adapted:
    names = [name for _, name in sorted(pipeline.model.config.id2label.items())]
    batch_size = _PIPELINE_BATCH if pipeline.tokenizer.pad_token else 1
    longest = pipeline.tokenizer.model_max_length
    positions = getattr(pipeline.model.config, "max_position_embeddings", -1)
    if longest > positions > 0:  # The tokenizer states no limit. RoBERTa skips two positions.
        longest = positions - 2
    cut = {"truncation": True, "max_length": min(longest, 2**20)}

    def scores(texts: list[str]) -> list[list[float]]:
        answers = pipeline(texts, top_k=None, batch_size=batch_size, **cut)
        by_name = [{each["label"]: each["score"] for each in answer} for answer in answers]
        return [[row[name] for name in names] for row in by_name]

    return Adapted(scores, names if len(names) > 1 else None)


def _fasttext(model: Any) -> Adapted:
    labels = sorted(model.get_labels())

    def scores(texts: list[str]) -> list[list[float]]:
        rows = []
        for text in texts:
            # `model.predict` fails with NumPy 2; this is the call that it wraps. It reads one line.
            line = text.replace("\n", " ").encode("utf-8", "replace").decode() + "\n"
            found = {label: score for score, label in model.f.predict(line, -1, 0.0, "replace")}
            rows.append([found.get(label, 0.0) for label in labels])
        return rows

    return Adapted(scores, [label.removeprefix(_FASTTEXT_PREFIX) for label in labels])


def _keras(model: Any) -> Adapted:
    import tensorflow as tf

    inputs = getattr(model, "inputs", None)
    shape = (-1, 1) if inputs and len(inputs[0].shape) == 2 else (-1,)

    def scores(texts: list[str]) -> np.ndarray:
        strings = tf.reshape([text.encode("utf-8", "replace") for text in texts], shape)
        return model.predict(strings, batch_size=_KERAS_BATCH, verbose=0)

    return Adapted(scores)
