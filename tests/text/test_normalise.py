"""The quick checks that spare the slow patterns never change a result."""

import html
import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robust_repr.text import normalise

FACES = " ".join(normalise.EMOTICONS).split()
PARTS = [
    *":;=^_<>(-)[]/|*'3DPo aA#.é…´\u0301\u200dﬁ\u1100\u1161",
    "\ufe0f" * 5,
    "Ã©",
    "â€™",
    *FACES,
]


def plain(text):
    return normalise.composed(normalise.without_markup(text), fold=True)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PARTS), max_size=5).map("".join))
def test_a_text_is_as_plain_as_without_them(text):
    checks = ("_MAY_BE_MOJIBAKE", "_MAY_BE_EMOTICON", "_NOT_PLAIN")
    with mock.patch.multiple(normalise, **dict.fromkeys(checks, re.compile(""))):
        expected = plain(text)
    assert plain(text) == expected


@pytest.mark.parametrize("text", ["AMANHÃ…", "“HYVÄ”, he said", "«IRMÃ»"])
def test_punctuation_after_an_accented_capital_is_not_mojibake(text):
    assert normalise.without_markup(text) == text


@pytest.mark.parametrize("text", ["a &amp b", "isn&#39t", "&#x27 &lt 3", "&quot&gt", "&ampere;"])
def test_entities_without_a_semicolon_are_decoded_as_browsers_do(text):
    assert normalise.without_markup(text) == html.unescape(text)
