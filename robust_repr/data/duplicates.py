"""Which texts are copies of one another: equal, or equal but for a number, name or reference."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import regex

_SHARED = 0.8  # Two longer texts are near-copies if they have this share of their words in common.
_FEWEST_WORDS = 6  # In a shorter text, one other word makes another message.
_MOST_PROBES, _MOST_COMPARED = 12, 20  # They bound the work for one text.

_VARIABLE = re.compile(r"(?<![!-~])(?=[!-~]*?(?:[0-9@]|://))[!-~]+")  # A number or an address.
_UNSPACED = r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]"  # In these, a character is a word.
_WORD = regex.compile(rf"{_UNSPACED}|[[\w']--{_UNSPACED}]+|\p{{So}}", regex.V1)
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}+")

_Key = tuple[str, tuple[str, ...]]  # A label, and the words that copies have in common.


def plain_text(text: str) -> str:
    """What texts share that are equal, case and spaces aside."""
    return " ".join(text.casefold().split())


def stable_hash(*parts: object) -> int:
    """64 bits that depend on these values alone, in any process."""
    content = repr(parts).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def duplicate_groups(texts: Sequence[str], labels: Sequence[Any] | None = None) -> list[int]:
    """A number for each text, which it shares with its copies and near-copies.

    The time is linear. A number follows from the group's content, and not from the rows' order.

    Args:
        texts: Any texts.
        labels: If given, texts that differ are near-copies only under the same label.

    >>> texts = ["My card is lost", "my card is lost, ref 12", "My card is late"]
    >>> [group == duplicate_groups(texts)[0] for group in duplicate_groups(texts)]
    [True, True, False]
    """
    plain = list(map(plain_text, texts))
    first: dict[str, tuple[str, str]] = {}
    for i, key in enumerate(plain):
        entry = "" if labels is None else repr(labels[i]), texts[i]
        first[key] = min(first.get(key, entry), entry)
    keys = {key: (label, _fixed_words(text) or (key,)) for key, (label, text) in first.items()}
    distinct = set(keys.values())
    referring = {keys[key] for key in keys if _VARIABLE.search(key)}
    originals = {key: _without_reference(key, distinct) for key in referring}
    leaders = _leaders({originals.get(key, key) for key in distinct})
    return [leaders[originals.get(keys[key], keys[key])] for key in plain]


def _fixed_words(text: str) -> tuple[str, ...]:
    """The words without numbers, addresses and names; none if too few would remain."""
    text = _VARIABLE.sub(" ", text)
    words = _WORD.findall(text.casefold())
    unnamed = _WORD.findall(_NAME.sub("", text).casefold())
    if len(unnamed) >= max(3, 0.6 * len(words)):  # Otherwise the capitals are those of a title.
        words = unnamed
    return tuple(words) if len(words) > 1 else ()


def _without_reference(key: _Key, known: set[_Key]) -> _Key:
    """The key of the same text without the `ref` or `ticket no` at one end, if that is known."""
    label, words = key
    shorter = (words[:-2], words[2:], words[:-1], words[1:])
    return next(((label, each) for each in shorter if each and (label, each) in known), key)


def _leaders(keys: set[_Key]) -> dict[_Key, int]:
    """For each key, the hash of the first key that is like it. Likeness does not chain.

    Texts that share most of their words share one of their rarest, so only those are looked up.
    """
    hashes = {key: stable_hash(key) for key in keys}
    counts = Counter(word for _, words in keys for word in set(words))
    index: dict[tuple[str, str], list[tuple[set[str], int]]] = defaultdict(list)
    leaders = {}
    for key in sorted(keys, key=hashes.__getitem__):
        label, words, leaders[key] = key[0], set(key[1]), hashes[key]
        if len(words) < _FEWEST_WORDS:
            continue
        rarest = sorted(words, key=lambda word: (counts[word], word))
        rarest = rarest[: int((1 - _SHARED) * len(words) + 1.001)]
        buckets = [index[label, word] for word in rarest if counts[word] > 1][:_MOST_PROBES]
        for theirs, leader in (each for bucket in buckets for each in bucket[-_MOST_COMPARED:]):
            if len(words & theirs) >= _SHARED * max(len(words), len(theirs)):
                leaders[key] = leader
                break
        else:
            for bucket in buckets:
                bucket.append((words, hashes[key]))
    return leaders
