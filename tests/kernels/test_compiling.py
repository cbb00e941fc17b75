import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from robust_repr import kernels

CALLEE = "from compiling import compiled\n@compiled\ndef inner(): return {}\n"
CALLER = """
from callee import compiled, inner
@compiled
def outer(): return inner()
print(outer(), sum(outer.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_the_cache_serves_a_caller_until_its_callee_is_edited(tmp_path):
    shutil.copy(Path(kernels.__file__).with_name("compiling.py"), tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)

    def result_and_hits(value):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, tmp_path / "caller.py"], text=True).split()

    assert result_and_hits(1) == ["1", "0"]
    assert result_and_hits(1) == ["1", "1"]
    assert result_and_hits(22) == ["22", "0"]
