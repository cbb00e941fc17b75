import gc
import os
import pickle
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="module", autouse=True)
def quick_garbage_collection():
    """Every fit collects garbage, which is far quicker without what earlier files have left."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def corpora():
    """The folder of the benchmark corpora."""
    folder = os.environ.get("ROBUST_REPR_DATA")
    if not folder:
        pytest.skip("needs the benchmark corpora: set ROBUST_REPR_DATA to their folder")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def vector_cache(tmp_path_factory):
    """The test processes share one fresh cache of sentence vectors, and leave the user's alone."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROBUST_REPR_CACHE", str(shared / "cache"))
        yield


@pytest.fixture
def sweeps_in_process(monkeypatch):
    """Sweeps train in this process, which saves importing TensorFlow in a worker for each."""

    def run_here(jobs, count):
        for job in jobs:
            yield job, pickle.loads(job.task())(pickle.loads(job.vectors))

    monkeypatch.setattr("robust_repr.evaluation.sweep.pools.run_locally", run_here)
    monkeypatch.setattr("robust_repr.runtime.configure", lambda threads=None: None)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a random BERT of two layers, which knows the words of `tests.checkpoints`."""
    from tests.checkpoints import write_checkpoint

    return write_checkpoint(tmp_path_factory.mktemp("tiny_encoder"))


@pytest.fixture
def cli(capsys):
    """Runs `robust-repr ARGUMENTS` in this process; returns (status, stdout, stderr)."""
    from robust_repr.cli.main import main

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
