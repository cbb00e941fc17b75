"""Noises that reword English: chat spellings, synonyms and a sentence that is beside the point."""

from collections.abc import Mapping, Sequence
from random import Random

import regex

from robust_repr.noise import wordnet
from robust_repr.noise.words import change_words, choices

_CORE = regex.compile(r"(\p{P}*)([A-Za-z]+(?:['’][A-Za-z]+)?)(\p{P}*)")
_ANY_CORE = regex.compile(r"(\p{P}*)([\p{L}\p{M}]+(?:['’-][\p{L}\p{M}]+)*)(\p{P}*)")
_SPELLINGS = """
    about=abt and=n anyone=any1 are=r awesome=awsm be=b because=cuz before=b4
    can't=cant cool=kewl could=cld definitely=def didn't=didnt doesn't=doesnt don't=dont
    enough=enuf ever=eva everyone=every1 favorite=fav favourite=fave for=4 forever=4eva from=frm
    good=gud great=gr8 hate=h8 have=hav i'm=im isn't=isnt it's=its just=jst know=kno late=l8
    later=l8r like=lyk little=lil love=luv message=msg minutes=mins never=neva night=nite
    okay=k people=ppl picture=pic please=plz probably=prolly really=rly right=rite said=sed
    see=c seriously=srsly should=shud some=sum someone=sum1 something=smth sorry=sry thanks=thx
    that=dat that's=thats the=da them=em this=dis though=tho through=thru to=2 today=2day
    tomorrow=tmrw tonight=2nite too=2 very=v wait=w8 was=wuz what=wut why=y with=w/
    without=w/o won't=wont would=wud yes=ya you=u you're=ur your=ur
"""
_CHAT = dict(pair.split("=") for pair in _SPELLINGS.split())
_ASIDES = (
    "I am typing this on the train.",
    "It is Tuesday here.",
    "My cousin lives near the station.",
    "The bus stops at the corner.",
    "Sent from my phone.",
    "We had rice for lunch.",
    "The kitchen is on the second floor.",
    "I will be in the office at nine.",
    "There are two chairs in the hall.",
    "The calendar hangs beside the door.",
    "Our street runs north to south.",
    "I left my keys on the table.",
)


def chat(text: str, alpha: float, rng: Random) -> str:
    """Chat spellings, such as "u", "gr8" and "lookin"."""
    return change_words(text, alpha, rng, _shorten)


def synonym(text: str, alpha: float, rng: Random) -> str:
    """Words replaced by synonyms."""
    wordnet.load()  # Fail at every level, not only when a word happens to be chosen.
    return change_words(text, alpha, rng, _reword)


def distract(text: str, alpha: float, rng: Random) -> str:
    """An irrelevant sentence added."""
    if rng.random() >= alpha:
        return text
    which, first = divmod(choices(rng), 2)
    aside = _ASIDES[which % len(_ASIDES)]
    return f"{aside} {text}" if first else f"{text} {aside}"


def synonyms_of(word: str) -> list[str]:
    """The word with each of its synonyms in its place, keeping its case and punctuation."""
    match = _CORE.fullmatch(word)
    return _dressed(match, wordnet.load().synonyms(match[2].lower())) if match else []


def replace_from(table: Mapping[str, Sequence[str]], word: str, bits: int) -> str:
    """One of the table's entries for the word, keeping its case and punctuation."""
    match = _ANY_CORE.fullmatch(word)
    options = table.get(match[2].lower().replace("’", "'")) if match else None
    return _dressed(match, [options[bits % len(options)]])[0] if match and options else word


def _reword(word: str, bits: int) -> str:
    options = synonyms_of(word)
    return options[bits % len(options)] if options else word


def _shorten(word: str, bits: int) -> str:
    match = _CORE.fullmatch(word)
    if not match:
        return word
    core = match[2].lower().replace("’", "'")
    if core in _CHAT:
        return _dressed(match, [_CHAT[core]])[0]
    return _dressed(match, [core[:-1]])[0] if len(core) > 5 and core.endswith("ing") else word


def _dressed(match: "regex.Match[str]", cores: Sequence[str]) -> list[str]:
    before, core, after = match.groups()
    style = str.upper if core.isupper() else str.capitalize if core[0].isupper() else str
    return [before + style(other) + after for other in cores]
