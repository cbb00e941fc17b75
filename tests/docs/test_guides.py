"""Runs every ```sh block of each guide and of the README, in order.

- Each page starts in a folder that holds `reviews.csv` and a finished run on it, `runs/reviews`.
- A block after the line `<!-- not tested -->` is skipped. So are `pip` and `pytest`.
- A Python or TOML block that starts with a comment such as `# grid.toml` is saved under that name.
- Commands that train get the flags of a tiny model, which the guide's own flags override.
- A plain `robust-repr` command runs in this process, and anything else in bash.
- A server stays up for the rest of the page, on a free port in place of 8000.
"""

import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from robust_repr.cli.main import main
from robust_repr.data.corpora import SAMPLE

ROOT = Path(__file__).parents[2]
GUIDES = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
TINY = "--vectors=none --dimension=16 --filters=8"
CHEAPER = {
    "run": f"{TINY} --teacher_texts=1000 --learning_rate=0.02 --epochs=2",
    "sweep": f"{TINY} --epochs=1 --workers=1",
    "suspects": "--vectors=none",
    "suggest": "--vectors=none",
}
BLOCK = re.compile(r"^(<!-- not tested -->\n)?```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sweeps_in_process")]


def cheaper(script):
    def with_flags(found):
        given = set(re.findall(r"--\w+", found[0]))
        added = [each for each in CHEAPER[found[2]].split() if each.split("=")[0] not in given]
        return " ".join([found[1], *added]) + found[3]

    return re.sub(rf"(repr ({'|'.join(CHEAPER)}))\b(.*)", with_flags, script.replace("\\\n", ""))


def steps(script):
    """The script's lines if each is a command by itself, and otherwise the script as one step."""
    lines = [line for line in script.splitlines() if line.strip() and not line.startswith("#")]
    with contextlib.suppress(ValueError):  # A quotation runs over several lines.
        firsts = [shlex.split(line, comments=True)[0] for line in lines]
        shares_state = re.search(r"<<|[&|]$|^\s|^\w+=", "\n".join(lines), re.MULTILINE)
        if not shares_state and {"cd", "export", "for", "source", "if"}.isdisjoint(firsts):
            return lines
    return [script]


def plain_arguments(step):
    """The arguments of a `robust-repr` command, or None if the step needs a shell."""
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*"|#.*""", "", step)
    if step.startswith("robust-repr ") and not re.search(r"[|<>&;$`*\n]", unquoted):
        return shlex.split(step, comments=True)[1:]
    return None


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A folder with the sample as `reviews.csv`, and a finished run on it."""
    folder = tmp_path_factory.mktemp("start")
    shutil.copy(SAMPLE, folder / "reviews.csv")
    with contextlib.chdir(folder):
        arguments = plain_arguments(cheaper("robust-repr run --data=reviews.csv"))
        assert main([*arguments, "--output_dir=runs/reviews"]) == 0
    return folder


@pytest.fixture
def shell(tmp_path_factory):
    """Starts a script in bash. Whatever it leaves running is ended after the test."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), "no_proxy": "127.0.0.1"}
    prelude = f'robust-repr() {{ "{sys.executable}" -m robust_repr "$@"; }}\n'
    started = []

    def call(script):
        command = ["bash", "-e", "-o", "pipefail", "-c", prelude + script]
        options = {"env": environment, "stdin": subprocess.DEVNULL, "start_new_session": True}
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield call
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def wait_until_listening(port, process):
    for _ in range(1200):
        assert not process.poll(), "the server failed"
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    pytest.fail("the server did not start")


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_the_commands_of_the_guide_run(guide, start, shell, tmp_path, monkeypatch, request):
    blocks = BLOCK.findall(guide.read_text(encoding="utf-8"))
    monkeypatch.chdir(shutil.copytree(start, tmp_path / "work"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for is_skipped, language, code in blocks:
        if name := re.match(r"# ([\w-]+\.(?:py|toml))\n", code):
            Path(name[1]).write_text(code, encoding="utf-8")
        if is_skipped or language != "sh":
            continue
        if "--dataset=" in code:
            request.getfixturevalue("corpora")
        if re.search(r"--output_dir=runs/reviews(?=\s)(?!.*--overwrite)", code):
            shutil.rmtree("runs/reviews")  # This guide makes the run itself.
        code = re.sub(r"^(pip install .*?(&& |$)|pytest.*)", "", code, flags=re.MULTILINE)
        code = re.sub(r"^python -m robust_repr[ .]", "robust-repr ", code, flags=re.MULTILINE)
        script = re.sub(r"(?<=:)8000\b|(?<=--port=)8000\b", str(port), cheaper(code))
        script = re.sub(r"repr serve\b(?!.*--port)", rf"\g<0> --port={port}", script)
        for step in steps(script):
            if "repr serve" in step.splitlines()[-1]:
                wait_until_listening(port, shell(step))
            elif arguments := plain_arguments(step):
                assert main(arguments) == 0, step
            else:
                assert shell(step).wait(timeout=600) == 0, step
    if guide.name == "README.md":
        results = [pd.read_csv(path) for path in Path("runs").glob("*/results.csv")]
        assert len(results) > 1 and all(table["accuracy"].max() > 55 for table in results)
