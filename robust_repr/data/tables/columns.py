"""Which column holds the text, and which the label."""

import re
import statistics
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

from robust_repr.data.labels import quoted
from robust_repr.data.tables.table import Table, as_text
from robust_repr.errors import InputError

TEXT_NAMES = frozenset(
    """text texts sentence sentences review reviews reviewtext comment comments commenttext message
    body content tweet document utterance description question query feedback phrase texte texto
    testo tekst kommentar commentaire comentario текст 文本""".split()  # noqa: SIM905
)
LABEL_NAMES = frozenset(
    """label labels class category sentiment target intent topic polarity tag klasse classe clase
    kategorie catégorie categoría categoria etiqueta étiquette метка 标签""".split()  # noqa: SIM905
)
_HEADINGS = ("subject", "title", "headline")  # Beside a body, these may belong to the text.
# A word, or one character of the scripts from Thai on, most of which have no spaces.
_WORD = re.compile(r"[\u0e00-\u109f\u3040-\u9fff]|(?<!\S)[^\W\d_]")


def plain(name: Any) -> str:
    """A column's name without its case, spaces and joiners."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFC", as_text(name))).lower()


def find(table: Table, name: str, flag: str) -> int:
    """The position of the column that the user named, or numbered from 1."""
    for same in (str.strip, plain):
        found = [i for i, column in enumerate(table.columns) if same(column) == same(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{table.name} has {len(found)} columns named {name!r}. "
                f"Give the number of one, such as {flag}={found[0] + 1}."
            )
    if name in map(str, range(1, len(table.columns) + 1)):
        return int(name) - 1
    raise InputError(
        f"{table.name} has no column {name!r}. Set {flag} to one of {quoted(table.columns, 20)}."
    )


def find_texts(table: Table, names: Sequence[str], taken: Collection[int] = ()) -> list[int]:
    """The named columns, else the one whose name or content marks it as the text."""
    if names:
        whole = set(map(plain, table.columns))  # A comma parts names, unless it is within one.
        parts = [[name] if plain(name) in whole else name.split(",") for name in names]
        return [find(table, name, "--text_column") for part in parts for name in part]
    free = [i for i in range(len(table.columns)) if i not in taken]
    found = _by_name(table, free, "text", TEXT_NAMES)
    if found and plain(table.columns[found[0]]) != "text":
        found += [i for i in free if plain(table.columns[i]) in _HEADINGS]
    if not found:
        sample = table.sample()
        values = {i: _values(sample, i) for i in free if plain(table.columns[i]) not in LABEL_NAMES}
        words = {
            i: statistics.fmean(len(_WORD.findall(value[:200])) for value in column)
            for i, column in values.items()
            if column
        }
        found = [i for i in words if words[i] >= 3]
        found = found or [i for i in words if words[i] >= 0.5 and not _repeats(values[i])]
    return [_only(table, found, "text", "--text_column")]


def find_label(
    table: Table, rows: Sequence[list[Any]], taken: Collection[int], needed: bool
) -> int | None:
    """The column whose name marks it as the label or, if one is `needed`, whose values repeat."""
    free = [i for i in range(len(table.columns)) if i not in taken]
    found = _by_name(table, free, "label", LABEL_NAMES)
    if not found and not needed:
        return None
    if not found:
        values = {i: _values(rows, i) for i in free}
        found = [i for i in free if _repeats(values[i]) and len(set(values[i])) > 1]
        found = found or [i for i in free if len(set(values[i])) < len(values[i])]
    return _only(table, found, "label", "--label_column")


def _by_name(table: Table, free: list[int], best: str, others: frozenset[str]) -> list[int]:
    names = {i: plain(table.columns[i]) for i in free}
    return [i for i in free if names[i] == best] or [i for i in free if names[i] in others]


def _values(rows: Sequence[list[Any]], column: int) -> list[str]:
    return [text for cells in rows if (text := as_text(cells[column]).strip())]


def _repeats(values: list[str]) -> bool:
    return len(set(values)) <= len(values) / 2


def _only(table: Table, found: list[int], role: str, flag: str) -> int:
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{table.name} has several columns that could hold the {role}: "
            f"{quoted(table.columns[i] for i in found)}. Choose with {flag}, by name or number"
            + ("; several, with commas between, are joined." if role == "text" else ".")
        )
    raise InputError(
        f"{table.name} has no {role} column that is evident among {quoted(table.columns, 20)}. "
        f"Add one, or name it with {flag}."
    )
