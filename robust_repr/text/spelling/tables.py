"""A `Lexicon` and a vocabulary as arrays. Each word has a number, and 0 is any unlisted string."""

import functools
import re
import threading
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from robust_repr.data.tokens import MASK, TO_CYRILLIC, TO_LATIN, TREEBANK
from robust_repr.text.lexicon import TRUSTED, Groups, Lexicon, ungrouped
from robust_repr.text.spelling import characters, keys
from robust_repr.text.spelling.compiling import Record, column

KINDS = "^abcdefghijklmnopqrstuvwxyz'?="  # The rows and columns of the error model's tables.
START, OTHER, REPEAT = map(KINDS.index, "^?=")  # `=`: the letter before is this same letter.
EDITS = ("replace", "drop", "add", "swap")
FEATURES = (
    "edits", "further_edits", "first_letter", "last_letter", "sound", "consonants", "letter_set",
    "same_start", "length", "shortening", "constant",
)  # fmt: skip
EVIDENCE = (
    "bias", "own", "meant", "slips", "length", "has_family", "has_own_family", "is_form", "alike",
    "alike_and_long",
)  # fmt: skip
WORD_BITS, BUCKET_BITS, RANK_BITS = 21, 19, 22
COMMON = 7.5  # Words that cost less are mostly those of grammar.

_ENDINGS = "s es d ed ing er est y ly"
_ROLES = (
    MASK,
    "no not nor non none never neither nothing nobody nowhere cannot without",
    "n't 's 'm 'd 're 've 'll",
    "un non dis in",
    "imb imm imp irr ill",
    "less",
    "ic al ar ia us le",
    _ENDINGS,
    "s ed ing ings ly ness er ers est ish like able ism",
    "over under out co re pre sub mis anti semi super",
    "th s k m kb mb gb tb bn am pm km cm mm nm kg mg ml ft in lb lbs oz hr hrs min mins "
    "d g h l p v w x",
    "1st 2nd 3rd",
    " ".join("x" * x + v + "i" * i for x in range(4) for v in ("", "v") for i in range(4)),
    "com org net edu gov io co",
)
(
    IS_MASK, NEGATION, CLITIC, NEGATIVE_PREFIX, ASSIMILATED_PREFIX, NEGATIVE_SUFFIX, LEARNED_SUFFIX,
    ENDING, SUFFIX, PREFIX, UNIT, ORDINAL, NUMERAL, TOP_DOMAIN, IN_DOMAIN, VOUCHED,
) = (1 << bit for bit in range(len(_ROLES) + 2))  # fmt: skip
_STAND_INS = {
    "0": "o", "1": "i l", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b ate", "9": "g", "6": "g",
    "@": "a", "$": "s", "!": "i", "|": "l i",
}  # fmt: skip
_SOUNDS = {"aeiouyhw'": "\0", "ckqszx": "s", "bp": "p", "dt": "t", "fv": "f", "gj": "g"}
_SOUND_OF = {letter: sound for letters, sound in _SOUNDS.items() for letter in letters}
# So many of a list's commonest words can be found from one typo away, and from two.
_DOMAIN_REACH, _GENERAL_REACH = (30_000, 6_000), (50_000, 16_000)
_WORDS, _CHARACTERS, _LETTERS = 1 << WORD_BITS, 0x110000, 1 << 25


class Tables(Record):
    """Everything that the kernels look up. They write nothing here, so threads share it."""

    # By character. Each is filled in when a word or text first has it.
    classes, plain, lower, bare, sound, kind, latin, cyrillic, name = [
        column("i4", _CHARACTERS)
    ] * 9
    stand_ins = column("i4", 128, 2)
    # By word. The words whose hashes start with the same bits lie together.
    first_word = column("i4", (1 << BUCKET_BITS) + 1)
    hashes = column("i8", _WORDS)
    cost, listed, known, bonus = [column("f8", _WORDS)] * 4
    roles, alias, treebank, row, spelt_at = [column("i4", _WORDS)] * 5
    letters = column("i4", _LETTERS)  # Each word, and each symbol's name, followed by 0.
    endings = column("i4", len(_ENDINGS.split()))
    # The words that a search finds, by rank: the domain's, and from `first_general` the list's.
    ranked, ranked_size = [column("i4", 80_000)] * 2
    ranked_cost = column("f8", 80_000)
    first_general, ranks = [column("i8")] * 2
    first_entry = column("i4", (1 << BUCKET_BITS) + 1)
    index = column("i8", 1 << 23)  # A key, then a rank, and two bits for the key's depth.
    run_counts = column("i4", 4, 1 << keys.RUN_BITS)
    runs = column("i8")
    edit_costs = column("i4", len(EDITS), len(KINDS), len(KINDS))
    feature_weights, evidence_weights = column("f8", len(FEATURES)), column("f8", len(EVIDENCE))
    shift, novelty, mixing_power, margin = [column("f8")] * 4
    corrects, folds, keeps_ends, spares_jargon, reads_markup = [column("?")] * 5
    has_pieces, is_cyrillic, capitalises_nouns = [column("?")] * 3

    def __init__(self, lexicon: Lexicon, vocabulary: Sequence[str] = ()) -> None:
        super().__init__()
        self.shift, self.novelty = lexicon.shift, lexicon.novelty
        self.corrects, self.folds = lexicon.recover_words, lexicon.fold_unicode
        self.keeps_ends, self.spares_jargon = lexicon.keeps_ends, lexicon.spares_jargon
        self.reads_markup, self.mixing_power = lexicon.reads_markup, lexicon.mixing_power
        self.margin = lexicon.margin
        self.is_cyrillic = not {"ru", "uk", "bg", "mk"}.isdisjoint(lexicon.languages)
        self.capitalises_nouns = lexicon.languages[:1] == ["de"]
        self.is_turkish = lexicon.languages[:1] == ["tr"]
        self.has_pieces = any(word.startswith("##") for word in reversed(vocabulary))
        model = lexicon.error_model
        self.edit_costs = [model[edit] for edit in EDITS]
        self.feature_weights = [model["features"][name] for name in FEATURES]
        self.evidence_weights = [model["listed"][name] for name in EVIDENCE]
        self._lock, self._letters_used = threading.Lock(), 1
        self._enter_words(lexicon, vocabulary)

    def describe(self, codes: np.ndarray) -> None:
        """Fill in the characters among these that are new."""
        with self._lock:
            for code in {*range(128), *np.unique(codes[self.classes.take(codes) == 0]).tolist()}:
                self._describe(chr(code))

    def numbers(self, words: Sequence[str]) -> np.ndarray:
        """The number of each word."""
        wanted, listed = _Words(words).hashes, self.hashes[: self.first_word[-1]]
        places = np.searchsorted(listed, wanted).clip(0, len(listed) - 1)
        return np.where(listed[places] == wanted, places, 0)

    def _describe(self, character: str, closed: frozenset[str] = frozenset()) -> None:
        code = ord(character)
        if self.classes[code] or character in closed:
            return
        plain, bare = characters.plain_character(character), characters.without_accents(character)
        small = "ß" if character in "ßẞ" else characters.word_key(character, self.is_turkish)[0]
        twins = character.translate(TO_LATIN), character.translate(TO_CYRILLIC)
        for other in (plain, small, *bare[:1], *twins):
            self._describe(other, closed | {character})
        self.plain[code], self.latin[code], self.cyrillic[code] = map(ord, (plain, *twins))
        self.lower[code] = 0 if characters.is_optional(character) else ord(small)
        self.bare[code], self.sound[code], self.kind[code] = _letter(character)
        if name := characters.symbol_name(character):
            self.name[code] = self._kept(_codes(name + "\0"))
        self.classes[code] = characters.classes_of(character)  # Last: other threads go by it.

    def _kept(self, letters: np.ndarray) -> int:
        start, self._letters_used = self._letters_used, self._letters_used + len(letters)
        self.letters[start : self._letters_used] = letters
        return start

    def _enter_words(self, lexicon: Lexicon, vocabulary: Sequence[str]) -> None:
        general = _general_list(lexicon.general)
        domain = _WordList(ungrouped(lexicon.domain), *_DOMAIN_REACH)
        pairs = ungrouped(lexicon.pairs, "\t")
        own = {word: row for row, word in enumerate(vocabulary)}
        own = {characters.word_key(w): row for w, row in own.items() if not w.isascii()} | own
        treebank = {written.replace("`", "'"): token for written, token in TREEBANK.items()}
        small = [*" ".join([*_ROLES, *_STAND_INS.values()]).split(), *treebank, *treebank.values()]
        small += [*lexicon.aliases, *lexicon.aliases.values()]
        lists = general, domain, _vouched(lexicon.vouched), *map(_Words, (pairs, own, small))

        hashes, numbers = np.unique(np.concatenate([[0], *(x.hashes for x in lists)]), False, True)
        size = len(hashes)
        if size > _WORDS or sum(len(each.letters) for each in lists) > _LETTERS - 1_000_000:
            raise ValueError(f"its tokeniser has {size:,} words, which is too many")
        self.hashes[:size] = hashes
        self.first_word[1:] = _bucket_ends(hashes >> 62 - BUCKET_BITS)
        numbered = np.split(numbers[1:], np.cumsum([len(each.hashes) for each in lists])[:-1])
        for words, theirs in zip(lists, numbered, strict=True):
            self.spelt_at[theirs] = self._kept(words.letters) + words.starts
            self.describe(words.alphabet)
        of_general, of_domain, of_vouched, of_pairs, of_rows, of_small = numbered
        number = dict(zip(small, of_small.tolist(), strict=True))

        listed, cost, known = self.listed[:size], self.cost[:size], self.known[:size]
        listed[:] = np.inf
        listed[of_general] = general.costs
        cost[:] = listed + lexicon.shift
        known[:] = np.where(listed < TRUSTED, cost, np.inf)
        cost[of_domain] = domain.costs
        is_trusted = np.isfinite(known[of_domain]) | lexicon.trusts_domain
        known[of_domain[is_trusted]] = domain.costs[is_trusted]
        self.bonus[of_pairs], self.row[of_rows] = list(pairs.values()), list(own.values())
        self.roles[of_domain] |= IN_DOMAIN
        self.roles[of_vouched] |= VOUCHED
        for bit, members in enumerate(_ROLES):
            self.roles[[number[word] for word in members.split()]] |= 1 << bit
        for table, meanings in ((self.alias, lexicon.aliases), (self.treebank, treebank)):
            table[[number[word] for word in meanings]] = [number[to] for to in meanings.values()]
        for sign, letters in _STAND_INS.items():
            self.stand_ins[ord(sign), : len(letters.split())] = [number[x] for x in letters.split()]
        self.endings = [number[ending] for ending in _ENDINGS.split()]
        if lexicon.recover_words:
            self._enter_index(domain, of_domain, general, of_general)

    def _enter_index(self, domain: Any, of_domain: Any, general: Any, of_general: Any) -> None:
        first, second = domain.searched, general.searched
        self.first_general, self.ranks = first, first + second
        self.ranked[: self.ranks] = np.r_[of_domain[:first], of_general[:second]]
        self.ranked_size[: self.ranks] = np.r_[domain.sizes[:first], general.sizes[:second]]
        costs = domain.costs[:first], general.costs[:second] + self.shift
        self.ranked_cost[: self.ranks] = np.concatenate(costs)
        index = self.index[: len(domain.entries) + len(general.entries)]
        np.concatenate([domain.entries, general.entries + (first << 2)], out=index)
        index.sort()
        self.first_entry[1:] = _bucket_ends(index >> keys.KEY_BITS + RANK_BITS + 2 - BUCKET_BITS)
        self.run_counts = (general if second else domain).run_counts
        self.runs = int(self.run_counts[0].sum())


class _Words:
    """Strings end to end, with their hashes."""

    def __init__(self, words: Any) -> None:
        self.letters = _codes("\0".join([*words, ""]))
        self.sizes = np.fromiter(map(len, words), np.int64, len(words))
        self.starts = np.cumsum(self.sizes + 1) - self.sizes - 1
        self.alphabet = np.unique(self.letters[self.letters > 127])
        self.hashes = np.full(len(words), keys.FIRST_HASH)
        longer, place = np.flatnonzero(self.sizes), 0
        while len(longer):
            letters = self.letters.take(self.starts[longer] + place)
            self.hashes[longer] = keys.extended_hash(self.hashes[longer], letters)  # type: ignore[arg-type]
            place += 1
            longer = longer[self.sizes[longer] > place]


class _WordList(_Words):
    """The same for words with costs, of which the cheapest can be searched for."""

    def __init__(self, costs: dict[str, float], searched: int, deep: int) -> None:
        super().__init__(costs)
        self.costs = np.fromiter(costs.values(), float, len(costs))
        self.searched, self._deep = min(searched, len(costs)), deep
        self._sample = list(costs)[: self.searched : 2]

    @functools.cached_property
    def entries(self) -> np.ndarray:
        """Each word under every key that it gives."""
        alphabet = [*range(128), *self.alphabet.tolist()]
        bare, sounds = np.zeros((2, alphabet[-1] + 1), np.int64)
        bare[alphabet], sounds[alphabet], _ = np.transpose([_letter(chr(c)) for c in alphabet])
        parts = [np.zeros(0, np.int64)]
        for size in range(2, keys.LONGEST_WORD + 1):
            ranks = np.flatnonzero(self.sizes[: self.searched] == size)
            for depth, some in ((2, ranks[ranks < self._deep]), (1, ranks[ranks >= self._deep])):
                letters = self.letters.take(self.starts[some] + np.arange(size + 1)[:, None])
                words: Any = SimpleNamespace(bare=bare[letters], sounds=sounds[letters])
                words.sums, words.keys, words.depths = np.zeros((3, *letters.shape), int), {}, {}
                for i in range(keys.search_keys(words, size, depth) if len(some) else 0):
                    parts.append((words.keys[i] << RANK_BITS | some) << 2 | words.depths[i])
        return np.concatenate(parts)

    @functools.cached_property
    def run_counts(self) -> list[np.ndarray]:
        """How often the words have each run of one to four characters."""
        letters = _codes("   " + "   ".join(self._sample) + " ").astype(np.int64)
        runs, counts = np.zeros_like(letters), []
        for _ in range(4):
            runs = np.asarray(keys.extended_run(np.roll(runs, 1), letters))  # type: ignore[arg-type]
            counts.append(np.bincount(runs % (1 << keys.RUN_BITS), minlength=1 << keys.RUN_BITS))
        return counts


@functools.lru_cache(2)
def _general_list(groups: Groups) -> _WordList:
    return _WordList(ungrouped(groups), *_GENERAL_REACH)


@functools.lru_cache(2)
def _vouched(words: str) -> _Words:
    return _Words(re.findall("[^ ]+", words))


def _codes(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def _letter(character: str) -> tuple[int, int, int]:
    """A character without its accents, or 0 for an accent; and that letter's sound and kind."""
    bare = characters.without_accents(character)[:1] or "\0"
    kind = KINDS.index(bare) if bare in KINDS[1:OTHER] else OTHER
    return ord(bare), ord(_SOUND_OF.get(bare, bare)), kind


def _bucket_ends(buckets: np.ndarray) -> np.ndarray:
    return np.cumsum(np.bincount(buckets, minlength=1 << BUCKET_BITS))
