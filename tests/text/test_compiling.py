import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from robust_repr.text import compiling

CALLEE = "from .compiling import kernel\n@kernel\ndef inner(n: int) -> int: return n + {}\n"
PROGRAM = """
from .callee import inner
from .compiling import Program, compiled
def outer(n): return inner(n)
def load():
    compiled(outer)(0)
    return compiled(outer)
PROGRAM = Program(load, compile_seconds=60)
"""
PRELUDE = "import os, sys, time\nfrom toy import compiling\nfrom toy.program import PROGRAM\n"
RESULT_AND_HITS = """
code = PROGRAM.code_for(1)
print(code(0), sum(code.stats.cache_hits.values()))
"""


class Toy:
    """A package with one small program, which runs in processes of its own."""

    def __init__(self, folder):
        self.folder, self.cache = folder / "toy", folder / "cache"
        self.folder.mkdir()
        for name in ("compiling.py", "codes.py"):
            shutil.copy(Path(compiling.__file__).with_name(name), self.folder)
        (self.folder / "__init__.py").touch()
        (self.folder / "program.py").write_text(PROGRAM)
        self.edit(1)

    def edit(self, added):
        (self.folder / "callee.py").write_text(CALLEE.format(added))

    def run(self, code):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(self.cache), "ROBUST_REPR_COMPILE": ""}
        command = [sys.executable, "-c", PRELUDE + code]
        done = subprocess.run(
            command, cwd=self.folder.parent, env=environment, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split(), done.stderr


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


def test_a_small_job_does_not_start_numba(toy):
    assert toy.run("print(PROGRAM.code_for(0.1), 'numba' in sys.modules)")[0] == ["None", "False"]


@pytest.mark.slow
def test_small_calls_go_on_while_another_process_compiles_also_after_a_fork(toy):
    printed, _ = toy.run("""
first = [PROGRAM.code_for(0.4), PROGRAM.code_for(0.4)]
if hasattr(os, "fork") and os.fork():
    sys.exit(os.wait()[1])
for _ in range(1200):
    if code := PROGRAM.code_for(0.01):
        break
    time.sleep(0.1)
print(*first, code(1), sum(code.stats.cache_hits.values()))
""")
    assert printed == ["None", "None", "2", "1"]


@pytest.mark.slow
def test_a_short_job_leaves_a_cache_which_serves_until_a_callee_is_edited(toy):
    assert toy.run("print(PROGRAM.code_for(1))")[0] == ["None"]
    for _ in range(1200):
        if not list(toy.cache.glob("*/*.lock")):
            break
        time.sleep(0.1)
    assert toy.run(RESULT_AND_HITS)[0] == ["1", "1"]
    toy.edit(22)
    assert toy.run("compiling.compile_ahead()" + RESULT_AND_HITS)[0] == ["22", "0"]


@pytest.mark.slow
def test_a_cache_that_can_only_be_read_is_used(toy):
    assert toy.run("print(compiling.compile_ahead())")[0] == [str(toy.cache / "robust_repr")]
    for file in toy.folder.glob("*.py"):
        os.utime(file, (10**9, 10**9))  # Image layers do not keep exact times.
    refuse_writes = """
def refuse(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse)
"""
    assert toy.run(refuse_writes + RESULT_AND_HITS)[0] == ["1", "1"]


@pytest.mark.slow
def test_without_any_cache_a_process_compiles_for_itself_and_ahead_of_time_fails(toy):
    toy.cache.touch()
    printed, _ = toy.run("""
print(PROGRAM.code_for(100)(0))
try:
    compiling.compile_ahead()
except compiling.CompileError as error:
    print("NUMBA_CACHE_DIR" in str(error))
""")
    assert printed == ["1", "True"]


@pytest.mark.slow
def test_a_failure_to_compile_warns_once(toy):
    toy.edit("len(os.sep.nothing)")
    printed, errors = toy.run("print(PROGRAM.code_for(100), PROGRAM.code_for(100))")
    assert (printed, errors.count("Numba could not compile")) == (["None", "None"], 1)
