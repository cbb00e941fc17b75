"""Exports a model as a SavedModel or ONNX file, with the Python tokenizer that it needs."""

import json
import math
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from onnx import numpy_helper

from ..errors import InputError, require
from .abstention import TARGETS
from .predictor import Predictor
from .standalone import write_tokenizer

_SIGNATURE = [tf.TensorSpec((None, None), tf.int32, name="ids")]
_OPSET = 17
_LARGE = 100_000  # A weight with more elements than this is kept out of the ONNX converter.
_TOLERANCE = 1e-4


def export(predictor: Predictor, format: str, folder: Path) -> None:
    """Write the model and its tokenizer into an empty `folder`, and check the model's answers.

    The export has the spellings of the model's rules, but no label rules or sentence selection.
    """
    predictor = predictor.reading_whole()
    try:
        (_write_onnx if format == "onnx" else _write_savedmodel)(predictor, folder)
    except tf.errors.OpError as error:
        raise OSError(error.message) from error
    _write_descriptions(predictor, folder)


def _write_savedmodel(predictor: Predictor, folder: Path) -> None:
    model = predictor.keras_model()
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda ids: _probabilities(predictor, model, ids), _SIGNATURE)
    archive.write_out(str(folder), verbose=False)
    loaded = tf.saved_model.load(str(folder))
    texts = _probes(predictor)
    _check(predictor, texts, loaded.serve(predictor.tokenizer.padded(texts))["probabilities"])


def _write_onnx(predictor: Predictor, folder: Path) -> None:
    tf2onnx = require("tf2onnx", "onnx", "Export to ONNX")
    onnxruntime = require("onnxruntime", "onnx", "Export to ONNX")
    model = predictor.keras_model()
    # The converter copies its constants dozens of times, so large weights are added afterwards.
    large = {f"weight_{i}": v for i, v in enumerate(model.weights) if math.prod(v.shape) > _LARGE}
    signature = _SIGNATURE + [tf.TensorSpec(v.shape, v.dtype, name) for name, v in large.items()]

    def probabilities(ids: tf.Tensor, *weights: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(list(zip(large.values(), weights, strict=True))):
            return _probabilities(predictor, model, ids)

    function = tf.function(probabilities, signature, autograph=False)
    converted, _ = tf2onnx.convert.from_function(function, signature, opset=_OPSET)
    del converted.graph.input[1:]
    for name, variable in large.items():
        converted.graph.initializer.append(numpy_helper.from_array(variable.numpy(), name))
    content, texts = converted.SerializeToString(), _probes(predictor)
    del converted
    try:
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        [found] = session.run(["probabilities"], {"ids": predictor.tokenizer.padded(texts)})
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise InputError(
            f"ONNX Runtime cannot run this model ({str(error)[:200]}). Use --format=savedmodel."
        ) from error
    _check(predictor, texts, found)
    (folder / "model.onnx").write_bytes(content)


def _probabilities(
    predictor: Predictor, model: keras.Model, ids: tf.Tensor
) -> dict[str, tf.Tensor]:
    return {"probabilities": predictor.task.keras_probabilities(model(ids, training=False))}


def _write_descriptions(predictor: Predictor, folder: Path) -> None:
    for name, value in (
        ("vocabulary", predictor.tokenizer.to_config()),
        ("labels", predictor.labels),
        ("decision", _decision(predictor)),
    ):
        (folder / f"{name}.json").write_text(json.dumps(value) + "\n", encoding="utf-8")
    write_tokenizer(predictor.tokenizer, folder)


def _decision(predictor: Predictor) -> dict[str, Any]:
    """Return the content of `decision.json`: the thresholds that turn probabilities into labels."""
    abstention = predictor.abstention
    targets = {"default": None, **{str(target): target for target in TARGETS}}
    return {
        "thresholds": predictor.task.to_config().get("thresholds"),
        "off_topic": abstention.off_topic,
        "lacks": ["sentence selection", "label rules"],
        "min_confidence": {
            name: abstention.threshold(target).confidence for name, target in targets.items()
        },
    }


def _probes(predictor: Predictor) -> list[str]:
    """Return a few texts, made from the model's own words, on which to check an export."""
    words = predictor.tokenizer.words
    spread = words[2 :: max(1, len(words) // 30)]
    misspelt = " ".join(word[:2] + word[3:] for word in spread)
    return ["", " ".join(spread[:1]), " ".join(spread[-7:]), " ".join(spread), misspelt]


def _check(predictor: Predictor, texts: list[str], found: np.ndarray) -> None:
    difference = np.abs(np.asarray(found) - predictor.predict_proba(texts)).max()
    if not difference <= _TOLERANCE:
        raise InputError(
            f"The exported model's probabilities differ by {difference:.2g} from the saved "
            "one's, so nothing was written. Try --format=package, or switch between "
            "--format=onnx and --format=savedmodel."
        )
