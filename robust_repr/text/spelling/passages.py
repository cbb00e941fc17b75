"""Reads one passage of text: each chunk once, behind a cache, and then among its neighbours."""

import math
from typing import Any

from robust_repr.text.spelling.characters import IS_A_WORD
from robust_repr.text.spelling.chunks import (
    CAPITALISED,
    CLOSES,
    CORRECTED,
    DOUBTFUL,
    ENDS_LONE,
    IN_NOISE,
    JOINED,
    MISSPELT,
    NAMES,
    ODD_HEAD,
    ODD_TAIL,
    OPENING,
    SHOUTED,
    STARTS_LONE,
    TIED,
    read_chunk,
)
from robust_repr.text.spelling.compiling import kernel
from robust_repr.text.spelling.keys import FIRST_HASH, extended_hash
from robust_repr.text.spelling.rows import add_codes, add_rows
from robust_repr.text.spelling.speller import choose, normalise
from robust_repr.text.spelling.strings import (
    BATCH,
    CHUNKS,
    CODES,
    HEAP,
    OUTPUT,
    PASSAGE,
    READINGS,
    SCRATCH,
    SLOTS,
    SPACE,
    SPANS,
    Workspace,
    at,
    begin,
    find,
    finish,
    hash_of,
    is_a,
    push,
    size,
    spelt,
    word,
)
from robust_repr.text.spelling.tables import COMMON, Tables
from robust_repr.text.spelling.words import negates, word_end

# What to give for a passage.
AS_CODES = 0
AS_READINGS = 1  # For each span: its start, its end, and its likeliest reading followed by 0.
AS_ROWS = 2  # The passage is one word's key: its rows.
BEFORE_CLITIC = 1  # In a reading, it parts `do` from `n't`.

SPLIT = 5.5  # The cost of a space inside a word.
_NOTHING, _UNREAD = 0, -1  # The chunk that takes the place of one joined to another.
_CHUNKS_A_TYPO = 10  # A text with a typo in so many chunks is noisy.
_RESERVE = 256 * PASSAGE  # No passage adds more to any array.


@kernel
def read_passages(tables: Any, workspace: Any, text: Any, bounds: Any, wanted: int) -> int:
    """Read passages into `output` until it is full, and return how many.

    Args:
        tables: The `Tables`, boxed.
        workspace: The `Workspace`, boxed.
        text: The characters' codes.
        bounds: Where each passage starts in them, and where the last ends.
        wanted: `AS_CODES`, `AS_READINGS` or `AS_ROWS`.
    """
    t, w = tables[0], workspace[0]
    w.produced = done = 0
    while done < min(len(bounds) - 1, BATCH) and w.produced < OUTPUT // 2:
        _make_room(w)
        length = bounds[done + 1] - bounds[done]
        for i in range(length):
            w.text[i] = text[bounds[done] + i]
        if wanted == AS_ROWS:
            _put_rows(t, w, length)
        else:
            chunks = _split(t, w, length)
            for stage in range(5 if t.corrects else 1):
                if stage == 1:
                    _open_sentences(w, chunks)
                elif stage == 2:
                    _join_letters(w, chunks)
                elif stage == 3:
                    _join_halves(t, w, chunks)
                elif stage == 4:
                    _doubt_if_noisy(t, w, chunks)
                _look_up(t, w, chunks)
            _put_chunks(t, w, chunks, wanted)
        w.output_end[done] = w.produced
        done += 1
    return done


@kernel
def _make_room(w: Workspace) -> None:
    """Empty the cache if it is new, or if the next passage might not fit."""
    w.top = 2  # The string 0 is empty.
    has_room = w.chunks < CHUNKS - 8 * PASSAGE and w.spans < SPANS - 8 * PASSAGE
    has_room = has_room and w.readings < READINGS - _RESERVE // 4 and w.coded < CODES - _RESERVE
    if w.chunks and has_room and w.kept < HEAP - 2 * _RESERVE:
        return
    for slot in range(SLOTS if w.chunks else 0):
        w.slots[slot, 1] = _NOTHING
    w.chunks, w.spans, w.readings, w.coded, w.kept = 1, 0, 0, 0, SCRATCH


@kernel
def _split(t: Tables, w: Workspace, length: int) -> int:
    """List the chunks between the blanks, and return how many there are."""
    chunks = start = 0
    for end in range(length + 1):
        if end == length or t.plain[w.text[end]] == SPACE:
            if end > start:
                w.start[chunks], w.end[chunks] = start, end
                w.chunk[chunks], w.variant[chunks] = _UNREAD, 0
                chunks += 1
            start = end + 1
    return chunks


@kernel
def _look_up(t: Tables, w: Workspace, chunks: int) -> None:
    """Find each unread chunk in the cache, or else read it."""
    for i in range(chunks):
        if w.chunk[i] != _UNREAD:
            continue
        key = extended_hash(w.seed, w.variant[i])
        for place in range(w.start[i], w.end[i]):
            key = extended_hash(key, w.text[place])
        slot = key >> 40 & SLOTS - 1
        while w.slots[slot, 1] and w.slots[slot, 0] != key:
            slot = slot + 1 & SLOTS - 1
        if not w.slots[slot, 1]:
            w.slots[slot, 1] = read_chunk(t, w, w.start[i], w.end[i], w.variant[i])
            w.slots[slot, 0] = key
        w.chunk[i] = w.slots[slot, 1]


@kernel
def _has(w: Workspace, i: int, flags: int) -> bool:
    return w.flags[w.chunk[i]] & flags != 0


@kernel
def _reread(w: Workspace, first: int, last: int, variant: int) -> None:
    """Make one unread chunk of these."""
    w.end[first], w.variant[first] = w.end[last], variant
    for i in range(first, last + 1):
        w.chunk[i] = _UNREAD if i == first else _NOTHING


@kernel
def _open_sentences(w: Workspace, chunks: int) -> None:
    """Read again what was taken for a name, where its capital may only open a sentence."""
    for i in range(chunks - 1, -1, -1):
        if _has(w, i, NAMES) and (i == 0 or _has(w, i - 1, CLOSES)):
            _reread(w, i, i, OPENING)


@kernel
def _join_letters(w: Workspace, chunks: int) -> None:
    """Make one chunk of three or more letters in a row with spaces between them."""
    first = 0
    for i in range(chunks):
        if i == chunks - 1 or not (_has(w, i, ENDS_LONE) and _has(w, i + 1, STARTS_LONE)):
            if i > first + 1:
                _reread(w, first, i, 0)
            first = i + 1


@kernel
def _join_halves(t: Tables, w: Workspace, chunks: int) -> None:
    """Make one chunk of the halves of a word. Where two joins overlap, the likelier wins."""
    for i in range(chunks):
        w.gain[i] = 0
        if i + 1 < chunks and (_has(w, i, ODD_TAIL) or _has(w, i + 1, ODD_HEAD)):
            left, right = w.tail[w.chunk[i]], w.head[w.chunk[i + 1]]
            # In `a CT scan` and `Dan E. Smith`, the capitals show where a word starts.
            if left and right and (_has(w, i, SHOUTED) or not _has(w, i + 1, CAPITALISED)):
                w.gain[i] = _gain_of_joining(t, w, left, right)
    for i in range(chunks - 1):
        if w.gain[i] > 0 and w.gain[i] >= w.gain[i + 1]:
            _reread(w, i, i + 1, JOINED)
            w.gain[i + 1] = 0


@kernel
def _gain_of_joining(t: Tables, w: Workspace, left: int, right: int) -> float:
    """By how many nats two strings are likelier the halves of a known word than two words."""
    key = hash_of(w, FIRST_HASH, left, 0, size(w, left))
    whole = find(t, hash_of(w, key, right, 0, size(w, right)))
    if t.known[whole] == math.inf:
        return 0.0
    apart, words, are_listed = 0.0, 0.0, True
    for half, other in ((left, right), (right, left)):
        number, length = word(w, half), size(w, half)
        is_other_known = t.known[word(w, other)] < math.inf
        if negates(t, w, half) and is_other_known and not negates(t, w, spelt(t, w, whole)):
            return 0.0
        apart += min(t.cost[t.alias[number] or number], t.novelty + 3 * length + 6)
        apart += 3 * (length == 1 and not is_a(t, w, half, 0, IS_A_WORD))
        words += 1.0 * (length > 2 and t.known[number] < math.inf)
        words += 0.6 * (length < 3 and t.listed[number] < COMMON)
        are_listed = are_listed and (t.listed[number] < math.inf or t.alias[number] > 0)
    if are_listed and t.listed[whole] == math.inf:
        apart -= 2 * SPLIT  # The training text has the two run together, as in a hashtag.
    return apart - t.cost[whole] - SPLIT * max(words, 1.0)


@kernel
def _doubt_if_noisy(t: Tables, w: Workspace, chunks: int) -> None:
    """Read doubtful words again in a text with many typos. Words that may be jargon are none."""
    typos = corrected = 0
    for i in range(chunks):
        typos += _has(w, i, MISSPELT)
        corrected += _has(w, i, CORRECTED)
    may_be_jargon = t.spares_jargon and not corrected and chunks > 1
    for i in range(chunks if typos * _CHUNKS_A_TYPO >= chunks and not may_be_jargon else 0):
        if _has(w, i, DOUBTFUL):
            _reread(w, i, i, w.variant[i] | IN_NOISE)


@kernel
def _put_chunks(t: Tables, w: Workspace, chunks: int, wanted: int) -> None:
    for i in range(chunks):
        chunk = w.chunk[i]
        if wanted == AS_CODES and not _has(w, i, TIED):
            _put_codes(w, w.first_code[chunk], w.first_code[chunk + 1])
            continue
        for span in range(w.first_span[chunk], w.first_span[chunk + 1]):
            w.choices, w.top, first = 0, 2, w.coded
            for reading in range(w.first_reading[span], w.first_reading[span + 1]):
                choose(w, w.reading[reading], w.reading_weight[reading])
            if w.is_tied[span] and _has(w, i, TIED):
                before = _neighbour(w, chunks, i, span, -1)
                _settle_tie(t, w, before, _neighbour(w, chunks, i, span, 1))
            if wanted == AS_CODES:
                add_codes(t, w)
                _put_codes(w, first, w.coded)
                w.coded = first
            else:
                _put(w, w.start[i] + w.span_start[span])
                _put(w, w.start[i] + w.span_end[span])
                _put_reading(t, w, w.choice[0])


@kernel
def _neighbour(w: Workspace, chunks: int, i: int, span: int, step: int) -> int:
    """The likeliest reading of the span before or after one of the i-th chunk, if there is one."""
    chunk = w.chunk[i]
    if w.first_span[chunk] <= span + step < w.first_span[chunk + 1]:
        return w.reading[w.first_reading[span + step]]
    chunk = w.chunk[i + step] if 0 <= i + step < chunks else _NOTHING
    first, last = w.first_span[chunk], w.first_span[chunk + 1] - 1
    return w.reading[w.first_reading[first if step > 0 else last]] if first <= last else 0


@kernel
def _settle_tie(t: Tables, w: Workspace, before: int, after: int) -> None:
    """Weigh close readings again, by how well each goes with the words beside it."""
    start, total = 0, 0.0
    while word_end(t, w, before, start) < size(w, before):
        start = word_end(t, w, before, start)
        start += at(w, before, start) == SPACE
    for i in range(w.choices):
        s = w.choice[i]
        key = extended_hash(hash_of(w, FIRST_HASH, before, start, size(w, before)), SPACE)
        bonus = t.bonus[find(t, hash_of(w, key, s, 0, size(w, s)))]
        key = extended_hash(hash_of(w, FIRST_HASH, s, 0, size(w, s)), SPACE)
        bonus += t.bonus[find(t, hash_of(w, key, after, 0, word_end(t, w, after, 0)))]
        w.weight[i] *= math.exp(bonus)
        total += bonus
    if total:
        normalise(w, 0.0)


@kernel
def _put(w: Workspace, value: int) -> None:
    w.output[w.produced] = value
    w.produced += 1


@kernel
def _put_codes(w: Workspace, first: int, last: int) -> None:
    for i in range(first, last):
        _put(w, w.codes[i])


@kernel
def _put_reading(t: Tables, w: Workspace, s: int) -> None:
    start = 0
    while start < size(w, s):
        end = word_end(t, w, s, start)
        for i in range(start, end):
            _put(w, at(w, s, i))
        start = end + (at(w, s, end) == SPACE)
        _put(w, 0 if end == size(w, s) else SPACE if start > end else BEFORE_CLITIC)


@kernel
def _put_rows(t: Tables, w: Workspace, length: int) -> None:
    s = begin(w)
    for i in range(length):
        push(w, w.text[i])
    for i in range(add_rows(t, w, finish(t, w, s), 0)):
        _put(w, w.rows[i])
