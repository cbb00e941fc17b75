"""Models of other libraries, from the name or file that the user gave on a command line."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

from robust_repr.errors import InputError, require
from robust_repr.inference.model_file import MANIFEST

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_PICKLE_MAGICS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_PICKLE_SUFFIXES = {".joblib", ".pkl", ".pickle"}


class PickleError(InputError):
    """A file that only unpickling can open. `lines` is the Python that opens it."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} is a joblib or pickle file, and opening one would run any code that is in it. "
            "If you trust it, save these three lines as my_model.py and give "
            "--model=my_model.py:predict"
        )
        self.lines = ["import joblib", f"model = joblib.load({path!r})", "predict = model.predict"]


def load_foreign(reference: str) -> Any:
    """The model that `reference` names, or None if it is not of another library."""
    if reference.startswith("hf:") and not os.path.exists(reference):
        return _hugging_face(reference.removeprefix("hf:"))
    if not os.path.isfile(reference):
        return None
    with open(reference, "rb") as file:
        start = file.read(4)
    if start == _FASTTEXT_MAGIC:
        return _fasttext(reference)
    if start.startswith(_PICKLE_MAGICS) or _PICKLE_SUFFIXES & set(Path(reference).suffixes):
        raise PickleError(reference)
    if _is_keras_for_strings(reference):
        return _keras(reference)
    return None


def _hugging_face(name: str) -> Any:
    if not name:
        raise InputError("--model=hf: needs a name or a folder after the colon.")
    transformers = require("transformers", "hf", "--model=hf:NAME")
    require("torch", "hf", "--model=hf:NAME")
    try:
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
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


def _fasttext(path: str) -> Any:
    fasttext = require("fasttext", "fasttext", "A fastText model")
    try:
        return fasttext.load_model(path)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"fastText cannot read {path} ({_reason(error)}). Copy it again."
        ) from error


def _is_keras_for_strings(path: str) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            if MANIFEST in archive.namelist():
                return False
            config = json.dumps(json.loads(archive.read("config.json")))
    except (zipfile.BadZipFile, KeyError, ValueError):
        return False  # The reader of our own files says what is wrong with it.
    return '"dtype": "string"' in config or '"TextVectorization"' in config


def _keras(path: str) -> Any:
    from robust_repr import runtime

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
