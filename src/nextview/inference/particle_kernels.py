"""The particle filter's loops, over the fields of `particles.Cloud`.

Arithmetic in float32 stands in loops apart from look-ups, so that the compiler can vectorize it.
Unsigned indices spare the check for negative ones.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit
from numpy import float32, uint32
from numpy.typing import NDArray

Floats = NDArray[np.float32]

IMPOSSIBLE = -1e30
_FINER = 4
_LEAST_LIKELIHOOD, _LEAST_WEIGHT = -1e4, -80.0
_ALMOST = 0.999999


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def weighed(
    starts: np.ndarray,
    column: Floats,
    level: Floats,
    log_weight: Floats,
    log_scale: np.ndarray,
    likelihood: Floats,
    turned: float,
    first_row: float,
    rows_per_level: float,
) -> tuple[Floats, Floats, np.ndarray]:
    """Times the likelihood, interpolated as `Lattice.seen_from` does.

    Gives the log weights, the same within the range of `exp`, and the strata's log scales.
    """
    faces, rows, columns = likelihood.shape
    width, whole = columns + 2, int(turned)
    table = np.empty(faces * (rows + 1) * width, float32)
    for face in range(faces):
        for row in range(rows + 1):
            for x in range(width):
                value = likelihood[face, min(row, rows - 1), (x + whole) % columns]
                table[(face * (rows + 1) + row) * width + x] = max(value, _LEAST_LIKELIHOOD)

    count = len(column)
    node, logs, up = np.empty(count, np.int32), np.empty(count, float32), np.empty(count, float32)
    part, first, rise = float32(turned - whole), float32(first_row), float32(rows_per_level)
    for i in range(count):
        across = min(column[i], float32(columns * _ALMOST)) + part
        y = min(max(first + level[i] * rise, float32(0)), float32(rows - 1))
        left, low = np.floor(across), np.floor(y)
        node[i], logs[i], up[i] = np.int32(low * float32(width) + left), across - left, y - low

    log_scale, each = log_scale.copy(), len(log_scale) // faces
    for stratum in range(len(log_scale)):
        own, best = table[stratum // each * (rows + 1) * width :], float32(-np.inf)
        members = range(uint32(starts[stratum]), uint32(starts[stratum + 1]))
        for i in members:
            a = node[i]
            below, above = own[uint32(a)], own[uint32(a + width)]
            below += logs[i] * (own[uint32(a + 1)] - below)
            above += logs[i] * (own[uint32(a + width + 1)] - above)
            logs[i] = log_weight[i] + below + up[i] * (above - below)
            best = max(best, logs[i])
        for i in members:
            logs[i] -= best
            up[i] = max(logs[i], float32(_LEAST_WEIGHT))
        log_scale[stratum] += best
    return logs, up, log_scale


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def tallied(
    starts: np.ndarray,
    column: Floats,
    level: Floats,
    weight: Floats,
    log_scale: np.ndarray,
    faces: int,
    levels: int,
    columns: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The sum in each stratum; P(cell | face); finer azimuth weights; each face's log mass."""
    width, each = columns * _FINER, len(log_scale) // faces
    place = np.empty(len(column), np.int32)
    for i in range(len(column)):
        x = np.floor(column[i] * float32(_FINER) + float32(0.5))
        y = min(np.floor(level[i]), float32(levels - 1))
        place[i] = np.int32(y * float32(width) + (x if x < width else float32(0)))

    totals, log_faces = np.empty(len(log_scale)), np.empty(faces)
    cells, fine = np.empty((faces, levels, columns)), np.zeros((faces, width))
    for face in range(faces):
        tally, top, mass = np.zeros(levels * width), -np.inf, 0.0
        for stratum in range(face * each, (face + 1) * each):
            top = max(top, log_scale[stratum])
        for stratum in range(face * each, (face + 1) * each):
            scale, total = math.exp(max(log_scale[stratum] - top, -500.0)), 0.0
            for i in range(uint32(starts[stratum]), uint32(starts[stratum + 1])):
                total += weight[i]
                tally[uint32(place[i])] += weight[i] * scale
            totals[stratum], mass = total, mass + total * scale
        log_faces[face] = top + math.log(mass)
        for height in range(levels):
            line = tally[height * width : (height + 1) * width]
            for k in range(width):
                fine[face, k] += line[k]
            for cell in range(columns):  # Two cells share a particle, which keeps its mean.
                share = 0.0
                for k in range(1 - _FINER, _FINER):
                    share += line[cell * _FINER + k] * (1 - abs(k) / _FINER)
                cells[face, height, cell] = share / mass + 1e-250
    return totals, cells, fine, log_faces


@njit(cache=True, nogil=True)
def resampled(
    starts: np.ndarray,
    column: Floats,
    level: Floats,
    weight: Floats,
    totals: np.ndarray,
    new_starts: np.ndarray,
    noise: Floats,
    chance: np.ndarray,
    column_sigma: float,
    level_sigma: float,
    levels: int,
    columns: int,
) -> tuple[Floats, Floats]:
    """Systematic resampling, then the move. Azimuths go round; heights bounce back at both ends."""
    count, wrap = new_starts[-1], len(noise) - 1
    new_column, new_level = np.empty(count, float32), np.empty(count, float32)
    parents = np.zeros(count + 1, uint32)
    across, up = float32(column_sigma), float32(level_sigma)
    for stratum in range(len(totals)):
        start, end = new_starts[stratum], new_starts[stratum + 1]
        owed, per_weight = start + chance[0, stratum] * 0.999, (end - start) / totals[stratum]
        for i in range(uint32(starts[stratum]), uint32(starts[stratum + 1])):
            # One without children is overwritten by the next, which saves an unpredictable branch.
            parents[uint32(owed)] = i
            owed += weight[i] * per_weight
        parent, one, other = (
            uint32(0),
            int(chance[1, stratum] * wrap),
            int(chance[2, stratum] * wrap),
        )
        for i in range(uint32(start), uint32(end)):
            parent = max(parent, parents[i])
            new_column[i] = column[parent] + across * noise[uint32((one + i) & wrap)]
            new_level[i] = level[parent] + up * noise[uint32((other - i) & wrap)]
    turn, ceiling = float32(columns), float32(levels)
    for i in range(count):
        new_column[i] = max(
            new_column[i] - turn * np.floor(new_column[i] * (float32(1) / turn)), float32(0)
        )
        new_level[i] = max(ceiling - abs(ceiling - abs(new_level[i])), float32(0))
    return new_column, new_level
