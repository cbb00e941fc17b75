"""Trains `--model=encoder`, which fits only a linear head on a frozen sentence encoder."""

import dataclasses
import time

import numpy as np

from .._core import messages
from ..data.tokens import RESERVED, BaseTokenizer, Encoder
from ..inference.architectures.encoder import FrozenEncoder
from ..inference.predictor import Predictor
from ..settings import Settings
from ..text.mixing import MixingTokenizer
from ..text.pieces import CorrectedPieceTokenizer
from ..text.reader import Reader
from .distillation.members import EncoderMember
from .distillation.teacher import ENGLISH_ENCODERS, FittedMember
from .job import NEVER, Job, Trained, TrainingSet
from .lexicon import fit_lexicon


class EncoderSet(TrainingSet):
    """The labelled rows as sentence vectors, from the encoder with the lowest held-out loss."""

    def __init__(self, job: Job) -> None:
        self._began, self._job, rows = time.perf_counter(), job, job.rows()
        speller: BaseTokenizer = Encoder(RESERVED)  # It only corrects texts, so it needs no words.
        if job.settings.readings:
            texts = job.labelled.take(np.flatnonzero(rows.training(None))).texts
            is_public = job.labelled.is_public and not job.unlabelled
            lexicon = fit_lexicon(texts, job.settings, job.unlabelled, is_public).lexicon
            speller = MixingTokenizer(RESERVED, lexicon)
        speller = job.rules.applied_to(speller) if job.rules else speller
        self._reader = speller.reader if isinstance(speller, MixingTokenizer) else None
        self.folds, rows = (
            rows.folds,
            dataclasses.replace(rows, texts=speller.corrected(rows.texts)),
        )
        # The features are computed in floats, as the saved model's will be.
        members = encoder_members(job.settings, exact=True)
        self._fitted = best_encoder([FittedMember(each, rows) for each in members])
        messages.note(f"encoder: {self._fitted.member.name}")

    def train_without(self, fold: int) -> Trained:
        model = frozen_predictor(self._fitted, self._job.settings, self._reader, fold)
        logits = self._fitted.held_scores[self.folds[self.folds != NEVER] == fold]
        return Trained(self._with_rules(model), logits, [], 1)

    def train(self) -> Trained:
        job, task, fitted = self._job, self._job.task, self._fitted
        predictor = self._with_rules(frozen_predictor(fitted, job.settings, self._reader))
        held = job.labelled.take(np.flatnonzero(fitted.rows.held))
        logits = fitted.head(None)(fitted.features)
        score, loss = task.score(logits, task.targets(job.labelled.labels))
        record = {"epoch": 1, "task_loss": loss, "penalty": 0.0, "accuracy": score}
        record["val_accuracy"], record["val_loss"] = (
            task.score(fitted.held_scores, task.targets(held.labels)) if held else (np.nan, np.nan)
        )
        if job.watched is not None:
            logits = predictor.logits(job.watched.texts, warn=False)
            record["test_accuracy"], _ = task.score(logits, task.targets(job.watched.labels))
        record["seconds"] = round(time.perf_counter() - self._began, 3)
        return Trained(predictor, fitted.held_scores, [record], 1)

    def _with_rules(self, predictor: Predictor) -> Predictor:
        return predictor.with_rules(self._job.rules) if self._job.rules else predictor


def encoder_members(settings: Settings, exact: bool = False) -> list[EncoderMember]:
    """Return the sentence encoders that the `pretrained` setting names, as ensemble members."""
    names: tuple[str, ...] = (settings.pretrained,)
    if settings.pretrained == "auto":
        names = ("multilingual",) if settings.vectors == "multilingual" else ENGLISH_ENCODERS
    return [EncoderMember(name, exact) for name in names]


def best_encoder(candidates: list[FittedMember]) -> FittedMember:
    """Return the fitted sentence encoder with the least held-out loss."""
    return min(candidates, key=lambda fitted: fitted.blend.loss)


def frozen_predictor(
    fitted: FittedMember, settings: Settings, reader: Reader | None, fold: int | None = None
) -> Predictor:
    """Turn a fitted sentence encoder into a model, whose head was fitted without `fold`, if given.

    The model corrects misspellings with `reader`, if there is one.
    """
    member, task, head = fitted.member, fitted.rows.task, fitted.head(fold)
    assert isinstance(member, EncoderMember)
    checkpoint = member.encoder.checkpoint
    tokenizer = CorrectedPieceTokenizer(checkpoint.pieces, member.encoder.prefix, reader)
    config = {
        "vocabulary_size": len(tokenizer.words),
        "num_classes": len(task.labels),
        "beta": 0.0,
        "shape": checkpoint.shape,
        "sizes": {name: list(array.shape) for name, array in checkpoint.weights.items()},
        "integers": member.encoder.uses_integers and not member.exact,
    }
    weights = {**checkpoint.weights, "head": head.matrix, "head_bias": head.bias}
    network = FrozenEncoder().network(config, weights)
    return Predictor(tokenizer, network, task, FrozenEncoder.name, config, settings)
