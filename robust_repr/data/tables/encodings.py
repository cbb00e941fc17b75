"""Which encoding some bytes are in. chardet decides."""

import re
from collections.abc import Sequence

UTF8 = "UTF-8"
_WESTERN = "Windows-1252"
_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
# What spreadsheets and editors save in. Rarer encodings would win small files by chance.
_NARROW = """cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 cp866 koi8-r mac-roman
    iso8859-2 iso8859-5 cp932 euc-jp gb18030 big5 cp949""".split()  # noqa: SIM905


def wide_encoding(start: bytes) -> str | None:
    """The form of UTF-16 or UTF-32 that a file with this start is in, if any."""
    if b"\0" not in start[:1024] and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return None
    import chardet

    return chardet.detect(start[:1024], include_encodings=_WIDE, no_match_encoding=None)["encoding"]


def narrow_encoding(lines: Sequence[bytes]) -> str:
    """The encoding of lines that are not ASCII."""
    # Other encodings are almost never valid UTF-8, so a few such lines mark a mixed file.
    if sum(line.decode(UTF8, "ignore").encode() == line for line in lines) >= len(lines) / 10:
        return UTF8
    import chardet

    guesses = chardet.detect_all(
        b"\n".join(lines).replace(b"\0", b""),
        ignore_threshold=True,
        include_encodings=_NARROW,
        prefer_superset=True,
    )
    # A few accents fit many encodings about equally well. The commonest wins a near tie.
    close = [each for each in guesses if each["confidence"] >= 0.6 * guesses[0]["confidence"]]
    names = [each["encoding"] or _WESTERN for each in close]
    return _WESTERN if _WESTERN in names else names[0]


def is_binary(start: bytes) -> bool:
    """Whether a file with this start has too many control characters to be text."""
    controls = re.findall(rb"[\x00-\x08\x0e-\x19]", start[:1024])
    return len(controls) > 2 + len(start[:1024]) // 50 and not wide_encoding(start)
