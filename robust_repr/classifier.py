"""The scikit-learn face of the package: strings in, labels out."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from robust_repr._core.output import PathLike
from robust_repr._core.settings import Settings
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError
from robust_repr.inference.predictor import Predictor
from robust_repr.recipes import resolve_settings

VALIDATION_SHARE = 0.1


class TextClassifier(ClassifierMixin, BaseEstimator):
    """A text classifier with scikit-learn's interface.

    The arguments are the flags of `robust-repr run`, with `random_state` for the seed. One left as
    None takes the recipe's value. `fit` holds out a tenth of the examples to choose the epoch.

        classifier = TextClassifier().fit(texts, labels)
        classifier.predict(["graet battery"])
        classifier.save("model.keras")
    """

    def __init__(
        self,
        recipe: str = "robust",
        *,
        model: str | None = None,
        vectors: PathLike | None = None,
        beta: float | None = None,
        lambda_: float | None = None,
        penalty: str | Callable[..., Any] | None = None,
        penalty_layer: str | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        class_weight: str | None = None,
        dimension: int | None = None,
        filters: int | None = None,
        widths: Sequence[int] | None = None,
        extra_words: int | None = None,
        pretrained: str | None = None,
        devices: int | None = None,
        train_mask: float | None = None,
        epsilon: float | None = None,
        average_weights: bool | None = None,
        refit: bool | None = None,
        calibrate: bool | None = None,
        naive_bayes: float | None = None,
        fold_unicode: bool | None = None,
        recover_words: bool | None = None,
        blend_typos: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.recipe = recipe
        self.model = model
        self.vectors = vectors
        self.beta = beta
        self.lambda_ = lambda_
        self.penalty = penalty
        self.penalty_layer = penalty_layer
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.class_weight = class_weight
        self.dimension = dimension
        self.filters = filters
        self.widths = widths
        self.extra_words = extra_words
        self.pretrained = pretrained
        self.devices = devices
        self.train_mask = train_mask
        self.epsilon = epsilon
        self.average_weights = average_weights
        self.refit = refit
        self.calibrate = calibrate
        self.naive_bayes = naive_bayes
        self.fold_unicode = fold_unicode
        self.recover_words = recover_words
        self.blend_typos = blend_typos
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Iterable[str], y: Iterable[Any]) -> "TextClassifier":
        settings = self._settings()
        texts, labels = _as_texts(X), _as_labels(y)
        if len(texts) != len(labels):
            raise InputError(f"There are {len(texts)} texts but {len(labels)} labels.")

        from robust_repr.data.splits import hold_out
        from robust_repr.training.fitting import fit_predictor

        examples = Examples(texts, labels, list(range(1, len(texts) + 1)))
        train, validation = hold_out(examples, VALIDATION_SHARE, settings.seed)
        fitted = fit_predictor(train, validation, settings, progress=bool(self.verbose))
        self.history_ = fitted.history
        return self._adopt(fitted.predictor)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """A row for each text, and a column for each of `classes_`."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.predictor_.predict_proba(_as_texts(X))

    def predict(self, X: Iterable[str]) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: PathLike) -> None:
        """Write one `.keras` file with the weights, vocabulary and labels."""
        check_is_fitted(self)
        self.predictor_.save(path)

    @classmethod
    def load(cls, path: PathLike) -> "TextClassifier":
        """Read a file from `save` or `robust-repr run`. It runs no code from the file."""
        predictor = Predictor.load(path)
        arguments = dataclasses.asdict(predictor.settings)
        arguments["random_state"] = arguments.pop("seed")
        if ":" in arguments["penalty"]:  # A later `fit` must not run code that the file names.
            arguments["penalty"] = None
        return cls(**arguments)._adopt(predictor)

    def _adopt(self, predictor: Predictor) -> "TextClassifier":
        self.predictor_ = predictor
        self.classes_ = np.array(predictor.labels)
        return self

    def _settings(self) -> Settings:
        given = self.get_params(deep=False)
        del given["verbose"]
        seed = given.pop("random_state")
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        return resolve_settings(**given, seed=seed)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")  # The usual test would take `lambda_` for a result.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _as_column(values: Any, noun: str) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"Give a list of {noun}, not a single {type(values).__name__}.")
    if not hasattr(values, "shape"):
        return list(values)
    array = np.asarray(values, dtype=object)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"The {noun} must be one column, but their shape is {array.shape}.")
    return array.ravel().tolist()


def _as_texts(values: Any) -> list[str]:
    texts = _as_column(values, "texts")
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"The text at position {position} is {text!r:.40}, not a string. "
                "Drop it, or replace it with an empty string."
            )
    return texts


def _as_labels(values: Any) -> list[Any]:
    labels = [v.item() if isinstance(v, np.generic) else v for v in _as_column(values, "labels")]
    for position, label in enumerate(labels):
        if not isinstance(label, str | int | float) or (
            isinstance(label, float) and not math.isfinite(label)
        ):
            raise InputError(
                f"The label at position {position} is {label!r:.40}. "
                "Labels are strings or integers; drop the examples that have none."
            )
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("The labels mix strings and numbers. Make them all one or the other.")
    return labels
