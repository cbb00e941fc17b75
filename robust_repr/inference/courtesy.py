"""Recognises greetings, closings and other pleasantries.

People word these too freely for a list of phrases. So a sentence is a pleasantry if it has a cue,
such as "thank", and nothing but words that pleasantries are made of. Any word that could name a
topic, such as "refund" or "service", keeps the sentence in the body of the message.
"""

import re


def _any_of(patterns: str) -> str:
    """Return a pattern that matches any line of `patterns`."""
    return f"(?:{'|'.join(line.strip() for line in patterns.strip().splitlines())})"


_GREETING = _any_of(r"""
    h(i+|ello|ey|iya|allo|ola|owdy)( there| again)?|dear(est)?|greetings|bonjour
    to whom it may concern|good (morning|afternoon|evening|day)|^(morning|afternoon|evening)
""")
_CLOSING = _any_of(r"""
    thank(s| ?you| u)|thx|^ta|regards|rgds|wishes|all the (very )?best|^best(?=,|$)|cheers|warmly
    sincerely|faithfully|yours truly|^yours|respectfully|cordially|gratitude|(of|much|with) love
    take (good )?care|stay (safe|well|warm)|(talk|speak|see)( to)?( you)? soon|(good)?bye|bless
    (have|wishing you( all)?) an? (\w+ ){1,4}(day|week(end)?|evening|afternoon|night|one|year)
    enjoy (the|your)|saludos|cordialement|danke|gracias|grüßen?
""")
_PLEASANTRY = _any_of(r"""
    (^|\b(i|we|and) )(hope|hoping|trust)|appreciated?|grateful|obliged|look(ing)? forward|wishing
    how are (you|things)|apologies for|sorry (to|for)|excuse me|keep up the|(a|my) pleasure
    (to (hear from|meet|see|talk to|speak to)|(speaking|talking|chatting) (to|with)|meeting) you
    happy (\w+day|holidays|new year)|merry christmas
    (call( me)? )?if you (need|have)
    (feel free|(do not|don't) hesitate) to (contact|call|ask|reach out|get in touch)
""")
_ADDRESSEES = "team all everyone everybody guys folks sir sirs madam or support customer friends"
_WORDS = frozenset(
    f"""{_ADDRESSEES} friend people family colleagues mr mrs ms dr
    i i'm we we're me us my our you u you're your yours this it it's that there things everything
    anything any more else further a an the and as at for from if in into of on to up with so too
    am are be been is was do does doing don't going had has have having will would may
    again always ever just much many lot lots million bunch very really greatly truly once both
    advance soon now today earlier rest ahead next new back
    good great nice lovely wonderful fantastic brilliant excellent amazing awesome pleasant happy
    merry safe restful relaxing well fine ok okay best kind kindest kindly warm warmest sincere
    quick prompt speedy swift continued helpful glad
    day week weekend morning afternoon evening night one year holiday holidays break christmas
    monday tuesday wednesday thursday friday saturday sunday summer season
    help assistance advice time patience attention consideration understanding efforts work health
    spirits reply response email e-mail message note thoughts questions information delay trouble
    bother bothering troubling inconvenience matter love god x xx xo
    please let know finds find getting hear hearing look looking take taking read reading
    listening means enjoy enjoyed enjoying keep stay
    mit freundlichen viele beste liebe""".split()
)
_CUE = re.compile(rf"\b({_GREETING}|{_CLOSING}|{_PLEASANTRY})\b", re.IGNORECASE)
_WORD = re.compile(r"\w[\w'-]*")
_LONGEST = 120  # Characters.
_MOST_NAMES = 2

NAME = r"(?-i:[A-Z][\w.'-]{0,20})"
# This runs on every text, so it is a quick first test.
OPENS_WITH_GREETING = re.compile(r"(?:hi|hiya|hello|hey|dear|good (?:\w+ning|\w+noon|day))\b", re.I)
CLOSING = re.compile(rf"\b{_CLOSING}\b", re.IGNORECASE)
LEADING_GREETING = re.compile(
    rf"{_GREETING}\b( ({'|'.join(_ADDRESSEES.split())}|service|care|{NAME})){{0,4}} ?[,:-] ", re.I
)


def is_courtesy(sentence: str) -> bool:
    """Return whether a sentence or line is only a greeting, a closing or a pleasantry."""
    if len(sentence) > _LONGEST:
        return False
    rest, cues = _CUE.subn(" ", sentence.replace("’", "'"))
    if not cues:
        return False
    if LEADING_GREETING.fullmatch(f"{sentence} "):
        return True
    others = [word for word in _WORD.findall(rest) if word.lower() not in _WORDS]
    if others and sentence.startswith(f"{others[0]} "):
        return False  # The capital of a sentence's first word does not make it a name.
    return len(others) <= _MOST_NAMES and all(map(str.istitle, others))
