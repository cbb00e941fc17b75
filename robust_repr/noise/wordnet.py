"""Synonyms from the WordNet in the user's NLTK data."""

from typing import Any

from robust_repr.errors import InputError


def load() -> Any:
    raise InputError("Synonyms need WordNet. Run: python -m nltk.downloader wordnet")
