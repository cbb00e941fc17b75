"""Show which words led a saved model to its label.

usage: robust-repr explain --model=model.keras [TEXT ...] [--data=FILE] [--output=FILE.csv]

Without a TEXT or --data, each line of standard input is a text. A word's weight is how far the
label's log-odds fall when the word is deleted. In a terminal, words that push toward the label are
blue and those that push against it are orange; NO_COLOR=1 turns that off. Words that sentence
selection skipped, such as those of a signature, are faint and have no weight.
"""

import contextlib
import itertools
import os
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

from absl import flags

from .._core.output import csv_line, terminal_safe
from ..data.labels import match_labels, quoted
from ..errors import InputError
from . import model_io, options
from .options import define_text

if TYPE_CHECKING:
    from ..inference.explanations import Explanation

Explained = Iterable[tuple[int, str, "Explanation"]]  # Each text's row, the text and its weights.

_WORDS_LISTED = 5
_NEGLIGIBLE = 0.005
# Backgrounds among a terminal's 256 colours, from no push to the strongest in the text.
_TOWARD, _AGAINST = (None, 195, 153, 117, 75), (None, 230, 223, 216, 209)


def define(values: flags.FlagValues) -> None:
    """Define the flags of `explain`."""
    options.define_model(values)
    model_io.define_texts(values)
    text = "--noselect reads each text whole, even if the model would skip parts of it."
    flags.DEFINE_bool("select", True, text, flag_values=values)
    define_text(values, "label", None, "The label to explain. By default, each text's likeliest.")
    model_io.define_output(values, "Write CSV, a row for each word, to this file or to -.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    """Explain each text that the arguments, --data or standard input give."""
    options.check_model(values)
    if arguments and values.data:
        raise InputError("Give texts either as arguments or as --data, not both.")
    paths = [] if arguments else model_io.text_paths(values)
    model_io.check_output(values, model=[values.model], data=paths)

    from ..inference.explanations import explain

    with _numbered_texts(values, arguments, paths) as texts:
        predictor = options.load_model(values.model)
        predictor = predictor if values.select else predictor.reading_whole()
        label = _label(values.label, predictor.labels)
        explained = ((row, text, explain(predictor, text, label, row)) for row, text in texts)
        with model_io.open_output(values) as file:
            (_write_csv if values.output else _write_for_reading)(explained, file)


@contextlib.contextmanager
def _numbered_texts(
    values: flags.FlagValues, arguments: list[str], paths: list[str]
) -> Iterator[Iterable[tuple[int, str]]]:
    from ..data.tables.reading import joined

    if arguments:
        yield enumerate(arguments, 1)
        return
    with model_io.open_texts(values, paths) as source:
        rows = (row for batch in source.batches for row in batch)
        if paths:
            yield ((row, joined(cells, source.text_columns)) for row, cells in rows)
        else:
            yield ((row, line) for row, [line] in rows)


def _label(given: str | None, labels: list[Any]) -> Any:
    if given is None:
        return None
    [label] = match_labels([given], labels)
    if label not in labels:
        raise InputError(f"--label is {given!r}, but the model's labels are {quoted(labels)}.")
    return label


def _write_csv(explained: Explained, file: TextIO) -> None:
    file.write("row,label,word,read_as,start,end,weight,skipped\n")
    for row, _, explanation in explained:
        for *place, weight, skipped in explanation.words:
            line = csv_line([row, explanation.label, *place, round(weight, 4), int(skipped)])
            file.write(f"{terminal_safe(line) if file.isatty() else line}\n")
        file.flush()


def _write_for_reading(explained: Explained, file: TextIO) -> None:
    in_colour = file.isatty() and not os.environ.get("NO_COLOR")
    for _, text, explanation in explained:
        shown = _coloured(text, explanation) if in_colour else terminal_safe(text)
        lines = [f"{terminal_safe(explanation.label)} ({explanation.probability:.1%}): {shown}"]
        if explanation.rule is not None:
            lines.append(f"  The rule for {terminal_safe(explanation.rule)!r} gave this label.")
        for is_skipped, words in itertools.groupby(explanation.words, lambda word: word.skipped):
            if is_skipped and (run := list(words)):
                skipped = textwrap.shorten(text[run[0].start : run[-1].end], 80, placeholder=" ...")
                lines.append(f"  skipped: {terminal_safe(skipped)}")
        for word in sorted(explanation.words, key=lambda w: -abs(w.weight))[:_WORDS_LISTED]:
            reading = "" if word.read_as.lower() == word.word.lower() else f" ({word.read_as})"
            if abs(word.weight) >= _NEGLIGIBLE:
                lines.append(f"  {word.weight:+6.2f}  {terminal_safe(word.word + reading)}")
        print("\n".join(lines), end="\n\n", file=file, flush=True)


def _coloured(text: str, explanation: "Explanation") -> str:
    strongest = max([_NEGLIGIBLE, *(abs(word.weight) for word in explanation.words)])
    parts, done = [], 0
    for word in explanation.words:
        shades = _TOWARD if word.weight > 0 else _AGAINST
        shade = shades[round(abs(word.weight) / strongest * (len(shades) - 1))]
        style = "2" if word.skipped else shade and f"30;48;5;{shade}"
        if style and word.start >= done:
            parts.append(terminal_safe(text[done : word.start]))
            parts.append(f"\x1b[{style}m{terminal_safe(word.word)}\x1b[0m")
            done = word.end
    return "".join([*parts, terminal_safe(text[done:])])
