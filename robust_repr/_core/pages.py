"""Sets up the Jinja templates of the HTML pages, which escape all of the user's text."""

import functools
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from .version import __version__

_ROOT = Path(__file__).parent.parent


@functools.cache
def environment(*packages: str) -> jinja2.Environment:
    """Return an autoescaping Jinja environment for the shared templates and those of `packages`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(
            [_ROOT / name / "templates" for name in (*packages, "_core")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"counted": counted, "capitalised": capitalised}
    templates.globals["version"] = __version__
    return templates


def counted(count: float, noun: str) -> str:
    """Return a count with its noun in the singular or plural, such as "1 text" or "2,000 texts"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def capitalised(name: str) -> str:
    """Return the name with a capital first letter and its other letters unchanged."""
    return name[:1].upper() + name[1:]


def spelt_out(text: str, categories: Sequence[str] = ("Cc", "Cs")) -> str:
    """Return the text with invisible and direction-changing characters shown as, say, ‹U+200B›."""
    if text.isprintable():
        return text
    return "".join(
        f"‹U+{ord(c):04X}›"
        if (unicodedata.category(c) in categories and not c.isspace()) or _is_override(c)
        else c
        for c in text
    )


def _is_override(character: str) -> bool:
    return "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"


def _visible(value: Any) -> Any:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return spelt_out(value) if is_plain_text else value
