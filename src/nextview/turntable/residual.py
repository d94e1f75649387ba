"""The residual: what a frame and the reference views around its pose do not have in common.

A frame's color is explained if it lies among the references' nearby, and a reference's is missed if
it does not lie among the frame's. Two references on either side of the frame err in opposite ways,
so only what neither explains, or both have and the frame lacks, is left.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.imaging.patch import Patch
from nextview.kernels import helper, kernel

MAP_SIDE = 32
_PARALLAX = 0.2 / 128
"""The share of the side by which flow may miss a place, for each degree of gap."""
_DRIFT = 0.2
"""Cells by which a place can move for each degree."""
_WIDEST_GAP = 30
_BORDER = 5
_LEVEL_QUANTILE = 0.35

Map = NDArray[np.uint8]
"""(MAP_SIDE, MAP_SIDE): the worst difference in each cell, in gray levels at a usual exposure."""


class ColorResidual(NamedTuple):
    levels: Map
    worst: int
    usual: float
    """The level that a third of the object stays under. Another lamp or lens raises it."""
    gap: float
    """Degrees to the nearest reference."""


def residual(
    frame: Patch, likenesses: Sequence[Patch], gaps: Sequence[float], rises: bool = False
) -> ColorResidual:
    """If the camera `rises`, parallax moves a place up and down as well as sideways."""
    widths = [1 + int(_PARALLAX * frame.side * min(gap, _WIDEST_GAP)) for gap in gaps]
    reaches = [(width if rises else 1, width) for width in widths]
    laid = [
        (frame.pixels, frame.solid, frame.gain, each.pixels, each.solid, *reach)
        for each, reach in zip(likenesses, reaches, strict=True)
    ]
    if len(laid) == 1:
        levels = _coarse(_either_way(*laid[0]))
    else:
        missed, lows, highs = zip(*(_missed(*each) for each in laid), strict=True)
        # The frame gives flow nothing to hold a missing mark by, so each puts it elsewhere.
        moved = (
            spread(each, gap + gaps[0], rises)
            for each, gap in zip(missed[1:], gaps[1:], strict=True)
        )
        low, high = reduce(cv2.min, lows), reduce(cv2.max, highs)
        solid = reduce(cv2.min, (each.solid for each in likenesses))
        added = _counted(_outside(frame.pixels, low, high), frame.solid, solid, frame.gain)
        levels = cv2.max(_coarse(added), reduce(cv2.min, moved, missed[0]))
    worst, usual = _worst_and_usual(levels, frame.solid)
    return ColorResidual(levels, worst, usual, gaps[0])


def differences(frame: Patch, likeness: Patch) -> NDArray[np.uint8]:
    """For each pixel, what no shift by a row and a column explains, either way."""
    return _either_way(frame.pixels, frame.solid, frame.gain, likeness.pixels, likeness.solid, 1, 1)


def spread(levels: Map, degrees: float = 0, rises: bool = False) -> Map:
    """Widened by a cell, as no two alignments put a difference in quite the same place.

    Or by as far as a turn can move it.
    """
    cells = 2 * max(round(_DRIFT * min(degrees, _WIDEST_GAP)), 1) + 1
    return cv2.dilate(levels, _block(cells if rises else 3, cells))


@cache
def _block(rows: int, columns: int) -> NDArray[np.uint8]:
    return np.ones((rows, columns), np.uint8)


@kernel
def _either_way(
    own: np.ndarray,
    solid: np.ndarray,
    gain: float,
    theirs: np.ndarray,
    their_solid: np.ndarray,
    up: int,
    across: int,
) -> np.ndarray:
    added = _outside(own, *_envelope(theirs, up, across))
    both, missed = added.ravel(), _outside(theirs, *_envelope(own, up, across)).ravel()
    for at in range(len(both)):
        both[at] = max(both[at], missed[at])
    return _counted(added, solid, their_solid, gain)


@kernel
def _missed(
    own: np.ndarray,
    solid: np.ndarray,
    gain: float,
    theirs: np.ndarray,
    their_solid: np.ndarray,
    up: int,
    across: int,
) -> tuple[Map, np.ndarray, np.ndarray]:
    """What the frame lacks of a likeness, and the envelope of the likeness."""
    missed = _counted(_outside(theirs, *_envelope(own, up, across)), solid, their_solid, gain)
    low, high = _envelope(theirs, up, across)
    return _coarse(missed), low, high


@helper
def _envelope(image: np.ndarray, up: int, across: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most within reach. Rows run into each other, in the border."""
    row = image.size // len(image)
    low = high = image.ravel()
    for turn in range(up + across):
        step = row if turn < up else row // len(image)
        low, high = _swept(low, step, np.uint8(255)), _swept(high, step, np.uint8(0))
    return low.reshape(image.shape), high.reshape(image.shape)


@helper
def _swept(values: np.ndarray, step: int, flip: np.uint8) -> np.ndarray:
    """The most of each value and the two a `step` away; the least if all bits `flip`."""
    found = np.empty_like(values)
    for at in range(step):
        found[at], found[len(found) - 1 - at] = values[at], values[len(found) - 1 - at]
    before, here, after, inner = values, values[step:], values[2 * step :], found[step:]
    for at in range(len(after)):
        most = max(
            np.uint8(before[at] ^ flip), np.uint8(here[at] ^ flip), np.uint8(after[at] ^ flip)
        )
        inner[at] = most ^ flip
    return found


@kernel
def _counted(beyond: np.ndarray, own: np.ndarray, theirs: np.ndarray, gain: float) -> np.ndarray:
    """Smoothed, and at a usual exposure. `own` and `theirs` are the insides of the outlines."""
    side, flat, one, other = len(beyond), beyond.ravel(), own.ravel(), theirs.ravel()
    # Outlines never quite agree, so beyond either only thick differences count.
    counted = _swept(_swept(flat, side, np.uint8(255)), 1, np.uint8(255))
    for at in range(len(flat)):
        counted[at] = max(min(flat[at], one[at], other[at]), np.uint8(counted[at] >> 1))
    # A limb that reaches out of the patch is cut at another place in each.
    for at in range(side):
        for depth in range(_BORDER):
            for place in (depth * side + at, at * side + depth):
                counted[place] = counted[len(flat) - 1 - place] = 0
    sums, smooth = np.empty(len(flat) - 2 * side, np.uint16), np.zeros_like(flat)
    middle, lower, inner, scale = (
        counted[side:],
        counted[2 * side :],
        smooth[side + 1 :],
        np.float32(gain / 9),
    )
    for at in range(len(sums)):
        sums[at] = counted[at] + middle[at] + lower[at]
    for at in range(len(sums) - 2):
        total = np.float32(np.int32(sums[at] + sums[at + 1] + sums[at + 2]))
        inner[at] = np.int32(min(total * scale + np.float32(0.5), np.float32(255)))
    return smooth.reshape(side, side)


@kernel
def _coarse(levels: np.ndarray) -> Map:
    """The worst in each cell and a pixel around it."""
    side, cell = len(levels), len(levels) // MAP_SIDE
    wide = _swept(_swept(levels.ravel(), side, np.uint8(0)), 1, np.uint8(0)).reshape(side, side)
    bands, worst = np.zeros((MAP_SIDE, side), np.uint8), np.zeros(MAP_SIDE**2, np.uint8)
    for y in range(side):
        band, row = bands[y // cell], wide[y]
        for x in range(side):
            band[x] = max(band[x], row[x])
    parts = bands.reshape(-1, cell)
    for x in range(cell):
        for at in range(len(worst)):
            worst[at] = max(worst[at], parts[at, x])
    return worst.reshape(MAP_SIDE, MAP_SIDE)


@kernel
def _outside(pixels: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far each pixel's color leaves an envelope, where either shows the object."""
    own, least, most = pixels.ravel(), low.ravel(), high.ravel()
    beyond = np.empty_like(own)
    for at in range(len(own)):
        beyond[at] = np.uint8(max(own[at], least[at]) - min(own[at], most[at]))
    # As words, whose highest byte is alpha.
    words, one, other = beyond.view(np.uint32), own.view(np.uint32), least.view(np.uint32)
    found = np.empty(len(words), np.uint8)
    for at in range(len(found)):
        worst = max(np.uint8(words[at]), np.uint8(words[at] >> 8), np.uint8(words[at] >> 16))
        found[at] = worst if max(one[at], other[at]) >> 24 > 250 else np.uint8(0)
    return found.reshape(pixels.shape[:2])


@kernel
def _worst_and_usual(levels: np.ndarray, inside: np.ndarray) -> tuple[int, float]:
    counts, cell, total = np.zeros(256, np.int32), len(inside) // MAP_SIDE, 0
    worst = 0
    for y in range(MAP_SIDE):
        for x in range(MAP_SIDE):
            worst = max(worst, levels[y, x])
            if inside[y * cell + cell // 2, x * cell + cell // 2] > 127:
                counts[levels[y, x]] += 1
                total += 1
    level, under = 0, counts[0]
    while under < _LEVEL_QUANTILE * total:
        level += 1
        under += counts[level]
    return worst, float(level)
