"""HTML in which every string is escaped unless `tag` made it, and marked differences of texts."""

import difflib
import html
import os
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from robust_repr.noise.words import cut

_SHOWN = 600  # Characters of a long text that an example shows.


class Html(str):
    """Markup that is already safe."""


def tag(name: str, *children: Any, **attributes: Any) -> Html:
    """An element. Children may be nested in lists. `class_` is class; `aria_label`, aria-label."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{pairs}>{_joined(children)}</{name}>")


def _joined(child: Any) -> str:
    if isinstance(child, list | tuple | Iterator):
        return "".join(map(_joined, child))
    if child is None or isinstance(child, Html):
        return child or ""
    return html.escape(_spelt_out(str(child), ("Cc", "Cs")))


def _spelt_out(text: str, categories: Sequence[str]) -> str:
    """Characters that show nothing, or reorder their neighbours, as ‹U+200B›."""
    if text.isprintable():
        return text
    return "".join(
        f"‹U+{ord(c):04X}›"
        if (unicodedata.category(c) in categories and not c.isspace()) or _is_override(c)
        else c
        for c in text
    )


def _is_override(character: str) -> bool:
    return "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"


def marked(before: str, after: str) -> tuple[list[Any], list[Any]]:
    """Both texts, with `del` round what went from the first and `ins` round what came."""
    start = 0
    if max(len(before), len(after)) > _SHOWN:
        start = max(len(os.path.commonprefix([before, after])) - _SHOWN // 4, 0)
    old: list[Any] = ["… " if start else ""]
    new = old.copy()
    excerpts = before[start : start + _SHOWN], after[start : start + _SHOWN]
    pieces = [piece for piece in _differences(*excerpts) if any(piece)]
    cut_short = max(len(before), len(after)) > start + _SHOWN
    if cut_short and len(pieces) > 2 and pieces[-1][0] != pieces[-1][1]:
        pieces.pop()  # The two excerpts end at different words, which is no real difference.
    for went, came in pieces:
        for side, name, piece in ((old, "del", went), (new, "ins", came)):
            if went == came:
                side.append(piece)
            elif piece:
                side.append(tag(name, _spelt_out(piece, ("Cf",))))
    end = " …" if cut_short else ""
    return [*old, end], [*new, end]


def _differences(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Matching stretches: by words first, then by characters where the words are alike."""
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
    """Each word with the gap after it, so that bare spaces never count as a match."""
    parts = cut(text)
    return [parts[0], *(parts[i] + parts[i + 1] for i in range(1, len(parts), 2))]
