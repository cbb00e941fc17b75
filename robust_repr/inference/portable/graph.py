"""The CNN as an ONNX graph of standard operators, from token ids to probabilities.

In the shapes below, B is the number of texts and T the number of tokens.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ..._core.eight_bits import to_8_bits
from ..._core.version import __version__
from ..network import Weights
from .vocabulary import Vocabulary

_OPSET, _IR_VERSION = 17, 8
_FLOAT, _INT = TensorProto.FLOAT, TensorProto.INT64


class _Graph:
    """Collects an ONNX graph's nodes. A node's input is an earlier result's name, or a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, name))
        return name


class _Words:
    """Adds the ONNX nodes that group tokens into words, and average the vectors of a word's pieces.

    Attributes:
        count: Each text's number of words, but at least 1, with the shape [B, 1].
    """

    def __init__(self, op: _Graph, vocabulary: Vocabulary) -> None:
        self._op = op
        # One more column of padding lets a batch of empty texts through.
        ids, mask = (op("Pad", name, [0, 0, 0, 1]) for name in ("input_ids", "attention_mask"))
        starts = op("Mul", op("Cast", op("Less", ids, vocabulary.first_piece), to=_INT), mask)
        self.count = op("Max", op("ReduceSum", starts, [1]), 1)
        word_of_token = op("Max", op("Sub", op("CumSum", starts, 1), 1), 0)
        self._word_of_token = op("Unsqueeze", word_of_token, [2])
        is_token = op("Unsqueeze", op("Cast", mask, to=_FLOAT), [2])
        self._pieces = op("Max", self._summed(is_token), 1.0)

        rows = vocabulary.rows.astype(np.uint16 if vocabulary.rows.max() < 2**16 else np.int32)
        weights = np.rint(vocabulary.weights * 255).astype(np.uint8)
        self._rows = op("Cast", op("Gather", rows, ids), to=_INT)
        found = op("Cast", op("Gather", weights, ids), to=_FLOAT)
        self._weights = op("Mul", op("Div", found, 255.0), is_token)

    def vectors(self, table: np.ndarray, rows_in_table: int) -> str:
        """Add nodes for the [batch, tokens, columns] word vectors. Return the output's name."""
        op, (whole, scales), rows = self._op, to_8_bits(table), self._rows
        if len(table) < rows_in_table:  # A row that the table lacks is read as row 0.
            rows = op("Where", op("Less", rows, len(table)), rows, 0)
        weights = op("Unsqueeze", op("Mul", self._weights, op("Gather", scales, rows)), [3])
        weighted = op("Mul", op("Cast", op("Gather", whole, rows), to=_FLOAT), weights)
        return op("Div", self._summed(op("ReduceSum", weighted, [2], keepdims=0)), self._pieces)

    def _summed(self, of_tokens: str) -> str:
        op, shape = self._op, self._op("Shape", of_tokens)
        zeros, places = op("ConstantOfShape", shape), op("Expand", self._word_of_token, shape)
        return op("ScatterElements", zeros, places, of_tokens, axis=1, reduction="add")


def cnn_graph(
    vocabulary: Vocabulary, weights: Weights, widths: Sequence[int], multi_label: bool
) -> bytes:
    """Return the content of `model.onnx`.

    Args:
        vocabulary: The meaning of the token ids.
        weights: The CNN's weights, from `narrowed`. The tables among them are stored in 8 bits.
        widths: The widths of its convolutions.
        multi_label: Whether the graph ends in a sigmoid for each label, instead of a softmax.
    """
    op, rows = _Graph(), len(weights["table"])
    words = _Words(op, vocabulary)
    tables = (weights[name] for name in ("table", "table_rest") if weights[name].size)
    vectors = op("Concat", *(words.vectors(table, rows) for table in tables), axis=2)
    vectors = op("Transpose", vectors, perm=[0, 2, 1])
    taps = weights["kernel"].reshape(sum(widths), -1, weights["kernel"].shape[1])
    bounds = itertools.pairwise(itertools.accumulate(widths, initial=0))
    pooled = [_best_windows(op, vectors, words.count, taps[start:end]) for start, end in bounds]
    hidden = op("Relu", op("Add", op("Concat", *pooled, axis=1), weights["bias"]))
    logits = op("Add", op("MatMul", hidden, weights["head"]), weights["head_bias"])
    if "word_scores" in weights:  # The naive Bayes vote.
        total = op("ReduceSum", words.vectors(weights["word_scores"], rows), [1], keepdims=0)
        logits = op("Add", logits, op("Div", total, op("Sqrt", op("Cast", words.count, to=_FLOAT))))
    op("Sigmoid" if multi_label else "Softmax", logits)
    op.nodes[-1].output[0] = "probabilities"

    inputs = [
        helper.make_tensor_value_info(name, _INT, ["texts", "tokens"])
        for name in ("input_ids", "attention_mask")
    ]
    shape: list[str | int] = ["texts", len(weights["head_bias"])]
    output = helper.make_tensor_value_info("probabilities", _FLOAT, shape)
    return helper.make_model(
        helper.make_graph(op.nodes, "text_classifier", inputs, [output], op.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="robust_repr",
        producer_version=__version__,
    ).SerializeToString()


def _best_windows(op: _Graph, vectors: str, word_count: str, taps: np.ndarray) -> str:
    """Add nodes that convolve and max-pool to [batch, filters]. Return the output's name.

    Windows that hold only padding are left out, so that a text's batch does not matter.
    """
    overhang = len(taps) - 1
    kernel = op("Cast", taps.transpose(1, 2, 0).astype(np.float16), to=_FLOAT)
    windows = op("Conv", vectors, kernel, pads=[overhang, overhang])
    positions = op("Range", 0, op("Gather", op("Shape", windows), 2), 1)
    has_word = op("Unsqueeze", op("Less", positions, op("Add", word_count, overhang)), [1])
    return op("ReduceMax", op("Where", has_word, windows, -np.inf), axes=[2], keepdims=0)
