"""Checks of input, with messages for users."""

import math
import numbers
import re
from typing import Any

from ..errors import InputError

_ESCAPES = re.compile(r"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f][0-9a-f]{2}))")


def check_number(name: str, value: Any, kind: type, **limits: Any) -> Any:
    """Return `value` converted to `kind`, or raise `InputError` if it is not a number in range.

    The limits `least` and `most` are inclusive, and `above` and `below` are exclusive. The message
    calls the value `name`.
    """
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
    """Raise `InputError`, naming the setting `name`, unless `value` is one of `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}.")


def without_half_characters(json_text: str) -> str:
    """Return the JSON text with U+FFFD in place of each escape of an unpaired surrogate.

    Such escapes arise when a text is cut in the middle of an emoji.
    """
    return _ESCAPES.sub(lambda escape: "\ufffd" if escape["half"] else escape[0], json_text)
