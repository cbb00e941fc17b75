"""usage: robust-repr vectors train --data=CORPUS --output=FILE

Train skip-gram vectors with negative sampling on your own text, for `run --vectors=FILE`.
"""

import dataclasses
import time
from pathlib import Path

from absl import flags

from robust_repr._core import messages
from robust_repr._core.output import terminal_safe
from robust_repr.cli import vectors_options as options
from robust_repr.cli.options import define_repeated, define_text, numbers, refuse_arguments
from robust_repr.cli.table_flags import define_reading, read_options
from robust_repr.errors import InputError
from robust_repr.vectors.settings import SkipGramSettings


def define(values: flags.FlagValues) -> None:
    text = "A text file (compressed or not), a table, or a folder of them. Repeat it for several."
    define_repeated(values, "data", text)
    define_reading(values)
    options.define_output(
        values, "The word2vec file to write: text for .txt and .vec, else binary; .gz compresses."
    )
    for spec in dataclasses.fields(SkipGramSettings):
        define_text(values, spec.name, str(spec.default), spec.metadata["help"])


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    refuse_arguments(arguments)
    given = {}
    for spec in dataclasses.fields(SkipGramSettings):
        text = getattr(values, spec.name)
        (given[spec.name],) = numbers(spec.name, [text], type(spec.default), **spec.metadata)
    settings = SkipGramSettings(**given)
    if not values.data or not all(values.data):
        raise InputError("Name the text to learn from, such as --data=corpus.txt.")
    output = options.read_output(values, "vectors.bin")
    paths = [Path(path).expanduser() for path in values.data]
    for path in paths:
        if not path.exists():
            raise InputError(f"--data={path} does not exist. Give a file or a folder of text.")
        if output.is_file() and path.samefile(output):
            raise InputError(f"{output} is the corpus itself. Choose another --output.")

    from robust_repr.vectors.corpus import stream_corpus
    from robust_repr.vectors.skipgram import save_word2vec, train_skipgram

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
