"""Which faces a point lies near, and what margin is to be expected between them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nextview.kernels import kernel
from nextview.turntable.manifold import FLAT, Manifold

_COARSE_DIMENSIONS = 16
_FEWEST, _MOST, _NEAR, _TIE = 5, 128, 1.5, 0.03
_TYPICAL_MISFIT = 0.7
_SAME, ALIKE = 0.15, 0.45
"""Expected margins up to which none is believed, and from which all is."""


class Sighting(NamedTuple):
    """A face's prediction at some nodes."""

    means: NDArray[np.float32]
    """(..., channels, dimensions)."""
    variance: NDArray[np.float32]
    """(..., channels)."""


class Shortlister:
    """Finds the faces worth scoring, from the strongest few dimensions of every photo."""

    def __init__(self, manifolds: Sequence[Manifold], channels: int) -> None:
        counts = [len(manifold.points) for manifold in manifolds]
        self._starts, self._channels = np.cumsum([0, *counts]), channels
        self._coarse = np.zeros((self._starts[-1], channels * _COARSE_DIMENSIONS), np.float32)
        for manifold, start, count in zip(manifolds, self._starts, counts, strict=False):
            leading = manifold.points[:, :, :_COARSE_DIMENSIONS].reshape(count, -1)
            self._coarse[start : start + count, : leading.shape[1]] = leading

    def __call__(self, point: NDArray[np.float32]) -> list[int]:
        leading = np.ascontiguousarray(point[:, :_COARSE_DIMENSIONS]).ravel()
        distances = _nearest(leading, self._coarse, self._starts) / self._channels
        near = np.count_nonzero(distances < _NEAR * distances.min() + _TIE)
        return distances.argsort()[: min(_FEWEST + 2 * near, _MOST)].tolist()


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def expected_margins(
    means: np.ndarray, variance: np.ndarray, channel_weights: np.ndarray
) -> NDArray[np.float32]:
    """(views, truth, rival): the margin in score that a typical frame of one has over the other."""
    views, count, channels, dimensions = means.shape
    margins = np.zeros((views, count, count), np.float32)
    for view in range(views):
        for one in range(count):
            for other in range(one):
                margin = 0.0
                for channel in range(channels):
                    shared = (variance[view, one, channel] + variance[view, other, channel]) / 2
                    apart = np.float32(0)
                    for d in range(dimensions):
                        apart += (
                            means[view, one, channel, d] - means[view, other, channel, d]
                        ) ** 2
                    ratio = np.float32(1 + apart / ((_TYPICAL_MISFIT + FLAT) * shared))
                    margin += channel_weights[channel] * math.log(ratio)
                margins[view, one, other] = margins[view, other, one] = (
                    margin / channel_weights.sum()
                )
    return margins


def trust(expected_margin: NDArray[np.float32]) -> NDArray[np.float32]:
    """From 0 to 1, how much a margin counts.

    Between look-alikes it comes from the accidents of their photos, which every frame repeats.
    """
    return np.minimum(np.maximum((expected_margin - _SAME) / (ALIKE - _SAME), 0), 1)


@kernel
def _nearest(point: np.ndarray, coarse: np.ndarray, starts: np.ndarray) -> np.ndarray:
    distances = np.zeros(len(starts) - 1, np.float32)
    for face in range(len(distances)):
        least = np.float32(1e30)
        for photo in range(starts[face], starts[face + 1]):
            total, row = np.float32(0), coarse[photo]
            for d in range(len(point)):
                total += (point[d] - row[d]) ** 2
            least = min(least, total)
        distances[face] = least
    return distances
