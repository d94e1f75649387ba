"""The best match of each of very many unit vectors among a few, by products in 8 bits."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import RUNTIME, Graph
from nextview.features.byte_graph import in_bytes
from nextview.features.network import Network, session_of

_ZERO, _ROWS = 128, 2048
"""So many rows' products stay in the processor's cache."""


class Codes:
    """(vectors, dimensions), as bytes."""

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        self._steps = np.abs(vectors).max(axis=0) / 127 + np.float32(1e-9)
        self._codes = (np.rint(vectors / self._steps) + _ZERO).astype(np.uint8)

    def peaks(
        self, others: NDArray[np.float32], offsets: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """For each vector, its largest product with one of the `others` plus that one's offset."""
        whole, steps = in_bytes((others * self._steps).T)
        inputs = {"others": np.ascontiguousarray(whole), "steps": steps, "offsets": offsets}
        blocks = np.split(self._codes, range(_ROWS, len(self._codes), _ROWS))
        return np.concatenate([_session().run(None, {"codes": b, **inputs})[0] for b in blocks])


@cache
def _session() -> Network:
    graph = Graph({})
    grids = np.array(1, np.float32), "steps", np.array(_ZERO, np.uint8), np.array(0, np.int8)
    scores = graph("MatMulIntegerToFloat", "codes", "others", *grids, "offsets", domain=RUNTIME)
    peaks = graph("ReduceMax", scores, np.array([1], np.int64), keepdims=0)
    inputs = {"codes": np.uint8, "others": np.int8, "steps": np.float32, "offsets": np.float32}
    return session_of(*graph.finished(inputs, peaks))
