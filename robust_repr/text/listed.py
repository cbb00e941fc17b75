"""Tells a rare word from a common misspelling, since a list of frequencies has both."""

import math
import re
from collections.abc import Mapping

EVIDENCE = (
    "bias",
    "own",
    "meant",
    "slips",
    "length",
    "has_family",
    "has_own_family",
    "is_form",
    "alike",
    "alike_and_long",
)

_ENDINGS = ("s", "es", "d", "ed", "ing", "er", "est", "y", "ly")
_SILENT = re.compile(r"(?<=.)[aeiouy]|(.)(?=\1)")  # Inner vowels, and half of a double.


def evidence(
    word: str, meant: str, meant_cost: float, slips: float, listed: Mapping[str, float]
) -> tuple[float, ...]:
    """Each of `EVIDENCE` on whether a listed string is a misspelling. The sum's weights are fitted.

    A misspelling is much rarer than its word, and a cheap slip away, and often sounds alike. A real
    word tends to be short, and to have a stem or other forms that are about as common as itself.

    Args:
        word: The string.
        meant: The word that it is likeliest a misspelling of.
        meant_cost: That word's cost.
        slips: The cost of writing one for the other.
        listed: The cost of each listed word.
    """
    own = listed[word]
    relatives = [(word + end, meant + end) for end in _ENDINGS]
    relatives += [
        (word[: -len(end)] + e, meant.removesuffix(end) + e)
        for end in _ENDINGS
        if word.endswith(end) and word[2 : -len(end)]
        for e in ("", "e")
    ]
    # `seperated` does not vouch for `seperate`, because it is as much rarer than `separated`.
    vouching = [
        listed.get(theirs, math.inf) > listed[ours] - 2
        for ours, theirs in relatives
        if listed.get(ours, math.inf) < own + 2 and ours != meant
    ]
    shorter, longer = sorted((word, meant), key=len)
    is_form = longer.startswith(shorter) and longer[len(shorter) :] in _ENDINGS
    alike = _SILENT.sub("", word) == _SILENT.sub("", meant) and not is_form
    length = math.log(len(word))
    family = bool(vouching), any(vouching)
    return 1.0, own, meant_cost, slips, length, *family, is_form, alike, alike * length
