import numpy as np
import pytest

from robust_repr.errors import InputWarning
from robust_repr.sentence.cache import VectorCache


@pytest.mark.parametrize("obstacle", ["cache", "cache/vectors.db/a folder has its name"])
def test_a_cache_that_cannot_be_used_gives_one_warning(tmp_path, monkeypatch, obstacle):
    (tmp_path / obstacle).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / obstacle).touch()
    monkeypatch.setenv("ROBUST_REPR_CACHE", str(tmp_path / "cache"))
    with pytest.warns(InputWarning, match="Cannot use the cache.*ROBUST_REPR_CACHE") as caught:
        for encoder in ("one", "another"):
            VectorCache(encoder).put({"a": np.ones(2, np.float16)})
            assert VectorCache(encoder).get(["a"]) == {}
    assert len(caught) == 1
