"""The tables of docs/speed.md, from the measurements of `experiments.speed`."""

import pandas as pd

from experiments import publish
from experiments.speed_contenders import BATCH, FILTERS, STEPPED, WHOLE, WIDTHS

OURS, STOCK = "ours, model.fit", "stock Keras"
PAPER, ROBUST = "TextClassifier, paper", "TextClassifier, robust"
_COLUMNS = {
    "training_rate": ("Training, sentences/s", ",.0f"),
    "training_seconds": ("Whole training, s", ".1f"),
    "prediction_rate": ("Prediction, sentences/s", ",.0f"),
    "one_sentence_ms": ("One sentence, ms", ".3g"),
    "peak_mb": ("Peak MB", ",.0f"),
    "accuracy": ("Accuracy", ".1f"),
}


def _values(table: pd.DataFrame, measure: str, contender: str) -> pd.Series:
    chosen = table[(table.measure == measure) & (table.contender == contender)]
    return chosen.value.reset_index(drop=True)


def _spread(values: pd.Series, style: str) -> str:
    if len(values) < 2:
        return "".join(f"{value:{style}}" for value in values)
    low, high = values.quantile([0.25, 0.75]) if len(values) > 5 else (values.min(), values.max())
    return f"{values.median():{style}} ({low:{style}} to {high:{style}})"


def contender_table(table: pd.DataFrame) -> str:
    rows = [
        {"": name}
        | {title: _spread(_values(table, m, name), style) for m, (title, style) in _COLUMNS.items()}
        for name in [*STEPPED, *WHOLE]
        if name in set(table.contender)
    ]
    return publish.markdown_table(pd.DataFrame(rows))


def ratio_table(table: pd.DataFrame) -> str:
    """Each ratio is taken round by round, so that a slow spell of the machine cancels."""

    def ratio(measure: str, top: str, bottom: str, bottom_measure: str = "") -> str:
        ratios = _values(table, measure, top) / _values(table, bottom_measure or measure, bottom)
        return _spread(ratios, ",.0f" if ratios.median() >= 100 else ".2f")

    rate, cold = "prediction_rate", "cold_prediction_rate"
    rows = {
        **{
            f"Training rate ÷ {peer}": ratio("training_rate", OURS, peer)
            for peer in (STOCK, "bucketed Keras", "PyTorch")
        },
        "Step time, λ = 0.01 ÷ λ = 0": ratio("step_rate", "ours, λ = 0", OURS),
        "Step time, λ = 0.01 ÷ no wrapper": ratio("step_rate", "ours, unwrapped", OURS),
        "Step time, 200,000 words ÷ 20,000": ratio("step_rate", OURS, "ours, 200,000 words"),
        **{
            f"Prediction rate{note} ÷ {peer}": ratio(measure, PAPER, peer, rate)
            for measure, note in ((rate, ""), (cold, " just after loading"))
            for peer in (STOCK, "fastText, subwords", "fastText")
        },
        "One sentence: stock Keras's time ÷ ours": ratio("one_sentence_ms", STOCK, PAPER),
        "`robust-repr predict` on one line ÷ `import tensorflow`": ratio(
            "process_seconds", "predict", "import tensorflow"
        ),
        "Robust recipe ÷ paper's: training time": ratio("training_seconds", ROBUST, PAPER),
        "Robust recipe ÷ paper's: prediction rate": ratio(rate, ROBUST, PAPER),
        "Robust recipe ÷ paper's: prediction rate just after loading": ratio(cold, ROBUST, PAPER),
    }
    return publish.markdown_table(pd.DataFrame(rows.items(), columns=["Ratio", "Median (spread)"]))


def floor(table: pd.DataFrame) -> str:
    rate = _values(table, "matmul_gflops", OURS).median()
    words, taps = _values(table, "distinct_words", OURS)[0], sum(WIDTHS) * FILTERS
    forward, backward = 2 * words * 300 * taps / 1e9, 2 * 2 * BATCH * 300 * taps / 1e9
    step = 1000 * BATCH / _values(table, "step_rate", OURS).median()
    return (
        f"On {publish.hardware()}, TensorFlow multiplies large matrices at {rate:.0f} GFLOPS. "
        f"A batch has {words:.0f} distinct words, so a step needs {forward:.2f} GFLOP forward and "
        f"at most {backward:.2f} backward. That sets a floor of "
        f"{1000 * (forward + backward) / rate:.1f} ms, and a step takes {step:.1f} ms."
    )


def sst_run(table: pd.DataFrame) -> str:
    clean, masked = (_values(table, name, "SST run") for name in ("accuracy", "masked_accuracy"))
    return (
        f"Over seeds 0 to 2, `robust-repr run --dataset=sst --lambda=0.01` takes "
        f"{_spread(_values(table, 'process_seconds', 'SST run'), '.0f')} seconds and at most "
        f"{_values(table, 'peak_mb', 'SST run').max():,.0f} MB. It scores {clean.mean():.1f}% "
        f"(sd {clean.std():.1f}) clean and {masked.mean():.1f}% (sd {masked.std():.1f}) at "
        f"α = 0.3. `robust-repr predict` on one line takes "
        f"{_spread(_values(table, 'process_seconds', 'predict'), '.2f')} seconds."
    )


def fill_docs(table: pd.DataFrame) -> None:
    blocks = {"contenders": contender_table, "ratios": ratio_table, "floor": floor, "sst": sst_run}
    for name, make in blocks.items():
        publish.fill("docs/speed.md", name, make(table))
