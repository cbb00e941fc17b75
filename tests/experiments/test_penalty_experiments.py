"""The scripts on penalties and architectures, in their quick mode."""

import pandas as pd
import pytest

from experiments.common import resumable
from experiments.paper import penalty_cost, penalty_depth, transformer


def test_a_stored_run_is_not_repeated(tmp_path):
    calls = []

    def run():
        calls.append(1)
        return pd.DataFrame({"accuracy": [len(calls), 50]})

    found = [resumable.once(tmp_path / "runs.csv", {"lambda": x}, run) for x in (0.1, 1.0, 0.1)]
    assert [rows["accuracy"].tolist() for rows in found] == [[1, 50], [2, 50], [1, 50]]


def test_gains_are_paired_by_seed():
    def rows(accuracies):
        return pd.DataFrame(
            {"seed": seed, "noise": noise, "accuracy": accuracy}
            for seed, accuracy in accuracies.items()
            for noise in penalty_depth.CONDITIONS
        )

    baseline = rows({0: 60, 1: 70, 2: 80})
    assert penalty_depth.cells(rows({2: 84, 0: 65, 1: 76}), baseline)["Clean"] == "**+5.0 ± 2.5**"
    assert penalty_depth.cells(rows({2: 79, 0: 60, 1: 71}), baseline)["Clean"] == "+0.0 ± 2.5"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "column", "values"),
    [
        (penalty_cost, "penalty", {"none", "l2"}),
        (penalty_depth, "noise", set(penalty_depth.CONDITIONS)),
        (transformer, "part", {"validation", "test"}),
    ],
)
def test_the_quick_run_writes_its_table(script, column, values, corpora, tmp_path):
    if script is transformer:
        pytest.importorskip("keras_hub")
    script.main(["--quick", f"--output_dir={tmp_path}"])
    (path,) = tmp_path.glob("*.csv")
    assert set(pd.read_csv(path)[column]) == values
