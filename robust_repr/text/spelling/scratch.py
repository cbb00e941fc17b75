"""One thread's temporary memory for the speller.

Compiled functions cannot allocate, so one that returns a list fills and returns a list from here.
The list is valid until that function is called again.
"""

from .keys import LONGEST_WORD, Spelling
from .records import Record, field, nested
from .tables import EVIDENCE, FEATURES

PASSAGE = 2048  # The most characters that are read together. It bounds every array of a thread.
LONGEST_KEY = 2 * PASSAGE + 2  # `ß` becomes `ss`, so a key can be twice as long as its word.
SHORTLIST = 24  # From each word list, so many of the nearest words get their exact cost.
_MOST_OPTIONS = 512


class Options(Record):
    """A list of strings, each with a cost or weight. See `strings.append` and `strings.option`."""

    size = field("i8")
    values = field("f8", _MOST_OPTIONS)  # Each string's cost or weight.
    starts = field("i8", _MOST_OPTIONS)
    sizes = field("i8", _MOST_OPTIONS)
    ids = field("i8", _MOST_OPTIONS)
    used = field("i8")  # How much of `letters` is taken.
    letters = field("i4", 1 << 18)


class Numbers(Record):
    """A list of integers: rows of the embedding table, or token ids."""

    size = field("i8")
    values = field("i4", 12 * LONGEST_KEY)


class Tokens(Record):
    """The start, end and `scanning.TokenKind` of each token in a run of text between spaces."""

    size = field("i8")
    starts, ends, kinds = [field("i4", LONGEST_KEY)] * 3


class Search(Record):
    """The state of a search for typos."""

    written = nested(Spelling)
    meant = nested(Spelling)
    shortlist = field("i8", SHORTLIST + 1)  # A rough cost and a rank in each, the cheapest first.
    exact_costs = field("f8", SHORTLIST)
    distances = field("i8", LONGEST_WORD + 1, LONGEST_WORD + 1)
    features = field("f8", len(FEATURES))


class Scratch(Record):
    """One thread's preallocated lists and string buffer, since compiled code cannot allocate."""

    used = field("i8")  # How much of `letters` is taken. Lowering it frees the newer strings.
    letters = field("i4", 1 << 20)
    tokens = nested(Tokens)
    spellings = nested(Options)  # A word's plain spellings, with the cost of each disguise.
    candidates = nested(Options)  # What a word may stand for, with costs.
    readings = nested(Options)  # The chosen candidates, with weights.
    search = nested(Search)
    evidence = field("f8", len(EVIDENCE))
    run_hashes, run_counts = [field("i8", 4)] * 2
    cut_costs = field("f8", LONGEST_KEY)  # The cheapest cut into words of each start of a string,
    cut_starts = field("i4", LONGEST_KEY)  # and where the last word of that cut begins.
    rows = nested(Numbers)
    row_weights = field("f8", 12 * LONGEST_KEY)
    codes = nested(Numbers)
