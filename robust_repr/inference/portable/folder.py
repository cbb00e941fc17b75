"""Builds a portable model from a CNN, runs it, and writes its folder."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers

from ..._core.output import write_json, write_text
from ...data.tokens import RESERVED, BaseTokenizer
from ...text.mixing import MixingTokenizer
from ..abstention import PrecisionCurve
from ..card import Scores, model_card, supported_thresholds
from ..predictor import Predictor
from .graph import cnn_graph
from .narrowing import TOLERANCE, narrowed
from .vocabulary import build_vocabulary

FORMAT_VERSION = 1

_MOST_WHOLE_ROWS = 2000
_MOST_MISSPELLINGS = 200_000  # Each takes about 25 bytes.
_BATCH_TOKENS = 20_000


@dataclass(frozen=True)
class PortableModel:
    """A CNN in standard formats.

    Attributes:
        tokenizer_json: The content of `tokenizer.json`.
        onnx: The content of `model.onnx`.
        columns: The width of its embedding table, for all but the commonest training words.
    """

    tokenizer_json: str
    onnx: bytes
    columns: int

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        """Return class probabilities, computed from `tokenizer.json` and `model.onnx` alone."""
        tokenizer, session = self._runtime
        encodable = (text.encode(errors="replace").decode() for text in texts)
        ids = [tokenizer.encode(text).ids for text in encodable]
        probabilities = np.empty((len(ids), session.get_outputs()[0].shape[1]))
        by_length = sorted(range(len(ids)), key=lambda i: len(ids[i]))
        for length, group in itertools.groupby(by_length, key=lambda i: len(ids[i])):
            while batch := list(itertools.islice(group, _BATCH_TOKENS // (length + 1) + 1)):
                input_ids = np.array([ids[i] for i in batch], np.int64)
                inputs = {"input_ids": input_ids, "attention_mask": np.ones_like(input_ids)}
                [probabilities[batch]] = session.run(None, inputs)
        return probabilities

    @functools.cached_property
    def _runtime(self) -> tuple[Any, Any]:
        session = onnxruntime.InferenceSession(self.onnx, providers=["CPUExecutionProvider"])
        return tokenizers.Tokenizer.from_str(self.tokenizer_json), session


def build_portable(
    predictor: Predictor, tolerance: float = TOLERANCE, misspellings: int | None = None
) -> PortableModel:
    """Convert a CNN to a standard `tokenizer.json` and `model.onnx`, without using labelled text.

    Args:
        predictor: A model whose architecture is `cnn`.
        tolerance: How far narrowing the embedding table may change the probabilities.
        misspellings: The most misspellings to list. By default it grows with the vocabulary of
            the training text.
    """
    tokenizer, widths = predictor.tokenizer, predictor.config["widths"]
    frequencies = _frequencies(tokenizer)
    if misspellings is None:
        misspellings = min(80_000 + 8 * tokenizer.trained, _MOST_MISSPELLINGS)
    weights = frequencies * _effects(predictor)
    vocabulary = build_vocabulary(
        tokenizer, dict(zip(tokenizer.words, weights.tolist(), strict=True)), misspellings
    )
    whole_rows = min(max(tokenizer.trained, len(RESERVED)), _MOST_WHOLE_ROWS)
    narrow = narrowed(
        predictor.network.weights(), widths, predictor.task, frequencies, whole_rows, tolerance
    )
    graph = cnn_graph(vocabulary, narrow, widths, predictor.task.multi_label)
    return PortableModel(vocabulary.definition, graph, narrow["table"].shape[1])


def write_portable(
    predictor: Predictor,
    model: PortableModel,
    folder: Path,
    scores: Scores | None = None,
    curve: PrecisionCurve | None = None,
) -> None:
    """Write the files of a portable model.

    Args:
        predictor: The CNN that the model was built from.
        model: The portable model.
        folder: An existing folder.
        scores: The scores for the card, if any were measured.
        curve: The precision of the portable model's own answers, if that was measured.
    """
    curve, task = curve or PrecisionCurve(), predictor.task
    labels, off_topic = list(map(str, task.labels)), predictor.abstention.off_topic
    config = {
        "portable_format_version": FORMAT_VERSION,
        "problem_type": f"{'multi' if task.multi_label else 'single'}_label_classification",
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        "label_thresholds": task.to_config().get("thresholds"),
        "off_topic": None if off_topic is None else str(off_topic),
    }
    if thresholds := supported_thresholds(curve):
        config["min_confidence"] = thresholds
    write_json(folder / "config.json", config)
    write_text(folder / "README.md", model_card(predictor, scores, form="portable", curve=curve))
    write_text(folder / "tokenizer.json", model.tokenizer_json)
    (folder / "model.onnx").write_bytes(model.onnx)


def _frequencies(tokenizer: BaseTokenizer) -> np.ndarray:
    """Return the expected frequency of each row of the embedding table, up to a common factor."""
    by_rank = 0.1 / np.arange(1, len(tokenizer.words) + 1)  # Zipf's law. Common words come first.
    if isinstance(tokenizer, MixingTokenizer) and tokenizer.reader.lexicon.general:
        listed = np.exp(-tokenizer.reader.costs(tokenizer.words).astype(float))
        is_trained = np.arange(len(listed)) < tokenizer.trained
        by_rank = np.where(listed > 0, listed, by_rank * np.where(is_trained, 1, 0.1))
    by_rank[: len(RESERVED)] = 0
    return by_rank


def _effects(predictor: Predictor) -> np.ndarray:
    """Return how far each embedding moves the logits, when its word is the whole text."""
    rows = np.arange(len(predictor.tokenizer.words), dtype=np.int32)
    batches = np.array_split(rows, len(rows) // 2000 + 1)
    logits = np.concatenate([predictor.network.logits(b, np.arange(len(b) + 1)) for b in batches])
    moved = logits - logits[0]
    if not predictor.task.multi_label:  # A softmax ignores what all logits share.
        moved -= moved.mean(axis=1, keepdims=True)
    return np.linalg.norm(moved, axis=1)
