"""Seeded noise for text. No TensorFlow.

A noise is a function `noise(text, alpha, rng) -> str`, where `alpha` is its level, from 0 to 1,
and `rng` is a `random.Random` seeded from the seed, the function's name and the text alone.

>>> apply_noise("mask", ["not a good film"], alpha=1.0)
['xqzxq xqzxq xqzxq xqzxq']
"""

import functools
import hashlib
from collections.abc import Callable, Iterable
from random import Random

from robust_repr._core.checks import check_number
from robust_repr._core.plugins import load_function
from robust_repr.errors import InputError
from robust_repr.noise import characters, typos, wording, wordnet, words

__all__ = ["NOISES", "apply_noise", "check_noise"]

Noise = Callable[[str, float, Random], str]

NOISES: dict[str, Noise] = {
    "mask": words.mask,
    "delete": words.delete,
    "typo": typos.typo,
    "inner_typo": typos.inner_typo,
    "case": characters.case,
    "punctuation": characters.punctuation,
    "join": words.join,
    "split": words.split,
    "lookalike": characters.lookalike,
    "invisible": characters.invisible,
    "chat": wording.chat,
    "swap": words.swap,
    "synonym": wording.synonym,
    "distract": wording.distract,
}


def check_noise(noise: str | Noise) -> Noise:
    """The function that `noise` names. Raises InputError if it is unknown or cannot run here."""
    if isinstance(noise, str) and ":" in noise:
        return load_function(noise)
    function = NOISES.get(noise) if isinstance(noise, str) else noise
    if not callable(function):
        raise InputError(
            f"Unknown noise {noise!r}. Use {', '.join(NOISES)}, or your own as file.py:function."
        )
    if function is wording.synonym:
        wordnet.load()
    return function


def apply_noise(noise: str | Noise, texts: Iterable[str], alpha: float, seed: int = 0) -> list[str]:
    """Noisy copies of `texts`. A text gets the same noise whatever its batch or position.

    `noise` is a name in `NOISES`, a function, `file.py:function` or `module:function`.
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


def noise_name(noise: str | Noise) -> str:
    """The name under which a noise is seeded and reported."""
    while isinstance(noise, functools.partial):
        noise = noise.func
    return noise if isinstance(noise, str) else getattr(noise, "__name__", type(noise).__name__)


def reseed(rng: Random, seed: int, name: str, text: str) -> None:
    key = f"{seed}\0{name}\0{text}".encode("utf-8", "surrogatepass")
    rng.seed(int.from_bytes(hashlib.blake2b(key, digest_size=16).digest()))


def checked_texts(texts: Iterable[str]) -> list[str]:
    if (
        isinstance(texts, str | bytes)
        or not isinstance(texts, Iterable)
        or hasattr(texts, "columns")
    ):
        raise InputError(f"texts must be a list or column of strings, not {type(texts).__name__}.")
    texts = list(texts)
    for position, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {position} is {text!r:.40}, not a string. Fix or remove it.")
    return texts
