"""The `vectors` commands. Each class is one subcommand, with its own `define` and `main`."""

import dataclasses
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from .._core import messages
from .._core.output import terminal_safe
from ..errors import InputError, require
from ..vectors.settings import SkipGramSettings
from .options import (
    define_reading,
    define_repeated,
    define_switch,
    define_text,
    numbers,
    read_options,
    refuse_arguments,
)

MOST_WORDS = 300


class Train:
    """usage: robust-repr vectors train --data=CORPUS --output=FILE

    Train skip-gram vectors with negative sampling on your own text, for `run --vectors=FILE`.
    """

    @staticmethod
    def define(values: flags.FlagValues) -> None:
        text = (
            "A text file (compressed or not), a table, or a folder of them. Repeat it for several."
        )
        define_repeated(values, "data", text)
        define_reading(values)
        _define_output(
            values,
            "The word2vec file to write: text for .txt and .vec, else binary; .gz compresses.",
        )
        for spec in dataclasses.fields(SkipGramSettings):
            define_text(values, spec.name, str(spec.default), spec.metadata["help"])

    @staticmethod
    def main(values: flags.FlagValues, arguments: list[str]) -> None:
        refuse_arguments(arguments)
        given = {}
        for spec in dataclasses.fields(SkipGramSettings):
            text = getattr(values, spec.name)
            (given[spec.name],) = numbers(spec.name, [text], type(spec.default), **spec.metadata)
        settings = SkipGramSettings(**given)
        if not values.data or not all(values.data):
            raise InputError("Name the text to learn from, such as --data=corpus.txt.")
        output = _read_output(values, "vectors.bin")
        paths = [Path(path).expanduser() for path in values.data]
        for path in paths:
            if not path.exists():
                raise InputError(f"--data={path} does not exist. Give a file or a folder of text.")
            if output.is_file() and path.samefile(output):
                raise InputError(f"{output} is the corpus itself. Choose another --output.")

        from ..vectors.corpus import stream_corpus
        from ..vectors.skipgram import save_word2vec, train_skipgram

        started = time.perf_counter()
        texts = stream_corpus(
            paths,
            text_columns=values.text_column or (),
            skip=output,
            announce=messages.note,
            options=read_options(values),
        )
        model = train_skipgram(texts, settings, progress=True)
        save_word2vec(model.wv, output, overwrite=values.overwrite)
        print(
            f"Wrote {len(model.wv):,} vectors of {settings.dimension} dimensions to "
            f"{terminal_safe(output)}, from {model.corpus_total_words:,} tokens "
            f"in {time.perf_counter() - started:.0f} s."
        )


class Neighbours:
    """usage: robust-repr vectors neighbours WORD... [--vectors=minilm]

    List the words nearest to each WORD by cosine. With two words, also give their cosine.
    """

    @staticmethod
    def define(values: flags.FlagValues) -> None:
        _define_source(values)
        _define_top_k(values, 10)

    @staticmethod
    def main(values: flags.FlagValues, arguments: list[str]) -> None:
        source, limit = _read_source(values)
        count = _read_top_k(values)
        if not arguments:
            raise InputError("Give at least one word: robust-repr vectors neighbours good bad")

        from ..vectors import explore, load_vectors

        words = list(dict.fromkeys(map(explore.as_word, arguments)))
        vectors = load_vectors(source, words, limit)
        explore.check_known(vectors, words)
        for word in words:
            _print_ranking(word, explore.nearest(vectors, [(1, word)], count))
        if len(words) == 2:
            first, second = explore.unit_vectors(vectors, words)
            print(terminal_safe(f"Cosine of {words[0]} and {words[1]}: {first @ second:.3f}"))


class Analogy:
    """usage: robust-repr vectors analogy A B C [--vectors=minilm]
           robust-repr vectors analogy WORD + WORD - WORD ...

    A is to B as C is to what? Or list the words nearest to a sum, with spaces around its signs.
    """

    @staticmethod
    def define(values: flags.FlagValues) -> None:
        _define_source(values)
        _define_top_k(values, 5)

    @staticmethod
    def main(values: flags.FlagValues, arguments: list[str]) -> None:
        source, limit = _read_source(values)
        count = _read_top_k(values)

        from ..vectors import explore, load_vectors

        terms = explore.parse_terms(arguments)
        words = [word for _, word in terms]
        vectors = load_vectors(source, words, limit)
        explore.check_known(vectors, words)
        title = " ".join(f"{'+' if sign > 0 else '-'} {word}" for sign, word in terms)
        _print_ranking(title.removeprefix("+ "), explore.nearest(vectors, terms, count))


class Plot:
    """usage: robust-repr vectors plot [WORD | FROM:TO]... --output=FILE.png|svg [--vectors=minilm]

    Plot words on their first two principal components, with an arrow for each FROM:TO.
    With no words, plot countries and their capitals.
    """

    @staticmethod
    def define(values: flags.FlagValues) -> None:
        _define_source(values)
        _define_output(values, "The picture to write: .png or .svg.")

    @staticmethod
    def main(values: flags.FlagValues, arguments: list[str]) -> None:
        source, limit = _read_source(values)
        output = _read_output(values, "words.png")
        if output.suffix.lower() not in (".png", ".svg"):
            raise InputError(f"--output must end in .png or .svg, not '{output.name}'.")
        typed = [argument.split(":") for argument in arguments]
        for group in typed:
            if len(group) > 2 or not all(group):
                raise InputError(
                    f"'{':'.join(group)}' is neither a word nor a pair like spain:madrid."
                )
        if sum(map(len, typed)) > MOST_WORDS:
            raise InputError(f"A plot holds {MOST_WORDS} words at most. Give fewer.")
        require("matplotlib", "plot", "Plotting")

        from ..vectors import explore, load_vectors, plotting

        groups = [list(map(explore.as_word, group)) for group in typed or plotting.CAPITALS]
        words = [word for group in groups for word in group]
        vectors = load_vectors(source, words, limit)
        if typed:
            explore.check_known(vectors, words)
        elif missing := [word for word in words if word not in vectors.index]:
            groups = [group for group in groups if not set(group) & set(missing)]
            if len(groups) < 2:
                raise InputError(
                    f"{source} has too few countries and capitals. Name words to plot."
                )
            message = f"Left out the pairs of words that have no vector: {', '.join(missing)}."
            messages.warn(message)
        plotting.save_figure(
            plotting.plot_words(vectors, groups), output, overwrite=values.overwrite
        )
        print(terminal_safe(f"Wrote {output}"))


class Evaluate:
    """usage: robust-repr vectors evaluate [--vectors=minilm]

    Score vectors on English analogy and similarity sets. A score counts only the items whose words
    have vectors, so compare scores only at similar coverage.
    """

    @staticmethod
    def define(values: flags.FlagValues) -> None:
        _define_source(values)

    @staticmethod
    def main(values: flags.FlagValues, arguments: list[str]) -> None:
        refuse_arguments(arguments)
        source, limit = _read_source(values)

        from ..vectors.explore import score_vectors

        scores = score_vectors(source, limit)
        print(f"{'Set':<22}{'Measure':<12}{'Score':>6}  Coverage")
        for name, measure, value, covered, total in scores:
            shown = "-" if math.isnan(value) else f"{value:.{3 if measure == 'Spearman' else 1}f}"
            print(
                f"{name:<22}{measure:<12}{shown:>6}  {covered / total:4.0%} ({covered} of {total})"
            )


def _define_source(values: flags.FlagValues) -> None:
    text = (
        "The word vectors: minilm, multilingual, word2vec, glove, a vector file, a spaCy folder or "
        "a model.keras."
    )
    define_text(values, "vectors", "minilm", text)
    text = "How many of the commonest words to search."
    define_text(values, "limit", "100000", text)


def _read_source(values: flags.FlagValues) -> tuple[str, int]:
    if values.vectors == "none":
        raise InputError("--vectors=none leaves nothing to look at. Name some vectors or a model.")
    return values.vectors, numbers("limit", [values.limit], int, least=1)[0]


def _define_top_k(values: flags.FlagValues, default: int) -> None:
    define_text(values, "top_k", str(default), "How many words to list.")


def _read_top_k(values: flags.FlagValues) -> int:
    return numbers("top_k", [values.top_k], int, least=1)[0]


def _define_output(values: flags.FlagValues, text: str) -> None:
    define_text(values, "output", None, text)
    define_switch(values, "overwrite", "Replace an existing --output.")


def _read_output(values: flags.FlagValues, example: str) -> Path:
    """Return the path of --output, after checking that it can be written."""
    if not values.output:
        raise InputError(f"Name the file to write, such as --output={example}.")
    path = Path(values.output).expanduser()
    if path.is_dir():
        raise InputError(f"--output={path} is a folder. Give a file name, such as {example}.")
    if path.is_file() and not values.overwrite:
        raise InputError(f"{path} exists. Choose another --output, or add --overwrite.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is not a writable folder. Choose another --output.")
    return path


def _print_ranking(title: str, ranking: Sequence[tuple[str, float]]) -> None:
    print(terminal_safe(title))
    for word, cosine in ranking:
        print(f"  {cosine:6.3f}  {terminal_safe(word)}")
