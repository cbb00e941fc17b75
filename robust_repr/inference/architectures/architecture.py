"""The base classes that describe one choice of `--model`."""

import abc
import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ...data.tokens import BaseTokenizer
from ...errors import InputError
from ...runtime import import_tensorflow
from ...settings import Settings, public_name
from ..network import Network, Weights, WeightsFile

if TYPE_CHECKING:
    import keras

# The plain data that builds a network again. A model file stores it as JSON.
NetworkConfig = dict[str, Any]


class Architecture(abc.ABC):
    """A kind of model: which settings it takes, and how its weights become a network."""

    name: ClassVar[str]
    presets: ClassVar[Mapping[str, Any]] = {}  # Settings that it needs, whatever the recipe.
    unsupported: ClassVar[tuple[str, ...]] = ("naive_bayes", "readings")  # Settings it refuses,
    opt_in: ClassVar[tuple[str, ...]] = ("teacher", "widths")  # and those that no recipe gives it.
    uses_word_vectors: ClassVar[bool] = True
    # What predicting needs beside NumPy and Numba; None if that is TensorFlow.
    requirements: ClassVar[tuple[str, ...] | None] = None

    def check(self, settings: Settings) -> None:
        """Raise `InputError` if a setting is given that does not apply to this kind of model."""
        for name in self.unsupported:
            if getattr(settings, name) != getattr(Settings, name):
                raise InputError(
                    f"{public_name(name)} does not apply to the {self.name}. Leave it out."
                )

    @abc.abstractmethod
    def network(self, config: NetworkConfig, weights: Weights) -> Network:
        """Return the network that predicts with these trained weights."""

    @abc.abstractmethod
    def stored_network(self, config: NetworkConfig, file: WeightsFile) -> Network:
        """Return the network whose Keras weights are stored in `file`."""


class KerasArchitecture(Architecture):
    """A model that `RobustRegularizer` trains. A subclass needs a `name`, `layout` and `build`."""

    computes_on_padding: ClassVar[bool] = True  # If so, a batch holds texts of about one length.

    @abc.abstractmethod
    def layout(self, settings: Settings, dimension: int) -> dict[str, Any]:
        """Return this architecture's own keywords for `build`, for word vectors of this size."""

    @abc.abstractmethod
    def build(
        self, vocabulary_size: int, num_classes: int, beta: float, seed: int, **layout: Any
    ) -> "keras.Model":
        """Return an untrained Keras model from token ids, padded with 0, to logits.

        It has an `Embedding` named `embedding`, the representation `h`, dropout at the rate
        `beta`, and last a `Dense` layer named `logits`. Unless `readings` is `unsupported`, it
        also takes `mixtures=True`, and its embedding is then a `MixingEmbedding`.
        """

    def vocabulary(self, settings: Settings) -> tuple[BaseTokenizer, np.ndarray]:
        """Return the tokenizer and starting embedding table, for a model that brings its own."""
        raise NotImplementedError(f"The {self.name} has no vocabulary of its own.")

    def config(self, settings: Settings, table: np.ndarray, num_classes: int) -> NetworkConfig:
        """Return all keywords of `build` except the seed, as plain data."""
        rows, dimension = table.shape
        sizes = {"vocabulary_size": rows, "num_classes": num_classes, "beta": settings.beta}
        return {**sizes, **self.layout(settings, dimension)}

    def starting_model(
        self, settings: Settings, table: np.ndarray, num_classes: int
    ) -> "keras.Model":
        """Return the model that training starts from, with `table` as its word vectors."""
        from ...models.weights import named_variables

        model = self.build(**self.config(settings, table, num_classes), seed=settings.seed)
        named_variables(model)["table"].assign(table)
        return model

    def learning_rate(self, settings: Settings, steps_per_epoch: int) -> Any:
        """Return the learning rate, as a number or a Keras schedule."""
        return settings.learning_rate

    def live_network(self, model: "keras.Model", config: NetworkConfig) -> Callable[[], Network]:
        """Return a function that gives the model's current network, for scoring between epochs."""
        from ..keras_network import KerasNetwork

        network = KerasNetwork(model, self._builder(config))  # One, so that it is traced once.
        return lambda: network

    def network(self, config: NetworkConfig, weights: Weights) -> Network:
        from ..keras_network import KerasNetwork

        return KerasNetwork.from_weights(self._builder(config), weights)

    def stored_network(self, config: NetworkConfig, file: WeightsFile) -> Network:
        import_tensorflow()
        from ..keras_network import KerasNetwork

        build = self._builder(config)
        model = build()
        file.load_into(model)
        return KerasNetwork(model, build)

    def _builder(self, config: NetworkConfig) -> Callable[[], "keras.Model"]:
        return functools.partial(self.build, **config, seed=0)
