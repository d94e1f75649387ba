"""How well the inner edges of two aligned patches agree, under any lamp and tone curve."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextview.kernels import kernel

_BLOCKS = 8
_GRAIN = 3.0
"""Gray levels over two pixels. Weaker edges say nothing."""


class Edges(NamedTuple):
    whole: float
    """The correlation of all edges."""
    typical: float
    """Its mean over blocks."""
    contrary: float
    """The share of blocks in which it is poor."""
    texture: float
    """The log of the second patch's edge energy."""
    contrast: float
    """The log of the first one's over that."""


def edges(own: np.ndarray, others: Sequence[np.ndarray], gain: float) -> Edges:
    """Of RGBA squares whose side is a multiple of 8, taking the best of `others` in each block.

    `gain` brings them to a usual exposure.
    """
    return Edges(*_summary(np.array([_blocks(own, each) for each in others]), gain))


@kernel
def _blocks(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each block: the product of the gradients, the energy of each, and the pixels counted."""
    side = len(own)
    planes = np.empty((3, side, side), np.float32)
    a, b, inside = planes[0], planes[1], planes[2]
    for y in range(side):
        for x in range(side):
            a[y, x] = np.int32(own[y, x, 0]) + own[y, x, 1] + own[y, x, 2]
            b[y, x] = np.int32(theirs[y, x, 0]) + theirs[y, x, 1] + theirs[y, x, 2]
            inside[y, x] = min(own[y, x, 3], theirs[y, x, 3]) > 200
    columns = np.zeros((_BLOCKS, 4, side), np.float32)
    for y in range(1, side - 1):
        sums = columns[y * _BLOCKS // side]
        for x in range(1, side - 1):
            counts = inside[y, x - 1] * inside[y, x + 1] * inside[y - 1, x] * inside[y + 1, x]
            ax, ay = a[y, x + 1] - a[y, x - 1], a[y + 1, x] - a[y - 1, x]
            bx, by = b[y, x + 1] - b[y, x - 1], b[y + 1, x] - b[y - 1, x]
            sums[0, x] += counts * (ax * bx + ay * by)
            sums[1, x] += counts * (ax * ax + ay * ay)
            sums[2, x] += counts * (bx * bx + by * by)
            sums[3, x] += counts
    blocks, width = np.zeros((_BLOCKS**2, 4)), side // _BLOCKS
    for row in range(_BLOCKS):
        for kind in range(4):
            for x in range(side):
                blocks[row * _BLOCKS + x // width, kind] += columns[row, kind, x]
    return blocks


@kernel
def _summary(blocks: np.ndarray, gain: float) -> tuple[float, ...]:
    grain, totals = (3 * _GRAIN / gain) ** 2, np.full(4, 1e-3)
    typical, contrary, weights = 1e-3, 0.0, 1e-3
    for at in range(blocks.shape[1]):
        best, alike = blocks[0, at], -2.0
        for other in range(len(blocks)):
            block = blocks[other, at]
            floor = grain * block[3] + 1e-9
            here = (block[0] + floor) / math.sqrt((block[1] + floor) * (block[2] + floor))
            if block[3] > 0 and here > alike:
                best, alike = block, here
        if best[3]:
            totals += best
            weight = best[3] * (1 + (best[1] + best[2]) / (grain * best[3])) ** 0.25
            typical += weight * alike
            contrary += weight * (alike < 0.4)
            weights += weight
    floor = grain * totals[3]
    own, theirs = totals[1] + floor, totals[2] + floor
    whole = (totals[0] + floor) / math.sqrt(own * theirs)
    strengths = math.log(theirs / floor), math.log(own / theirs)
    return (whole, typical / weights, contrary / weights, *strengths)
