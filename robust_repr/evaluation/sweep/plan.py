"""What a sweep is to run."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from robust_repr.data.examples import Split
from robust_repr.errors import InputError
from robust_repr.noise import Noise
from robust_repr.recipes import resolve_settings
from robust_repr.settings import Settings, public_name

NoiseLevel = tuple[Noise, float]
MASKING: tuple[NoiseLevel, ...] = tuple(("mask", alpha) for alpha in (0.0, 0.1, 0.2, 0.3))


@dataclass(frozen=True)
class Run:
    """One training, scored under each (noise, alpha). `track_test` also scores every epoch."""

    split: Split
    settings: Settings
    noises: Sequence[NoiseLevel] = MASKING
    track_test: bool = False


def grid(settings: Sequence[Mapping[str, Any]] = ({},), **axes: Any) -> list[Settings]:
    """Each of `settings` with each combination of the axes, without repeats.

    Args:
        settings: Fields of `Settings` by name, each with a value or a list of values. What an
            entry names overrides the axis of that name.
        **axes: For a field of `Settings`, a list of values or a single value.

    Returns:
        The settings, in the order given.

    >>> [(s.beta, s.lambda_) for s in grid([{}, {"lambda_": [0.1, 1]}], beta=0.5)]
    [(0.5, 0.0), (0.5, 0.1), (0.5, 1.0)]
    """
    found: list[Settings] = []
    for entry in settings:
        choices = {name: _values(name, value) for name, value in {**axes, **entry}.items()}
        for values in itertools.product(*choices.values()):
            candidate = resolve_settings(**dict(zip(choices, values, strict=True)))
            if candidate not in found:
                found.append(candidate)
    return found


def _values(name: str, value: Any) -> list[Any]:
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return [value]
    values = list(value)
    if not values:
        raise InputError(f"{public_name(name)} has no values. Give at least one, or leave it out.")
    takes_a_list = isinstance(getattr(Settings, name, None), tuple)
    if takes_a_list and not isinstance(values[0], list | tuple):
        return [values]  # As in widths=[3, 4, 5], which is one value.
    return values
