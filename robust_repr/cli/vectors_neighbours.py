"""usage: robust-repr vectors neighbours WORD... [--vectors=minilm]

List the words nearest to each WORD by cosine. With two words, also give the cosine between them.
"""

from absl import flags

from robust_repr._core.output import terminal_safe
from robust_repr.cli import vectors_options as options
from robust_repr.errors import InputError


def define(values: flags.FlagValues) -> None:
    options.define_source(values)
    options.define_top_k(values, 10)


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    source, limit = options.read_source(values)
    count = options.read_top_k(values)
    if not arguments:
        raise InputError("Give at least one word: robust-repr vectors neighbours good bad")

    from robust_repr.vectors import explore, load_vectors

    words = list(dict.fromkeys(map(explore.as_word, arguments)))
    vectors = load_vectors(source, words, limit)
    explore.check_known(vectors, words)
    for word in words:
        options.print_ranking(word, explore.nearest(vectors, [(1, word)], count))
    if len(words) == 2:
        first, second = explore.unit_vectors(vectors, words)
        print(terminal_safe(f"Cosine of {words[0]} and {words[1]}: {first @ second:.3f}"))
