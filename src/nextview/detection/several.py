"""Every part in a frame that holds many: a map of all of them, read off one at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.detection.single import MARGIN, read_part
from nextview.detection.touching import halves
from nextview.features.surface import MAP_SIDE, Region, read
from nextview.imaging.canvas import Canvas, Window
from nextview.imaging.change import changed_in
from nextview.imaging.cutout import Box
from nextview.imaging.frame import Frame
from nextview.imaging.islands import Marks, overview

MOST_PARTS = 200
_TILE = 0.58
"""A tile's length, as a share of the frame's."""
_LIKELY, _FEWEST_PLACES = 0.45, 10
_NEW_SHARE, _MOST_FAILURES = 0.5, 12
_THICKNESSES = 7.0
"""A blob that is wider than this many times half its thickness may be several parts."""
_UNEXPLAINED = 0.15
"""Of the frame. Rails, shadows and a few strangers take less."""
_OTHER_HUE, _FEWEST_OF_A_HUE = 0.05, 40


class _Blob(NamedTuple):
    cells: NDArray[np.bool_]
    depth: float
    """Half its thickness."""
    spot: tuple[int, int]
    """Where it is thickest."""


def all_parts(
    frame: Frame, is_known: Callable[[Region], bool], *, only_on_tray: bool = False
) -> Iterator[Region]:
    """`only_on_tray` leaves out what has no bare tray all round, if that is searched otherwise."""
    canvas = frame.canvas
    rgb, inside, scale = overview(canvas)
    seams, changed = _seams(rgb), changed_in(frame, inside.shape[::-1])
    thin, thick, vague = (
        Marks.on_tray(rgb, inside) if changed is None else Marks.of(changed, inside)
    )
    left, vague = thin | thick, vague & (not only_on_tray)
    if thick.any() or vague.any():
        likely = _parts_map(canvas, scale) > _LIKELY
        # The network trims shadows off what it sees, but also sees parts in a bare tray's sheen.
        left &= likely | ~_holding(thick, likely)
        left |= _holding(likely & ~_grown(thin), _grown(vague))
    for part in _read_off(canvas, left.view(np.uint8), seams, scale, is_known):
        if changed is None or _lies_in(part, _grown(changed), scale):
            is_doubtful = _lies_in(part, _grown(thin), scale) and not is_known(part)
            pieces = halves(part) if is_doubtful else []
            yield from pieces if pieces and all(map(is_known, pieces)) else [part]


def is_busy(canvas: Canvas) -> bool:
    """Whether the bench has surroundings, or is so busy that parts cannot be told from it."""
    things, inside, _ = _off_bench(canvas)
    _, labels = cv2.connectedComponents(things.view(np.uint8))
    rim = things & (cv2.erode(inside.view(np.uint8), np.ones((3, 3)), borderValue=0) == 0)
    return bool(np.isin(labels, labels[rim])[inside].mean() > _UNEXPLAINED)


def has_more(canvas: Canvas, known: Iterable[Box]) -> bool:
    """Whether much besides these parts is not bare bench, so that others may lie on it."""
    things, inside, scale = _off_bench(canvas)
    for left, top, right, bottom in (np.multiply(box, scale).clip(0).astype(int) for box in known):
        things[top : bottom + 1, left : right + 1] = False
    return bool(things[inside].mean() > _UNEXPLAINED)


def _off_bench(canvas: Canvas) -> tuple[NDArray[np.bool_], NDArray[np.bool_], float]:
    """In an `overview`. The bench is the largest area that no seam divides."""
    rgb, inside, scale = overview(canvas)
    _, areas = cv2.connectedComponents((inside & ~_seams(rgb)).view(np.uint8), None, 4)
    bench = areas == 1 + np.bincount(areas.ravel(), minlength=2)[1:].argmax()
    return inside & ~bench, inside, scale


def _read_off(
    canvas: Canvas,
    left: NDArray[np.uint8],
    seams: NDArray[np.bool_],
    scale: float,
    is_known: Callable[[Region], bool],
) -> Iterator[Region]:
    def part_at(cells: NDArray[np.bool_], *, is_alone: bool) -> Region | None:
        x, y, width, height = (side / scale for side in cv2.boundingRect(cells.view(np.uint8)))
        window = canvas.window((x, y, x + width, y + height), MARGIN)
        return read_part(canvas, read(canvas, window, is_alone=is_alone))

    taken, tried_whole = np.zeros((2, *left.shape), bool)
    found = failures = 0
    while (
        found < MOST_PARTS
        and failures < _MOST_FAILURES
        and (blob := _thickest(left, _FEWEST_PLACES))
    ):
        aim, part = _one_parts_share(blob, seams), None
        # What looks like several parts may be one of several colors, which only its name can tell.
        if aim.sum() < blob.cells.sum() and not tried_whole[blob.cells].any():
            tried_whole |= blob.cells
            whole = part_at(blob.cells, is_alone=True)
            part = whole if whole and is_known(whole) else None
        part, before = part or part_at(aim, is_alone=False), left.sum()
        own = _laid(part, part.central, scale, left.shape) > _LIKELY if part else aim & False
        if part and (own & ~taken).sum() > _NEW_SHARE * own.sum():
            found, taken = found + 1, taken | own
            left[_grown(own)] = 0
            yield part
        if before - left.sum() < _FEWEST_PLACES:
            failures += 1
            left[_grown(aim)] = 0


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
    for region in (read(canvas, Window(w.left, w.top, w.side)) for w in windows):
        weight = np.minimum.outer(ramp, ramp) * region.inside / region.window.side**2
        sums += [_laid(region, each, scale, shape) for each in (region.parts * weight, weight)]
    return sums[0] / (sums[1] + 1e-20)


def _laid(
    region: Region, values: NDArray[np.float32], scale: float, shape: tuple[int, ...]
) -> NDArray[np.float32]:
    """A region's map, on that of the whole frame."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float64)
    pairs = corners * MAP_SIDE - 0.5, region.window.in_frame(corners) * scale - 0.5
    matrix = cv2.getPerspectiveTransform(*(each.astype(np.float32) for each in pairs))
    return cv2.warpPerspective(values.astype(np.float32), matrix, shape[::-1])


def _lies_in(part: Region, cells: NDArray[np.bool_], scale: float) -> bool:
    return bool(cells[_laid(part, part.central, scale, cells.shape) > _LIKELY].mean() > _NEW_SHARE)


def _seams(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Where the hue changes, or the lightness by more than shading does."""
    light = rgb.sum(axis=2, dtype=np.float32, keepdims=True) + 40
    layers = np.dstack([rgb / light, 0.06 * np.log(light)])
    return (
        cv2.morphologyEx(layers, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2)
        > _OTHER_HUE
    )


def _one_parts_share(blob: _Blob, seams: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The cells around a blob's thickest place, as far as they seem to be one part's."""
    plain = (blob.cells & ~seams).view(np.uint8)
    areas = cv2.connectedComponentsWithStats(plain, connectivity=4)[2][1:, cv2.CC_STAT_AREA]
    if (areas >= _FEWEST_OF_A_HUE).sum() > 1 and (piece := _thickest(plain, _FEWEST_OF_A_HUE)):
        blob = _Blob(_grown(piece.cells) & blob.cells, piece.depth + 1, piece.spot)
    cells, reach = blob.cells, _THICKNESSES * blob.depth
    if min(cv2.minAreaRect(cv2.findNonZero(cells.view(np.uint8)))[1]) > reach:
        return cells & (cv2.circle(np.zeros_like(plain), blob.spot, round(reach / 2), 1, -1) > 0)
    return cells


def _thickest(mask: NDArray[np.uint8], fewest: int) -> _Blob | None:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    large = (stats[:, cv2.CC_STAT_AREA] >= fewest) & (np.arange(count) > 0)
    depths = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1] * large[labels]
    _, depth, _, spot = cv2.minMaxLoc(depths)
    return _Blob(labels == labels[spot[::-1]], depth, spot) if depth else None


def _holding(cells: NDArray[np.bool_], others: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The pieces of `cells` that hold some of the `others`."""
    _, labels = cv2.connectedComponents(cells.view(np.uint8))
    return cells & (np.bincount(labels.ravel(), others.ravel()) >= _FEWEST_PLACES)[labels]


def _grown(cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return cv2.dilate(cells.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
