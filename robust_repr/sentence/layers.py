"""Runs a checkpoint's layers: from the ids of pieces to a unit vector for each text."""

import functools
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from robust_repr._core.eight_bits import from_8_bits
from robust_repr.sentence.graph import build_graph

_BATCH_PIECES = 192  # A batch's states then stay in the CPU's cache.


class Layers:
    """The last layer's states, pooled and scaled to length 1.

    Args:
        shape: A checkpoint's shape.
        weights: Its weights.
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
        """A row for each of the texts that lie end to end. `shift[t]` is added to piece t."""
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
    """As many as NumPy may use, so that `--threads` and OMP_NUM_THREADS apply here too."""
    import threadpoolctl

    libraries = [each for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"]
    stated = os.environ.get("OMP_NUM_THREADS", "")  # Apple's Accelerate cannot be asked.
    otherwise = int(stated) if stated.isdecimal() else os.cpu_count()
    return min((each["num_threads"] for each in libraries), default=otherwise or 1)
