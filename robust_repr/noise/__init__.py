"""Seeded noise for text. This package does not import TensorFlow.

A noise is a function `noise(text, alpha, rng) -> str`, where `alpha` is its level, from 0 to 1,
and `rng` is a `random.Random` seeded from the seed, the function's name and the text alone.

Start at `registry`, which lists every noise, and `attacks`, which runs `searches`.

>>> apply_noise("mask", ["not a good film"], alpha=1.0)
['xqzxq xqzxq xqzxq xqzxq']
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from random import Random

from .._core.checks import check_number
from .._core.functions import load_function
from ..errors import InputError
from .misspellings import misspelling_from
from .registry import REGISTRY, names
from .words import reseed

__all__ = ["NOISES", "Noise", "apply_noise", "check_noise", "misspelling_from"]

NoiseFunction = Callable[[str, float, Random], str]
Noise = str | NoiseFunction  # A function, or a name for one.

NOISES: dict[str, NoiseFunction] = {name: REGISTRY[name].function for name in names("noise")}
OWN_MISSPELLINGS = "misspelling="


def check_noise(noise: Noise) -> NoiseFunction:
    """Find a noise, and raise InputError if it is unknown or cannot run here.

    Args:
        noise: A name in `NOISES`, a function, `file.py:function`, `module:function` or
            `misspelling=FILE`.

    Returns:
        The function that makes the noise.
    """
    if isinstance(noise, str) and noise.startswith(OWN_MISSPELLINGS):
        return misspelling_from(noise.removeprefix(OWN_MISSPELLINGS))
    if isinstance(noise, str) and ":" in noise:
        return load_function(noise)
    function = NOISES.get(noise) if isinstance(noise, str) else noise
    if not callable(function):
        raise InputError(
            f"Unknown noise {noise!r}. Use {', '.join(NOISES)}, or your own as file.py:function."
        )
    for entry in REGISTRY.values():
        if entry.function is function:
            entry.load()
    return function


def acts_on_vectors(noise: Noise) -> bool:
    """Return whether a noise is added to a model's word vectors instead of to the text."""
    return noise in names("vectors")


def check_test_noise(noise: Noise) -> None:
    """Raise InputError unless `noise` is a usable noise on text or on word vectors."""
    if not acts_on_vectors(noise):
        check_noise(noise)


def level_limits(noises: Iterable[Noise]) -> dict[str, int]:
    """Return the bounds, `least` and maybe `most`, of a noise level that suits all `noises`."""
    return {"least": 0} if all(map(acts_on_vectors, noises)) else {"least": 0, "most": 1}


def apply_noise(noise: Noise, texts: Iterable[str], alpha: float, seed: int = 0) -> list[str]:
    """Return noisy copies of `texts`. A text gets the same noise in any batch or position.

    Args:
        noise: Anything that `check_noise` takes.
        texts: The clean texts.
        alpha: The level, from 0 to 1.
        seed: Another seed gives another draw.

    Returns:
        One noisy text for each clean one.
    """
    function = check_noise(noise)
    alpha = check_number("alpha", alpha, float, least=0, most=1)
    seed = check_number("seed", seed, int, least=0)
    texts = checked_texts(texts)
    if alpha == 0:
        return texts
    name, rng, noisy = noise_name(function), Random(), []
    for position, text in enumerate(texts, 1):
        reseed(rng, seed, name, text)
        try:
            result = function(text, alpha, rng)
        except Exception as error:
            raise InputError(
                f"The noise {name} failed on text {position} ({type(error).__name__}: {error}). "
                "It is called as noise(text, alpha, rng)."
            ) from error
        if not isinstance(result, str):
            raise InputError(
                f"The noise {name} returned {type(result).__name__} for text {position}. "
                "It must return a string."
            )
        noisy.append(result)
    return noisy


def noise_name(noise: Noise) -> str:
    """Return the name under which a noise is seeded and reported."""
    while isinstance(noise, functools.partial):
        noise = noise.func
    return noise if isinstance(noise, str) else getattr(noise, "__name__", type(noise).__name__)


def checked_texts(texts: Iterable[str]) -> list[str]:
    """Return `texts` as a list, or raise InputError if it is not a collection of strings."""
    if (
        isinstance(texts, str | bytes | Mapping)
        or not isinstance(texts, Iterable)
        or hasattr(texts, "columns")
    ):
        raise InputError(f"texts must be a list or column of strings, not {type(texts).__name__}.")
    texts = list(texts)
    for position, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {position} is {text!r:.40}, not a string. Fix or remove it.")
    return texts
