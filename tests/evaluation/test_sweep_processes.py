"""Real training, disturbed: a killed sweep and a cluster that loses a worker."""

import contextlib
import json
import os
import subprocess
import sys
import time

import pandas as pd
import pytest

from robust_repr.cli.main import main

pytestmark = pytest.mark.slow

PENALTY = """
import tensorflow as tf

SCALE = tf.constant(0.5)

def l1(probe):
    return SCALE * tf.reduce_sum(tf.abs(probe.gradient), axis=1)
"""
GRID = """
dataset = "sample"
vectors = "vectors.txt"
filters = 4
epochs = 2
lambda = 0.1
penalty = ["l2", "own.py:l1"]
seed = [0, 1]
noise = ["mask", "gaussian"]
alpha = [0, 0.3]
"""
SWEEP = [sys.executable, "-m", "robust_repr", "sweep", "grid.toml"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "own.py").write_text(PENALTY)
    (folder / "grid.toml").write_text(GRID)
    (folder / "vectors.txt").write_text("the 0.1 0.2 0.3\ngood 1.0 0.0 0.5\nbad -1.0 0.0 0.5\n")
    return folder


@pytest.fixture(scope="module")
def undisturbed(home):
    with contextlib.chdir(home):
        assert main(["sweep", "grid.toml", "--workers=1", "--output_dir=calm"]) == 0
    return tables(home / "calm")


@pytest.fixture
def start():
    """Starts processes, and ends those that are left."""
    processes = []

    def call(command, **options):
        processes.append(subprocess.Popen(command, **options))
        return processes[-1]

    yield call
    for process in processes:
        process.kill()
        process.wait()


def tables(folder):
    names = ("results.csv", "history.csv")
    return [pd.read_csv(folder / name, dtype=str).drop(columns="seconds") for name in names]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def assert_same(folder, expected):
    for found, table in zip(tables(folder), expected, strict=True):
        pd.testing.assert_frame_equal(found, table)


def test_the_users_penalty_is_the_one_that_trains(undisturbed):
    results, history = undisturbed
    runs = results.drop_duplicates("run").set_index(["seed", "penalty"])["run"]
    first = history.drop_duplicates("run").set_index("run")["penalty"]
    assert len(runs) == 4
    assert first[runs["0", "l2"]] != first[runs["0", "own.py:l1"]]


def test_a_killed_sweep_leaves_no_worker_and_resumes(home, undisturbed, start, cli):
    psutil = pytest.importorskip("psutil")
    command = [*SWEEP, "--workers=1", "--output_dir=killed"]
    parent = start(command, cwd=home)
    wait_for(lambda: len(list(home.glob("killed/finished/[!.]*.json"))) >= 1)
    children = psutil.Process(parent.pid).children()
    parent.kill()

    def alive(child):
        with contextlib.suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    assert children
    wait_for(lambda: not any(map(alive, children)))
    assert not (home / "killed/summary.csv").exists()
    with contextlib.chdir(home):
        status, _, notes = cli(*command[3:])
    assert status == 0 and " 0 already" not in notes and " 0 to do" not in notes
    assert_same(home / "killed", undisturbed)


def test_a_cluster_that_loses_a_worker(home, undisturbed, start, tmp_path):
    distributed = pytest.importorskip("distributed")
    dask = [sys.executable, "-m", "dask"]
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    # The cluster runs in an empty folder, so it cannot read the penalty or the vectors itself.
    elsewhere = {"cwd": tmp_path, "env": {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}}
    notice = tmp_path / "scheduler.json"
    start([*dask, "scheduler", *local, "--port=0", f"--scheduler-file={notice}"], **elsewhere)
    wait_for(lambda: notice.exists() and notice.read_text().endswith("}"))
    address = json.loads(notice.read_text())["address"]
    command = [*dask, "worker", address, *local, "--nthreads=1", "--no-nanny"]
    workers = {process.pid: process for process in (start(command, **elsewhere) for _ in "ab")}

    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        pids = client.run(os.getpid)
        parent = start([*SWEEP, f"--cluster={address}", "--output_dir=cluster"], cwd=home)
        wait_for(lambda: any(home.glob("cluster/finished/[!.]*.json")))
        busy = wait_for(lambda: [name for name, tasks in client.processing().items() if tasks])
        workers[pids[busy[0]]].kill()
        assert parent.wait(300) == 0
        assert len(client.nthreads()) == 1
    assert_same(home / "cluster", undisturbed)
