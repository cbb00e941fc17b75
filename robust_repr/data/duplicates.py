"""Finds copies: texts that are equal, or that differ only in a number, a name or a reference.

Splits, scores, intervals and the drift test all count a text and its near-copies as one text.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import regex

_SHARED = 0.8  # Two longer texts are near-copies if they have this share of their words in common.
_FEWEST_WORDS = 6  # In a shorter text, one different word makes a different message.
_TEMPLATE_TEXTS, _TEMPLATE_TRIGRAMS = 5, 12  # A template is in so many texts, and is so long.
_SLOT_WORDS = 2  # Under one label, a template with so few words filled in is still one message.
_MOST_PROBES, _MOST_COMPARED = 12, 20  # These bound the work for one text.

# A number, a code, an e-mail address or a link.
_VARIABLE = re.compile(r"(?<![!-~])(?=[!-~]*?(?:[0-9@]|://|\bwww\.))[!-~]+")
_UNSPACED = r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]"  # In these scripts a character is a word.
_WORD = regex.compile(rf"{_UNSPACED}|[[\w']--{_UNSPACED}]+|\p{{So}}", regex.V1)
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}+")

Key = tuple[str, tuple[Any, ...]]  # A label, and the words that a text shares with its copies.


def plain_text(text: str) -> str:
    """Return the text in lower case and with single spaces, for comparing texts."""
    return " ".join(text.casefold().split())


def without_variables(text: str) -> str:
    """Return the text without its numbers, codes, e-mail addresses and links."""
    return _VARIABLE.sub(" ", text)


def stable_hash(*parts: object) -> int:
    """Return a 64-bit hash of the values that is the same in every process."""
    content = repr(parts).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def duplicate_groups(texts: Sequence[str], labels: Sequence[Any] | None = None) -> list[int]:
    """Return a group number for each text. Copies and near-copies get the same number.

    The time is linear. A group's number depends on its content, and not on the order of the rows.

    Args:
        texts: Any texts.
        labels: If given, texts that are not equal are near-copies only if their labels are equal.

    >>> texts = ["My card is lost", "my card is lost, ref 12", "My card is late"]
    >>> [group == duplicate_groups(texts)[0] for group in duplicate_groups(texts)]
    [True, True, False]
    """
    plain = list(map(plain_text, texts))
    first: dict[str, tuple[str, str]] = {}
    for i, key in enumerate(plain):
        entry = "" if labels is None else repr(labels[i]), texts[i]
        first[key] = min(first.get(key, entry), entry)
    keys = {key: (label, fixed_words(text) or (key,)) for key, (label, text) in first.items()}
    distinct = set(keys.values())
    referring = {keys[key] for key in keys if _VARIABLE.search(key)}
    originals = {key: _without_reference(key, distinct) for key in referring}
    groups = similar_groups({originals.get(key, key) for key in distinct})
    return [groups[originals.get(keys[key], keys[key])] for key in plain]


def fixed_words(text: str) -> tuple[str, ...]:
    """Return a text's words without numbers, addresses and names, or () if under two remain."""
    text = without_variables(text)
    words = _WORD.findall(text.casefold())
    unnamed = _WORD.findall(_NAME.sub("", text).casefold())
    if len(unnamed) >= max(3, 0.6 * len(words)):  # Otherwise the capitals are those of a title.
        words = unnamed
    return tuple(words) if len(words) > 1 else ()


def similar_groups(keys: set[Key]) -> dict[Key, int]:
    """Return a group number for each (label, words) pair. Near-copies get the same number.

    Texts that are alike only because they fill in one template, as bug reports do, are compared
    again by the words that were filled in.
    """
    groups = _overlapping_groups(keys)
    sizes = Counter(groups.values())
    filled_in = _filled_in([key for key in keys if sizes[groups[key]] > 1], keys)
    if not filled_in:
        return groups
    groups = _overlapping_groups({filled_in.get(key, key) for key in keys})
    return {key: groups[filled_in.get(key, key)] for key in keys}


def _overlapping_groups(keys: set[Key]) -> dict[Key, int]:
    """Map each (label, words) key to the hash of the first key that shares most of its words.

    Similarity does not chain: each key is compared with the first member of a group. Texts that
    share most of their words share one of their rarest words, so only those are looked up.
    """
    hashes = {key: stable_hash(key) for key in keys}
    counts = Counter(word for _, words in keys for word in set(words))
    index: dict[tuple[str, Any], list[tuple[set[Any], int]]] = defaultdict(list)
    groups = {}
    for key in sorted(keys, key=hashes.__getitem__):
        label, words, groups[key] = key[0], set(key[1]), hashes[key]
        if len(words) < _FEWEST_WORDS:
            continue
        rarest = sorted(words, key=lambda word: (counts[word], word))
        rarest = rarest[: int((1 - _SHARED) * len(words) + 1.001)]
        buckets = [index[label, word] for word in rarest if counts[word] > 1][:_MOST_PROBES]
        for theirs, group in (each for bucket in buckets for each in bucket[-_MOST_COMPARED:]):
            if len(words & theirs) >= _SHARED * max(len(words), len(theirs)):
                groups[key] = group
                break
        else:
            for bucket in buckets:
                bucket.append((words, hashes[key]))
    return groups


def _filled_in(candidates: list[Key], keys: set[Key]) -> dict[Key, Key]:
    """Map each candidate (label, words) key that fills in a template to one without the template.

    A text's template consists of its commonest word trigrams, counted over all of the `keys`.
    """
    candidates = [key for key in candidates if len(key[1]) > _TEMPLATE_TRIGRAMS + 2]
    wanted = {trigram for _, words in candidates for trigram in _trigrams(words)}
    counts: Counter[tuple[Any, ...]] = Counter()
    labels = defaultdict(set)
    for label, words in keys if wanted else ():
        for trigram in wanted.intersection(_trigrams(words)):
            counts[trigram] += 1
            labels[trigram].add(label)
    found = {}
    for label, words in candidates:
        trigrams = _trigrams(words)
        users = sorted(map(counts.__getitem__, trigrams))[-_TEMPLATE_TRIGRAMS]
        if users < _TEMPLATE_TEXTS:
            continue
        middles = [i for i, trigram in enumerate(trigrams) if counts[trigram] > 0.7 * users]
        covered = {i + step for i in middles for step in (-1, 0, 1)}
        own = tuple(word for i, word in enumerate(words) if i not in covered)
        spans_labels = all(len(labels[trigrams[i]]) > 1 for i in middles)
        if len(own) > (0 if spans_labels else _SLOT_WORDS):
            found[label, words] = label, own
    return found


def _trigrams(words: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    """Return the trigram around each word. None stands for the start and the end of the text."""
    return list(zip((None, *words), words, (*words[1:], None), strict=False))


def _without_reference(key: Key, known: set[Key]) -> Key:
    """Drop a `ref` or `ticket no` from an end of a (label, words) key, if the rest is `known`."""
    label, words = key
    shorter = (words[:-2], words[2:], words[:-1], words[1:])
    return next(((label, each) for each in shorter if each and (label, each) in known), key)
