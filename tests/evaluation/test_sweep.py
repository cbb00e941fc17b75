"""Sweeps with real worker processes. A cheap function trains, so TensorFlow stays out."""

import dataclasses
import errno
import functools
import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import pandas as pd
import pytest

from robust_repr import fitting
from robust_repr._core import functions
from robust_repr._core.functions import load_function
from robust_repr.data.examples import Examples, Split
from robust_repr.errors import InputError, InputWarning
from robust_repr.evaluation.sweep import Run, grid, plan, pools, sweep, worker
from robust_repr.settings import Settings

PART = Examples(["good film", "bad film"], ["yes", "no"], [1, 2])
SPLIT = Split("toy", "toy", 0, PART, PART, PART)
CRASH, FAIL, WARN, GROW, EXIT = 7, 8, 9, 10, 11
FIXTURE = Path(__file__).parents[1] / "releases/format_1/sweep_v1"


def pretend(packed_run, revision, vectors):
    run = pickle.loads(packed_run)
    settings = run.settings
    print("Users' functions print things.")
    if settings.seed == CRASH:
        os._exit(3)
    if settings.seed == EXIT:
        sys.exit("Enough.")
    if settings.seed == GROW:
        sys.ballast = b"x" * 400_000_000
        time.sleep(1.1)  # loky looks at most once a second.
    if settings.seed == FAIL:
        raise InputError("Training diverged.")
    if settings.seed == WARN:
        warnings.warn("Few words are known.", InputWarning, stacklevel=1)
    score = 50 + settings.seed + 10 * settings.beta
    if callable(settings.penalty):
        score = settings.penalty(1)
    shared = {"examples": 2, "train_examples": 2, "process": os.getpid()}
    shared |= {"threads": os.environ["OMP_NUM_THREADS"], "words": vectors and len(vectors.words)}
    if isinstance(run.split.test.labels[0], tuple):
        shared |= {"micro_f1": 70.0, "macro_f1": 60.0 + settings.beta}
    rows = [{"alpha": alpha, "accuracy": score - alpha, **shared} for _, alpha in run.noises]
    return {"results": rows, "history": [{"epoch": 1}]}


@pytest.fixture(autouse=True)
def cheap_training(monkeypatch, tmp_path):
    monkeypatch.setattr(plan, "train", pretend)
    monkeypatch.chdir(tmp_path)


def runs(**axes):
    return [Run(SPLIT, each, [("mask", 0.0)]) for each in grid(**{"vectors": "none", **axes})]


def key(run):
    return plan.prepare([run])[0].key


def test_a_teacher_is_keyed_by_its_code_or_content_and_not_by_its_name():
    def keys(content, constant):
        Path("a.keras").write_text(content)
        Path(f"t{constant}.py").write_text(f"def teach(texts): return {constant}")
        teachers = ["a.keras", f"t{constant}.py:teach", f"tfidf+t{constant}.py:teach"]
        return [key(run) for run in runs(teacher=teachers)]

    first = keys("old", 1)
    assert keys("old", 1) == first and not set(keys("new", 2)) & set(first)
    shutil.move("a.keras", "b.keras")
    assert key(*runs(teacher="b.keras")) == keys("new", 2)[0]


def test_multi_label_data_is_summarised_by_macro_f1(cli):
    cells = ["a|b", "a", "b", ""] * 10
    Path("tags.csv").write_text(
        "text,label\n" + "".join(f"t{i},{c}\n" for i, c in enumerate(cells))
    )
    flags = "--data=tags.csv --label_separator=| --vectors=none --beta=0,0.5 --alpha=0 --workers=1"
    status, out, _ = cli("sweep", *flags.split())
    assert status == 0 and "Macro-F1 in percent" in out
    summary = pd.read_csv("runs/sweep/summary.csv")
    assert (list(summary["macro_f1"]), list(summary["difference"])) == ([60, 60.5], [0, 0.5])


def test_grid_crosses_axes_with_listed_settings():
    found = grid([{}, {"beta": 0.5}, {"beta": [0, 0.7]}], seed=range(2), beta=0)
    assert [(s.seed, s.beta) for s in found] == [(s, b) for b in (0, 0.5, 0.7) for s in (0, 1)]
    assert [s.widths for s in grid(widths=[2, 3])] == [(2, 3)]
    assert [s.widths for s in grid(widths=[[2], [3]])] == [(2,), (3,)]
    with pytest.raises(InputError, match="lambda has no values"):
        grid(lambda_=[])


def test_workers_are_reused_and_have_one_thread():
    results = sweep(runs(seed=range(5)), "out", workers=1).results
    assert list(results["accuracy"]) == [50, 51, 52, 53, 54]
    assert results["process"].nunique() == 1
    assert set(results["threads"]) == {"1"}


@pytest.mark.slow
def test_a_worker_that_has_grown_is_replaced_and_gets_the_vectors_again(recwarn):
    Path("a.txt").write_text("good 1.0 0.0\nbad 0.0 1.0\nfilm 1.0 1.0\n")
    results = sweep(runs(vectors="a.txt", seed=[0, GROW, 1]), "out", workers=1).results
    first, grown, last = results["process"]
    assert first == grown != last
    assert list(results["words"]) == [3, 3, 3]
    assert not [warning for warning in recwarn if "loky" in warning.filename]


@pytest.mark.slow
def test_a_worker_that_had_a_progress_bar_ends_without_a_warning():
    program = """
import pickle, cloudpickle, tqdm
from robust_repr.evaluation.sweep.worker import Worker
worker, task = Worker(), lambda _: {"bar": list(tqdm.tqdm([1], disable=True))}
print(worker.call(cloudpickle.dumps(task), pickle.dumps(None))["bar"])
worker.close()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[1]\n", "")


def test_workers_are_dealt_the_listed_gpus_in_turn(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    lists = [worker.environment(number)["CUDA_VISIBLE_DEVICES"] for number in range(3)]
    assert lists == ["2,5", "5,2", "2,5"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert "CUDA_VISIBLE_DEVICES" not in worker.environment(1)


def test_a_daemon_such_as_a_dask_worker_can_train(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    monkeypatch.setattr(pools, "_dask_thread", threading.local())
    (job,) = plan.prepare(runs())
    assert pools._call(job.task(), job.vectors)["results"][0]["accuracy"] == 50
    pools._dask_thread.worker.close()


def test_resuming_trains_only_what_is_new_and_returns_only_what_is_asked():
    first = sweep(runs(seed=[0, 1]), "out", workers=2).results
    lines = []
    second = sweep(runs(seed=[1, 2]), "out", progress=lines.append).results
    assert list(second["seed"]) == [1, 2]
    assert second["process"][0] == first["process"][1]
    assert lines[0] == "2 runs: 1 already finished, 1 to do."
    assert "left] toy seed=2 52.0%" in lines[1]


def test_a_failure_and_a_crash_cost_one_run_each_and_are_not_stored():
    outcome = sweep(runs(seed=[0, CRASH, FAIL, EXIT, 1]), "out", workers=1)
    assert list(outcome.results["seed"]) == [0, 1]
    assert outcome.failures[0].startswith("toy seed=7: Its process ended with EXIT(3)")
    assert outcome.failures[1] == "toy seed=8: Training diverged."
    assert outcome.failures[2] == "toy seed=11: SystemExit: Enough."
    assert len(list(Path("out/finished").iterdir())) == 2


def test_a_workers_warning_is_given_once():
    with pytest.warns(InputWarning, match="Few words") as caught:
        sweep(runs(seed=WARN, beta=[0, 0.5]), "out", workers=1)
    assert len(caught) == 1


def test_an_interrupted_sweep_hands_over_what_it_has():
    def interrupt(line):
        if line.startswith("[2/"):
            raise KeyboardInterrupt

    saved = []
    with pytest.raises(KeyboardInterrupt):
        sweep(runs(seed=range(5)), "out", workers=1, progress=interrupt, checkpoint=saved.append)
    assert list(saved[-1].results["seed"]) == [0, 1]


def test_the_key_follows_everything_that_decides_a_result(monkeypatch):
    (run,) = runs()
    other = dataclasses.replace(PART, labels=["no", "yes"])
    changes = [
        {},
        {"settings": Settings(vectors="none", epochs=3)},
        {"noises": [("mask", 0.1)]},
        {"noises": [("delete", 0.0)]},
        {"track_test": True},
        *({"split": dataclasses.replace(SPLIT, **{p: other})} for p in ("train", "validation")),
        {"split": dataclasses.replace(SPLIT, test=other)},
    ]
    keys = [key(dataclasses.replace(run, **change)) for change in changes]
    monkeypatch.setattr(fitting, "REVISION", fitting.REVISION + 1)
    assert len({*keys, key(run)}) == len(changes) + 1


def test_vectors_count_by_content_and_reach_the_workers():
    for name, last in (("a.txt", 1), ("b.txt", 1), ("c.txt", 2)):
        Path(name).write_text(f"good 1.0 0.0\nbad 0.0 {last}.0\nfilm 1.0 1.0\n")
    a, b, c = (runs(vectors=name)[0] for name in ("a.txt", "b.txt", "c.txt"))
    assert key(a) == key(b) != key(c)
    results = sweep([*runs(vectors="a.txt", seed=[0, 1]), *runs()], "out", workers=1).results
    assert list(results["words"].fillna(0)) == [3, 3, 0]
    assert sweep([b], "out").results["vectors"][0] == "b.txt"


def test_a_stored_run_of_version_1_is_still_found(monkeypatch):
    monkeypatch.setattr(fitting, "REVISION", 1)
    shutil.copytree(FIXTURE, "out/finished")
    assert list(sweep(runs(beta=0.5), "out").results["accuracy"]) == [12.5]


def test_a_damaged_run_is_repeated_and_a_newer_one_refused():
    sweep(runs(), "out")
    (path,) = Path("out/finished").iterdir()
    path.write_text(path.read_text()[:40])
    with pytest.warns(InputWarning, match="damaged"):
        assert list(sweep(runs(), "out").results["accuracy"]) == [50]
    path.write_text(json.dumps({"version": 99}))
    with pytest.raises(InputError, match="newer"):
        sweep(runs(), "out")


def test_a_function_changes_with_its_helpers_and_constants_but_not_its_neighbours():
    source = "SCALE = 2\ndef helper(x): return x + 1\ndef mine(x): return SCALE * helper(x)\n"

    def fingerprint(text):
        Path("own.py").write_text(text)
        return functions.fingerprint(load_function("own.py:mine"))

    assert fingerprint(source) == fingerprint(f"# A note.\ndef other(): pass\n{source}")
    edits = [source, *(source.replace(*edit) for edit in ("23", "+-", "*/", "14"))]
    assert len(set(map(fingerprint, edits))) == len(edits)


def test_closures_partials_and_objects_are_told_apart():
    class Scaled:
        def __init__(self, by):
            self.by = by

        def __call__(self, x):
            return x * self.by

    def closure(by):
        return lambda x: x * by

    penalties = [closure(2), closure(3), Scaled(4), Scaled(5)]
    penalties += [functools.partial(max, 6), functools.partial(max, 7)]
    results = sweep(runs(penalty=penalties), "out", workers=1).results
    assert list(results["accuracy"]) == [2, 3, 4, 5, 6, 7]
    assert results["penalty"].nunique() == 6


def test_a_module_travels_without_its_file(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_penalties.py").write_text("def helper(): return 42\ndef mine(x): return helper()\n")
    (job,) = plan.prepare(runs(penalty="own_penalties:mine"))
    task = job.task()
    Path("own_penalties.py").unlink()
    child = worker.Worker()
    assert child.call(task, job.vectors)["results"][0]["accuracy"] == 42
    child.close()


def test_a_function_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match="Cannot send your function"):
        sweep(runs(penalty=lambda x: lock.locked()), "out")


def test_command_with_a_toml_file_and_a_flag_over_it(cli):
    Path("grid.toml").write_text(
        'dataset = "sample"\nvectors = "none"\nseed = [0, 1, 2]\nalpha = [0, 0.3]\n'
        "[[settings]]\n[[settings]]\nbeta = 0.5\nlambda = 0.01\n"
    )
    status, out, _ = cli("sweep", "grid.toml", "--seed=0,1", "--output_dir=out")
    results, summary = pd.read_csv("out/results.csv"), pd.read_csv("out/summary.csv")
    assert status == 0 and "55.5 ± 6.4" in out
    assert len(results) == 8 and set(results["seed"]) == {0, 1}
    assert list(summary["difference"]) == pytest.approx([0, 5, 0, 5])
    assert set(pd.read_csv("out/history.csv")["run"]) == set(results["run"])
    assert "4 already finished" in cli("sweep", "grid.toml", "--seed=0,1", "--output_dir=out")[2]


def test_command_on_a_users_file_reports_a_failed_run(cli):
    rows = [f"text number {i},{'ab'[i % 2]}" for i in range(40)]
    Path("own.csv").write_text("\n".join(["text,label", *rows]))
    status, _, err = cli("sweep", "--data=own.csv", "--vectors=none", f"--seed=0,1,{FAIL}")
    results = pd.read_csv("runs/sweep/results.csv")
    assert status == 1 and "1 run(s) failed" in err
    assert results["test_part"].nunique() == 2


def test_repeated_list_flags_add_up(cli):
    for name, count in (("a", 30), ("b", 20)):
        rows = [f"text {name} {i},{'ab'[i % 2]}" for i in range(count)]
        Path(f"{name}.csv").write_text("\n".join(["text,label", *rows]))
    repeats = "--data=a.csv --data=b.csv --seed=0 --seed=1,2 --noise=mask --noise=case --alpha=0"
    assert cli("sweep", *repeats.split(), "--vectors=none", "--workers=1")[0] == 0
    results = pd.read_csv("runs/sweep/results.csv")
    assert set(results["dataset"]) == {"a.csv+b.csv"}
    assert set(results["seed"]) == {0, 1, 2}
    assert set(results["noise"]) == {"mask", "case"}


def test_command_names_only_the_settings_that_the_recipe_does_not_imply(cli):
    flags = ["--dataset=sample", "--vectors=none", "--workers=1", "--recipe=paper,robust"]
    status, out, err = cli("sweep", *flags, "--refit=true,false")
    assert status == 0
    for shown in (out, err):
        assert "recipe" in shown and "refit" in shown and "calibrate" not in shown


def test_a_full_disk_leaves_the_earlier_tables_together(cli, monkeypatch):
    arguments = ("sweep", "--dataset=sample", "--vectors=none", "--workers=1")
    assert cli(*arguments)[0] == 0
    before = {path: path.read_bytes() for path in Path("runs/sweep").glob("*.csv")}

    def write_until_full(path, table):
        if path.name == "history.csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        table.to_csv(path)

    monkeypatch.setattr("robust_repr.cli.sweep.write_csv", write_until_full)
    status, _, err = cli(*arguments, "--seed=0,1")
    assert status == 2 and "No space left" in err
    assert {path: path.read_bytes() for path in Path("runs/sweep").glob("*.csv")} == before


def test_command_keeps_results_that_are_not_a_sweeps(cli):
    Path("results.csv").write_text("mine")
    arguments = ("sweep", "--dataset=sample", "--vectors=none", "--output_dir=.")
    assert cli(*arguments)[0] == 2 and Path("results.csv").read_text() == "mine"
    assert cli(*arguments, "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "toml", "cause"),
    [
        ("", "", "either --dataset"),
        ("--dataset=sst,nope", "", "nope"),
        ("--dataset=sst --lambda=0,nan", "", "--lambda"),
        ("--dataset=sst --alpha=1.5", "", "--alpha"),
        ("--dataset=sst --noise=hiss", "", "hiss"),
        ("--dataset=sst --workers=0", "", "--workers"),
        ("--dataset=sst --workers=2 --cluster=x", "", "--cluster"),
        ("--dataset=mr --test_dataset=sst", "", "share"),
        ("--data=x.csv --folds=2", "", "--folds can be used only with --dataset"),
        ("missing.toml", "", "missing.toml"),
        ("g.toml", "dataset = ", "line 1|end of document"),
        ("g.toml", "lamda = 1", "lamda"),
        ("g.toml", "dataset = 3", "dataset cannot be"),
        ("g.toml", "dataset = 'sst'\nbeta = 'a'", "beta"),
        ("g.toml", "dataset = 'sst'\nbeta = []", "no values"),
        ("g.toml", "[settings]\nbeta = 0.5", "[[settings]]"),
        ("g.toml", "[[settings]]\ndataset = 'sst'", "under [[settings]]"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, toml, cause):
    Path("g.toml").write_text(toml)
    status, _, err = cli("sweep", *arguments.split())
    assert status == 2 and err.count("\n") == 1
    assert any(part in err for part in cause.split("|"))
