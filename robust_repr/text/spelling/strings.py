"""One thread's memory, and the strings that the kernels build in it."""

import secrets
from typing import cast

from robust_repr.text.spelling.characters import LOWER, UPPER
from robust_repr.text.spelling.compiling import Record, column, kernel
from robust_repr.text.spelling.keys import FIRST_HASH, LONGEST_WORD, Spelling, extended_hash
from robust_repr.text.spelling.tables import BUCKET_BITS, EVIDENCE, FEATURES, Tables

PASSAGE = 2048  # Characters that are read together. It bounds every array here.
SLOTS, CHUNKS, SPANS, READINGS, CODES = 1 << 19, 1 << 18, 1 << 19, 1 << 20, 1 << 21
SCRATCH, HEAP, OUTPUT, BATCH = 1 << 19, 1 << 22, 1 << 19, 1024
SHORTLIST = 24  # From each word list, so many of the nearest words get their exact cost.
SPACE, APOSTROPHE, DOT, STAR, DOLLAR, AT, HYPHEN = map(ord, " '.*$@-")
_S, _SHARP_S, _SIGMA, _FINAL_SIGMA = map(ord, "sßΣς")
_ITEMS = 2 * PASSAGE + 2  # A key can be twice as long as its word.


class Workspace(Record):
    """A string `s` is `heap[s]` characters from `heap[s + 2]`, and is the word `heap[s + 1]`."""

    heap = column("i4", HEAP)  # Passing strings up to `SCRATCH`, and then those of the cache.
    top, kept = [column("i8")] * 2
    # The cache: a chunk has spans, and a span has readings and the codes that they give.
    seed, chunks, spans, readings, coded = [column("i8")] * 5
    slots = column("i8", SLOTS, 2)
    flags, head, tail, first_span, first_code = [column("i4", CHUNKS + 1)] * 5
    span_start, span_end, is_tied, first_reading = [column("i4", SPANS + 1)] * 4
    reading, reading_weight = column("i4", READINGS), column("f8", READINGS)
    codes = column("i4", CODES)
    # The passage: each chunk's place, number in the cache, and way of being read.
    text, start, end, chunk, variant = [column("i4", _ITEMS)] * 5
    gain = column("f8", _ITEMS)
    # The chunk's tokens.
    token_start, token_end, token_kind = [column("i4", _ITEMS)] * 3
    # The token: its plain spellings, its candidates, and the readings that are chosen.
    spelling, candidate, choice = [column("i4", 512)] * 3
    disguise, cost, weight = [column("f8", 512)] * 3
    spellings, candidates, choices = [column("i8")] * 3
    best_cost, best_start = column("f8", _ITEMS), column("i4", _ITEMS)
    # The search.
    written, meant = [cast(Spelling, Spelling.layout())] * 2
    shortlist, shortlist_cost = column("i8", SHORTLIST + 1), column("f8", SHORTLIST)
    distance = column("i8", LONGEST_WORD + 1, LONGEST_WORD + 1)
    features, evidence = column("f8", len(FEATURES)), column("f8", len(EVIDENCE))
    run, run_count = [column("i8", 4)] * 2
    # The result.
    rows, row_weight = column("i4", _ITEMS * 12), column("f8", _ITEMS * 12)
    output, output_end = column("i4", OUTPUT), column("i8", BATCH)
    produced = column("i8")

    def __init__(self) -> None:
        super().__init__()
        self.seed = secrets.randbits(62)  # So that nobody can make two chunks share a key.

    def view(self) -> object:
        fields = super().view()
        fields.written, fields.meant = Spelling().view(), Spelling().view()
        return fields


@kernel
def size(w: Workspace, s: int) -> int:
    return w.heap[s]


@kernel
def word(w: Workspace, s: int) -> int:
    """A string's number in the tables."""
    return w.heap[s + 1]


@kernel
def at(w: Workspace, s: int, i: int) -> int:
    """A string's character, or 0 beyond its ends."""
    return w.heap[s + 2 + i] if 0 <= i < w.heap[s] else 0


@kernel
def is_a(t: Tables, w: Workspace, s: int, i: int, classes: int) -> bool:
    """Whether a string has a character there, and it is in any of these classes."""
    return 0 <= i < w.heap[s] and t.classes[w.heap[s + 2 + i]] & classes != 0


@kernel
def skip(t: Tables, w: Workspace, s: int, i: int, classes: int) -> int:
    """The first place from `i` on that is in none of these classes."""
    while is_a(t, w, s, i, classes):
        i += 1
    return i


@kernel
def count(t: Tables, w: Workspace, s: int, classes: int) -> int:
    """How many of a string's characters are in any of these classes."""
    found = 0
    for i in range(s + 2, s + 2 + w.heap[s]):
        found += t.classes[w.heap[i]] & classes != 0
    return found


@kernel
def is_all(t: Tables, w: Workspace, s: int, classes: int) -> bool:
    return skip(t, w, s, 0, classes) == w.heap[s]


@kernel
def is_upper(t: Tables, w: Workspace, s: int) -> bool:
    return count(t, w, s, LOWER) == 0 and count(t, w, s, UPPER) > 0


@kernel
def occurrences(w: Workspace, s: int, character: int) -> int:
    found = 0
    for i in range(s + 2, s + 2 + w.heap[s]):
        found += w.heap[i] == character
    return found


@kernel
def hash_of(w: Workspace, so_far: int, s: int, start: int, end: int) -> int:
    """The hash of a part of a string, after a prefix whose hash is `so_far`."""
    for i in range(s + 2 + max(start, 0), s + 2 + min(end, w.heap[s])):
        so_far = extended_hash(so_far, w.heap[i])
    return so_far


@kernel
def find(t: Tables, key: int) -> int:
    """The number of the word with this hash, or 0."""
    bucket = key >> 62 - BUCKET_BITS
    for number in range(t.first_word[bucket], t.first_word[bucket + 1]):
        if t.hashes[number] == key:
            return number
    return 0


@kernel
def word_in(t: Tables, w: Workspace, s: int, start: int, end: int) -> int:
    """The number of a part of a string; 0 also if the string ends sooner."""
    return find(t, hash_of(w, FIRST_HASH, s, start, end)) if 0 <= start < end <= w.heap[s] else 0


@kernel
def are_equal(w: Workspace, a: int, b: int) -> bool:
    for i in range(w.heap[a] + 2):  # noqa: SIM110
        if w.heap[a + i] != w.heap[b + i]:
            return False
    return True


@kernel
def begin(w: Workspace) -> int:
    """Start a string. `push` and `extend` add to it, and `finish` ends it."""
    w.top += 2
    return w.top - 2


@kernel
def push(w: Workspace, character: int) -> None:
    w.heap[w.top] = character
    w.top += 1


@kernel
def extend(w: Workspace, s: int, start: int, end: int) -> None:
    for i in range(start, end):
        push(w, w.heap[s + 2 + i])


@kernel
def extend_by_letters(t: Tables, w: Workspace, start: int) -> None:
    """Add the word or name that is spelt at this place of the tables."""
    while t.letters[start]:
        push(w, t.letters[start])
        start += 1


@kernel
def finish(t: Tables, w: Workspace, s: int) -> int:
    w.heap[s] = w.top - s - 2
    w.heap[s + 1] = word_in(t, w, s, 0, w.heap[s])
    return s


@kernel
def part(t: Tables, w: Workspace, s: int, start: int, end: int) -> int:
    """A part of a string, as a new one."""
    new = begin(w)
    extend(w, s, start, end)
    return finish(t, w, new)


@kernel
def spelt(t: Tables, w: Workspace, number: int) -> int:
    """The word with this number, as a new string."""
    new = begin(w)
    extend_by_letters(t, w, t.spelt_at[number])
    w.heap[new], w.heap[new + 1] = w.top - new - 2, number
    return new


@kernel
def key_of(t: Tables, w: Workspace, s: int, start: int, end: int) -> int:
    """`characters.word_key` of a part of a string, by the tables that it filled."""
    new = begin(w)
    for i in range(start, end):
        small = t.lower[at(w, s, i)]
        if small == _SHARP_S:
            small = _S
            push(w, small)
        elif at(w, s, i) == _SIGMA and start < i == end - 1:
            small = _FINAL_SIGMA
        if small:
            push(w, small)
    if w.top == new + 2:
        extend(w, s, start, end)
    return finish(t, w, new)


@kernel
def keep(w: Workspace, s: int) -> int:
    """A copy of a string that lasts as long as the cache."""
    for i in range(w.heap[s] + 2):
        w.heap[w.kept + i] = w.heap[s + i]
    w.kept += w.heap[s] + 2
    return w.kept - w.heap[s] - 2
