import pytest

from robust_repr.data.examples import Examples
from robust_repr.fitting.vocabulary import build_vocabulary
from robust_repr.settings import Settings

REVIEWS = [
    "The film was good , and I love the cast .",
    "The film was terrible ; it isn't good , and I don't love it .",
    "You idiot , that was a bad film !",
    "A great story with a happy end and a smiling child .",
    "An angry man sat at the table .",
] * 3


@pytest.fixture(scope="session")
def build():
    """Makes tokeniser 2 for some training texts, with no word vectors."""

    def tokenizer_of(texts=REVIEWS, also=(), **changed):
        switches = {"fold_unicode": True, "recover_words": True, **changed}
        settings = Settings(vectors="none", dimension=4, readings=True, **switches)
        return build_vocabulary(
            Examples(list(texts), [], [], is_public=True), settings, None, also
        ).tokenizer

    return tokenizer_of


@pytest.fixture(scope="session")
def english(build):
    return build()


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    """These tests read little. `test_mixing` shows that compiling changes nothing."""
    monkeypatch.setenv("ROBUST_REPR_COMPILE", "0")
