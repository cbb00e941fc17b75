"""The tables of docs/speed.md, from the measurements of `experiments.speed`."""

import pandas as pd

from experiments.common import publish

PARTS = ("one_core", "two_cores", "process", "training")
_CORES = {"one_core": "One core", "two_cores": "Two cores"}
_RATES = {
    "warm": "Warm",
    "typos": "Warm, with typos",
    "first": "First pass",
    "new_process": "First pass of a new process",
    "first_typos": "First pass over the typos",
    "one_at_a_time": "Warm, a sentence a call",
}


def values(table: pd.DataFrame, part: str, measure: str, contender: str = "Ours") -> pd.Series:
    """A value for each round."""
    chosen = (table.part == part) & (table.measure == measure) & (table.contender == contender)
    return table.value[chosen].reset_index(drop=True)


def spread(rounds: pd.Series) -> str:
    """The median, and the range if there are several rounds."""
    if rounds.empty:
        return ""
    style = ",.0f" if rounds.median() >= 100 else ".2f" if rounds.median() >= 0.1 else ".3f"
    extent = f" ({rounds.min():{style}} to {rounds.max():{style}})" * (len(rounds) > 1)
    return f"{rounds.median():{style}}{extent}"


def ratio(table: pd.DataFrame, part: str, measure: str, peer: str) -> pd.Series:
    """Ours over a peer's, round by round, so that a slow spell of the machine cancels."""
    return (values(table, part, measure) / values(table, part, measure, peer)).dropna()


def prediction_ratios(table: pd.DataFrame) -> str:
    comparisons = [(measure, "fastText") for measure in _RATES]
    comparisons += [("warm", "model2vec"), ("first", "model2vec"), ("warm", "MiniLM")]
    rows = [
        {"Our rate": f"{_RATES[measure]} ÷ {peer}'s"}
        | {title: spread(ratio(table, part, measure, peer)) for part, title in _CORES.items()}
        for measure, peer in comparisons
    ]
    kept = {
        title: spread(values(table, part, "typos") / values(table, part, "warm"))
        for part, title in _CORES.items()
    }
    rows.append({"Our rate": "Warm, with typos ÷ without", **kept})
    return publish.markdown_table(pd.DataFrame(rows))


def prediction_rates(table: pd.DataFrame) -> str:
    """Medians on one core."""
    names = table.contender[table.part == "one_core"].unique()
    rows = []
    for measure, title in _RATES.items():
        medians = {name: values(table, "one_core", measure, name).median() for name in names}
        cells = {name: "" if pd.isna(rate) else f"{rate:,.0f}" for name, rate in medians.items()}
        rows.append({"Sentences a second, one core": title, **cells})
    size = values(table, "one_core", "megabytes").max()
    note = f"Measured on {table.hardware.iloc[0]}. Our model file has {size:.1f} MB."
    return f"{publish.markdown_table(pd.DataFrame(rows))}\n\n{note}"


def process_times(table: pd.DataFrame) -> str:
    rows = [
        {
            "Input": f"One {measure}",
            "Seconds": spread(values(table, "process", measure)),
            "÷ release 0.1.0's": spread(ratio(table, "process", measure, "Release")),
        }
        for measure in table.measure[table.part == "process"].unique()
    ]
    return publish.markdown_table(pd.DataFrame(rows))


def training_rates(table: pd.DataFrame) -> str:
    rows = [
        {
            "": name,
            "Sentences a second": spread(values(table, "training", "training", name)),
            "Our rate ÷ its": spread(ratio(table, "training", "training", name)) * (name != "Ours"),
        }
        for name in table.contender[table.part == "training"].unique()
    ]
    return publish.markdown_table(pd.DataFrame(rows))


def headline(table: pd.DataFrame) -> str:
    """For the README."""
    warm, first = (ratio(table, "one_core", m, "fastText").median() for m in ("warm", "first"))
    encoder = ratio(table, "one_core", "warm", "MiniLM").median()
    training = ratio(table, "training", "training", "Stock Keras").median()
    return (
        f"On one core, our SST model labels new sentences {warm:.1f} times as fast as fastText and "
        f"{round(encoder, -1):.0f} times as fast as MiniLM once it has met their words, and at "
        f"{first:.2f} of fastText's rate before that. A training step is {training:.1f} times as "
        "fast as stock Keras's."
    )


def blocks(table: pd.DataFrame) -> dict[str, str]:
    """The Markdown for each marker of the page whose part has been measured."""
    makers = {
        "ratios": ("one_core", prediction_ratios),
        "rates": ("one_core", prediction_rates),
        "process": ("process", process_times),
        "training": ("training", training_rates),
    }
    return {name: make(table) for name, (part, make) in makers.items() if part in set(table.part)}
