"""usage: robust-repr vectors plot [WORD | FROM:TO]... --output=FILE.png|svg [--vectors=minilm]

Plot words on their first two principal components, with an arrow for each FROM:TO pair.
With no words, plot countries and their capitals.
"""

from absl import flags

from robust_repr._core import messages
from robust_repr._core.output import terminal_safe
from robust_repr.cli import vectors_options as options
from robust_repr.errors import InputError, require

MOST_WORDS = 300


def define(values: flags.FlagValues) -> None:
    options.define_source(values)
    options.define_output(values, "The picture to write: .png or .svg.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    source, limit = options.read_source(values)
    output = options.read_output(values, "words.png")
    if output.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"--output must end in .png or .svg, not '{output.name}'.")
    typed = [argument.split(":") for argument in arguments]
    for group in typed:
        if len(group) > 2 or not all(group):
            raise InputError(f"'{':'.join(group)}' is neither a word nor a pair like spain:madrid.")
    if sum(map(len, typed)) > MOST_WORDS:
        raise InputError(f"A plot holds {MOST_WORDS} words at most. Give fewer.")
    require("matplotlib", "plot", "Plotting")

    from robust_repr.vectors import explore, load_vectors, plotting

    groups = [list(map(explore.as_word, group)) for group in typed or plotting.CAPITALS]
    words = [word for group in groups for word in group]
    vectors = load_vectors(source, words, limit)
    if typed:
        explore.check_known(vectors, words)
    elif missing := [word for word in words if word not in vectors.index]:
        groups = [group for group in groups if not set(group) & set(missing)]
        if len(groups) < 2:
            raise InputError(f"{source} has too few countries and capitals. Name words to plot.")
        message = f"Left out the pairs of words that have no vector: {', '.join(missing)}."
        messages.warn(message)
    plotting.save_figure(plotting.plot_words(vectors, groups), output, overwrite=values.overwrite)
    print(terminal_safe(f"Wrote {output}"))
