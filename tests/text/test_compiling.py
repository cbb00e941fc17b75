import shutil
import subprocess
import sys

import pytest

from robust_repr.text.spelling import compiling

CALLEE = "from compiling import jit\n@jit\ndef inner(): return {}\n"
CALLER = """
from callee import jit, inner
@jit
def outer(): return inner()
print(outer(), sum(outer.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_the_cache_serves_a_caller_until_its_callee_is_edited(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)

    def result_and_hits(value):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, tmp_path / "caller.py"], text=True).split()

    assert result_and_hits(1) == ["1", "0"]
    assert result_and_hits(1) == ["1", "1"]
    assert result_and_hits(22) == ["22", "0"]


def test_a_cache_that_cannot_be_written_is_done_without(monkeypatch):
    from numba.core.caching import Cache

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Cache, "load_overload", full)
    monkeypatch.setattr(Cache, "save_overload", full)
    assert compiling.jit(lambda number: number + 1)(1) == 2
