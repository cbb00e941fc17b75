"""Cuts a message into sentences, and marks its quotes, signature, greetings and closings.

Only the layout and a list of stock phrases are used here; `selection.py` asks the model. Every
pattern has a bounded length, so the time is linear in the length of the text.
"""

import enum
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from .courtesy import CLOSING, LEADING_GREETING, NAME, is_courtesy


class Kind(enum.Enum):
    """The role of a sentence or line in a message, such as body, quote or signature."""

    BODY = enum.auto()
    COURTESY = enum.auto()  # A greeting or a closing, such as "Kind regards".
    SIGNATURE = enum.auto()  # A name, a title, contact details, a footer or a disclaimer.
    AFTERTHOUGHT = enum.auto()  # An ordinary sentence below a signature: a postscript or a slogan.
    QUOTE = enum.auto()  # Earlier mail, with its headers.


class Part(NamedTuple):
    """The sentence or line `text[start:end]`."""

    start: int
    end: int
    kind: Kind


class _Patterns:
    """Regular expressions that ignore case, each under a lower-case string that it needs.

    Looking for the string first is far quicker than running the expression on every text.
    """

    def __init__(self, patterns: dict[str, str]) -> None:
        self._patterns = [(cue, re.compile(each, re.IGNORECASE)) for cue, each in patterns.items()]

    def find(self, text: str) -> int | None:
        """Return where the first match of any expression starts, or None if there is none."""
        lower = text.lower()
        matches = [pattern.search(text) for cue, pattern in self._patterns if cue in lower]
        return min((match.start() for match in matches if match), default=None)


_FIELD = "from|sent|date|to|cc|bcc|subject|von|gesendet|an|betreff|de|envoyé|objet|para|asunto"
_HEADER_FIELD = re.compile(rf"[\s*]{{0,20}}({_FIELD}) ?:", re.IGNORECASE)
_DATE_AND_TIME = re.compile(r"\d\d?[/.]\d\d?[/.]\d{2,4},? {1,3}(at )?\d\d?:\d\d")
_WROTE = "wrote|writes|a écrit|escribió|ha scritto|escreveu|(schrieb|schreef)( [^:]{1,80})?"
_QUOTE_MARKS = _Patterns({
    "--": r"(?<!-)-{2,80} ?(original (message|appointment)|forwarded (message|by)|reply message"
    r"|ursprüngliche nachricht|message d'origine|mensaje original)",
    "forwarded": r"^begin forwarded message",
    "reply above": r"^.{0,40}(type your )?reply above this line",
    "wrote": r"\bon (?=.{0,40}\d).{6,160} wrote ?:",
    ":": rf"^.{{0,160}}(?<!\bi )(?<!\bwe )\b({_WROTE}) ?:$",
    ">>>": r"^>>> .{0,120} >>>",
    "from: ": r"\bfrom: .{1,120} (sent|date): .{1,80} (to|subject):",
})  # fmt: skip
_RULE = re.compile(r"\s*([-_=*~#—] ?){2,200}\s*$")
_CONTACT = re.compile(r"\d{3}[-. )]{1,2}\d{3,4}|\w@\w|www\.|https?://|\b(x|ext\.? ?)\d{3}")
_FORM_FIELD = re.compile(r"\w[\w ]{0,20}: ")  # Such as "Product: Laptop".
_MESSAGE = r"\b(e-?mail|message|communication|transmission)\b.{0,80}"
_FOOTERS = _Patterns({
    "": r"^\W{0,9}(sent (from|via|using|with) .{0,30}(phone|ipad|android|berry|mobile|samsung|mail)"
    r"|get outlook for|sent from outlook|do you \w+[!?]|get your free|von meinem"
    r"|(fyi|(please )?see (the \w+ )?below)\W{0,9}$)",
    "intended": r"\bintended (recipient|addressee|(only|solely) for)",
    "addressee": r"\bnamed addressee",
    "confidential": rf"{_MESSAGE}\bconfidential|\bconfidentiality notice",
    "privileged": rf"{_MESSAGE}\bprivileged",
    "printing": r"\bbefore printing",
    "registered": r"\bregistered (in england|office)",
    "viruses": r"\b(scanned|checked) for viruses",
    "unsubscribe": r"\bto unsubscribe\b",
})  # fmt: skip
_BARE_NAME = re.compile(rf"{NAME}( {NAME})?[,:-]")
# Each alternative starts with a fixed character, so that the search can skip all other characters.
_SENTENCE_END = re.compile(
    r"\.(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\b(?:Mrs|e\.g|i\.e)\.)\s+|!\s+|\?\s+|…\s+"
    r"|。|！|？|<br />|</p>|\.(?<=\.\.)(?=\w)"
    # Chat often has no full stops, so a capital on one of these words starts a sentence too.
    r"| (?=[A-Z])(?<=[^\sA-Z] )(?=(?:How|What|Why|When|Where|Which|Who|Can|Could|Would|Should|Is"
    r"|Are|Am|Was|Do|Does|Did|Has|Have|My|Please|There|This|It|If)\b(?! [A-Z][a-z]))"
)
_WRAPPED = 55  # A line of so many characters may have been broken by a mail program.


def parts_of(text: str) -> list[Part]:
    """Return the sentences and lines of a message in order, each with its role."""
    parts: list[Part] = []
    for block in _unwrapped(text, _with_signature(text, _with_quotes(text))):
        for start, end in _sentences(text, block):
            kind, sentence = block.kind, text[start:end]
            if kind in (Kind.BODY, Kind.AFTERTHOUGHT):
                if _FOOTERS.find(sentence) is not None:
                    parts.append(Part(start, block.end, Kind.SIGNATURE))
                    break
                if is_courtesy(sentence):
                    kind = Kind.COURTESY
                elif greeting := LEADING_GREETING.match(sentence):
                    parts.append(Part(start, start + greeting.end() - 1, Kind.COURTESY))
                    start += greeting.end()
                elif parts and parts[-1].kind is Kind.COURTESY and _is_contact_line(sentence):
                    kind = Kind.SIGNATURE
            parts.append(Part(start, end, kind))
    return parts


def _with_quotes(text: str) -> list[Part]:
    """Return an e-mail's non-blank lines, each marked as body or as a quote of an earlier mail.

    A reply header quotes everything below it, unless the quoted lines start with `>`. Headers at
    the very top are the message's own, and their subject line belongs to the body.
    """
    lines = [(m.start(), m.start() + len(m[0].rstrip())) for m in re.finditer(r"\S[^\n\r]*", text)]
    written = [text[start:end] for start, end in lines]
    fields = [_HEADER_FIELD.match(line) for line in written]
    own_headers = len(list(itertools.takewhile(bool, fields)))
    parts, is_quoted, is_marked = [], False, False
    for i, ((start, end), line) in enumerate(zip(lines, written, strict=True)):
        if i < own_headers and (own_headers > 1 or line.lower().startswith("subject")):
            is_subject = line.lower().startswith("subject")
            parts.append(Part(start, end, Kind.BODY if is_subject else Kind.QUOTE))
        elif not is_quoted and (mark := _QUOTE_MARKS.find(line)) is not None:
            if mark:
                parts.append(Part(start, start + len(line[:mark].rstrip()), Kind.BODY))
            parts.append(Part(start + mark, end, Kind.QUOTE))
            is_quoted = True
        elif line.startswith((">", "&gt;")):
            parts.append(Part(start, end, Kind.QUOTE))
            is_marked = is_quoted and all(part.kind is not Kind.BODY for part in parts[:3])
        else:
            is_quoted = (is_quoted and not is_marked) or _starts_header(written, fields, i)
            parts.append(Part(start, end, Kind.QUOTE if is_quoted else Kind.BODY))
    return parts


def _starts_header(lines: list[str], fields: list[re.Match[str] | None], i: int) -> bool:
    """Return whether line `i` starts the headers of an earlier mail."""
    line, next_line = lines[i], "".join(lines[i + 1 : i + 2])
    names = {field[1].lower() for field in fields[i : i + 6] if field}
    # "From:" and "To:" alone may be a journey.
    if i and len(names) >= 2 and names - {"from", "to"}:
        is_sender = _is_card_line(line) and bool(_DATE_AND_TIME.search(next_line))
        return bool(fields[i] or _DATE_AND_TIME.search(line) or is_sender)
    return line.startswith("On ") and _QUOTE_MARKS.find(f"{line} {next_line}") == 0


def _with_signature(text: str, lines: list[Part]) -> list[Part]:
    """Return an e-mail's lines with the signature marked. It starts at a closing or a name."""
    marked, has_body, is_signature = [], False, False
    for line, below in itertools.zip_longest(lines, lines[1:]):
        written, kind = text[line.start : line.end], line.kind
        if kind is Kind.BODY:
            if is_courtesy(written) or (not has_body and _BARE_NAME.fullmatch(written)):
                kind = Kind.COURTESY
                is_signature |= has_body and bool(CLOSING.search(written))
            elif _RULE.match(written):
                kind, is_signature = Kind.SIGNATURE, has_body
            elif has_body:
                next_line = text[below.start : below.end] if below else ""
                is_card = _is_card_line(written)
                has_second = _is_card_line(next_line) and not is_courtesy(next_line)
                is_signature |= is_card and (has_second or _is_contact_line(written))
                is_signature |= is_card and written[0] in "-—~" and not next_line
                if is_signature:
                    is_short = len(written.split()) <= 2
                    kind = Kind.SIGNATURE if is_card or is_short else Kind.AFTERTHOUGHT
            has_body |= kind is Kind.BODY
        marked.append(line._replace(kind=kind))
    return marked


def _unwrapped(text: str, lines: list[Part]) -> list[Part]:
    """Join the lines that a mail program or the writer broke in the middle of a sentence."""
    blocks: list[Part] = []
    for above, line in zip([None, *lines], lines, strict=False):
        if above and above.kind is line.kind and text.count("\n", above.end, line.start) == 1:
            is_long = above.end - above.start >= _WRAPPED
            if line.kind is not Kind.COURTESY and (is_long or text[line.start].islower()):
                blocks[-1] = blocks[-1]._replace(end=line.end)
                continue
        blocks.append(line)
    return blocks


def _sentences(text: str, block: Part) -> Iterator[tuple[int, int]]:
    start = block.start
    for mark in _SENTENCE_END.finditer(text, block.start, block.end):
        if (end := mark.start() + len(mark[0].rstrip())) > start:
            yield start, end
        start = mark.end()
    if start < block.end:
        yield start, block.end


def _is_card_line(line: str) -> bool:
    """Return whether a line could be on a business card: mostly names, numbers and addresses."""
    words = [word.strip(".,;:") for word in line.split() if any(map(str.isalnum, word))]
    is_shouted = line.isupper() and sum(map(str.isalpha, words)) > 2
    if not words or is_shouted or line.endswith(("?", "!")):
        return False
    if _FORM_FIELD.match(line) and not _CONTACT.search(line):
        return False
    ordinary = sum(word == "I" or (word.isalpha() and not word[0].isupper()) for word in words)
    return ordinary <= len(words) / (2 if _CONTACT.search(line) else 3)


def _is_contact_line(line: str) -> bool:
    return bool(_CONTACT.search(line)) and _is_card_line(line)
