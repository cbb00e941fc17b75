"""Runs every ```sh block of each guide, in order, in a folder with `reviews.csv` and its run.

- A block after the line `<!-- not tested -->` is skipped.
- A Python or TOML block that starts with a comment such as `# grid.toml` is saved under that name.
- Commands that train get the flags of a tiny model, which the guide's own flags override.
- A block of nothing but `robust-repr` commands runs in this process, and any other in bash.
- A block that ends by starting the server leaves it running, on a free port in place of 8000.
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

import pytest

from robust_repr.cli.main import main
from robust_repr.data.corpora import SAMPLE

ROOT = Path(__file__).parents[2]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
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


def plain_commands(script):
    """The arguments of each command, or None if the script needs a shell."""
    commands = [shlex.split(line, comments=True) for line in script.splitlines() if line.strip()]
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*"|#.*""", "", script)
    if re.search(r"[|<>&;$`*]", unquoted) or any(c[0] != "robust-repr" for c in commands if c):
        return None
    return [command[1:] for command in commands if command]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A folder with the sample as `reviews.csv`, and a finished run on it."""
    folder = tmp_path_factory.mktemp("start")
    shutil.copy(SAMPLE, folder / "reviews.csv")
    with contextlib.chdir(folder):
        [arguments] = plain_commands(cheaper("robust-repr run --data=reviews.csv"))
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
        script = re.sub(r"(?<=:)8000\b|(?<=--port=)8000\b", str(port), cheaper(code))
        script = re.sub(r"repr serve\b(?!.*--port)", rf"\g<0> --port={port}", script)
        if "repr serve" in script.splitlines()[-1]:
            wait_until_listening(port, shell(script))
        elif "<<" not in script and (commands := plain_commands(script)):
            for arguments in commands:
                assert main(arguments) == 0, shlex.join(arguments)
        else:
            assert shell(script).wait(timeout=600) == 0, script
