"""Arrays that take seconds to make, kept between runs in a folder that does not only grow."""

from __future__ import annotations

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from nextview.outputs import replacing

_MOST_BYTES = 512 * 2**20
_IN_USE_SECONDS = 24 * 3600
"""Files that were used this lately stay, so a model with many meshes does not evict its own."""


def recall(key: str) -> dict[str, np.ndarray] | None:
    """`None` whatever is wrong, as the arrays can be made anew."""
    path = _path_of(key)
    with suppress(OSError):  # A read-only cache serves as well.
        os.utime(path)
    with suppress(Exception), path.open("rb") as file:
        return dict(np.load(file))
    return None


def keep(key: str, arrays: dict[str, np.ndarray]) -> None:
    path = _path_of(key)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _drop_least_used(path.parent, _MOST_BYTES - sum(each.nbytes for each in arrays.values()))
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
    except OSError as error:
        logging.getLogger("nextview").warning(
            "%s: %s, so this work will be repeated. Set HF_ASSETS_CACHE to another folder.",
            path.parent,
            error.strerror,
        )


def _path_of(key: str) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "nextview", f"{key}.npz")


def _drop_least_used(folder: Path, room: int) -> None:
    files = {}
    for path in folder.glob("*.npz*"):  # With the drafts of processes that were killed.
        with suppress(FileNotFoundError):  # Another process may be making room too.
            files[path] = path.stat()
    for path, status in sorted(files.items(), key=lambda each: -each[1].st_mtime):
        room -= status.st_size
        if room < 0 and status.st_mtime < time.time() - _IN_USE_SECONDS:
            path.unlink(missing_ok=True)
