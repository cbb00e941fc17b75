"""Tests whether marking the scope of a negator helps the CNN. The package does not do this.

    python -m experiments.benchmark.negation

Each of up to six words after a negator, and before the next punctuation or "but", gets a marker
word in front of it. A window of two words can then tell a negated word from a plain one. Only the
student reads the markers, and both variants are scored on validation rows that neither trained on.
"""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterable
from typing import Any
from unittest import mock

from experiments.benchmark import models
from experiments.common import datasets, resumable
from robust_repr import runtime
from robust_repr.data.corpora import load_splits
from robust_repr.data.splits import hold_out
from robust_repr.inference.cascade import NEGATOR
from robust_repr.text.mixing import MixingTokenizer

MARKER = "nay"  # A rare word that has a row of its own in the word table.
_SCOPE = re.compile(rf"(?P<negator>{NEGATOR.pattern})(?P<scope>( +(?!but\b)[\w'-]+){{1,6}})", re.I)


def with_scope(text: str) -> str:
    """Return the text with the marker before each word in the scope of a negator."""
    return _SCOPE.sub(lambda m: f" {MARKER} ".join([m["negator"], *m["scope"].split()]), text)


def compare(task: str, seed: int) -> dict[str, float]:
    """Return the validation accuracy of the default student, without and with marked scopes."""
    runtime.import_tensorflow()
    split, encode, figures = datasets.load("sst"), MixingTokenizer.encode, {}
    if task == "cr":
        split = next(iter(load_splits("cr")))
        train, validation = hold_out(split.train + split.validation, 0.25, seed)
        split = dataclasses.replace(split, train=train, validation=validation)

    def encode_marked(tokenizer: MixingTokenizer, texts: Iterable[str]) -> Any:
        return encode(tokenizer, map(with_scope, texts))

    marking = mock.patch.object(MixingTokenizer, "encode", encode_marked)
    for name, variant in (("Plain", contextlib.nullcontext()), ("With marked scopes", marking)):
        with variant:
            model = models.fit(split, models.DEFAULT, seed, refit=False, teacher="e5", select=False)
            logits = model.logits(split.validation.texts)
        figures[name], _ = model.task.score(logits, model.task.targets(split.validation.labels))
    return figures


CASES: resumable.Cases = {
    "SST, validation set": (functools.partial(compare, "sst"), 1),
    "CR, validation set": (functools.partial(compare, "cr"), 1),
}

if __name__ == "__main__":
    resumable.run_cases(CASES, "negation", "docs/results/whole-messages.md", __doc__)
