"""Finds the differences between a text and its noisy copy, for the report to highlight."""

import difflib
import os
from collections.abc import Iterator

from .._core.pages import spelt_out
from ..noise.words import cut

_SHOWN = 600  # Characters of a long text that an example shows.

Piece = tuple[str, bool]  # A stretch of text, and whether it differs from the other text.


def marked(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Cut both texts into pieces, and flag the pieces that were removed or added."""
    start = 0
    if max(len(before), len(after)) > _SHOWN:
        start = max(len(os.path.commonprefix([before, after])) - _SHOWN // 4, 0)
    old = [("… " if start else "", False)]
    new = old.copy()
    excerpts = before[start : start + _SHOWN], after[start : start + _SHOWN]
    pieces = [piece for piece in _differences(*excerpts) if any(piece)]
    cut_short = max(len(before), len(after)) > start + _SHOWN
    if cut_short and len(pieces) > 2 and pieces[-1][0] != pieces[-1][1] and before not in after:
        pieces.pop()  # The two excerpts end at different words, which is no real difference.
    for went, came in pieces:
        for side, piece in ((old, went), (new, came)):
            if went == came:
                side.append((piece, False))
            elif piece:
                side.append((spelt_out(piece, ("Cf",)), True))
    end = (" …" if cut_short else "", False)
    return [*old, end], [*new, end]


def _differences(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Yield aligned pairs of substrings, matched by word and then by character in similar words."""
    if before.strip() and before in after:  # Text was only added around it.
        head, _, tail = after.partition(before)
        yield from (("", head), (before, before), ("", tail))
        return
    old, new = _words(before), _words(after)
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        went, came = "".join(old[a:b]), "".join(new[c:d])
        if kind != "replace":
            yield went, came
            continue
        if went[-1:] == came[-1:] == " ":
            went, came, gap = went[:-1], came[:-1], " "
        else:
            gap = ""
        letters = difflib.SequenceMatcher(None, went, came, autojunk=False)
        if letters.ratio() > 0.65:
            yield from ((went[i:j], came[k:m]) for _, i, j, k, m in letters.get_opcodes())
        else:
            yield went, came
        yield gap, gap


def _words(text: str) -> list[str]:
    """Split a text into words with their trailing spaces, so that spaces alone never match."""
    parts = cut(text)
    return [parts[0], *(parts[i] + parts[i + 1] for i in range(1, len(parts), 2))]
