"""Fits the speller's lexicon to the training texts: their languages, words and word pairs."""

import dataclasses
import functools
import importlib.resources
import itertools
import json
import math
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..data.duplicates import duplicate_groups
from ..data.tokens import MASK
from ..settings import Settings
from ..text.lexicon import TRUSTED, Groups, Lexicon, grouped
from ..text.normalise import without_markup
from ..text.reader import Reader
from .chat_spellings import IN_CAPITALS, chat_spellings
from .languages import WordList, count_keys, detect_languages, word_list
from .privacy import shared, without_secrets

LEAST_UNLABELLED = 3  # A word of the unlabelled text counts once it occurs this often.
MOST_PAIRS = 20_000
# Where a word list misses next to nothing, a string outside it is mostly a typo. Its cost as a new
# word is raised by this much, and by less as the list's gaps near a fifth of running words.
NOVELTY, WIDE_GAPS = 8.5, 0.2
# Flat mixtures keep more of the right word where a typo is likelier to be another. Wide ones also
# take in unlikely readings, even of correct words, which costs about a tenth of the speed.
FLAT_MIXTURES, WIDE_MIXTURES = {"mixing_power": 0.4}, {"mixing_power": 0.25, "margin": 9.0}


@dataclass(frozen=True)
class FittedLexicon:
    """A speller's lexicon, with counts of the storable words in labelled and unlabelled texts."""

    lexicon: Lexicon
    labelled: Counter[str]
    unlabelled: Counter[str]
    letters: frozenset[str]  # The letters of all words, including the rare ones.


def fit_lexicon(
    texts: Sequence[str],
    settings: Settings,
    unlabelled: Sequence[str] = (),
    is_public: bool = False,
    listed_elsewhere: Container[str] = (),
) -> FittedLexicon:
    """Return a lexicon that is fitted to these texts, which may have typos themselves.

    A first reader judges each word by its other occurrences. So a misspelling that occurs once
    counts toward the right word, and a term that is used again becomes known.

    Args:
        texts: The labelled texts.
        settings: Its switches say what the speller corrects.
        unlabelled: Further texts of the same kind.
        is_public: Whether the lexicon may store any word, and not only what `privacy` allows.
        listed_elsewhere: Words that are no secret, beside those of the languages' lists.
    """
    written = list(map(without_markup, [*texts, *unlabelled]))
    safe = written if is_public else list(map(without_secrets, written))
    keys, spellings = count_keys(safe)
    languages = detect_languages(keys)
    listed = word_list(tuple(languages))
    if languages == ["en"]:  # Many chat spellings, such as `da`, are words in other languages.
        listed = dataclasses.replace(listed, aliases=chat_spellings(listed) | listed.aliases)
    general = listed.costs
    others = {word: n - (general.get(word, math.inf) >= TRUSTED) for word, n in keys.items()}
    base = Lexicon(
        error_model(),
        general=listed.groups,
        aliases=listed.aliases,
        aliases_in_capitals=[alias for alias in IN_CAPITALS if alias in listed.aliases],
        vouched=listed.vouched,
        keeps_ends=not listed.is_english,
        languages=languages,
        fold_unicode=settings.fold_unicode,
        recover_words=settings.recover_words,
        reads_markup=True,
        spares_jargon=True,
        spares_abbreviations=True,
        spares_elisions=True,
        spares_labels=True,
        reads_dropped_vowels=True,
        reads_inner_at=True,
        reads_bare_entities=True,
    )
    first = dataclasses.replace(_with_domain(base, listed, others), trusts_domain=False)

    words = list(Reader(first).likeliest(safe))
    own, extra = (_counted(part) for part in (words[: len(texts)], words[len(texts) :]))
    pairs, everywhere = _counted(map(itertools.pairwise, words)), own + extra
    kept = everywhere.keys() - {MASK}
    if not is_public:
        copies = duplicate_groups(written)
        kept &= shared(words, copies) | {w for w in kept if w in listed or w in listed_elsewhere}
        common = shared(map(itertools.pairwise, words), copies)
        pairs = Counter({pair: count for pair, count in pairs.items() if pair in common})
    own = Counter({word: count for word, count in own.items() if word in kept})
    extra = Counter(
        {w: n for w, n in extra.items() if w in kept and everywhere[w] >= LEAST_UNLABELLED}
    )
    lexicon = _with_domain(base, listed, own + extra)
    bonuses = _bonuses(pairs, everywhere) if settings.recover_words else ()
    spellings = {key: spelling for key, spelling in spellings.items() if key in kept}
    mixing: dict[str, Any] = WIDE_MIXTURES if settings.wide_mixtures else FLAT_MIXTURES
    lexicon = dataclasses.replace(lexicon, pairs=bonuses, spellings=spellings, **mixing)
    return FittedLexicon(lexicon, own, extra, frozenset("".join(everywhere)))


@functools.cache
def error_model() -> dict[str, Any]:
    """Return the costs of misspellings, which `experiments/reading/error_model.py` fits."""
    file = importlib.resources.files(__package__) / "error_model.json"
    return json.loads(file.read_text(encoding="utf-8"))


def _counted(texts: Iterable[Iterable[Any]]) -> Counter[Any]:
    return Counter(itertools.chain.from_iterable(texts))


def _with_domain(lexicon: Lexicon, listed: WordList, counts: dict[str, int]) -> Lexicon:
    """Return the lexicon with the training `counts` blended into the `listed` word frequencies."""
    words = {
        word: count
        for word, count in counts.items()
        if count and word[0].isalnum() and not word.isdigit() and "'" not in word and len(word) < 65
        if word not in listed.aliases and word != MASK
    }
    total, general = sum(words.values()), listed.costs
    share = 0.8 * total / (total + 500)
    costs = {
        word: -math.log(share * count / total + (1 - share) * math.exp(-general.get(word, 99)))
        for word, count in words.items()
    }
    # Typos seldom repeat, so the words that do show how well the list fits this text.
    repeated = {word: count for word, count in words.items() if count > 1 and word.isalpha()}
    unlisted = sum(count for word, count in repeated.items() if word not in general)
    gaps = max(listed.missing, unlisted / (sum(repeated.values()) + 100), 0.01)
    return dataclasses.replace(
        lexicon,
        domain=grouped(costs),
        shift=round(-math.log(1 - share), 2),
        novelty=round(NOVELTY * max(1 - gaps / WIDE_GAPS, 0) - math.log(gaps), 2),
    )


def _bonuses(pairs: Counter[tuple[str, str]], counts: Counter[str]) -> Groups:
    """Return by how many nats each word pair is likelier than an unseen one, in a bigram model."""
    total, bonuses = counts.total(), {}
    for (left, right), count in pairs.most_common():
        if MASK not in (left, right):
            lift = (count - 0.7) * total / (counts[left] * counts[right])
            if lift > 1:
                bonuses[f"{left} {right}"] = min(math.log1p(lift), 4.0)
                if len(bonuses) == MOST_PAIRS:
                    break
    return grouped(bonuses, "\t")
