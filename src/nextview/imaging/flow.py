"""A smooth optical flow between two small gray squares (Lucas and Kanade 1981, coarse to fine).

It is solved on a few nodes, which leaves it no freedom to hide a mark. At this size OpenCV's
fastest flow takes several times as long.
"""

from __future__ import annotations

import numpy as np

from nextview.kernels import helper, kernel

NODES = 12
GUIDE_SIDE = 4 * NODES
_STEPS = 3
_STIFFNESS = 380.0
"""The squared gradient under which a node follows its neighbors, at the coarsest level.

There an outline would drag the print along. At the finest, a faint mark has to move its own node.
"""
_OUTLIER = 40.0
"""Gray levels. A node that still differs by more has less say."""

_f = np.float32


@kernel
def flow(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(2, NODES, NODES): the way from each node of `own` to its like, in shares of the side."""
    shifts = np.zeros((2, NODES, NODES), np.float32)
    for cell in (1, 2, 4):
        _refine(_shrunk(own, cell), _shrunk(theirs, cell), cell, shifts)
    return shifts


@helper
def _shrunk(guide: np.ndarray, cell: int) -> np.ndarray:
    """With `cell` pixels to a node, and its rim repeated once."""
    side, by = NODES * cell, GUIDE_SIDE // (NODES * cell)
    small = np.zeros((side + 2, side + 2), np.float32)
    for y in range(GUIDE_SIDE):
        row, line = small[1 + y // by, 1:], guide[y]
        for part in range(by):
            for x in range(side):
                row[x] += _f(line[np.uintp(x * by + part)]) / _f(by * by)
    for at in range(side + 2):
        small[0, at], small[-1, at] = small[1, at], small[-2, at]
    for at in range(side + 2):
        small[at, 0], small[at, -1] = small[at, 1], small[at, -2]
    return small


@helper
def _refine(own: np.ndarray, theirs: np.ndarray, cell: int, shifts: np.ndarray) -> None:
    side, wide, one = NODES * cell, np.uintp(len(own)), np.uintp(1)
    here, there = own.ravel(), theirs.ravel()
    sums = np.empty((9, NODES, NODES), np.float32)
    for _ in range(_STEPS):
        for row in range(NODES):
            for column in range(NODES):
                # A node's pixels move as one, and stay inside.
                left, top, last = _f(column * cell), _f(row * cell), _f(side - cell)
                x = min(max(left + _f(side) * shifts[0, row, column], _f(0)), last)
                y = min(max(top + _f(side) * shifts[1, row, column], _f(0)), last)
                right, down = x - _f(int(x)), y - _f(int(y))
                gx = gy = xx = xy = yy = r = rx = ry = rr = _f(0)
                for v in range(cell):
                    at = np.uintp(row * cell + v + 1) * wide + np.uintp(column * cell + 1)
                    to = np.uintp(int(y) + v + 1) * wide + np.uintp(int(x) + 1)
                    for _u in range(cell):
                        upper = there[to] + right * (there[to + one] - there[to])
                        below = to + wide
                        lower = there[below] + right * (there[below + one] - there[below])
                        miss = here[at] - upper - down * (lower - upper)
                        dx = _f(0.5) * (here[at + one] - here[at - one])
                        dy = _f(0.5) * (here[at + wide] - here[at - wide])
                        gx, gy = gx + dx, gy + dy
                        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
                        r, rx, ry, rr = r + miss, rx + miss * dx, ry + miss * dy, rr + miss * miss
                        at, to = at + one, to + one
                # As if it had not moved yet, so that it can be pooled with its neighbors.
                x, y, count = x - left, y - top, _f(cell * cell)
                r, rx, ry = r + gx * x + gy * y, rx + xx * x + xy * y, ry + xy * x + yy * y
                weight = _f(1) / (count + rr / _f(_OUTLIER**2))
                for plane, total in enumerate((count, gx, gy, xx, xy, yy, r, rx, ry)):
                    sums[plane, row, column] = weight * total
        _solve(_pooled(sums), _pooled(shifts), side, shifts)


@helper
def _solve(sums: np.ndarray, around: np.ndarray, side: int, shifts: np.ndarray) -> None:
    """Least squares for each node's shift and a change of brightness, held towards `around`."""
    s, near, found = sums.reshape(9, -1), around.reshape(2, -1), shifts.reshape(2, -1)
    hold = _f(_STIFFNESS * (NODES / side) ** 4)
    for at in range(NODES * NODES):
        gx, gy, r = s[1, at], s[2, at], s[6, at]
        mx, my = gx / s[0, at], gy / s[0, at]
        xx, xy, yy = s[3, at] - gx * mx + hold, s[4, at] - gx * my, s[5, at] - gy * my + hold
        rx = (s[7, at] - r * mx) / _f(side) + hold * near[0, at]
        ry = (s[8, at] - r * my) / _f(side) + hold * near[1, at]
        found[0, at] = (yy * rx - xy * ry) / (xx * yy - xy * xy)
        found[1, at] = (xx * ry - xy * rx) / (xx * yy - xy * xy)


@helper
def _pooled(planes: np.ndarray) -> np.ndarray:
    """Each node's mean with its neighbors."""
    across, pooled = np.empty_like(planes), np.empty_like(planes)
    for plane in range(len(planes)):
        for y in range(NODES):
            for x in range(NODES):
                beside = planes[plane, y, max(x - 1, 0)] + planes[plane, y, min(x + 1, NODES - 1)]
                across[plane, y, x] = beside + _f(4) * planes[plane, y, x]
        for y in range(NODES):
            for x in range(NODES):
                beside = across[plane, max(y - 1, 0), x] + across[plane, min(y + 1, NODES - 1), x]
                pooled[plane, y, x] = (beside + _f(4) * across[plane, y, x]) / _f(36)
    return pooled
