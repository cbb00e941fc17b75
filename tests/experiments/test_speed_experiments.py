"""The scripts on speed and on the robust recipe, in their quick mode."""

import subprocess
import sys

import pandas as pd
import pytest

from experiments import publish, speed_report


def test_ratios_are_taken_within_a_round():
    rows = [("training_rate", speed_report.OURS, value) for value in (100, 200, 900)]
    rows += [("training_rate", speed_report.STOCK, value) for value in (10, 10, 100)]
    table = pd.DataFrame(rows, columns=["measure", "contender", "value"])
    assert "÷ stock Keras | 10.00 (9.00 to 20.00)" in speed_report.ratio_table(table)


@pytest.mark.slow
def test_the_speed_benchmark(tmp_path):
    from experiments import speed

    names = ["ours, model.fit", "bucketed Keras", "TF-IDF"]
    speed.main(["--quick", f"--output_dir={tmp_path}", *(f"--only={name}" for name in names)])
    values = pd.read_csv(tmp_path / "speed.csv").groupby(["measure", "contender"]).value.first()
    assert set(values["prediction_rate"].index) == set(names)
    assert values["accuracy", "TF-IDF"] > 65


@pytest.mark.slow
def test_the_profile(tmp_path):
    # It sets TensorFlow's thread count, which only a fresh process can do.
    command = ["-m", "experiments.speed_profile", "--quick", f"--output_dir={tmp_path}"]
    subprocess.run([sys.executable, *command], cwd=publish.ROOT, check=True)
    times = pd.read_csv(tmp_path / "speed_profile.csv").set_index("part").time
    assert (times[["The backward pass", "Adam", "Looking words up"]] > 0).all()


def test_a_contender_with_a_larger_table_predicts_from_the_ids_that_it_trained_on():
    from experiments.speed_contenders import OnIds
    from robust_repr.data.corpora import load_splits

    split = load_splits("sample")[0]
    plain, spread = OnIds(split, "none"), OnIds(split, "none", rows=5000)
    texts = split.train.texts
    assert {row.tobytes() for row in spread.prepare(texts)} == {row.tobytes() for row in spread.x}
    assert (spread.table[spread.prepare(texts)] == plain.table[plain.prepare(texts)]).all()


@pytest.mark.slow
def test_the_recipe_scripts(corpora, tmp_path):
    from experiments import robust

    flags = ["--quick", f"--output_dir={tmp_path}", "--workers=1"]
    robust.main([*flags, "--parts=ablation"])
    assert set(pd.read_csv(tmp_path / "robust_ablation.csv").naive_bayes) == {0, 1}
    # It sets TensorFlow's thread count, which only a fresh process can do.
    command = [sys.executable, "-m", "experiments.robust_audit", *flags]
    subprocess.run(command, cwd=publish.ROOT, check=True)
    audits = pd.read_csv(tmp_path / "robust_audit.csv")
    assert set(audits[audits.noise == "chat"].model) == {"paper", "robust", "TF-IDF"}
