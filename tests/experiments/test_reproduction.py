"""The claims' tests on made-up results with known effects, and the committed results."""

import importlib
import itertools
import re

import numpy as np
import pandas as pd
import pytest

from experiments.common import grid
from experiments.common.publish import ROOT
from experiments.paper import claims

pytestmark = pytest.mark.usefixtures("sweeps_in_process")


def invented(effect, spread, slowdown=1.0):
    """Tables where the regulariser adds `effect` × (1 + 10α), and the history of the first."""
    random, rows = np.random.default_rng(0), []
    cases = itertools.product(("mr", "cr"), range(10), claims.SETTINGS, claims.ALPHAS)
    for dataset, fold, (beta, weight), alpha in cases:
        accuracy = 80 + fold + effect * bool(weight) * (1 + 10 * alpha) + random.normal(0, spread)
        rows.append(
            {"dataset": dataset, "test_dataset": dataset, "seed": 0, "fold": fold, "beta": beta}
            | {"lambda": weight, "noise": "mask", "alpha": alpha, "accuracy": accuracy}
            | {"validation_accuracy": beta + weight, "examples": 1, "train_examples": 9}
            | {"best_epoch": 4 * (slowdown if weight else 1) * np.exp(random.normal(0, spread / 9))}
            | {"run": f"{dataset}{fold}/{beta}/{weight}"}
        )
    table = pd.DataFrame(rows)
    epochs = [(run, seconds) for run in table["run"].unique() for seconds in (5, 6, 8)]
    return table, pd.DataFrame(epochs, columns=["run", "seconds"]), table[table["alpha"] == 0]


def test_a_real_effect_holds_at_its_size():
    found = claims.verdicts(*invented(effect=1, spread=0.01, slowdown=1.2))
    assert set(found["verdict"]) == {"holds"}
    assert list(found["ours"]) == pytest.approx([2.5, 3, 4, 1, 1.2], abs=0.02)


def test_no_effect_fails_when_measured_well_and_is_undecided_when_not():
    precise = claims.verdicts(*invented(effect=0, spread=0.01, slowdown=2))
    assert set(precise["verdict"]) == {"does not hold"}
    vague = claims.verdicts(*invented(effect=0, spread=20))
    assert set(vague["verdict"]) == {"cannot be told apart"}


def test_tuning_never_looks_at_test_accuracy():
    table = invented(effect=0, spread=0)[0]
    table.loc[table["beta"] == 0.3, "accuracy"] = 100
    assert claims.tuned(table, claims.DROPOUT).max() == 89


def test_the_papers_own_table_gives_its_count_of_columns():
    assert (claims.lead_by_column(claims.published(1)) > 0).sum() == 15


@pytest.mark.parametrize("number", [1, 2])
def test_every_published_cell_has_all_its_runs(number):
    keys = ["dataset", "test_dataset", "beta", "lambda", "noise", "alpha"]
    ours = grid.read(f"table{number}")
    runs = claims.published(number)[keys].astype({"beta": float}).merge(ours, how="left", on=keys)
    for (dataset, other, *_), count in runs.groupby(keys)["run"].nunique().items():
        assert count == (10 if dataset == other != "sst" else 5)
    assert not ours["vectors"].str.contains("/").any()


@pytest.mark.slow
def test_the_docs_show_the_committed_results(tmp_path):
    pytest.importorskip("matplotlib")
    from experiments.paper import reproduction

    reproduction.main([f"--output_dir={tmp_path}"])
    page = (ROOT / "docs/results/reproduction.md").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("*.png"))) == 4
    shown = dict(re.findall(r"<!-- (\w+) -->\n(.*?)<!-- /\1 -->", page, re.DOTALL))
    written = {path.stem: path.read_text(encoding="utf-8") for path in tmp_path.glob("*.md")}
    del shown["penalty_cost"]  # A timing, which has a script of its own.
    assert "verdicts" in shown
    assert written == shown


@pytest.mark.slow
def test_table1_resumes_from_its_csv_alone(corpora, tmp_path, capsys):
    from experiments.paper import gaussian, table1

    first, second = tmp_path / "first", tmp_path / "second"
    table1.main(["--quick", "--workers=1", f"--output_dir={first}"])
    second.mkdir()
    for path in first.glob("*.csv"):
        (second / path.name).write_bytes(path.read_bytes())
    capsys.readouterr()
    for script in (table1, gaussian):
        script.main(["--quick", f"--output_dir={second}"])
        assert "4 already finished, 0 to do" in capsys.readouterr().err
    for path in first.glob("*.csv"):
        assert (second / path.name).read_text() == path.read_text()
    assert set(grid.read("gaussian", second)["alpha"]) == {0.5, 1, 2}


def run_quickly(script, folder):
    flags = ["--quick", "--workers=1", f"--output_dir={folder}"]
    importlib.import_module(f"experiments.paper.{script}").main(flags)


def checked_results(name, folder):
    """The runs of NAME.csv, whose clean scores must be those of the chosen epoch in its history."""
    results, history = grid.read(name, folder), grid.read(f"{name}_history", folder)
    clean = results[results["alpha"] == 0].drop_duplicates("run").set_index("run")
    chosen = history.set_index(["run", "epoch"]).loc[list(clean["best_epoch"].items())]
    best = history.groupby("run")["val_accuracy"].max()[clean.index]
    assert list(chosen["val_accuracy"]) == list(best) == list(clean["validation_accuracy"])
    if "test_accuracy" in chosen:
        one_example = 100 / clean["examples"].min()  # Vectors are rounded after the last epoch.
        tracked = pytest.approx(list(chosen["test_accuracy"]), abs=1.01 * one_example)
        assert list(clean["accuracy"]) == tracked
    return clean


def distinct(table, *columns):
    return set(table[list(columns)].itertuples(index=False, name=None))


@pytest.mark.slow
def test_table2_trains_on_each_corpus_and_tests_on_the_other(corpora, tmp_path):
    run_quickly("table2", tmp_path)
    runs = checked_results("table2", tmp_path)
    assert distinct(runs, "dataset", "test_dataset", "beta", "lambda") == {
        (*pair, *setting)
        for pair in [("mr", "cr"), ("cr", "mr")]
        for setting in [(0, 0), (0.5, 0.01)]
    }


@pytest.mark.slow
def test_figure1_follows_each_setting_with_no_early_stop(corpora, tmp_path):
    run_quickly("figure1", tmp_path)
    runs = checked_results("figure1", tmp_path)
    assert distinct(runs, "beta", "lambda") == {(0, 0), (0.5, 0), (0, 0.01), (0.5, 0.01)}
    epochs = grid.read("figure1_history", tmp_path).groupby("run")["test_accuracy"].count()
    assert epochs.to_dict() == runs["epochs"].to_dict()


@pytest.mark.slow
def test_best_chance_runs_each_of_its_parts(corpora, tmp_path):
    run_quickly("best_chance", tmp_path)
    expected = {
        "penalty": ("sst", "authors", 1e-3),
        "schedule": ("sst", "authors", 1e-4),
        "sst3": ("sst3", "l2", 1e-3),
    }
    for part, setting in expected.items():
        runs = checked_results(f"best_chance_{part}", tmp_path)
        assert distinct(runs, "dataset", "penalty", "learning_rate") == {setting}

    prior = grid.read("best_chance_prior", tmp_path).iloc[0]
    share = prior["true_positive_share"] / 100
    from_recalls = share * prior["positive_recall"] + (1 - share) * prior["negative_recall"]
    assert share > 0.5 and prior["accuracy"] == pytest.approx(from_recalls, abs=0.02)
