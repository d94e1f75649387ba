"""The default features: outline, surface pattern and color, as three separate channels.

A new lamp, a camera's white balance or a bad mask each spoil one channel and leave the others,
so the channels are scored apart.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nextview.imaging.normalize import extent_of, normalize

SIDE = 48
_HUES = 7


def describe(rgba: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    """The outline, pattern and color vectors of a cut-out."""
    extent = extent_of(rgba)
    patch = normalize(rgba, extent, SIDE)
    mask, rim, shade, edges, tones, tint, hues, brightness = _measure(patch)
    aspect = np.float32([math.log(extent.width / extent.height)])
    return [
        np.concatenate([mask.ravel() * 0.25, _root(rim), aspect * 2]),
        np.concatenate([shade.ravel() * 0.25, _root(edges) * 2, _root(tones)]),
        np.concatenate([tint.ravel() * 0.5, _root(hues), np.float32([brightness * 0.3])]),
    ]


def _root(histogram: NDArray[np.float32]) -> NDArray[np.float32]:
    """Euclidean distances between these are Hellinger distances between the histograms."""
    return np.sqrt(histogram.ravel() * (1 / (histogram.sum() + 1)))


@njit(cache=True, nogil=True, fastmath=True)
def _between(position: float, bins: int) -> tuple[int, int, float]:
    """The two bins around a position in [0, 1], and the second one's share."""
    place = min(max(position * bins - 0.5, 0.0), bins - 1.0)
    low = int(place)
    return low, min(low + 1, bins - 1), place - low


@njit(cache=True, nogil=True, fastmath=True)
def _vote(cells: np.ndarray, y: float, x: float, layer: int, weight: float) -> None:
    top, bottom, down = _between(y, cells.shape[0])
    left, right, across = _between(x, cells.shape[1])
    cells[top, left, layer] += weight * (1 - down) * (1 - across)
    cells[top, right, layer] += weight * (1 - down) * across
    cells[bottom, left, layer] += weight * down * (1 - across)
    cells[bottom, right, layer] += weight * down * across


@njit(cache=True, nogil=True, fastmath=True)
def _vote_edge(cells: np.ndarray, y: float, x: float, angle: float, weight: float) -> None:
    bins = cells.shape[2]
    place = (angle + 2) * bins
    low = int(place)
    _vote(cells, y, x, low % bins, weight * (low + 1 - place))
    _vote(cells, y, x, (low + 1) % bins, weight * (place - low))


@njit(cache=True, nogil=True, fastmath=True)
def _measure(patch: np.ndarray) -> tuple:
    mask = np.zeros((12, 12, 1), np.float32)
    rim = np.zeros((5, 5, 8), np.float32)
    shade = np.zeros((10, 10, 1), np.float32)
    edges = np.zeros((8, 8, 6), np.float32)
    tones = np.zeros((4, 1, 10), np.float32)
    tint = np.zeros((7, 7, 2), np.float32)
    hues = np.zeros((_HUES, _HUES, 3), np.float32)
    gray = np.zeros((SIDE, SIDE), np.float32)
    area, total, square = 1e-3, 0.0, 0.0
    for row in range(SIDE):
        for col in range(SIDE):
            alpha = patch[row, col, 3] / 255
            if alpha > 0:
                value = (
                    0.3 * patch[row, col, 0] + 0.5 * patch[row, col, 1] + 0.2 * patch[row, col, 2]
                ) / alpha
                gray[row, col] = value
                area += alpha
                total += alpha * value
                square += alpha * value * value
    mean = total / area + 4
    contrast = math.sqrt(max(square / area - (total / area) ** 2, 0.0) + (0.15 * mean) ** 2)
    for row in range(1, SIDE - 1):
        for col in range(1, SIDE - 1):
            y, x = (row + 0.5) / SIDE, (col + 0.5) / SIDE
            above, below = patch[row - 1, col, 3] / 255, patch[row + 1, col, 3] / 255
            left, right = patch[row, col - 1, 3] / 255, patch[row, col + 1, 3] / 255
            if above != below or left != right:
                dx, dy = right - left, below - above
                _vote_edge(
                    rim, y, x, math.atan2(dy, dx) / (2 * math.pi), math.sqrt(dx * dx + dy * dy)
                )
            alpha = patch[row, col, 3] / 255
            if alpha == 0:
                continue
            _vote(mask, y, x, 0, alpha / 16)
            tone = (gray[row, col] + 4 - mean) / contrast
            _vote(shade, y, x, 0, alpha * tone / 23)
            low, high, share = _between(0.5 + tone / 5, 10)
            _vote(tones, y, x, low, alpha * (1 - share))
            _vote(tones, y, x, high, alpha * share)
            dx = (gray[row, col + 1] - gray[row, col - 1]) * min(left, right) ** 2 / contrast
            dy = (gray[row + 1, col] - gray[row - 1, col]) * min(above, below) ** 2 / contrast
            strength = math.sqrt(dx * dx + dy * dy)
            _vote_edge(edges, y, x, math.atan2(dy, dx) / math.pi, strength / (strength + 1.0))
            red, green, blue = (
                float(patch[row, col, 0]),
                float(patch[row, col, 1]),
                float(patch[row, col, 2]),
            )
            light = red + green + blue + 0.5 * mean * alpha
            warm, sunny = (red - green) / light, (0.5 * (red + green) - blue) / light
            _vote(tint, y, x, 0, alpha * warm / 47)
            _vote(tint, y, x, 1, alpha * sunny / 47)
            low, high, share = _between(y, 3)
            u, v = 0.5 + 0.5 * warm / (abs(warm) + 0.3), 0.5 + 0.5 * sunny / (abs(sunny) + 0.3)
            _vote(hues, u, v, low, alpha * (1 - share))
            _vote(hues, u, v, high, alpha * share)
    return mask, rim, shade, edges, tones, tint, hues, math.log(mean)
