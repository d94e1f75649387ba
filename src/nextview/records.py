"""Named arrays as rows of a model file, which are read when they are needed."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np


class Records(Protocol):
    def unpacked(self, index: int) -> bytes: ...


def record_of(arrays: Mapping[str, Any]) -> bytes:
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def arrays_of(records: Records, index: int) -> dict[str, Any]:
    return dict(np.load(io.BytesIO(records.unpacked(index)), allow_pickle=False))
