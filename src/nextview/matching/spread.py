"""Every part in a frame that holds many: a map of all of them, read off one at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.surface import MAP_SIDE, Reading, read
from nextview.imaging.canvas import Canvas, Window
from nextview.imaging.cutout import Box
from nextview.matching.search import MARGIN, read_part

MOST_PARTS = 200
_SIDE, _TILE = 320, 0.58
"""The map's length, and a tile's as a share of the frame's."""
_LIKELY, _FEWEST_PLACES = 0.45, 10
_NEW_SHARE, _MOST_FAILURES = 0.5, 12
_THICKNESSES = 7.0
"""A blob that is this many times as long as it is thick, and not straight, may be several parts."""


def all_parts(canvas: Canvas) -> Iterator[Reading]:
    scale = _SIDE / max(canvas.size)
    left = (_parts_map(canvas, scale) > _LIKELY).view(np.uint8)
    taken, found, failures = np.zeros(left.shape, bool), 0, 0
    while found < MOST_PARTS and failures < _MOST_FAILURES and (aim := _next_aim(left)):
        box, spot, cells = aim
        window = canvas.window(
            (box[0] / scale, box[1] / scale, box[2] / scale, box[3] / scale), MARGIN
        )
        part = read_part(canvas, read(canvas, window))
        own = (
            _laid(part, part.central, scale, left.shape) > _LIKELY if part else np.zeros_like(taken)
        )
        if part and (own & ~taken).sum() > _NEW_SHARE * own.sum():
            found, taken = found + 1, taken | own
            left[cv2.dilate(own.view(np.uint8), np.ones((5, 5), np.uint8)) > 0] = 0
            yield part
        else:
            failures += 1
            left[cells] = 0
        cv2.circle(left, spot, 2, 0, cv2.FILLED)


def _parts_map(canvas: Canvas, scale: float) -> NDArray[np.float32]:
    """From overlapping tiles, in which small parts are large enough to be seen."""
    left, top, right, bottom = canvas.region
    side = _TILE * max(right - left, bottom - top)
    starts = [
        {(low + high - side) / 2} if high - low <= side else {low, high - side}
        for low, high in ((left, right), (top, bottom))
    ]
    shape = round(canvas.size[1] * scale), round(canvas.size[0] * scale)
    ramp = np.minimum(np.arange(MAP_SIDE), np.arange(MAP_SIDE)[::-1]).astype(np.float32) + 1
    windows = [canvas.window(canvas.region, 1), *(Window(x, y, side) for x, y in product(*starts))]
    sums = np.zeros((2, *shape), np.float32)
    for reading in (read(canvas, Window(w.left, w.top, w.side)) for w in windows):
        weight = np.minimum.outer(ramp, ramp) * reading.inside / reading.window.side**2
        sums += [_laid(reading, each, scale, shape) for each in (reading.parts * weight, weight)]
    return sums[0] / (sums[1] + 1e-20)


def _laid(
    reading: Reading, values: NDArray[np.float32], scale: float, shape: tuple[int, ...]
) -> NDArray[np.float32]:
    """A reading's map, on that of the whole frame."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float64)
    pairs = corners * MAP_SIDE - 0.5, reading.window.in_frame(corners) * scale - 0.5
    matrix = cv2.getPerspectiveTransform(*(each.astype(np.float32) for each in pairs))
    return cv2.warpPerspective(values.astype(np.float32), matrix, shape[::-1])


def _next_aim(left: NDArray[np.uint8]) -> tuple[Box, tuple[int, int], NDArray[np.bool_]] | None:
    """Around the thickest place that is left: a box, that place, and its blob's cells there."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(left)
    large = (stats[:, cv2.CC_STAT_AREA] >= _FEWEST_PLACES) & (np.arange(count) > 0)
    depths = cv2.distanceTransform(np.pad(left, 1), cv2.DIST_L2, 3)[1:-1, 1:-1] * large[labels]
    _, depth, _, spot = cv2.minMaxLoc(depths)
    if depth == 0:
        return None
    cells = labels == labels[spot[::-1]]
    hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(cells.view(np.uint8))))
    if max(stats[labels[spot[::-1]], 2:4]) > _THICKNESSES * depth and cells.sum() < 0.7 * hull:
        cells &= (
            cv2.circle(np.zeros_like(left), spot, round(_THICKNESSES * depth / 2), 1, cv2.FILLED)
            > 0
        )
    x, y, width, height = cv2.boundingRect(cells.view(np.uint8))
    return (x, y, x + width, y + height), spot, cells
