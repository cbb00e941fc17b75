"""The tables of docs/results/speed.md, from the measurements of `experiments.speed`."""

from collections.abc import Sequence

import pandas as pd

from experiments.common import publish

PARTS = ("one_core", "two_cores", "cascade", "memory", "training")
PAGE = "docs/results/speed.md"
SUBWORDS, OTHER = "fastText with subwords", "The other checkout"
FAST = ("Ours", SUBWORDS, "fastText", "model2vec", OTHER)
RATES = {
    "stream": "New tweets",
    "singles": "One new tweet a call",
    "first": "Subj, first pass",
    "warm": "Subj again, warm",
}


def values(table: pd.DataFrame, part: str, measure: str, contender: str = "Ours") -> pd.Series:
    """Return a contender's value of a measure in each round."""
    chosen = (table.part == part) & (table.measure == measure) & (table.contender == contender)
    return table.value[chosen].reset_index(drop=True)


def spread(rounds: pd.Series) -> str:
    """Return the median, and the range if there are several rounds."""
    if rounds.empty:
        return ""
    style = ",.0f" if rounds.median() >= 100 else ".2f" if rounds.median() >= 0.1 else ".3f"
    extent = f" ({rounds.min():{style}} to {rounds.max():{style}})" * (len(rounds) > 1)
    return f"{rounds.median():{style}}{extent}"


def ratio(table: pd.DataFrame, part: str, measure: str, peer: str, own: str = "Ours") -> pd.Series:
    """Return our value over a peer's in each round, so that the machine's slow spells cancel."""
    return (values(table, part, measure, own) / values(table, part, measure, peer)).dropna()


def ratios(table: pd.DataFrame, peers: Sequence[str] = FAST[1:-1]) -> str:
    rows = [
        {"One core": title, "Our texts a second": spread(values(table, "one_core", measure))}
        | {f"÷ {peer}": spread(ratio(table, "one_core", measure, peer)) for peer in peers}
        for measure, title in RATES.items()
    ]
    note = f"Measured on {table.hardware.iloc[0]}."
    return f"{publish.markdown_table(pd.DataFrame(rows))}\n\n{note}"


def two_cores(table: pd.DataFrame) -> str:
    gain = values(table, "two_cores", "stream") / values(table, "one_core", "stream").median()
    return f"Two cores label new tweets {spread(gain)} times as fast as one."


def cascade(table: pd.DataFrame) -> str:
    return (
        f"On SST's test sentences and one core, `--model=cascade` labels "
        f"{spread(values(table, 'cascade', 'stream'))} texts a second, which is "
        f"{spread(ratio(table, 'cascade', 'stream', 'Encoder'))} times as many "
        "as `--model=encoder`."
    )


def memory(table: pd.DataFrame) -> str:
    return (
        "Over a million copies of the tweets, each with new typos in 30% of its words, the "
        f"process's peak memory is {spread(values(table, 'memory', 'memory'))} MB."
    )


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
    """Return the sentences on speed for the README."""
    subwords, plain, static, encoder = (
        ratio(table, "one_core", "stream", peer).median() for peer in (*FAST[1:-1], "Frozen MiniLM")
    )
    training = ratio(table, "training", "training", "Stock Keras").median()
    return (
        f"On one core and on tweets that it has never met, our SST model has {subwords:.1f} times "
        f"the rate of fastText with subwords, {plain:.2f} of that without, {static:.1f} of "
        f"model2vec's and {round(encoder, -1):.0f} times MiniLM's. A training step is "
        f"{training:.1f} times as fast as stock Keras's."
    )


def blocks(table: pd.DataFrame) -> dict[str, str]:
    """Return the Markdown for each marker of the page whose part has been measured."""
    makers = {
        "ratios": ("one_core", ratios),
        "cores": ("two_cores", two_cores),
        "cascade": ("cascade", cascade),
        "memory": ("memory", memory),
        "training": ("training", training_rates),
    }
    return {name: make(table) for name, (part, make) in makers.items() if part in set(table.part)}
