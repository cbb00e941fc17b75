"""The Prometheus metrics at `/metrics`. They count labels, and never hold a text."""

import collections
import os
from typing import Any

import prometheus_client as prometheus
from prometheus_client import multiprocess

from ..inference.abstention import Predictions

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # Where several workers add up their counts.
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    """The Prometheus counters of one worker process."""

    def __init__(self) -> None:
        self._registry = prometheus.CollectorRegistry()
        own: dict[str, Any] = {"namespace": "robust_repr", "registry": self._registry}
        self._requests = prometheus.Counter("requests", "Requests.", ["route", "status"], **own)
        self._latency = prometheus.Histogram(
            "request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, **own
        )
        self._labels = prometheus.Counter("labels", "Labels given.", ["label"], **own)
        self._texts = prometheus.Counter("texts", "Texts received.", **own)
        self._refused = prometheus.Counter("refused_texts", "Texts that got no label.", **own)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        """Count a request that has been answered."""
        self._requests.labels(route, status).inc()
        self._latency.labels(route).observe(seconds)

    def count_answers(self, predictions: Predictions) -> None:
        """Add the predicted labels and the refused texts to the Prometheus counters."""
        rows, columns = predictions.given.nonzero()
        for column, count in collections.Counter(columns.tolist()).items():
            self._labels.labels(predictions.task.labels[column]).inc(count)
        self._texts.inc(len(predictions.given))
        self._refused.inc(len(predictions.given) - len(set(rows.tolist())))

    def report(self) -> bytes:
        """Return the counts of all workers, in Prometheus's text format."""
        registry = self._registry
        if SHARED_FOLDER in os.environ:
            multiprocess.MultiProcessCollector(registry := prometheus.CollectorRegistry())
        names = "robust_repr_refused_texts_total", "robust_repr_texts_total"
        refused, texts = (registry.get_sample_value(name) or 0 for name in names)
        share = (
            "# HELP robust_repr_refused_share The share of all texts that got no label.\n"
            "# TYPE robust_repr_refused_share gauge\n"
            f"robust_repr_refused_share {refused / max(texts, 1)}\n"
        )
        return prometheus.generate_latest(registry) + share.encode()
