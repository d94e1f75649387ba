"""The default features: outline, surface pattern and color, as three separate channels.

A new lamp, a camera's white balance or a bad mask each spoil one channel and leave the others,
so the channels are scored apart. Pixels vote into fine cells, which are then pooled smoothly.
"""

from __future__ import annotations

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.imaging.normalize import extent_of, normalize, without_holes
from nextview.kernels import helper, kernel

WEIGHTS = (0.6, 1.2, 1.0)
"""Of outline, pattern and color. Bad masks make the outline the least reliable."""
_CELLS, _CELL = 16, 3
_SIDE = _CELLS * _CELL
_GAP_GRAY = 25
_GAP = np.ones((7, 7), np.uint8)
_RIM_BINS, _EDGE_BINS, _TONE_BINS, _HUE_BINS = 8, 6, 10, 7
# The layers of a cell.
_MASK, _SHADE, _TINT, _RIM = 0, 1, 2, 4
_EDGES = _RIM + _RIM_BINS
_LAYERS = _EDGES + _EDGE_BINS


def describe(rgba: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    """The outline, pattern and color vectors of a cut-out."""
    extent = extent_of(rgba)
    patch = normalize(rgba, extent, _SIDE)
    # A band in the backdrop's color cuts a gap, which another backdrop would not.
    solid = without_holes(patch)
    closed = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _GAP, borderValue=(0,))
    cells, tones, hues, brightness = _measure(patch, cv2.max(solid, closed))
    outline = (
        _pooled(cells[_MASK:_SHADE], _pooling(12), 0.25),
        _root(_pooled(cells[_RIM:_EDGES], _pooling(5), 1.0), 1.0),
        [2 * extent.stretch],
    )
    pattern = (
        _pooled(cells[_SHADE:_TINT], _pooling(10), 0.25),
        _root(_pooled(cells[_EDGES:], _pooling(8), 1.0), 2.0),
        _root(_pooling(4).dot(tones).ravel(), 1.0),
    )
    color = (
        _pooled(cells[_TINT:_RIM], _pooling(7), 0.5),
        _root(_pooling(3).dot(hues).ravel(), 1.0),
        [0.3 * math.log(brightness)],
    )
    return [np.concatenate(parts, dtype=np.float32) for parts in (outline, pattern, color)]


@kernel
def _pooled(layers: np.ndarray, pooling: np.ndarray, scale: float) -> np.ndarray:
    """From (layers, _CELLS, _CELLS) to coarser layers, flattened."""
    side = len(pooling)
    pooled, band = np.zeros(len(layers) * side**2, np.float32), np.zeros(_CELLS, np.float32)
    for row in range(len(layers) * side):
        for y in range(_CELLS):
            weight = np.float32(scale) * pooling[row % side, y]
            if weight > 0:
                for x in range(_CELLS):
                    band[x] += weight * layers[row // side, y, x]
        for column in range(side):
            total = np.float32(0)
            for x in range(_CELLS):
                total += pooling[column, x] * band[x]
            pooled[row * side + column] = total
        for x in range(_CELLS):
            band[x] = 0
    return pooled


@cache
def _pooling(side: int) -> NDArray[np.float32]:
    """(side, _CELLS): overlapping triangles that turn the cells' sums into means by the pixel."""
    places = ((np.arange(_CELLS) + 0.5) * side / _CELLS - 0.5).clip(0, side - 1)
    weights = np.maximum(1 - np.abs(places - np.arange(side)[:, None]), 0)
    return (weights / weights.sum(axis=1, keepdims=True) / _CELL).astype(np.float32)


@kernel
def _root(histogram: np.ndarray, scale: float) -> np.ndarray:
    """Euclidean distances between these are Hellinger distances between the histograms."""
    total = np.float32(0.03)
    for count in histogram:
        total += count
    for at in range(len(histogram)):
        histogram[at] = np.float32(scale) * math.sqrt(max(histogram[at], np.float32(0)) / total)
    return histogram


@helper
def _between(position: float, bins: int) -> tuple[int, float]:
    """The lower of the two bins around a position in [0, 1], and the upper one's share."""
    place = min(max(position * bins - 0.5, 0.0), bins - 1.001)
    return int(place), place - int(place)


@helper
def _turns(dx: float, dy: float) -> float:
    """A direction as a share of a turn, from 0 to 1; good to half a degree, and fast."""
    ratio = (abs(dx) - abs(dy)) / (abs(dx) + abs(dy) + 1e-9)
    quarter = 0.125 + (0.03124 * ratio * ratio - 0.15624) * ratio
    half = quarter if dx >= 0 else 0.5 - quarter
    return half if dy >= 0 else 1 - half


@kernel
def _measure(
    patch: np.ndarray, solid: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """A hole or gap is missing from the mask's layer, and dark gray in all others."""
    cells = np.zeros((_LAYERS, _CELLS, _CELLS), np.float32)
    tones = np.zeros((_CELLS, _TONE_BINS), np.float32)
    hues = np.zeros((_CELLS, _HUE_BINS * _HUE_BINS), np.float32)
    planes = np.zeros((3, _SIDE, _SIDE), np.float32)
    alphas, grays, insides = planes[0], planes[1], planes[2]
    for y in range(_SIDE):
        for x in range(_SIDE):
            alphas[y, x] = solid[y, x] / 255
    area, total, square = 1e-3, 0.0, 0.0
    for y in range(1, _SIDE - 1):
        for x in range(1, _SIDE - 1):
            alpha = alphas[y, x]
            if alpha > 0:
                # The outline's pixels carry shadow and glare, so they count little.
                core = min(alphas[y - 1, x], alphas[y + 1, x], alphas[y, x - 1], alphas[y, x + 1])
                inside = alpha * (0.15 + 0.85 * core * core)
                gray = (0.3 * patch[y, x, 0] + 0.5 * patch[y, x, 1] + 0.2 * patch[y, x, 2]) / alpha
                gray = math.sqrt(gray + 8 + _GAP_GRAY * (alpha - patch[y, x, 3] / 255))
                grays[y, x], insides[y, x] = gray, inside
                area += inside
                total += inside * gray
                square += inside * gray * gray
    mean = max(total / area, 2.0)
    contrast = math.sqrt(max(square / area - mean * mean, 0.0) + (0.07 * mean) ** 2 + 0.1)

    for y in range(1, _SIDE - 1):
        row = y // _CELL
        for x in range(1, _SIDE - 1):
            column = x // _CELL
            dx, dy = alphas[y, x + 1] - alphas[y, x - 1], alphas[y + 1, x] - alphas[y - 1, x]
            if dx != 0 or dy != 0:
                place, weight = _turns(dx, dy) * _RIM_BINS, math.sqrt(dx * dx + dy * dy)
                low = int(place)
                cells[_RIM + low % _RIM_BINS, row, column] += weight * (low + 1 - place)
                cells[_RIM + (low + 1) % _RIM_BINS, row, column] += weight * (place - low)
            alpha, inside = alphas[y, x], insides[y, x]
            if alpha == 0:
                continue
            cells[_MASK, row, column] += patch[y, x, 3] / 255

            tone = min(max((grays[y, x] - mean) / contrast, -2.5), 2.5)
            cells[_SHADE, row, column] += inside * tone
            low, share = _between(0.5 + tone / 5, _TONE_BINS)
            tones[row, low] += inside * (1 - share)
            tones[row, low + 1] += inside * share

            dx = (grays[y, x + 1] - grays[y, x - 1]) * min(insides[y, x - 1], insides[y, x + 1])
            dy = (grays[y + 1, x] - grays[y - 1, x]) * min(insides[y - 1, x], insides[y + 1, x])
            strength = math.sqrt(dx * dx + dy * dy)
            place, weight = _turns(dx, dy) * 2 * _EDGE_BINS, strength / (strength + contrast)
            low = int(place)
            cells[_EDGES + low % _EDGE_BINS, row, column] += weight * (low + 1 - place)
            cells[_EDGES + (low + 1) % _EDGE_BINS, row, column] += weight * (place - low)

            red, green, blue = float(patch[y, x, 0]), float(patch[y, x, 1]), float(patch[y, x, 2])
            light = red + green + blue + 0.5 * mean * mean * alpha
            warm, sunny = (red - green) / light, (0.5 * (red + green) - blue) / light
            cells[_TINT, row, column] += inside * warm
            cells[_TINT + 1, row, column] += inside * sunny
            low, share = _between(0.5 + 0.5 * warm / (abs(warm) + 0.3), _HUE_BINS)
            left, across = _between(0.5 + 0.5 * sunny / (abs(sunny) + 0.3), _HUE_BINS)
            first = low * _HUE_BINS + left
            hues[row, first] += inside * (1 - share) * (1 - across)
            hues[row, first + 1] += inside * (1 - share) * across
            hues[row, first + _HUE_BINS] += inside * share * (1 - across)
            hues[row, first + _HUE_BINS + 1] += inside * share * across
    return cells, tones, hues, mean * mean
