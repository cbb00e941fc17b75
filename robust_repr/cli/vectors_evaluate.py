"""usage: robust-repr vectors evaluate [--vectors=minilm]

Score vectors on English analogy and similarity sets. A score counts only the items whose words
have vectors, so read it beside its coverage.
"""

import math

from absl import flags

from robust_repr.cli import vectors_options as options
from robust_repr.cli.options import refuse_arguments


def define(values: flags.FlagValues) -> None:
    options.define_source(values)


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    refuse_arguments(arguments)
    source, limit = options.read_source(values)

    from robust_repr.vectors.scoring import score_vectors

    scores = score_vectors(source, limit)
    print(f"{'Set':<22}{'Measure':<12}{'Score':>6}  Coverage")
    for name, measure, value, covered, total in scores:
        shown = "-" if math.isnan(value) else f"{value:.{3 if measure == 'Spearman' else 1}f}"
        print(f"{name:<22}{measure:<12}{shown:>6}  {covered / total:4.0%} ({covered} of {total})")
