"""Finds which columns of a table hold the text and the label."""

import re
import statistics
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

from ..._core import messages
from ...errors import InputError
from ..labels import label_key, missing_labels, quoted
from .label_cells import is_indicator
from .table import Table, as_text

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
_SEVERAL = {"text": "joined", "label": "the levels of one label, or a 0/1 column for each label"}
_PREDICTED = re.compile(r"(label|confidence)(_\d+)?")
_SUGGESTED = ("likely_label", "doubt")  # The columns that `suggest` adds.
_CONFIDENCE = re.compile(r"[01][.,]\d{6}")


def plain(name: Any) -> str:
    """Return a column's name in lower case, without spaces, underscores or hyphens."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFC", as_text(name))).lower()


def find(table: Table, name: str, flag: str) -> int:
    """Return the index of the column that the user gave by name, or by number from 1.

    If there is no such column, the `InputError` tells the user to change `flag`.
    """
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
        + _layout_hint(table)
    )


def find_texts(table: Table, names: Sequence[str], taken: Collection[int] = ()) -> list[int]:
    """Return the indices of the text columns: those named, else detected by name or content."""
    if names:
        whole = set(map(plain, table.columns))  # A comma parts names, unless it is within one.
        parts = [[name] if plain(name) in whole else name.split(",") for name in names]
        return [find(table, name, "--text_column") for part in parts for name in part]
    free = [i for i, name in enumerate(table.columns) if i not in taken and name not in _SUGGESTED]
    found = _by_name(table, free, "text", TEXT_NAMES)
    if found and plain(table.columns[found[0]]).rpartition(".")[2] != "text":
        found += [i for i in free if plain(table.columns[i]) in _HEADINGS]
    if not found:
        sample = table.sample()
        values = {i: _values(sample, i) for i in free if plain(table.columns[i]) not in LABEL_NAMES}
        words = {
            i: statistics.fmean(len(_WORD.findall(value[:200])) for value in column)
            for i, column in values.items()
            if column and not any(isinstance(cells[i], list | dict) for cells in sample)
        }
        found = [i for i in words if words[i] >= 3]
        found = found or [i for i in words if words[i] >= 0.5 and not _repeats(values[i])]
    return [_only(table, found, "text", "--text_column")]


def find_named_labels(table: Table, name: str) -> list[int]:
    """Return the indices of the columns in --label_column: `a`, `a,b,c` or the range `a:c`."""
    whole = set(map(plain, table.columns))
    found: list[int] = []
    for part in [name] if plain(name) in whole else name.split(","):
        ends = [part] if plain(part) in whole else part.split(":", 1)
        positions = [find(table, end, "--label_column") for end in ends]
        found += range(min(positions), max(positions) + 1)
    return list(dict.fromkeys(found))


def find_labels(
    table: Table,
    rows: Sequence[list[Any]],
    taken: Collection[int],
    needed: bool,
    known: Collection[Any] | None = None,
    multi_label: bool | None = None,
) -> list[int]:
    """Detect the label column, and return its index in a list.

    The first choice is a column with a name such as `label`. Next come several 0/1 columns, one for
    each label, and then a column whose values repeat, which must hold one of any `known` labels. If
    nothing fits, the list is empty, unless a label is `needed`.
    """
    predicted = _predicted(table, rows)
    free = [i for i, name in enumerate(table.columns) if i not in taken and name not in _SUGGESTED]
    free = [i for i in free if i not in predicted]
    found = [i for i in free if plain(table.columns[i]) == "inputlabel"] if predicted else []
    # The output of `predict`, predicted again, has the first labels furthest from their name.
    found = [i for i in free if re.fullmatch("(input){2,}label", plain(table.columns[i]))] or found
    if "label" not in table.columns:  # Label Studio's tasks, with several questions.
        found = [i for i in free if table.columns[i].startswith("annotations.") and table.typed]
    found = found or _by_name(table, free, "label", LABEL_NAMES)
    if found and not needed:
        found = [i for i in found if _has_labels(rows, i)]
    elif not found:
        if multi_label is not False and (ticks := _indicators(table, rows, free, needed, known)):
            return ticks
        found = _by_values(table, rows, free, needed, known)
    if predicted:
        found = _beside_predictions(table, found, predicted[0], needed)
    if not found and not needed:
        return []
    return [_only(table, found, "label", "--label_column")]


def _indicators(
    table: Table,
    rows: Sequence[list[Any]],
    free: list[int],
    needed: bool,
    known: Collection[Any] | None,
) -> list[int]:
    """Return the 0/1 columns that each stand for a label, or none if they may be something else.

    With `known` labels, these are the columns named after them. Otherwise they are all the 0/1
    columns, provided that no other column could be the label.
    """
    found = [i for i in free if is_indicator([cells[i] for cells in rows])]
    if known:
        keys = set(map(label_key, known))
        found = [i for i in found if label_key(table.columns[i]) in keys]
        return found if len(found) > 1 else []
    if len(found) < 2 or not needed:
        return []
    others = _by_values(table, rows, free, needed, None)
    if len(others) == 1 or not set(others) <= set(found):
        return []
    messages.warn(
        f"{table.name}: each of {quoted(table.columns[i] for i in found)} is read as a label that "
        "a text has or lacks. If that is wrong, set --label_column."
    )
    return found


def _by_values(
    table: Table,
    rows: Sequence[list[Any]],
    free: list[int],
    needed: bool,
    known: Collection[Any] | None,
) -> list[int]:
    values = {i: _values(rows, i) for i in free}
    varied = [i for i in free if needed or len(set(values[i])) > 1]
    found = [i for i in varied if _repeats(values[i]) and len(set(values[i])) > 1]
    found = found or [i for i in varied if len(set(values[i])) < len(values[i])]
    fitting = found
    if known:
        keys = set(map(label_key, known))
        fitting = [i for i in found if keys & set(map(label_key, set(values[i])))]
    if needed:
        return fitting or found
    if found and len(fitting) != 1:
        messages.warn(
            f"{table.name} is read as unlabelled. If the label is in "
            f"{quoted(table.columns[i] for i in found)}, name it with --label_column."
        )
        return []
    return fitting


def _predicted(table: Table, rows: Sequence[list[Any]]) -> list[int]:
    """Return the columns that `robust-repr predict` added, if this table is its output."""
    names = [name.strip() for name in table.columns]
    if "label" not in names or names[names.index("label") + 1 :][:1] != ["confidence"]:
        return []
    start = names.index("label")
    confidences = _values(rows[:100], start + 1)
    if "input_label" not in names and not any(map(_CONFIDENCE.fullmatch, confidences)):
        return []
    return [i for i in range(start, len(names)) if _PREDICTED.fullmatch(names[i])]


def _beside_predictions(table: Table, found: list[int], predicted: int, needed: bool) -> list[int]:
    """Warn that the column `label` holds predictions, and return the label columns to use.

    The predictions are used only if labels are `needed` and no other column was `found`.
    """
    if found:
        outcome = f"so the label is read from {quoted(table.columns[i] for i in found)}"
    elif needed:
        outcome, found = "and they are used for want of other labels", [predicted]
    else:
        outcome = "so the file is read as unlabelled"
    messages.warn(
        f"{table.name}: 'label' holds a model's predictions, {outcome}. "
        "To choose the column yourself, set --label_column."
    )
    return found


def _has_labels(rows: Sequence[list[Any]], column: int) -> bool:
    values = set(_values(rows, column)) - {"[]"}
    return bool(values - missing_labels(values))


def _by_name(table: Table, free: list[int], best: str, others: frozenset[str]) -> list[int]:
    """Return the indices among `free` of the columns named `best`, or else one of `others`.

    If none matches, nested names such as `data.text` are matched by their last part.
    """
    names = {i: plain(table.columns[i]) for i in free}
    nested = {i: name.rpartition(".")[2] for i, name in names.items() if table.typed}
    for candidates in (names, nested):
        for accepted in ({best}, others):
            if found := [i for i, name in candidates.items() if name in accepted]:
                return found
    return []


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
            + f"; several, with commas between, are {_SEVERAL[role]}."
        )
    raise InputError(
        f"{table.name} has no {role} column that is evident among {quoted(table.columns, 20)}. "
        f"Add one, or name it with {flag}." + _layout_hint(table)
    )


def _layout_hint(table: Table) -> str:
    if table.typed or len(table.columns) > 1:
        return ""
    return " If its lines have several columns, give their separator, as in --separator=';'."
