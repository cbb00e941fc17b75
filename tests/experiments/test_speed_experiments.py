"""The speed benchmark, in its quick mode."""

import itertools
import sys
from pathlib import Path

import pandas as pd
import pytest

from experiments.speed import predicting, report


def test_ratios_are_taken_within_a_round():
    rows = [("training", "training", "Ours", value) for value in (100, 200, 900)]
    rows += [("training", "training", "Stock Keras", value) for value in (10, 10, 100)]
    table = pd.DataFrame(rows, columns=["part", "measure", "contender", "value"])
    assert report.blocks(table).keys() == {"training"}
    assert "| 10.00 (9.00 to 20.00) |" in report.blocks(table)["training"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It pins processes to cores.")
def test_the_speed_benchmark_measures_once(tmp_path, capsys):
    pytest.importorskip("fasttext")
    from experiments.speed import __main__ as speed

    flags = ["--quick", f"--output_dir={tmp_path}", "--parts", "one_core"]
    flags += [f"--model={Path(__file__).parents[1] / 'releases/0.2.0/robust_cnn.keras'}"]
    speed.main(flags)
    table = pd.read_csv(tmp_path / "speed.csv")
    timed = set(zip(table.measure, table.contender, strict=True))
    assert timed == set(itertools.product(report.RATES, report.FAST[:3]))
    capsys.readouterr()
    speed.main(flags)
    assert "Running" not in capsys.readouterr().out


def test_a_new_text_is_timed_once_and_only_after_a_first_call_on_others():
    calls = []

    class Recorder(predicting.Contender):
        def load(self):
            calls.append("load")
            return calls.append

    contender = Recorder(Path(), predicting.Texts(["a"], ["b", "c"], ["d", "e"], ["f"]))
    contender.stream(), contender.singles(), contender.first()
    assert calls == ["load", ["a"], ["d", "e"], "load", ["a"], ["b"], ["c"], "load", ["f"]]
