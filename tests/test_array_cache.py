import os
import time

import numpy as np
import pytest
from huggingface_hub import constants

from nextview.meshes.clutter import array_cache

ARRAYS = {"numbers": np.arange(10_000, dtype=np.float64)}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(array_cache, "_MOST_BYTES", 250_000)
    return tmp_path / "nextview"


def test_the_least_lately_used_make_room_unless_they_are_in_use(folder):
    for key in "abcde":
        array_cache.keep(key, ARRAYS)
    for days, key in enumerate("edcba", 2):
        os.utime(folder / f"{key}.npz", (time.time() - days * 86400,) * 2)
    assert np.array_equal(array_cache.recall("a")["numbers"], ARRAYS["numbers"])
    array_cache.keep("f", ARRAYS)
    assert sorted(each.stem for each in folder.iterdir()) == ["a", "e", "f"]
    assert array_cache.recall("b") is None


def test_a_cache_that_cannot_be_written_is_told_of(folder, caplog):
    folder.touch()
    array_cache.keep("a", ARRAYS)
    assert array_cache.recall("a") is None and "Set HF_ASSETS_CACHE" in caplog.text
