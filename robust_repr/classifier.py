"""The scikit-learn face of the package: strings in, labels out."""

import dataclasses
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from robust_repr._core.output import PathLike
from robust_repr._core.runtime import import_tensorflow
from robust_repr._core.settings import Settings
from robust_repr.data.examples import Examples
from robust_repr.data.in_memory import as_labels, as_texts, as_weights
from robust_repr.errors import InputError
from robust_repr.inference.predictor import Predictor
from robust_repr.persistence.model_file import load_predictor, save_predictor
from robust_repr.recipes import describe_setting, resolve_settings

VALIDATION_SHARE = 0.1

T = TypeVar("T")


def _with_settings_described(estimator: type[T]) -> type[T]:
    """Fill in `{settings}` in the class's docstring, from the same source as the flags' help."""
    specs = [spec for spec in dataclasses.fields(Settings) if spec.name not in ("recipe", "seed")]
    lines = [f"{spec.name}: {describe_setting(spec)}" for spec in specs]
    wrapper = textwrap.TextWrapper(100, " " * 8, " " * 12)
    described = "\n".join(map(wrapper.fill, lines)).lstrip()
    estimator.__doc__ = (estimator.__doc__ or "").replace("{settings}", described)
    return estimator


@_with_settings_described
class TextClassifier(ClassifierMixin, BaseEstimator):
    """A text classifier with scikit-learn's interface.

        classifier = TextClassifier().fit(texts, labels)
        classifier.predict(["graet battery"])
        classifier.save("model.keras")

    The arguments are the flags of `robust-repr run`. One left as None takes the recipe's value.
    Here `class_weight` may also be a dict from labels to weights, and `penalty` a function.

    Args:
        recipe: Preset for the other settings: robust, or paper for the paper's baseline.
        {settings}
        random_state: Seed of the weights, batches and validation part. None draws a new one.
        verbose: Whether to print progress to standard error.

    Attributes:
        classes_: The labels, sorted, in the order of `predict_proba`'s columns.
        history_: A dict of losses and scores for each epoch of `fit`. It is not saved.
        predictor_: The trained model. Its interface is internal.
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
        class_weight: str | Mapping[Any, float] | None = None,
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
        readings: bool | None = None,
        teacher: PathLike | Sequence[str] | Callable[..., Any] | None = None,
        teacher_texts: int | None = None,
        fit_head: bool | None = None,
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
        self.readings = readings
        self.teacher = teacher
        self.teacher_texts = teacher_texts
        self.fit_head = fit_head
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Iterable[str], y: Iterable[Any], sample_weight: Iterable[float] | None = None
    ) -> "TextClassifier":
        """Train a new model. A tenth of the examples is held out to choose the epoch.

        Args:
            X: The texts.
            y: A label for each text: all strings, or all whole numbers.
            sample_weight: How much each example counts. Only the ratios matter, and an example of
                weight 0 is left out.

        Returns:
            This classifier.
        """
        settings = self._settings()
        texts, labels = as_texts(X), as_labels(y)
        if len(texts) != len(labels):
            raise InputError(f"There are {len(texts)} texts but {len(labels)} labels.")
        class_weight = self.class_weight if isinstance(self.class_weight, Mapping) else None
        weights = as_weights(sample_weight, class_weight, labels)

        import_tensorflow()
        from robust_repr.data.splits import hold_out
        from robust_repr.training.fitting import fit_predictor

        examples = Examples(texts, labels, list(range(1, len(texts) + 1)), weights=weights)
        if weights is not None:
            examples = examples.take(np.flatnonzero(weights))
        train, validation = hold_out(examples, VALIDATION_SHARE, settings.seed)
        fitted = fit_predictor(
            train, validation, settings, labels=sorted(set(labels)), progress=bool(self.verbose)
        )
        self.history_ = fitted.history
        return self._adopt(fitted.predictor)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """The probabilities of the texts `X`: a row for each, and a column for each class."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.predictor_.predict_proba(as_texts(X))

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """The likeliest label for each of the texts `X`."""
        probabilities = self.predict_proba(X)
        return np.array(self.predictor_.task.decide(probabilities), self.classes_.dtype)

    def save(self, path: PathLike) -> None:
        """Write one `.keras` file with the weights, vocabulary and labels."""
        check_is_fitted(self)
        save_predictor(self.predictor_, path)

    @classmethod
    def load(cls, path: PathLike) -> "TextClassifier":
        """Read a file from `save` or `robust-repr run`. It runs no code from the file."""
        predictor = load_predictor(path)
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
        if isinstance(self.class_weight, Mapping):  # `fit` makes it the examples' weights.
            del given["class_weight"]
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
