"""Optical flow between two small gray squares, by dense inverse search (Kroeger et al. 2016).

Each tile finds its own shift, so a part can slide behind another. At this size OpenCV's takes three
times as long, and it would be the largest cost of a view.
"""

from __future__ import annotations

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.kernels import helper, inlined, kernel

_TILE, _STRIDE, _STEPS = 8, 5, 4
_AREA = _TILE**2
_DAMPING = 256.0
"""The squared gradient under which a tile stays where it is."""
_SETTLED = 0.25
"""Pixels."""

_f: TypeAlias = np.float32


def flow(own: NDArray[np.uint8], theirs: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(side, side, 2): the way from each pixel of `own` to its like, too smooth to hide a mark."""
    return cv2.blur(_coarse_to_fine(own, theirs), (5, 5))


@kernel
def _coarse_to_fine(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    shifts = np.zeros((len(own) // 4, len(own) // 4, 2), np.float32)
    for shrink in (2, 1):
        here, there = _strips(own, shrink), _strips(theirs, shrink)
        shifts = _dense(here, there, _searched(here, there, shifts))
    return shifts


@helper
def _strips(image: np.ndarray, shrink: int) -> np.ndarray:
    """Strip x holds `_TILE` columns from x on, so that any tile is one run of memory.

    The rim is repeated `_TILE` times.
    """
    side = len(image) // shrink
    wide = side + 2 * _TILE
    padded, last = np.empty((wide, wide), np.uint8), shrink - 1
    for y in range(wide):
        top = shrink * min(max(y - _TILE, 0), side - 1)
        upper, lower, row = image[top], image[top + last], padded[y]
        for x in range(side):
            left, right = np.uintp(shrink * x), np.uintp(shrink * x + last)
            row[_TILE + x] = (upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2
        for x in range(_TILE):
            row[x], row[_TILE + side + x] = row[_TILE], row[_TILE + side - 1]
    strips = np.empty((wide - _TILE + 1, wide), np.uint64)
    for y in range(wide):
        word = np.uint64(0)
        for x in range(wide):
            word = word >> np.uint64(8) | np.uint64(padded[y, x]) << np.uint64(56)
            strips[max(x - _TILE + 1, 0), y] = word
    return strips.view(np.uint8)


@helper
def _searched(here: np.ndarray, there: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """(tiles, tiles, 2): each tile's shift, from that of the level above or of a neighbor."""
    side = 2 * len(coarse)
    count = -((_TILE - side) // _STRIDE) + 1
    shifts, work = np.empty((count, count, 2), np.float32), np.empty((3, _AREA), np.float32)
    for turn in range(2 * count**2):  # Over all tiles, and back again.
        back = turn >= count**2
        row, column = divmod(2 * count**2 - 1 - turn if back else turn, count)
        top, left = min(row * _STRIDE, side - _TILE), min(column * _STRIDE, side - _TILE)
        if not back:
            for axis in range(2):
                shifts[row, column, axis] = (
                    2 * coarse[(top + _TILE // 2) // 2, (left + _TILE // 2) // 2, axis]
                )
        xx, xy, yy = _slopes(here, left, top, work)
        u = v = best = along = down = _f(1e30)
        before = 1 if back else -1
        # The best of its own shift and two neighbors', then Gauss-Newton steps while they gain.
        for trial in range(3 + _STEPS):
            if trial < 3:
                y = min(max(row + before * (trial == 1), 0), count - 1)
                x = min(max(column + before * (trial == 2), 0), count - 1)
                new_u, new_v = shifts[y, x, 0], shifts[y, x, 1]
            else:
                new_u, new_v = u + yy * along - xy * down, v + xx * down - xy * along
            is_new = abs(new_u - u) + abs(new_v - v) > _SETTLED
            if is_new:
                _misses(here, there, left, top, new_u, new_v, work)
                total = squares = by_x = by_y = _f(0)
                for at in range(_AREA):
                    miss = work[2, at]
                    total, squares = total + miss, squares + miss * miss
                    by_x, by_y = by_x + miss * work[0, at], by_y + miss * work[1, at]
                squares -= total * total / _f(_AREA)
                if squares < best:
                    u, v, best, along, down = new_u, new_v, squares, by_x, by_y
                    continue
            if trial >= 3:
                if not is_new:
                    u, v = new_u, new_v
                break
        shifts[row, column, 0], shifts[row, column, 1] = u, v
    return shifts


@inlined
def _slopes(here: np.ndarray, left: int, top: int, work: np.ndarray) -> tuple[_f, _f, _f]:
    """Puts a tile's gradients, less their means, in `work`, and gives their moments.

    Those are divided by their determinant, which makes them the inverse's entries.
    """
    x, start = np.uintp(left + _TILE), np.uintp((top + _TILE) * _TILE)
    one, line = np.uintp(1), np.uintp(_TILE)
    mean_x = mean_y = xx = xy = yy = _f(0)
    for at in range(np.uintp(_AREA)):
        work[0, at] = _f(0.5) * (_f(here[x + one, start + at]) - _f(here[x - one, start + at]))
        work[1, at] = _f(0.5) * (_f(here[x, start + at + line]) - _f(here[x, start + at - line]))
        mean_x, mean_y = mean_x + work[0, at] / _f(_AREA), mean_y + work[1, at] / _f(_AREA)
    for at in range(_AREA):
        work[0, at] = dx = work[0, at] - mean_x
        work[1, at] = dy = work[1, at] - mean_y
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    xx, yy = xx + _f(_DAMPING), yy + _f(_DAMPING)
    scale = _f(1) / (xx * yy - xy * xy)
    return xx * scale, xy * scale, yy * scale


@inlined
def _misses(
    here: np.ndarray, there: np.ndarray, left: int, top: int, u: float, v: float, work: np.ndarray
) -> None:
    """Puts in `work` a tile less what lies at its shift."""
    last = _f(len(there) - 1.001)
    x, y = min(max(_f(left + _TILE) + u, _f(0)), last), min(max(_f(top + _TILE) + v, _f(0)), last)
    right, below = x - _f(int(x)), y - _f(int(y))
    own, start = np.uintp(left + _TILE), np.uintp((top + _TILE) * _TILE)
    first, second = np.uintp(int(x)), np.uintp(int(x) + 1)
    upper, lower = np.uintp(int(y) * _TILE), np.uintp((int(y) + 1) * _TILE)
    for at in range(np.uintp(_AREA)):
        a, b = _f(there[first, upper + at]), _f(there[second, upper + at])
        c, d = _f(there[first, lower + at]), _f(there[second, lower + at])
        a, c = a + right * (b - a), c + right * (d - c)
        work[2, at] = _f(here[own, start + at]) - a - below * (c - a)


@helper
def _dense(here: np.ndarray, there: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Each pixel takes the shifts of the tiles over it, as far as they explain it."""
    side = len(here) - _TILE - 1
    sums, work = np.zeros((3, side, side), np.float32), np.empty((3, _AREA), np.float32)
    for row in range(len(tiles)):
        for column in range(len(tiles)):
            top, left = min(row * _STRIDE, side - _TILE), min(column * _STRIDE, side - _TILE)
            u, v = tiles[row, column, 0], tiles[row, column, 1]
            _misses(here, there, left, top, u, v, work)
            for at in range(_AREA):
                work[2, at] = _f(1) / max(abs(work[2, at]), _f(1))
            for line in range(_TILE):
                y = np.uintp(top + line)
                for along in range(_TILE):
                    x, weight = np.uintp(left + along), work[2, line * _TILE + along]
                    sums[0, y, x] += weight * u
                    sums[1, y, x] += weight * v
                    sums[2, y, x] += weight
    shifts = np.empty((side, side, 2), np.float32)
    found, pixels = shifts.reshape(-1, 2), sums.reshape(3, -1)
    for at in range(len(found)):
        found[at, 0], found[at, 1] = pixels[0, at] / pixels[2, at], pixels[1, at] / pixels[2, at]
    return shifts
