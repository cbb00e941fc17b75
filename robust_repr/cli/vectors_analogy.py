"""usage: robust-repr vectors analogy A B C [--vectors=minilm]
       robust-repr vectors analogy WORD + WORD - WORD ...

A is to B as C is to what? Or list the words nearest to a sum, with spaces around its signs.
"""

from absl import flags

from robust_repr.cli import vectors_options as options


def define(values: flags.FlagValues) -> None:
    options.define_source(values)
    options.define_top_k(values, 5)


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    source, limit = options.read_source(values)
    count = options.read_top_k(values)

    from robust_repr.vectors import explore, load_vectors

    terms = explore.parse_terms(arguments)
    words = [word for _, word in terms]
    vectors = load_vectors(source, words, limit)
    explore.check_known(vectors, words)
    title = " ".join(f"{'+' if sign > 0 else '-'} {word}" for sign, word in terms)
    options.print_ranking(title.removeprefix("+ "), explore.nearest(vectors, terms, count))
