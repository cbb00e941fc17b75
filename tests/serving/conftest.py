import contextlib
import re
import subprocess
import sys

import pandas as pd
import pytest

from robust_repr.cli.main import main
from robust_repr.data.corpora import SAMPLE


@pytest.fixture(scope="package")
def script():
    return "<script>document.title='ran'</script>"


@pytest.fixture(scope="package")
def run(tmp_path_factory, script):
    """The folder of a run whose negative label, and the end of every text, is markup."""
    folder = tmp_path_factory.mktemp("run")
    rows = pd.read_csv(SAMPLE).replace({"label": {"negative": script}})
    rows["text"] += ' "><img src="missing.png">'
    rows.to_csv(folder / "data.csv", index=False)
    flags = "--vectors=none --teacher=none --dimension=16 --filters=8 --epochs=4 --norefit"
    flags += f" --learning_rate=0.02 --data={folder}/data.csv --output_dir={folder}"
    assert main(["run", *flags.split()]) == 0
    return folder


@pytest.fixture(scope="package")
def serving(run):
    """Starts `robust-repr serve` on a free port; yields its process and its address."""
    pytest.importorskip("fastapi")

    @contextlib.contextmanager
    def start(*flags):
        command = [
            sys.executable,
            "-m",
            "robust_repr",
            "serve",
            f"--model={run}",
            "--port=0",
            *flags,
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                line = process.stderr.readline()
                assert line.startswith("Serving on http://127.0.0.1:"), line
                yield process, re.search(r"http://\S+", line)[0]
            finally:
                process.kill()

    return start


@pytest.fixture(scope="package")
def address(serving):
    with serving() as (_, found):
        yield found
