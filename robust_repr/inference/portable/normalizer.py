"""Text cleaning and word splitting, as the standard components of a `tokenizer.json`.

Each pattern must mean the same to Oniguruma, which Hugging Face's Rust library uses, and to
JavaScript. So the patterns name scripts by code points, and escape only what both escape.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import regex

from ...text.lexicon import Lexicon
from ...text.normalise import EMOTICONS

Component = dict[str, Any]

# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese and Chinese are read one character at a time.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_LETTER = rf"(?![{_UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}]"
_WORD_START = rf"(?:(?<![\p{{L}}\p{{N}}\p{{M}}])|(?<=[{_UNSPACED}]))"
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
_PRIVATE_USE = 0xF0000
_TREEBANK = {"-lrb-": "(", "-rrb-": ")"}


def normalizer(
    lexicon: Lexicon | None, aliases: Mapping[str, str], rules: Mapping[str, str]
) -> Component:
    """Return the normalizer, which cleans a text as far as a list of replacements can.

    Args:
        lexicon: The languages and options of tokenizer 2, or None for tokenizer 1.
        aliases: Chat spellings such as `dont`, already normalized, and what each stands for.
        rules: The user's words or phrases, already normalized, and what each is read as.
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
    hiding, filling = _rule_steps(rules)
    return {"type": "Sequence", "normalizers": steps + hiding + _alias_steps(aliases) + filling}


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


def _alias_steps(aliases: Mapping[str, str]) -> list[Component]:
    """Return the `tokenizer.json` steps that replace chat spellings by their standard words."""
    sources = defaultdict(list)
    for source, target in aliases.items():
        sources[target].append(_escaped(source))
    # The single letter in `u-turn` or `u.s.` is no alias.
    before, after = r"(?<![\p{L}\p{N}'])", r"(?![\p{L}\p{N}]|(?<= .|^.)[.-]\p{L})"
    return [_replace(f"{before}(?:{'|'.join(each)}){after}", to) for to, each in sources.items()]


def _rule_steps(rules: Mapping[str, str]) -> tuple[list[Component], list[Component]]:
    """Return the steps that replace each rule's text by a placeholder, and those that fill it in.

    The placeholders keep one rule's output from being changed by another rule or by an alias.
    """
    hiding, filling = [], []
    for number, text in enumerate(sorted(rules, key=len, reverse=True)):
        before = _WORD_START * bool(regex.match(_LETTER, text[0]))
        after = f"(?!{_LETTER})" * bool(regex.match(_LETTER, text[-1]))
        placeholder = chr(_PRIVATE_USE + number)
        hiding.append(
            _replace(before + " +".join(map(_escaped, text.split())) + after, placeholder)
        )
        # JavaScript gives `$` a meaning in a replacement, unless a space follows it.
        filling.append(_replace(placeholder, f" {rules[text].replace('$', '$ ')} "))
    return hiding, filling


def _replace(pattern: str, content: str) -> Component:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _escaped(text: str) -> str:
    return re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", text)
