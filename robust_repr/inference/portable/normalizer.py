"""Text cleaning and word splitting, as the standard components of a `tokenizer.json`.

Each pattern must mean the same to Oniguruma, which Hugging Face's Rust library uses, and to
JavaScript. So the patterns name scripts by code points, and escape only what both escape.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ...text.lexicon import Lexicon
from ...text.normalise import EMOTICONS

Component = dict[str, Any]

# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese and Chinese are read one character at a time.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_LETTER = rf"(?![{_UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}]"
_NOT = rf"n't(?!{_LETTER})"
_TOKEN = "|".join(
    [_NOT, rf"'(?:s|m|d|re|ve|ll)(?!{_LETTER})", rf"(?:(?!{_NOT}){_LETTER})+"]
    + [r"\.{3,}", "-{2,}", r"[^ ]\p{M}*"]
)
# Invisible characters, Hebrew and Arabic vowel points, and an emoji's style and skin tone.
_IGNORED = (
    "[\\p{Cf}\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\ufe0e\ufe0f"
    "\U0001f3fb-\U0001f3ff]"
)
_TAG = r"</?[A-Za-z][A-Za-z0-9:]*(?: +[A-Za-z-]+=[^<>]{0,500})? */?>"
_ENTITIES = {"amp": "&", "(?:#39|#x27|apos)": "'", "quot": '"', "lt": "<", "gt": ">", "nbsp": " "}
_TREEBANK = {"-lrb-": "(", "-rrb-": ")"}


def normalizer(lexicon: Lexicon | None, spellings: Mapping[str, str]) -> Component:
    """Return the normalizer, which cleans a text as far as a list of replacements can.

    Args:
        lexicon: The languages and options of tokenizer 2, or None for tokenizer 1.
        spellings: Words or phrases, already normalized, and the text that replaces each.
    """
    languages = lexicon.languages if lexicon else []
    steps = [_replace(r"[\p{Cc}\p{Z}]+", " ")]
    if lexicon and lexicon.reads_markup:
        steps += _markup_steps()
    steps += [_replace("``|''|[“”]", '"'), _replace("[’‘ʼ´`]", "'"), _replace(_IGNORED, "")]
    steps += [{"type": "NFKD"}, _replace("[\u0300-\u036f]", "")] if languages == ["en"] else []
    steps += [{"type": "NFKC"}]
    steps += [_replace("I", "ı")] if languages[:1] == ["tr"] else []
    # JavaScript writes a final sigma where Rust does not.
    steps += [_replace("İ", "i"), {"type": "Lowercase"}, _replace("ς", "σ"), _replace("ß", "ss")]
    steps += [_replace(name, bracket) for name, bracket in _TREEBANK.items()]
    if lexicon and lexicon.recover_words:
        steps += [_replace(r"(\p{L})(?=\1\1)", "")]  # A stretched letter is cut to two.
    return {"type": "Sequence", "normalizers": steps + _spelling_steps(spellings)}


def pre_tokenizer() -> Component:
    """Return the pre-tokenizer, which splits a text into words, clitics and single symbols."""
    return {"type": "Split", "pattern": {"Regex": _TOKEN}, "behavior": "Removed", "invert": True}


def _markup_steps() -> list[Component]:
    steps = [_replace(_TAG, " ")]
    steps += [_replace(f"&{name};", character) for name, character in _ENTITIES.items()]
    for faces, emoji in EMOTICONS.items():
        choices = "|".join(map(_escaped, faces.split()))
        steps.append(_replace(f"(?<![^ .,!?])(?:{choices})(?![^ .,!?])", emoji))
    return steps


def _spelling_steps(spellings: Mapping[str, str]) -> list[Component]:
    """Return a replacement of whole words for each distinct target, longest phrases first."""
    sources = defaultdict(list)
    for source in sorted(spellings, key=len, reverse=True):
        sources[spellings[source], source.count(" ")].append(_escaped(source))
    # A single letter in `u-turn` or `u.s.` is not a word.
    before, after = r"(?<![\p{L}\p{N}'])", r"(?![\p{L}\p{N}]|(?<= .|^.)[.-]\p{L})"
    return [
        # JavaScript gives `$` a meaning in a replacement, unless a space follows it.
        _replace(f"{before}(?:{'|'.join(choices)}){after}", target.replace("$", "$ "))
        for (target, _), choices in sorted(sources.items(), key=lambda item: -item[0][1])
    ]


def _replace(pattern: str, content: str) -> Component:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _escaped(text: str) -> str:
    return re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", text)
