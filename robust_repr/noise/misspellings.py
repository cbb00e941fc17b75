"""Noises from real mistakes: human misspellings, scanning errors and homophones.

The public list is the dictionary of codespell (https://github.com/codespell-project/codespell),
which derives from English Wikipedia and is under CC BY-SA 3.0. It is read where it is installed.
"""

import functools
import importlib.resources
import os
import unicodedata
from collections.abc import Callable, Iterable
from random import Random

import regex

from ..errors import InputError, require
from .rewording import replace_from
from .words import change_words

Pair = tuple[str, str]  # A misspelling and its correction.
Misspellings = dict[str, list[str]]  # Each word's misspellings, in lower case.

# In "don't" and "o'clock", and in "do n't" and "it 's" as the Penn Treebank cuts them.
_APOSTROPHE = regex.compile(
    r"(?<=\p{L})(?: n['’]t\b| ['’](?:s|m|d|re|ve|ll)\b(?!['’])|['’](?=\p{L}))", regex.IGNORECASE
)
_MISREADINGS = """
    rn=m m=rn cl=d d=cl vv=w w=vv li=h h=b b=h l=1 l=I i=l I=l 1=l o=0 O=0 0=O e=c c=e a=o
    n=u u=n t=f f=t g=q y=v s=5 S=5 5=S B=8 8=B Z=2 G=6 D=O E=F
"""
_SHAPES = [pair.split("=") for pair in _MISREADINGS.split()]
_SOUNDS = """
    accept=except ad=add affect=effect air=heir aisle=isle allowed=aloud an=and are=our ate=eight
    bad=bat bare=bear be=bee bean=been beat=beet berry=bury billed=build blew=blue board=bored
    brake=break bread=bred buy=by=bye card=cart cash=cache cast=caste cell=sell cent=scent=sent
    cheap=cheep check=cheque chews=choose cite=sight=site close=clothes coarse=course
    complement=compliment dear=deer dew=due die=dye fair=fare feat=feet feel=fill find=fined
    flaw=floor flew=flu flour=flower for=four grate=great groan=grown guessed=guest hair=hare
    have=of heal=heel hear=here heard=herd hi=high higher=hire him=hymn hoarse=horse hole=whole
    hour=our i=eye idle=idol in=inn it's=its knead=need knew=new knight=night knot=not know=no
    knows=nose least=leased lessen=lesson loan=lone loose=lose made=maid mail=male main=mane
    meat=meet might=mite mind=mined missed=mist morning=mourning none=nun oar=or one=won
    paced=paste pain=pane pair=pear passed=past patience=patients pause=paws peace=piece peak=peek
    plain=plane please=pleas poor=pour praise=prays presence=presents principal=principle
    quiet=quite rain=reign read=reed real=reel right=write road=rode role=roll root=route
    sail=sale scene=seen sea=see seam=seem sew=so sole=soul some=sum son=sun stair=stare
    stake=steak steal=steel straight=strait suite=sweet tail=tale than=then their=there=they're
    threw=through thyme=time to=too=two vain=vein vary=very waist=waste wait=weight war=wore
    way=weigh weak=week wear=where weather=whether which=witch who's=whose wood=would you=ewe
    you're=your
"""


def misspelling(text: str, alpha: float, rng: Random, table: Misspellings | None = None) -> str:
    """Misspell each word with probability `alpha`, from `table` or else codespell's list."""
    known = public_list() if table is None else table
    return change_words(text, alpha, rng, functools.partial(replace_from, known))


def misspelling_from(
    pairs: str | os.PathLike[str] | Iterable[Pair],
) -> Callable[[str, float, Random], str]:
    """Return the noise `misspelling` with your own list of misspellings.

    >>> misspelling_from([("freind", "friend")])("Friend or foe?", 1.0, Random(0))
    'Freind or foe?'

    Args:
        pairs: Pairs of a misspelling and its correction, or a file that has the columns
            `misspelling` and `correction`. A pair that is repeated is drawn more often.

    Returns:
        A noise function.
    """
    source = "The list"
    if isinstance(pairs, str | os.PathLike):
        source, pairs = str(pairs), _read_pairs(pairs)
    table = _by_correction(pairs)
    if not table:
        raise InputError(
            f"{source} has no misspellings. Give pairs of a misspelling and its correction."
        )
    return functools.partial(misspelling, table=table)


@functools.cache
def public_list() -> Misspellings:
    """Return codespell's misspellings of each word. Raise InputError if it is not installed."""
    package = require("codespell_lib", "misspellings", "The list of human misspellings")
    dictionary = importlib.resources.files(package) / "data" / "dictionary.txt"
    lines = (line.partition("->") for line in dictionary.read_text(encoding="utf-8").splitlines())
    return _by_correction(
        (wrong, right) for wrong, _, corrections in lines for right in corrections.split(",")
    )


def _by_correction(pairs: Iterable[Pair]) -> Misspellings:
    table: Misspellings = {}
    for pair in pairs:
        match pair:
            case [str(wrong), str(right)]:
                wrong, right = _plain(wrong), _plain(right).replace("’", "'")
            case _:
                raise InputError(f"{pair!r:.60} is not a pair. Give (misspelling, correction).")
        if wrong and right and wrong != right:
            table.setdefault(right, []).append(wrong)
    return table


def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word.strip().lower())


def _read_pairs(path: str | os.PathLike[str]) -> list[Pair]:
    from ..data.tables.formats import open_table
    from ..data.tables.table import as_text

    wanted = ["misspelling", "correction"]
    if not os.fspath(path):
        raise InputError("Name the file of misspellings, as in --noise=misspelling=pairs.csv.")
    with open_table(path, wanted) as table:
        columns = [name.strip().lower() for name in table.columns]
        if not set(wanted) <= set(columns):
            raise InputError(
                f"{path} needs the columns 'misspelling' and 'correction'. "
                "Name them in its first row."
            )
        wrong, right = map(columns.index, wanted)
        return [(as_text(cells[wrong]), as_text(cells[right])) for _, cells in table.rows]


def _sound_alikes() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for group in _SOUNDS.split():
        words = group.split("=")
        for word in words:
            table.setdefault(word, []).extend(other for other in words if other != word)
    return table


_SOUND_ALIKES = _sound_alikes()


def apostrophe(text: str, alpha: float, rng: Random) -> str:
    """Remove each apostrophe with probability `alpha`, as in "dont"."""

    def leave_out(match: "regex.Match[str]") -> str:
        return "".join(filter(str.isalpha, match[0])) if rng.random() < alpha else match[0]

    return _APOSTROPHE.sub(leave_out, text)


def ocr(text: str, alpha: float, rng: Random) -> str:
    """Give each word, with probability `alpha`, a scanning error such as "rn" for "m"."""
    return change_words(text, alpha, rng, _misread)


def sounds_alike(text: str, alpha: float, rng: Random) -> str:
    """Replace each word, with probability `alpha`, by a homophone: "week" for "weak"."""
    return change_words(
        text, alpha, rng, lambda word, bits: replace_from(_SOUND_ALIKES, word, bits)
    )


def _misread(word: str, bits: int) -> str:
    options = [
        (i, printed, read)
        for printed, read in _SHAPES
        if printed in word
        for i in range(len(word))
        if word.startswith(printed, i)
    ]
    if not options:
        return word
    i, printed, read = options[bits % len(options)]
    return word[:i] + read + word[i + len(printed) :]
