"""Undoes the disguises of a word: stretched letters, signs for letters, and added accents.

To add a kind of disguise, write a kernel that appends the plain spelling, and call it from
`plain_spellings`. docs/speller.md has the steps, and shows how stored models keep their answers.
"""

from ..compiling import kernel
from .characters import ASCII
from .scratch import Options, Scratch
from .strings import (
    STAR,
    String,
    append,
    are_equal,
    at,
    emptied,
    finish,
    is_all,
    push,
    push_all,
    spelling_of,
)
from .tables import Tables
from .words import without_accents

# The cost of each disguise, which is added to the cost of the word that it hides.
STRETCHING = 1.5
SIGNS = 4.0  # For writing any number of a word's letters as digits or signs.
ACCENTS = 3.0

_MOST_SPELLINGS = 17  # Once there are so many, no more spellings without signs are listed.
_MOST_CHOICES = 4  # Only a word's last few stretches or ambiguous signs are tried both ways.


@kernel
def as_written_only(scratch: Scratch, word: String) -> Options:
    """Return a list of spellings that has only the word itself, at no cost."""
    spellings = emptied(scratch.spellings)
    append(spellings, word, 0.0)
    return spellings


@kernel
def plain_spellings(tables: Tables, scratch: Scratch, word: String) -> Options:
    """Return the word itself, and then each spelling that it may disguise, in the order tried.

    So `g000d` gives `g000d`, `good`, `god` and `goood`. Each spelling's value is the cost of its
    disguise. A spelling need not be a real word: the speller weighs that.

    Args:
        tables: The speller's lookup arrays.
        scratch: The thread's temporary space.
        word: A token in lower case.
    """
    spellings = as_written_only(scratch, word)
    stretches = signs = 0
    for i in range(word.size):
        stretches += _stretch_at(word, i) > 0
        signs += _meanings(tables, at(word, i)) > 0
    for choice in range(1 << min(stretches, _MOST_CHOICES) if stretches else 0):
        shortened = _shortened(tables, scratch, word, stretches, choice)
        if signs:
            _append_without_signs(tables, scratch, spellings, shortened, STRETCHING + SIGNS)
        else:
            append(spellings, shortened, STRETCHING)
    if signs:
        _append_without_signs(tables, scratch, spellings, word, SIGNS)
    if not is_all(word, ASCII):
        bare = without_accents(tables, scratch, word)
        if bare.size and not are_equal(bare, word):
            append(spellings, bare, ACCENTS)
    return spellings


@kernel
def _stretch_at(word: String, i: int) -> int:
    """Return the length of the run of three or more equal letters that starts at `i`, or 0."""
    letter, end = at(word, i), i
    if letter != at(word, i + 2) or letter == STAR or letter == at(word, i - 1):
        return 0
    while end < word.size and at(word, end) == letter:
        end += 1
    return end - i if 2 < end - i < word.size else 0


@kernel
def _shortened(
    tables: Tables, scratch: Scratch, word: String, stretches: int, choice: int
) -> String:
    """Return a word with each run of three or more equal letters cut to two letters or one.

    `stretches` is the number of such runs. `choice` has a bit for each, which is set for one
    letter.
    """
    start, i = scratch.used, 0
    while i < word.size:
        length = _stretch_at(word, i)
        push(scratch, at(word, i))
        if length:
            stretches -= 1
            if not choice >> stretches & 1:
                push(scratch, at(word, i))
        i += max(length, 1)
    return finish(tables, scratch, start)


@kernel
def _meanings(tables: Tables, character: int) -> int:
    """Return how many letters (0, 1 or 2) a digit or symbol may stand for: `1` is `i` or `l`."""
    if character >= 128 or not tables.stand_ins[character, 0]:
        return 0
    return 2 if tables.stand_ins[character, 1] else 1


@kernel
def _append_without_signs(
    tables: Tables, scratch: Scratch, spellings: Options, word: String, cost: float
) -> None:
    """Append to `spellings`, at `cost`, each way to turn a word's digits and symbols to letters."""
    ambiguous = 0
    for i in range(word.size):
        ambiguous += _meanings(tables, at(word, i)) == 2
    for choice in range(min(1 << min(ambiguous, _MOST_CHOICES), _MOST_SPELLINGS - spellings.size)):
        start, left = scratch.used, ambiguous
        for i in range(word.size):
            sign = at(word, i)
            meanings, meaning = _meanings(tables, sign), 0
            if meanings == 2:  # It takes its second meaning where `choice` has its bit.
                left -= 1
                meaning = choice >> min(left, _MOST_CHOICES) & 1
            if meanings:
                push_all(scratch, spelling_of(tables, tables.stand_ins[sign, meaning]))
            else:
                push(scratch, sign)
        append(spellings, finish(tables, scratch, start), cost)
