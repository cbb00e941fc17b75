"""The speed benchmark, in its quick mode."""

import sys

import pandas as pd
import pytest

from experiments.speed import report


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
    speed.main(flags)
    table = pd.read_csv(tmp_path / "speed.csv")
    for measure in ("new_process", "first", "warm", "typos"):
        assert report.ratio(table, "one_core", measure, "fastText").item() > 0
    capsys.readouterr()
    speed.main(flags)
    assert "Running" not in capsys.readouterr().out
