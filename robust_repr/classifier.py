"""`TextClassifier`, the scikit-learn estimator that trains and uses a text classifier."""

import dataclasses
import itertools
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ._core.output import PathLike
from .data.examples import Examples
from .data.in_memory import (
    as_classes,
    as_labels,
    as_texts,
    as_weights,
    indicator_matrix,
    labelled_part,
)
from .data.labels import members
from .data.rules_file import as_rules
from .errors import InputError
from .inference import explanations
from .inference.model import TextModel
from .inference.model_file import load_predictor, save_predictor
from .inference.predictor import Predictor
from .inference.tasks import task_for
from .recipes import describe_setting, resolve_settings
from .runtime import import_tensorflow
from .settings import Settings

if TYPE_CHECKING:
    import pandas as pd

VALIDATION_SHARE = 0.1
_WORD_COLUMNS = list(explanations.WeightedWord._fields)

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
class TextClassifier(TextModel, ClassifierMixin, BaseEstimator):
    """A text classifier with scikit-learn's interface.

        classifier = TextClassifier().fit(texts, labels)
        classifier.predict(["graet battery"])
        classifier.save("model.keras")

    The arguments are the flags of `robust-repr run`. One left as None takes the recipe's value.
    Here `class_weight` may also be a dict from labels to weights, `penalty` a function, and
    `teacher` a list of names, or a function from a list of texts to their labels or
    probabilities.

    Args:
        recipe: Preset for the other settings: robust; hardened, against evaders; or paper.
        {settings}
        off_topic: The label in `y` of texts that the model should refuse.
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
        readings: bool | None = None,
        teacher: PathLike | Sequence[str] | Callable[..., Any] | None = None,
        teacher_texts: int | None = None,
        teacher_queries: int | None = None,
        fit_head: bool | None = None,
        against: str | None = None,
        wide_mixtures: bool | None = None,
        select: bool | None = None,
        mishear: bool | None = None,
        off_topic: Any = None,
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
        self.against = against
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
        self.readings = readings
        self.wide_mixtures = wide_mixtures
        self.select = select
        self.mishear = mishear
        self.teacher = teacher
        self.teacher_texts = teacher_texts
        self.teacher_queries = teacher_queries
        self.fit_head = fit_head
        self.off_topic = off_topic
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Iterable[str],
        y: Iterable[Any] | None = None,
        sample_weight: Iterable[float] | None = None,
        unlabelled: Iterable[str] | None = None,
        classes: Iterable[Any] | Mapping[Any, str] | None = None,
        rules: PathLike | Iterable[Sequence[Any]] | None = None,
    ) -> "TextClassifier":
        """Train a new model. Held-out examples choose its teacher or epoch, and its thresholds.

        Args:
            X: The texts.
            y: A label for each text: all strings, or all whole numbers. For several labels a text,
                a list of them for each, or a 0/1 matrix with a column for each label. A text
                whose label is None or NaN is unlabelled.
            sample_weight: How much each example counts. Only the ratios matter, and an example of
                weight 0 is left out.
            unlabelled: Further texts of the same kind, for the teacher to label.
            classes: The labels, or a dict from each to its description. With them `y` may be left
                out; the model then has no precision target.
            rules: A rules file, or rows of `(text, read_as, label)`, as for `robust-repr edit`.

        Returns:
            This classifier.
        """
        settings = self._settings()
        texts, extra_texts = as_texts(X), as_texts(() if unlabelled is None else unlabelled)
        described = as_classes(classes)
        if y is None and not described:
            raise InputError(
                "fit requires y to be passed, but the target y is None. Give it, or classes."
            )
        y, has_label = labelled_part([None] * len(texts) if y is None else y)
        labels, matrix = as_labels(y), indicator_matrix(y)
        has_label = has_label or [True] * len(labels)
        if len(texts) != len(has_label):
            raise InputError(f"There are {len(texts)} texts but {len(has_label)} labels.")
        extra_texts += [text for text, has in zip(texts, has_label, strict=True) if not has]
        rows = list(itertools.compress(itertools.count(1), has_label))
        if sample_weight is not None and len(rows) < len(texts):
            sample_weight = list(itertools.compress(sample_weight, has_label))
        class_weight = self.class_weight if isinstance(self.class_weight, Mapping) else None
        weights = as_weights(sample_weight, class_weight, labels)

        from .data.splits import hold_out, warn_of_conflicts
        from .fitting.thresholds import find_off_topic

        off_topic = find_off_topic("off_topic", self.off_topic, [*labels, *described])
        examples = Examples([texts[row - 1] for row in rows], labels, rows, weights=weights)
        if weights is not None:
            examples = examples.take(np.flatnonzero(weights))
        warn_of_conflicts("X", examples)
        import_tensorflow()
        from .fitting.fit import fit_predictor

        fitted = fit_predictor(
            *hold_out(examples, VALIDATION_SHARE, settings.seed),
            settings,
            labels=task_for(labels).labels if matrix is None else list(range(matrix.shape[1])),
            unlabelled=extra_texts,
            off_topic=off_topic,
            classes=described,
            rules=as_rules(rules) or (),
            progress=bool(self.verbose),
        )
        self.history_ = fitted.history
        return self._adopt(dataclasses.replace(fitted.predictor, as_matrix=matrix is not None))

    def score(
        self, X: Iterable[str], y: Iterable[Any], sample_weight: Iterable[float] | None = None
    ) -> float:
        """Return the accuracy on the texts `X`, whose true labels are `y`, from 0 to 1.

        With several labels for a text, all of them must match. `sample_weight` weights the texts.
        """
        predictor = self._predictor()
        if not predictor.task.multi_label:
            return super().score(X, y, sample_weight)
        pairs = zip(predictor.predict(as_texts(X)), as_labels(y), strict=True)
        right = [set(answer) == set(members(truth)) for answer, truth in pairs]
        return float(np.average(right, weights=as_weights(sample_weight, None, right)))

    def explain(self, texts: Iterable[str], label: Any = None) -> "list[pd.DataFrame]":
        """Show which words led to each prediction.

        Args:
            texts: The texts.
            label: The label to explain. By default, each text's likeliest.

        Returns:
            For each text, a table with a row for each word: the `word` as written, what it was
            `read_as`, its `start` and `end` in the text, and its `weight`, which is how far the
            label's log-odds fall when the word is deleted. A word is `skipped` if sentence
            selection left it out. `attrs["label"]` is that label.
        """
        import pandas as pd

        tables = []
        for found in self._explained(texts, label):
            table = pd.DataFrame(found.words, columns=_WORD_COLUMNS, dtype=object)
            tables.append(
                table.astype({"start": int, "end": int, "weight": float, "skipped": bool})
            )
            tables[-1].attrs["label"] = found.label
        return tables

    def edit(
        self,
        rules: PathLike | Iterable[Sequence[Any]] | None = None,
        select: bool | None = None,
    ) -> "TextClassifier":
        """Change a fitted model without training it again, as `robust-repr edit` does.

        Args:
            rules: A rules file, or rows of `(text, read_as, label)`. They replace the model's own.
            select: False turns sentence selection off.

        Returns:
            This classifier.
        """
        return self._adopt(self._predictor().edited(as_rules(rules), select))

    def save(self, path: PathLike) -> None:
        """Write the weights, vocabulary and labels to one file, whose `path` ends in `.keras`."""
        check_is_fitted(self)
        save_predictor(self.predictor_, path)

    @classmethod
    def load(cls, path: PathLike) -> "TextClassifier":
        """Load a model file, a run's folder or `hf://OWNER/REPO/FILE`. No code in it is run."""
        predictor = load_predictor(path)
        arguments = dataclasses.asdict(predictor.settings)
        arguments["random_state"] = arguments.pop("seed")
        for name in ("penalty", "teacher"):
            if ":" in arguments[name]:  # A later `fit` must not run code that the file names.
                arguments[name] = None
        return cls(**arguments, off_topic=predictor.abstention.off_topic)._adopt(predictor)

    def _predictor(self) -> Predictor:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.predictor_

    def _settings(self) -> Settings:
        given = self.get_params(deep=False)
        del given["verbose"], given["off_topic"]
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
        tags.classifier_tags.multi_label = True
        return tags
