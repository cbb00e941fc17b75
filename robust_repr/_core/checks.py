"""Checks of single arguments, with messages for users."""

import math
import numbers
from typing import Any

from robust_repr.errors import InputError


def check_number(name: str, value: Any, kind: type, **limits: Any) -> Any:
    """`value` as a finite `kind` within the limits `least`, `above`, `most` and `below`."""
    words = {"least": "at least", "above": "above", "most": "at most", "below": "below"}
    if (
        isinstance(value, numbers.Integral if kind is int else numbers.Real)
        and not isinstance(value, bool)
        and limits.get("least", -math.inf) <= value <= limits.get("most", math.inf)
        and limits.get("above", -math.inf) < value < limits.get("below", math.inf)
    ):
        return kind(value)
    bounds = " and ".join(f"{word} {limits[key]}" for key, word in words.items() if key in limits)
    noun = "a whole number" if kind is int else "a finite number"
    raise InputError(f"{name} must be {noun}{', ' if bounds else ''}{bounds}, not {value!r}.")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}.")
