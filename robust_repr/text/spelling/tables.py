"""Turns a `Lexicon` and a vocabulary into the lookup arrays that the speller uses."""

import functools
import re
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NewType

import numpy as np

from ...data.tokens import MASK, TO_CYRILLIC, TO_LATIN, TREEBANK
from ..lexicon import TRUSTED, Groups, Lexicon, ungrouped
from . import characters, keys
from .records import Record, field

WordId = NewType("WordId", int)  # A string's place in the arrays of `Tables` that go by word.
Rank = NewType("Rank", int)  # A word's place among the words that a search can find.
UNLISTED = WordId(0)  # The id of every string that the tables lack. Its costs are infinite.

KINDS = "^abcdefghijklmnopqrstuvwxyz'?="  # The rows and columns of the error model's tables.
START, OTHER, REPEAT = map(KINDS.index, "^?=")  # No letter; any other; the same letter again.
EDITS = ("replace", "drop", "add", "swap")
FEATURES = (
    "edits", "further_edits", "first_letter", "last_letter", "sound", "consonants", "letter_set",
    "same_start", "length", "shortening", "constant",
)  # fmt: skip
EVIDENCE = (
    "bias", "own", "meant", "slips", "length", "has_family", "has_own_family", "is_form", "alike",
    "alike_and_long",
)  # fmt: skip
WORD_BITS, FINGERPRINT_BITS, RANK_BITS, BUCKET_BITS = 21, 42, 22, 19
PREFIX_BITS, KEY_FILTER_BITS, ROLE_FILTER_BITS = 23, 24, 12
COMMON = 7.5  # Words that cost less are mostly function words.
RULE_MARK = "\x02"  # The tables list the text of a user's spelling rule after this character.
LONGEST_WRITTEN = 64  # Longer strings are not corrected, unless they are spaced out.
INDEXED_PLACES = 8  # So many of a word's first letters are in `Tables.with_letter`.

_WORDS_BY_ROLE: dict[int, list[str]] = {}


def _role(words: str) -> int:
    """Define a fixed set of words, such as negations, and return its bit in `Tables.roles`."""
    bit = 1 << len(_WORDS_BY_ROLE)
    _WORDS_BY_ROLE[bit] = words.split()
    return bit


IS_MASK = _role(MASK)
NEGATION = _role("no not nor non none never neither nothing nobody nowhere cannot without")
CLITIC = _role("n't 's 'm 'd 're 've 'll")
NEGATIVE_PREFIX = _role("un non dis in")
ASSIMILATED_PREFIX = _role("imb imm imp irr ill")  # `in` and the next letter, as in `illegal`.
NEGATIVE_SUFFIX = _role("less")
LEARNED_SUFFIX = _role("ic al ar ia us le")
ENDING = _role("s es d ed ing er est y ly")
SUFFIX = _role("s ed ing ings ly ness er ers est ish like able ism")
PREFIX = _role("over under out co re pre sub mis anti semi super")
UNIT = _role(
    "th s k m kb mb gb tb bn am pm km cm mm nm kg mg ml ft in lb lbs oz hr hrs min mins "
    "d g h l p v w x"
)
ORDINAL = _role("1st 2nd 3rd")
NUMERAL = _role(
    " ".join("x" * x + v + "i" * i for x in range(4) for v in ("", "v") for i in range(4))
)
TOP_DOMAIN = _role("com org net edu gov io co")
IN_DOMAIN = _role("")  # The words of the training text.
ALIAS_IN_CAPITALS = _role("")  # The words of `Lexicon.aliases_in_capitals`.
KEY_WORD = _role("")  # The rarest word of each phrase that the user looks for.
VOUCHED = _role("")  # Rare words that a dictionary has.

# What each digit or sign may stand for in a disguised word, the likelier meaning first.
_STAND_INS = {
    "0": "o", "1": "i l", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b ate", "9": "g", "6": "g",
    "@": "a", "$": "s", "!": "i", "|": "l i",
}  # fmt: skip
_SOUNDS = {"aeiouyhw'": "\0", "ckqszx": "s", "bp": "p", "dt": "t", "fv": "f", "gj": "g"}
_SOUND_OF = {letter: sound for letters, sound in _SOUNDS.items() for letter in letters}
# How many of a list's commonest words can be found from one typo away, and from two.
_DOMAIN_REACH, _GENERAL_REACH = (30_000, 6_000), (50_000, 16_000)
_WORDS, _CHARACTERS, _LETTERS, _RANKS = 1 << WORD_BITS, 0x110000, 1 << 25, 80_000


class Tables(Record):
    """The speller's lookup arrays of characters and words. Threads share one instance.

    Args:
        lexicon: The words and their costs.
        vocabulary: What each row of the embedding table stands for.
        spellings: The user's rules: each text, and its replacement in lower case.
    """

    # By character. `describe` fills in a character when a word or text first has it.
    classes = field("i4", _CHARACTERS)  # Bits of `characters.CLASSES`.
    markup = field("i4", _CHARACTERS)  # Bits of `characters.MARKUP_CLASSES`.
    plain = field("i4", _CHARACTERS)  # Its `characters.plain_character`.
    lower = field("i4", _CHARACTERS)  # Its small form, or 0 for a mark that keys leave out.
    bare = field("i4", _CHARACTERS)  # Its form without accents, or 0 for an accent.
    sound = field("i4", _CHARACTERS)  # A letter that sounds alike, or 0 for a vowel.
    kind = field("i4", _CHARACTERS)  # Its place in `KINDS`.
    latin = field("i4", _CHARACTERS)  # Its Latin look-alike, or itself.
    cyrillic = field("i4", _CHARACTERS)  # Its Cyrillic look-alike, or itself.
    name_start = field("i4", _CHARACTERS)  # Where `letters` has a symbol's name.
    name_size = field("i4", _CHARACTERS)
    stand_ins = field("i4", 128, 2)  # The ids of a sign's meanings, or `UNLISTED`.

    # A hash table of all strings. A slot has the low bits of a hash, and then a `WordId`.
    slot_shift = field("i8")  # A hash is shifted right by this to give its first slot.
    slots = field("i8", 3 * _WORDS)
    # Filters, which rule out most strings without a visit to that large table.
    prefix_filter = field("u1", 1 << PREFIX_BITS - 3)  # A bit for each start of a word or rule.
    role_filter = field("i4", 1 << ROLE_FILTER_BITS)  # The roles of the words with such a hash.

    # By `WordId`. Common words have low ids, so that the processor's cache holds their entries.
    cost = field("f8", _WORDS)  # In this model's domain, for any word of either list.
    listed = field("f8", _WORDS)  # In the general list alone.
    known = field("f8", _WORDS)  # `cost` for a word that is taken as written, or else infinity.
    bonus = field("f8", _WORDS)  # For `first second`: by how many nats the pair is likelier.
    roles = field("i4", _WORDS)
    alias = field("i4", _WORDS)  # The id of the word that this one always stands for.
    treebank = field("i4", _WORDS)  # The same for tokens such as `-lrb-`.
    rule = field("i4", _WORDS)  # For the text of a user's rule: the id of its replacement.
    row = field("i4", _WORDS)  # Its row of the embedding table, or 0.
    word_start = field("i4", _WORDS)  # Where `letters` has the word.
    word_size = field("i4", _WORDS)
    letters = field("i4", _LETTERS)
    endings = field("i4", len(_WORDS_BY_ROLE[ENDING]))

    # By `Rank`: the domain's commonest words, and from `first_general` those of the general list.
    first_general = field("i8")
    ranks = field("i8")
    ranked = field("i4", _RANKS)  # Each one's `WordId`.
    ranked_cost = field("f8", _RANKS)
    ranked_start = field("i4", _RANKS)
    ranked_size = field("i4", _RANKS)
    ranked_sound = field("i8", _RANKS)
    ranked_letter_set = field("i4", _RANKS)
    # The typo index. An entry holds a search key, a rank, and the key's deletions in two bits.
    index = field("i8", 1 << 23)
    first_entry = field("i4", (1 << BUCKET_BITS) + 1)
    key_filter = field("u1", 1 << KEY_FILTER_BITS - 3)  # A bit for the top bits of each key.
    # The index for starred words: ranks sorted by list and size, and bit sets over that order.
    by_size = field("i4", _RANKS)
    first_of_size = field("i4", 2, LONGEST_WRITTEN + 3)
    with_letter = field("u4", INDEXED_PLACES, 32, _RANKS // 32)  # By place and `letter % 32`.

    # The model of letter sequences, and the error model.
    run_counts = field("i4", 4, 1 << keys.RUN_BITS)
    run_total = field("i8")
    edit_costs = field("i4", len(EDITS), len(KINDS), len(KINDS))
    feature_weights = field("f8", len(FEATURES))
    evidence_weights = field("f8", len(EVIDENCE))

    # `__init__` copies each of these from the `Lexicon`'s attribute of the same name.
    shift, novelty, mixing_power, margin = [field("f8")] * 4
    recover_words, fold_unicode, keeps_ends, reads_markup = [field("?")] * 4
    spares_jargon = field("?")
    spares_abbreviations = field("?")
    spares_elisions = field("?")
    spares_labels = field("?")
    reads_dropped_vowels = field("?")
    reads_inner_at = field("?")
    # Facts that follow from the arguments.
    has_pieces, has_rules, has_key_words, is_cyrillic, capitalises_nouns = [field("?")] * 5

    def __init__(
        self, lexicon: Lexicon, vocabulary: Sequence[str] = (), spellings: Mapping[str, str] = {}
    ) -> None:
        super().__init__()
        if lexicon.general:
            self.use_huge_pages(self.slots, self.run_counts)
        for name in vars(Tables).keys() & vars(lexicon).keys():
            setattr(self, name, getattr(lexicon, name))
        self.is_cyrillic = not {"ru", "uk", "bg", "mk"}.isdisjoint(lexicon.languages)
        self.capitalises_nouns = lexicon.languages[:1] == ["de"]
        self.is_turkish = lexicon.languages[:1] == ["tr"]
        self.has_pieces = any(word.startswith("##") for word in reversed(vocabulary))
        self.has_rules = bool(spellings)
        model = lexicon.error_model
        self.edit_costs = [model[edit] for edit in EDITS]
        self.feature_weights = [model["features"][name] for name in FEATURES]
        self.evidence_weights = [model["listed"][name] for name in EVIDENCE]
        if min(self.feature_weights[0], self.feature_weights[:2].sum()) <= 0:
            raise ValueError("its error model makes more typos cheaper than fewer")
        self._lock, self._letters_used = threading.Lock(), 1
        self.describe(np.array([*range(128), ord("ς")]))  # Kernels may write these themselves.
        self._enter_words(lexicon, vocabulary, spellings)

    def describe(self, codes: np.ndarray) -> None:
        """Compute and store the properties, such as case, of any new code points in `codes`."""
        for code in set(codes[self.markup.take(codes) == 0].tolist()):
            with self._lock:
                self._describe(chr(code))

    def ids(self, words: Sequence[str]) -> np.ndarray:
        """Return the id of each word in these lookup arrays, or `UNLISTED` (0) if it is absent."""
        wanted = _Words(words).hashes
        places = np.searchsorted(self._sorted_hashes, wanted).clip(0, len(self._sorted_ids) - 1)
        return np.where(self._sorted_hashes[places] == wanted, self._sorted_ids[places], UNLISTED)

    def mark_key_words(self, ids: Sequence[int]) -> None:
        """Flag these words as signs that a text may contain one of the user's phrases.

        The caller must then drop any cached corrections, which lack the flag.
        """
        self.roles[ids] |= KEY_WORD
        self.has_key_words = True

    def _describe(self, character: str, in_progress: frozenset[str] = frozenset()) -> None:
        code = ord(character)
        if self.markup[code] or character in in_progress:
            return
        plain, bare = characters.plain_character(character), characters.without_accents(character)
        small = characters.small_form(character, self.is_turkish)
        twins = character.translate(TO_LATIN), character.translate(TO_CYRILLIC)
        for other in {plain, *small, *bare[:1], *twins} - {character}:
            self._describe(other, in_progress | {character})
        self.plain[code], self.latin[code], self.cyrillic[code] = map(ord, (plain, *twins))
        self.lower[code] = ord(small) if small else 0
        self.bare[code], self.sound[code], self.kind[code] = _letter(character)
        if name := characters.symbol_name(character):
            self.name_start[code], self.name_size[code] = self._store(code_points(name)), len(name)
        self.classes[code] = characters.CLASSES.of(character)
        self.markup[code] = characters.MARKUP_CLASSES.of(character)  # Last: it marks completion.

    def _store(self, letters: np.ndarray) -> int:
        start, self._letters_used = self._letters_used, self._letters_used + len(letters)
        self.letters[start : self._letters_used] = letters
        return start

    def _enter_words(
        self, lexicon: Lexicon, vocabulary: Sequence[str], spellings: Mapping[str, str]
    ) -> None:
        general = _general_list(lexicon.general)
        domain = _WordList(ungrouped(lexicon.domain), *_DOMAIN_REACH)
        pairs = ungrouped(lexicon.pairs, "\t")
        rows = {word: row for row, word in enumerate(vocabulary)}
        rows = {characters.word_key(w): row for w, row in rows.items() if not w.isascii()} | rows
        treebank = {written.replace("`", "'"): token for written, token in TREEBANK.items()}
        rules = {key: to for text, to in spellings.items() for key in self._rule_keys(text)}
        meanings = (self.alias, lexicon.aliases), (self.treebank, treebank), (self.rule, rules)
        others = [word for words in _WORDS_BY_ROLE.values() for word in words]
        others += " ".join(_STAND_INS.values()).split()
        others += [word for _, table in meanings for pair in table.items() for word in pair]

        in_table = _Words(rows)
        vouched, in_others = _vouched(lexicon.vouched), _Words(others)
        lists = in_others, domain, general, in_table, vouched, _Words(pairs)
        of_others, of_domain, of_general, of_rows, of_vouched, of_pairs = self._number(lists)
        id_of = dict(zip(others, of_others.tolist(), strict=True))
        for strings in (general, domain, in_table, _Words(rules)):
            self.prefix_filter |= strings.prefix_filter

        size = len(self._sorted_ids) + 1
        listed, cost, known = self.listed[:size], self.cost[:size], self.known[:size]
        listed[:] = np.inf
        listed[of_general] = general.costs
        cost[:] = listed + lexicon.shift
        known[:] = np.where(listed < TRUSTED, cost, np.inf)
        cost[of_domain] = domain.costs
        is_trusted = np.isfinite(known[of_domain]) | lexicon.trusts_domain
        known[of_domain[is_trusted]] = domain.costs[is_trusted]
        self.bonus[of_pairs], self.row[of_rows] = list(pairs.values()), list(rows.values())
        self.roles[of_domain] |= IN_DOMAIN
        self.roles[of_vouched] |= VOUCHED
        self.roles[self.ids(lexicon.aliases_in_capitals)] |= ALIAS_IN_CAPITALS
        for role, words in _WORDS_BY_ROLE.items():
            self.roles[[id_of[word] for word in words]] |= role
        role_slots = in_others.hashes >> keys.HASH_BITS - ROLE_FILTER_BITS
        np.bitwise_or.at(self.role_filter, role_slots, self.roles[of_others])
        for column, table in meanings:
            column[[id_of[word] for word in table]] = [id_of[word] for word in table.values()]
        for sign, letters in _STAND_INS.items():
            self.stand_ins[ord(sign), : len(letters.split())] = [id_of[x] for x in letters.split()]
        self.endings = [id_of[ending] for ending in _WORDS_BY_ROLE[ENDING]]
        if lexicon.recover_words:
            self._enter_ranks(domain, of_domain, general, of_general)
            self._enter_star_index()

    def _rule_keys(self, text: str) -> set[str]:
        """Return the strings under which `passages.py` looks up the text of a user's rule."""
        plain = map(characters.plain_character, " ".join(text.split()))
        key = RULE_MARK + "".join(characters.small_form(c, self.is_turkish) for c in plain)
        return {key, key.replace("ς", "σ")}

    def _number(self, lists: Sequence["_Words"]) -> list[np.ndarray]:
        """Give each distinct string of the lists a `WordId`, and return the ids of each list."""
        hashes, first, inverse = np.unique(np.concatenate([x.hashes for x in lists]), True, True)
        if len(hashes) >= _WORDS or sum(len(x.letters) for x in lists) > _LETTERS - 1_000_000:
            raise ValueError(f"its tokenizer has {len(hashes):,} words, which is too many")
        is_first = np.zeros(len(inverse), bool)
        is_first[first] = True
        ids = is_first.cumsum(dtype=np.int32)[first]  # In the order of the lists, from 1.
        self._sorted_hashes, self._sorted_ids = hashes, ids

        self.slot_shift = keys.HASH_BITS - min((2 * len(ids)).bit_length(), WORD_BITS + 1)
        order = np.arange(len(ids))  # Each word takes the first free slot from its own on.
        slots = np.maximum.accumulate((hashes >> self.slot_shift) - order) + order
        self.slots[slots] = (hashes & (1 << FINGERPRINT_BITS) - 1) << WORD_BITS | ids
        ids_by_list = np.split(ids[inverse], np.cumsum([len(x.hashes) for x in lists])[:-1])
        for words, own in zip(lists, ids_by_list, strict=True):
            self.word_start[own] = self._store(words.letters) + words.starts
            self.word_size[own] = words.sizes
            self.describe(words.alphabet)
        return ids_by_list

    def _enter_ranks(
        self, domain: "_WordList", of_domain: Any, general: "_WordList", of_general: Any
    ) -> None:
        first, ranks = domain.searched, domain.searched + general.searched
        self.first_general, self.ranks = first, ranks
        self.ranked[:ranks] = ids = np.r_[of_domain[:first], of_general[: general.searched]]
        self.ranked_start[:ranks], self.ranked_size[:ranks] = (
            self.word_start[ids],
            self.word_size[ids],
        )
        costs = domain.costs[:first], general.costs[: general.searched] + self.shift
        self.ranked_cost[:ranks] = np.concatenate(costs)
        self.ranked_sound[:ranks] = np.r_[domain.index.sounds, general.index.sounds]
        self.ranked_letter_set[:ranks] = np.r_[domain.index.letter_sets, general.index.letter_sets]

        index = self.index[: len(domain.index.entries) + len(general.index.entries)]
        np.concatenate([domain.index.entries, general.index.entries + (first << 2)], out=index)
        index.sort()
        entry_bits = keys.KEY_BITS + RANK_BITS + 2
        self.first_entry[1:] = _bucket_ends(index >> entry_bits - BUCKET_BITS)
        self.key_filter = _bit_set(index >> entry_bits - KEY_FILTER_BITS, 1 << KEY_FILTER_BITS)
        self.run_counts = (general if general.searched else domain).run_counts
        self.run_total = int(self.run_counts[0].sum())

    def _enter_star_index(self) -> None:
        sizes = self.ranked_size[: self.ranks].clip(0, LONGEST_WRITTEN + 1)
        groups = sizes + self.first_of_size.shape[1] * (np.arange(self.ranks) >= self.first_general)
        self.by_size[: self.ranks] = order = np.argsort(groups.astype(np.int16), kind="stable")
        self.first_of_size.flat = np.searchsorted(groups[order], range(self.first_of_size.size))
        for place in range(INDEXED_PLACES):
            letters = self.letters[self.ranked_start[order] + place] % 32
            bits = _bit_set(letters * _RANKS + np.arange(self.ranks), 32 * _RANKS)
            self.with_letter[place] = bits.view("<u4").reshape(32, -1)


class _Words:
    """Strings laid end to end, with their hashes."""

    def __init__(self, words: Collection[str]) -> None:
        self.letters = code_points("\0".join([*words, ""]))
        self.sizes = np.fromiter(map(len, words), np.int64, len(words))
        self.starts = np.cumsum(self.sizes + 1) - self.sizes - 1
        self.alphabet = np.unique(self.letters[self.letters > 127])
        self.hashes = np.full(len(words), keys.EMPTY_HASH)
        self._prefixes = [np.zeros(0, np.int32)]
        longer, place = np.flatnonzero(self.sizes), 0
        while len(longer):
            letters: Any = self.letters.take(self.starts[longer] + place)
            hashes: Any = keys.extended_hash(self.hashes[longer], letters)  # type: ignore[arg-type]
            self._prefixes.append((hashes >> keys.HASH_BITS - PREFIX_BITS).astype(np.int32))
            self.hashes[longer], place = hashes, place + 1
            longer = longer[self.sizes[longer] > place]

    @functools.cached_property
    def prefix_filter(self) -> np.ndarray:
        """A bit set that has the top bits of the hash of every prefix of every string."""
        return _bit_set(np.concatenate(self._prefixes), 1 << PREFIX_BITS)


class _WordList(_Words):
    """Words with their costs (−ln frequency), commonest first.

    A search can find the first `searched` words from one typo away, and the first `deep` from two.
    """

    def __init__(self, costs: dict[str, float], searched: int, deep: int) -> None:
        super().__init__(costs)
        self.costs = np.fromiter(costs.values(), float, len(costs))
        self.searched, self._deep = min(searched, len(costs)), deep
        self._sample = list(costs)[: self.searched : 2]

    @functools.cached_property
    def index(self) -> SimpleNamespace:
        """The hash index for finding typos, with each word's phonetic hash and set of letters."""
        entries = [np.zeros(0, np.int64)]
        sounds, letter_sets = np.zeros((2, self.searched), np.int64)
        for ranks, depth, words in self._spellings():
            sounds[ranks] = words.sound = keys.sound_key(words)
            letter_sets[ranks] = np.bitwise_or.reduce(1 << words.kinds[:-1])
            keys.list_search_keys(words, depth)
            for i in range(words.key_count):
                entries.append((words.keys[i] << RANK_BITS | ranks) << 2 | words.deletions[i])
        return SimpleNamespace(
            entries=np.concatenate(entries), sounds=sounds, letter_sets=letter_sets
        )

    def _spellings(self) -> Iterator[tuple[np.ndarray, int, Any]]:
        """Yield each group of words that have the same length and the same most typos searched.

        A group is its ranks, that number of typos, and a `keys.Spelling` whose fields are arrays.
        """
        alphabet = [*range(128), *self.alphabet.tolist()]
        bare, sounds, kinds = facts = np.zeros((3, alphabet[-1] + 1), np.int64)
        facts[:, alphabet] = np.transpose([_letter(chr(code)) for code in alphabet])
        for size in range(2, keys.LONGEST_WORD + 1):
            ranks = np.flatnonzero(self.sizes[: self.searched] == size)
            for depth, some in ((2, ranks[ranks < self._deep]), (1, ranks[ranks >= self._deep])):
                letters = self.letters.take(self.starts[some] + np.arange(size + 1)[:, None])
                words = SimpleNamespace(size=size, keys={}, deletions={}, kinds=kinds[letters])
                words.bare, words.sounds = bare[letters], sounds[letters]
                words.sums = np.zeros((3, *letters.shape), np.int64)
                if len(some):
                    yield some, depth, words

    @functools.cached_property
    def run_counts(self) -> list[np.ndarray]:
        """How often the words have each run of one to four characters, by the run's hash."""
        letters = code_points("   " + "   ".join(self._sample) + " ").astype(np.int64)
        runs, counts = np.zeros_like(letters), []
        for _ in range(4):
            runs = np.asarray(keys.extended_run(np.roll(runs, 1), letters))  # type: ignore[arg-type]
            counts.append(np.bincount(runs % (1 << keys.RUN_BITS), minlength=1 << keys.RUN_BITS))
        return counts


def code_points(text: str) -> np.ndarray:
    """Return a text's characters as a read-only int32 array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


@functools.lru_cache(2)
def _general_list(groups: Groups) -> _WordList:
    return _WordList(ungrouped(groups), *_GENERAL_REACH)


@functools.lru_cache(2)
def _vouched(words: str) -> _Words:
    return _Words(re.findall("[^ ]+", words))


def _letter(character: str) -> tuple[int, int, int]:
    """Return a character's unaccented code point, phonetic group and index in `KINDS`."""
    bare = characters.without_accents(character)[:1] or "\0"
    kind = KINDS.index(bare) if bare in KINDS[1:OTHER] else OTHER
    return ord(bare), ord(_SOUND_OF.get(bare, bare)), kind


def _bucket_ends(buckets: np.ndarray) -> np.ndarray:
    return np.cumsum(np.bincount(buckets, minlength=1 << BUCKET_BITS))


def _bit_set(members: np.ndarray, size: int) -> np.ndarray:
    """Return bytes in which bit `i % 8` of byte `i // 8` is set for each member `i`."""
    is_member = np.zeros(size, bool)
    is_member[members] = True
    return np.packbits(is_member, bitorder="little")
