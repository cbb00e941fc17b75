"""Runs a checkpoint's transformer layers as an ONNX graph, from word-piece ids to vectors."""

import functools
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .._core.eight_bits import from_8_bits

_BATCH_PIECES = 192  # A batch's states then stay in the CPU's cache.


class Layers:
    """A sentence encoder's forward pass: the last layer's states, pooled and scaled to length 1.

    Args:
        shape: The checkpoint's `layers`, `heads`, `epsilon` and `pooling`.
        weights: The checkpoint's weights.
        integers: Whether to multiply in 8 bits, which is about twice as fast.
    """

    def __init__(
        self, shape: dict[str, Any], weights: dict[str, np.ndarray], integers: bool
    ) -> None:
        self.shape, self.weights, self.integers = shape, weights, integers
        self.dimension = weights["table"].shape[1]

    def vectors(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        """Return a unit vector for each text.

        Text i has the pieces `ids[offsets[i]:offsets[i + 1]]`. If `shift` is given, its row t is
        added to the embedding of piece t.
        """
        lengths, session = np.diff(offsets), self._session
        vectors = np.zeros((len(lengths), self.dimension), np.float32)

        def run(texts: np.ndarray) -> None:
            places = np.arange(lengths[texts[0]])
            positions = offsets[texts, None] + places
            pieces = ids[positions.ravel()]
            inputs = from_8_bits(
                self.weights["table"][pieces], self.weights["table_scales"][pieces]
            )
            inputs = inputs.reshape(*positions.shape, -1) + self.weights["places"][places]
            feed = {"inputs": inputs if shift is None else inputs + shift[positions]}
            if "distances" in self.weights:
                after = places - places[:, None] + len(self.weights["places"]) - 1
                bias = self.weights["distances"][after].transpose(2, 0, 1)
                feed["attention_bias"] = np.repeat(bias[None], len(texts), axis=0)
            [states] = session.run(None, feed)
            pooled = states[:, 0] if self.shape.get("pooling") == "cls" else states.mean(axis=1)
            vectors[texts] = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)

        batches = list(_batches_of_one_length(lengths))
        with ThreadPoolExecutor(_threads() if len(batches) > 1 else 1) as pool:
            list(pool.map(run, batches))
        return vectors

    @functools.cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch to each core is quicker than sharing one out.
        options.log_severity_level = 3
        graph = build_graph(self.shape, self.weights, self.integers)
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.shape, self.weights, self.integers)


def _batches_of_one_length(lengths: np.ndarray) -> Iterator[np.ndarray]:
    for length in np.unique(lengths[lengths > 0]).tolist():
        texts, size = np.flatnonzero(lengths == length), max(1, _BATCH_PIECES // length)
        yield from np.split(texts, range(size, len(texts), size))


def _threads() -> int:
    """Return NumPy's thread limit, so that `--threads` and OMP_NUM_THREADS apply here too."""
    import threadpoolctl

    libraries = [each for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"]
    stated = os.environ.get("OMP_NUM_THREADS", "")  # Apple's Accelerate cannot be asked.
    otherwise = int(stated) if stated.isdecimal() else os.cpu_count()
    return min((each["num_threads"] for each in libraries), default=otherwise or 1)


def build_graph(shape: dict[str, Any], weights: dict[str, np.ndarray], integers: bool) -> bytes:
    """Return a sentence encoder as a serialised ONNX model, for batches of equally long texts.

    With `integers`, matrices multiply in int8. Each token is quantised with its own scale, not one
    for the whole batch as in ONNX Runtime's quantiser. A text's vector therefore does not depend on
    the other texts in its batch.
    """
    graph = _Graph(shape, weights, integers)
    states = graph.normalised("inputs", "start")
    for layer in range(shape["layers"]):
        mixed = graph.dense(graph.attention(states, layer), f"{layer}_mix")
        states = graph.normalised(graph.add("Add", states, mixed), f"{layer}_attended")
        raised = graph.add("Gelu", graph.dense(states, f"{layer}_up"), domain="com.microsoft")
        lowered = graph.dense(raised, f"{layer}_down")
        states = graph.normalised(graph.add("Add", states, lowered), f"{layer}_fed")
    return graph.serialised(states)


class _Graph:
    def __init__(
        self, shape: dict[str, Any], weights: dict[str, np.ndarray], integers: bool
    ) -> None:
        import onnx

        self._onnx, self._shape, self._weights, self._integers = onnx, shape, weights, integers
        self._inputs = ["inputs", "attention_bias"] if "distances" in weights else ["inputs"]
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Append a node, and return the name of its output. An array becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def normalised(self, states: str, name: str) -> str:
        gain, bias = self._weights[f"{name}_gain"], self._weights[f"{name}_bias"]
        return self.add("LayerNormalization", states, gain, bias, epsilon=self._shape["epsilon"])

    def attention(self, states: str, layer: int) -> str:
        projected, size = self.dense(states, f"{layer}_qkv"), self._weights["table"].shape[1]
        thirds = [
            self.add("Slice", projected, np.array([i]), np.array([i + size]), np.array([2]))
            for i in range(0, 3 * size, size)
        ]
        bias = ["", "", "attention_bias"] if "distances" in self._weights else []
        heads = self._shape["heads"]
        return self.add(
            "MultiHeadAttention", *thirds, *bias, num_heads=heads, domain="com.microsoft"
        )

    def dense(self, states: str, name: str) -> str:
        matrix, scales = self._weights[name].T, self._weights[f"{name}_scales"]
        if self._integers:
            step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
            largest = self.add("ReduceMax", self.add("Abs", states), axes=[-1])
            whole = self.add("QuantizeLinear", self.add("Div", states, largest), step, zero)
            inputs = whole, matrix, step, scales, zero
            product = self.add("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
            product = self.add("Mul", product, largest)
        else:
            product = self.add("MatMul", states, matrix * scales)
        return self.add("Add", product, self._weights[f"{name}_bias"])

    def serialised(self, output: str) -> bytes:
        helper, floats = self._onnx.helper, self._onnx.TensorProto.FLOAT
        inputs = [helper.make_tensor_value_info(name, floats, None) for name in self._inputs]
        outputs = [helper.make_tensor_value_info(output, floats, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name
