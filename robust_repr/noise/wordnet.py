"""Synonyms from the WordNet in the user's NLTK data.

One file, `index.sense`, holds all that is needed, so NLTK itself need not be installed.
"""

import functools
import os
import sys
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path

from robust_repr.errors import InputError

# WordNet has only content words, so it would take "are" for a unit of area and "who" for the WHO.
_FUNCTION_WORDS = """
    about above after all also and any are been being but can did does down even for from had has
    have her here him his how its just like may might more most much must nor not now off once one
    only other our out over own same she should some still such than that the then there they this
    too under very was well were when while who why will with yet you
"""
_SKIPPED = frozenset(_FUNCTION_WORDS.split())
_Synset = tuple[str, str]  # Its part of speech, and its offset in that part's data file.


class WordNet:
    def __init__(self, index: str) -> None:
        self._senses: dict[str, list[tuple[int, int, _Synset]]] = defaultdict(list)
        self._members: dict[_Synset, list[tuple[int, str]]] = defaultdict(list)
        self._found: dict[str, list[str]] = {}
        for line in index.splitlines():
            key, offset, rank, count = line.split()
            word, details = key.split("%")
            if word.isalpha() and len(word) > 2:
                synset = (details[0], offset)
                self._senses[word].append((-int(count), int(rank), synset))
                self._members[synset].append((-int(count), word))

    def synonyms(self, word: str) -> list[str]:
        """Single words that share one of the word's main senses, commonest first."""
        if word in _SKIPPED or word not in self._senses:
            return []
        if word not in self._found:
            first, *rest = sorted(self._senses[word])
            # A rare sense gives a wrong synonym: keep those a quarter as common as the first.
            main = [first, *(sense for sense in rest[:2] if sense[0] < min(first[0] / 4, 0))]
            others = (other for *_, synset in main for _, other in sorted(self._members[synset]))
            self._found[word] = [other for other in dict.fromkeys(others) if other != word]
        return self._found[word]


def load() -> WordNet:
    """The first WordNet in the folders where NLTK looks. Raises InputError if there is none."""
    return _load(os.environ.get("NLTK_DATA", ""))


def _folders(nltk_data: str) -> list[Path]:
    """The folders of `nltk.data.path`, in its order."""
    roots = [os.path.expanduser("~"), sys.prefix, f"{sys.prefix}/share", f"{sys.prefix}/lib"]
    if sys.platform == "win32":
        roots += [os.environ.get("APPDATA", "C:/"), "C:/", "D:/", "E:/"]
    else:
        roots += ["/usr/share", "/usr/local/share", "/usr/lib", "/usr/local/lib"]
    chosen = [Path(os.path.expanduser(name)) for name in nltk_data.split(os.pathsep) if name]
    return chosen + [Path(root, "nltk_data") for root in roots]


@functools.lru_cache(maxsize=1)
def _load(nltk_data: str) -> WordNet:
    for folder in _folders(nltk_data):
        plain, zipped = folder / "corpora/wordnet/index.sense", folder / "corpora/wordnet.zip"
        try:
            if os.path.isfile(plain):
                return WordNet(plain.read_text(encoding="utf-8"))
            if os.path.isfile(zipped):
                with zipfile.ZipFile(zipped) as archive:
                    return WordNet(archive.read("wordnet/index.sense").decode())
        except (OSError, ValueError, LookupError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"The WordNet in {folder} is damaged ({error}). "
                "Fetch it again: python -m nltk.downloader --force wordnet"
            ) from error
    raise InputError(
        "Synonyms need WordNet, which is not in your NLTK data. Set NLTK_DATA to its folder, or "
        "run: pip install nltk && python -m nltk.downloader wordnet"
    )
