"""From labelled texts to a `Predictor`. Every command and the estimator train through here."""

import dataclasses
import gc
import sys
import warnings
from dataclasses import dataclass

from robust_repr._core.settings import Settings
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError, InputWarning
from robust_repr.inference.predictor import Predictor
from robust_repr.training.blending import blend_typos
from robust_repr.training.calibration import fit_temperature
from robust_repr.training.devices import device_scope
from robust_repr.training.monitor import logits_of
from robust_repr.training.stage import train_stage
from robust_repr.training.vocabulary import vectors_for_texts
from robust_repr.vectors import Vectors


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    history: list[dict[str, float]]
    best_epoch: int


def fit_predictor(
    train: Examples,
    validation: Examples,
    settings: Settings,
    vectors: Vectors | None = None,
    *,
    watched: Examples | None = None,
    progress: bool = False,
) -> Fitted:
    """Train, and keep the epoch that does best on `validation`.

    `watched` is scored after each epoch for the history, and has no effect on the model.
    """
    labels = sorted({*train.labels, *validation.labels})
    if len(labels) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but the training labels are {labels}. "
            "Add examples of another class, or check which column holds the labels."
        )
    device_scope(settings.devices)  # First: devices are fixed once TensorFlow has run.
    if vectors is None:
        vectors = vectors_for_texts([*train.texts, *validation.texts], settings)
    stage = train_stage(train, validation, watched, labels, settings, vectors, progress)
    history, best_epoch, temperature = stage.history, stage.best_epoch, 1.0
    if settings.calibrate and len(validation):
        logits = logits_of(stage.network(settings), stage.validation)
        temperature = fit_temperature(logits, stage.validation.classes)
    if settings.refit and len(validation):
        del stage
        gc.collect()  # Keras models hold cycles, and the first one's optimiser state is large.
        if progress:
            print(
                f"training again to epoch {best_epoch}, with the validation part", file=sys.stderr
            )
        names = ("texts", "labels", "rows")
        both = Examples(*(getattr(train, name) + getattr(validation, name) for name in names))
        fixed = dataclasses.replace(settings, epochs=best_epoch)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # The first stage has given them all.
            stage = train_stage(both, both.take([]), None, labels, fixed, vectors, progress)
    if settings.blend_typos:
        blend_typos(stage.encoder, stage.table, stage.scores)
    predictor = Predictor(stage.encoder, stage.network(settings, temperature), labels, settings)
    return Fitted(predictor, history, best_epoch)
