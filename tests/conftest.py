import os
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


@pytest.fixture(scope="session")
def corpora():
    """The folder of the benchmark corpora."""
    folder = os.environ.get("ROBUST_REPR_DATA")
    if not folder:
        pytest.skip("needs the benchmark corpora: set ROBUST_REPR_DATA to their folder")
    return Path(folder)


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
