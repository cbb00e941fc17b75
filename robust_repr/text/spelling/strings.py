"""A string type for the compiled speller, which cannot use `str`, and lists of such strings."""

from typing import NamedTuple

from ..compiling import Pointer, kernel, pointer
from .characters import LOWER, UPPER
from .keys import EMPTY_HASH, HASH_BITS, extended_hash
from .scratch import Options, Scratch
from .tables import FINGERPRINT_BITS, PREFIX_BITS, UNLISTED, WORD_BITS, Tables, WordId

SPACE, APOSTROPHE, DOT, STAR, DOLLAR, AT, HYPHEN = map(ord, " '.*$@-")
_S, _SHARP_S, _SIGMA, _FINAL_SIGMA = map(ord, "sßΣς")


class String(NamedTuple):
    """A view of `size` characters, which are code points, from `letters[start]` on."""

    letters: Pointer
    classes: Pointer  # `Tables.classes`.
    start: int
    size: int
    id: WordId


# ---- Reading a string


@kernel
def at(text: String, i: int) -> int:
    """Return the code point at index `i`, or 0 if `i` is out of range."""
    return text.letters[text.start + i] if 0 <= i < text.size else 0


@kernel
def is_a(text: String, i: int, classes: int) -> bool:
    """Return whether `text[i]` exists and is in a character class of the bit mask `classes`."""
    return 0 <= i < text.size and text.classes[text.letters[text.start + i]] & classes != 0


@kernel
def skip(text: String, i: int, classes: int) -> int:
    """Return the first index from `i` on that is in no character class of the mask `classes`."""
    letters, classes_of, start, size, _ = text
    while 0 <= i < size and classes_of[letters[start + i]] & classes:
        i += 1
    return i


@kernel
def count(text: String, classes: int) -> int:
    """Count the characters in any character class of the bit mask `classes`, such as `DIGIT`."""
    letters, classes_of, start, size, _ = text
    found = 0
    for i in range(start, start + size):
        found += classes_of[letters[i]] & classes != 0
    return found


@kernel
def is_all(text: String, classes: int) -> bool:
    """Return whether every character is in some character class of the bit mask `classes`."""
    return skip(text, 0, classes) == text.size


@kernel
def is_upper(text: String) -> bool:
    """Return whether a string has capitals and no small letters."""
    return count(text, LOWER) == 0 and count(text, UPPER) > 0


@kernel
def occurrences(text: String, character: int) -> int:
    """Return how often a string has this character."""
    letters, found = text.letters, 0
    for i in range(text.start, text.start + text.size):
        found += letters[i] == character
    return found


@kernel
def are_equal(a: String, b: String) -> bool:
    """Return whether two strings have the same characters."""
    if a.size != b.size:
        return False
    i = 0
    while i < a.size and a.letters[a.start + i] == b.letters[b.start + i]:
        i += 1
    return i == a.size


# ---- Looking a string up


@kernel
def hash_of(so_far: int, text: String, start: int, end: int) -> int:
    """Return the hash of a part of a string, after a prefix whose hash is `so_far`."""
    for i in range(text.start + max(start, 0), text.start + min(end, text.size)):
        so_far = extended_hash(so_far, text.letters[i])
    return so_far


@kernel
def find(tables: Tables, hashed: int) -> WordId:
    """Return the id of the word with this hash, or `UNLISTED` (0) if no word list has it."""
    slot, fingerprint = hashed >> tables.slot_shift, hashed & (1 << FINGERPRINT_BITS) - 1
    while tables.slots[slot] and tables.slots[slot] >> WORD_BITS != fingerprint:
        slot += 1
    return tables.slots[slot] & (1 << WORD_BITS) - 1


@kernel
def may_start_word(tables: Tables, hashed: int) -> bool:
    """Return whether the string with this hash may begin a known word, word piece or rule.

    False is certain. True may be a hash collision.
    """
    bit = hashed >> HASH_BITS - PREFIX_BITS
    return tables.prefix_filter[bit >> 3] & 1 << (bit & 7) != 0


@kernel
def id_of(tables: Tables, text: String, start: int, end: int) -> WordId:
    """Return the word id of `text[start:end]`, or `UNLISTED` if it is unknown or out of range."""
    if not 0 <= start < end <= text.size:
        return UNLISTED
    return find(tables, hash_of(EMPTY_HASH, text, start, end))


# ---- Making a string


@kernel
def string_in(tables: Tables, letters: Pointer, start: int, size: int, word: WordId) -> String:
    """Return a view of `size` characters from `letters[start]`, with the word id `word`."""
    return String(letters, pointer(tables.classes), start, size, word)


@kernel
def view(text: String, start: int, end: int) -> String:
    """Return a view of `text[start:end]`, without looking up its word id, which is `UNLISTED`."""
    return String(text.letters, text.classes, text.start + start, end - start, UNLISTED)


@kernel
def part(tables: Tables, text: String, start: int, end: int) -> String:
    """Return a view of `text[start:end]`, and look up its word id."""
    is_whole = end - start == text.size and text.id != UNLISTED
    word = text.id if is_whole else id_of(tables, text, start, end)
    return String(text.letters, text.classes, text.start + start, end - start, word)


@kernel
def spelling_of(tables: Tables, word: WordId) -> String:
    """Return the word that has this id."""
    letters = pointer(tables.letters)
    return string_in(tables, letters, tables.word_start[word], tables.word_size[word], word)


@kernel
def push(scratch: Scratch, character: int) -> None:
    """Add a character to the string that is being built.

    To build a string, note `start = scratch.used`, push its characters, and call `finish`.
    """
    scratch.letters[scratch.used] = character
    scratch.used += 1


@kernel
def push_all(scratch: Scratch, text: String) -> None:
    """Add all of `text` to the string that is being built."""
    for i in range(text.start, text.start + text.size):
        push(scratch, text.letters[i])


@kernel
def pushed(tables: Tables, scratch: Scratch, start: int) -> String:
    """Return the string built in `scratch` from index `start`, without looking up its word id."""
    return string_in(tables, pointer(scratch.letters), start, scratch.used - start, UNLISTED)


@kernel
def finish(tables: Tables, scratch: Scratch, start: int) -> String:
    """Return the string built in `scratch` from index `start`, and look up its word id."""
    return part(tables, pushed(tables, scratch, start), 0, scratch.used - start)


@kernel
def key_of(tables: Tables, scratch: Scratch, text: String, start: int, end: int) -> String:
    """Return `text[start:end]` as words are looked up: in lower case, without optional marks."""
    new = scratch.used
    for i in range(start, end):
        character = at(text, i)
        small = tables.lower[character]
        if small == _SHARP_S:
            push(scratch, _S)
            push(scratch, _S)
        elif character == _SIGMA and start < i == end - 1:
            push(scratch, _FINAL_SIGMA)
        elif small:
            push(scratch, small)
    if scratch.used == new:
        push_all(scratch, view(text, start, end))
    return finish(tables, scratch, new)


# ---- Lists of strings


@kernel
def emptied(options: Options) -> Options:
    """Empty a list, and return it."""
    options.size = options.used = 0
    return options


@kernel
def append(options: Options, text: String, value: float) -> None:
    """Add a copy of a string to a list, with its cost or weight."""
    last, start = options.size, options.used
    options.starts[last], options.sizes[last] = start, text.size
    options.ids[last], options.values[last] = text.id, value
    for i in range(text.size):
        options.letters[start + i] = text.letters[text.start + i]
    options.size, options.used = last + 1, start + text.size


@kernel
def option(tables: Tables, options: Options, i: int) -> String:
    """Return the string at place `i` of a list."""
    letters, classes = pointer(options.letters), pointer(tables.classes)
    return String(letters, classes, options.starts[i], options.sizes[i], options.ids[i])


@kernel
def exchange(options: Options, i: int, j: int) -> None:
    """Exchange two entries of a list."""
    options.starts[i], options.starts[j] = options.starts[j], options.starts[i]
    options.sizes[i], options.sizes[j] = options.sizes[j], options.sizes[i]
    options.ids[i], options.ids[j] = options.ids[j], options.ids[i]
    options.values[i], options.values[j] = options.values[j], options.values[i]
