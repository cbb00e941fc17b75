"""A fast way past `normalise.py`, which is slow Python, for the texts that need little of it.

`mark_texts` finds the texts that `normalise` might change in more than their hashtags. The others
are read as they arrive, and `with_hashtags_split` splits their hashtags in the same way.
"""

from typing import Any

from ..compiling import kernel, pointer
from .characters import (
    CAPITAL,
    DESCRIBED,
    EYES,
    IN_HASHTAG,
    MISREAD_FIRST,
    MISREAD_NEXT,
    NOSE_OR_MOUTH,
    SMALL,
    UNUSUAL,
)
from .scratch import PASSAGE, Scratch
from .strings import SPACE, String, at, is_a, push, pushed, skip
from .tables import UNLISTED, Tables

AS_IT_ARRIVED, NEEDS_NORMALISING = 0, 1
_AMPERSAND, _HASH, _SLASH = map(ord, "&#/")


def mark_texts(boxed_tables: Any, letters: Any, bounds: Any, marks: Any) -> int:
    """Mark each text `AS_IT_ARRIVED` or `NEEDS_NORMALISING`, and return how many need it.

    A text also needs it if it is long, or has a character that `Tables.describe` has not seen.

    Args:
        boxed_tables: The speller's lookup arrays, from `Tables.boxed`.
        letters: The code points of the texts, end to end.
        bounds: Where each text starts in `letters`, and where the last ends.
        marks: Receives a mark for each text.
    """
    tables, found = boxed_tables[0], 0
    for i in range(len(marks)):
        size = bounds[i + 1] - bounds[i]
        text = String(pointer(letters), pointer(tables.markup), bounds[i], size, UNLISTED)
        needs_it = size > PASSAGE // 2 or _may_have_markup(text)
        marks[i] = NEEDS_NORMALISING if needs_it else AS_IT_ARRIVED
        found += needs_it
    return found


@kernel
def _may_have_markup(text: String) -> bool:
    """Return whether a text may contain HTML, mojibake, emoticons or unusual Unicode.

    `text.classes` must point to `Tables.markup`.
    """
    for i in range(text.size):
        character = text.letters[text.start + i]
        classes = text.classes[character]
        if classes & (DESCRIBED | UNUSUAL | EYES | MISREAD_FIRST) == DESCRIBED:
            if character == _AMPERSAND and (
                is_a(text, i + 1, IN_HASHTAG) or at(text, i + 1) == _HASH
            ):
                return True
        elif classes & EYES:
            is_link = at(text, i + 1) == _SLASH and at(text, i + 2) == _SLASH
            if is_a(text, i + 1, NOSE_OR_MOUTH) and not is_link:
                return True
        elif not classes & MISREAD_FIRST or is_a(text, i + 1, MISREAD_NEXT):
            return True
    return False


@kernel
def with_hashtags_split(tables: Tables, scratch: Scratch, written: String) -> String:
    """Return a text in which each hashtag such as `#EpicFail` has become `# Epic Fail`."""
    text = String(written.letters, pointer(tables.markup), written.start, written.size, UNLISTED)
    start, tag_end = scratch.used, 0
    for i in range(text.size):
        character = text.letters[text.start + i]
        if i < tag_end and _starts_word(text, i, tag_end):
            push(scratch, SPACE)
        push(scratch, character)
        if character == _HASH:
            before = at(text, i - 1)
            if not (is_a(text, i - 1, IN_HASHTAG) or before in (_SLASH, _AMPERSAND)):
                tag_end = skip(text, i + 1, IN_HASHTAG)
    return pushed(tables, scratch, start)


@kernel
def _starts_word(text: String, i: int, tag_end: int) -> bool:
    """Return whether a new word starts at index `i` of a hashtag that ends at `tag_end`."""
    if at(text, i - 1) == _HASH:
        while i < tag_end and not (is_a(text, i, SMALL) and is_a(text, i + 1, CAPITAL)):
            i += 1
        return i < tag_end
    if not is_a(text, i, CAPITAL):
        return False
    ends_acronym = is_a(text, i - 1, CAPITAL) and skip(text, i + 1, SMALL) > i + 2
    return ends_acronym or is_a(text, i - 1, SMALL)
