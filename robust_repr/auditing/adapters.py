"""Models of other libraries, each as a function from a list of texts to scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_FASTTEXT_PREFIX = "__label__"
_PIPELINE_BATCH = 32
_KERAS_BATCH = 512


@dataclass(frozen=True)
class Adapted:
    """How to ask a model, and its own names for the columns of its scores, if it has any."""

    call: Callable[[list[str]], Any]
    names: list[str] | None = None


def adapt(model: Any) -> Adapted:
    """The way to ask `model`. Libraries are recognised by name, so that none is imported."""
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
    """Whether `answer` is a {"label": ..., "score": ...}, as a Hugging Face pipeline gives."""
    return (
        isinstance(answer, Mapping) and "score" in answer and isinstance(answer.get("label"), str)
    )


def _pipeline(pipeline: Any) -> Adapted:
    names = [name for _, name in sorted(pipeline.model.config.id2label.items())]
    batch_size = _PIPELINE_BATCH if pipeline.tokenizer.pad_token else 1

    def scores(texts: list[str]) -> list[list[float]]:
        answers = pipeline(texts, top_k=None, truncation=True, batch_size=batch_size)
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
