"""A particle filter in which no class, and no side of one, dies by sampling chance.

Plain Condensation draws from one pool, so whatever one frame speaks against is lost for good. Here
the states are divided into strata: a face, a sector of its azimuths and a band of heights.
Resampling happens within each, keeps its mass exactly, and leaves it at least one particle.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from nextview.inference.belief import Belief
from nextview.inference.fusion import Measurement, log_totals

MOST_PARTICLES = 2_000_000
_SECTORS, _BANDS = 24, 3
_EVEN_SHARE = 0.3
_LEAST_SPARE, _SPARE_PER_CELL = 500, 40
_GOLDEN = (5**0.5 - 1) / 2
_NOISE_POOL = 1 << 16
_LEAST_LOG = -1e4

Floats = NDArray[np.float32]


class Cloud(NamedTuple):
    """Places are in the belief's cells, and weights in logs."""

    row: NDArray[np.int32]
    column: Floats
    """From 0 up to the number of azimuths."""
    level: Floats
    """An index into the heights, up to half a step past either end."""
    log_weight: Floats
    """Given the face."""


class Strata(NamedTuple):
    of: NDArray[np.int32]
    """Each particle's stratum."""
    weight: Floats
    """Each particle's, relative to the best of its stratum, so that none underflows."""
    total: NDArray[np.float64]
    """(strata,): the sum of `weight`."""
    log_mass: NDArray[np.float64]
    """(faces, strata of a face), given the face."""


@dataclass(frozen=True)
class ParticleFilter:
    """With `count` left out, the number of particles follows the number of plausible poses."""

    belief: Belief
    count: int | None = None
    seed: int = 0
    steps: int = 0
    cloud: Cloud | None = None
    strata: Strata | None = None

    def updated(self, measurement: Measurement) -> ParticleFilter:
        belief, (log_likelihood, rest, lattice, view, motion) = self.belief, measurement
        faces, levels, columns = belief.log_prob.shape
        rng = np.random.default_rng([self.seed, self.steps])
        height_step = float(belief.heights[1] - belief.heights[0]) if levels > 1 else np.inf
        sigmas = motion.azimuth / lattice.step, motion.elevation / height_step
        cloud = self.cloud or self._spread(rng)
        if self.strata and any(sigmas):  # Without noise, copies would stay copies.
            cloud = self._resampled(cloud, self.strata, sigmas, rng)

        # A camera a little past the lowest or highest view sees that view: at the pole as well,
        # where the picture goes on tilting and does not swing round to the far azimuth.
        ends = belief.seen_elevations(belief.heights[[0, -1]], view)
        per_degree = (lattice.rows - 1) / (lattice.highest - lattice.lowest or np.inf)
        first, last = (ends - lattice.lowest) * per_degree
        seen = view.azimuth / lattice.step, first, (last - first) / max(levels - 1, 1)
        table = np.maximum(log_likelihood, _LEAST_LOG, dtype=np.float32, order="C")
        cloud = cloud._replace(log_weight=_weighed(*cloud, table, *seen))

        bands = min(levels, _BANDS)
        of, top, weight = _stratified(*cloud, faces, levels, columns, bands)
        np.exp(np.maximum(weight, -80, out=weight), out=weight)
        face_top = top.max(axis=1)
        scale = np.exp(top - face_top[:, None]).ravel()
        total, cells = _tallied(*cloud[:3], of, weight, scale, faces, levels, columns)

        sums = cells.sum(axis=(1, 2))
        evidence = face_top + np.log(sums)
        cloud.log_weight[:] = _less(cloud.log_weight, cloud.row, evidence)
        log_mass = top - evidence[:, None] + np.log(total + 1e-300).reshape(top.shape)
        log_faces = log_totals(belief.log_prob) + evidence - np.log(sums)
        belief = belief.with_log_weights(
            np.log(cells + 1e-300) + log_faces[:, None, None], belief.log_rest + rest
        )
        strata = Strata(of, weight, total, log_mass)
        return ParticleFilter(belief, self.count, self.seed, self.steps + 1, cloud, strata)

    def _spread(self, rng: np.random.Generator) -> Cloud:
        """The same even pattern over every face's poses. The belief keeps the faces' priors."""
        faces, levels, columns = self.belief.log_prob.shape
        each = max(self.count // faces, columns) if self.count else columns * max(levels, 4)
        index = np.arange(each) + rng.random()
        level = (index * _GOLDEN + rng.random()) % 1 * levels - 0.5
        column = np.minimum(index * (columns / each), columns - 1e-3)
        return Cloud(
            np.repeat(np.arange(faces, dtype=np.int32), each),
            np.tile(column.astype(np.float32), faces),
            np.tile(level.astype(np.float32), faces),
            np.full(faces * each, -np.log(each), np.float32),
        )

    def _resampled(
        self, cloud: Cloud, strata: Strata, sigmas: tuple[float, float], rng: np.random.Generator
    ) -> Cloud:
        """Deinzer et al. 2001, equations 6 and 7, stratum by stratum."""
        belief, alive = self.belief, strata.total > 0
        faces, levels, columns = belief.log_prob.shape
        # By the root of the mass, so that the runners-up are measured well too.
        logs = (strata.log_mass + log_totals(belief.log_prob)[:, None]).ravel()
        root = np.exp((logs - logs.max()) / 2)
        shares = (1 - _EVEN_SHARE) * root / root.sum() + _EVEN_SHARE * alive / alive.sum()
        spare = max(self.count or self._needed(), faces * columns) - alive.sum()
        counts = alive * (1 + np.diff(np.rint(np.cumsum(shares) * spare), prepend=0))
        log_weights = strata.log_mass.ravel() - np.log(np.maximum(counts, 1))
        parents = _parents(
            strata.of,
            strata.weight,
            counts / np.maximum(strata.total, 1),
            rng.uniform(1e-3, 1 - 1e-3, len(counts)),
            int(counts.sum()),
        )
        draws = _normal_pool(), rng.integers(_NOISE_POOL, size=2)
        moved = _moved(
            *cloud[:3], strata.of, parents, log_weights, *draws, *sigmas, levels, columns
        )
        return Cloud(*moved)

    def _needed(self) -> int:
        """A particle for every azimuth of every face, and more for each cell in real doubt."""
        prob = self.belief.prob
        faces, _, columns = prob.shape
        plausible = np.exp(-(prob * np.log(prob + 1e-300)).sum())
        spare = min(_LEAST_SPARE + _SPARE_PER_CELL * plausible, 4 * prob.size)
        return faces * columns + int(spare)


@cache
def _normal_pool() -> Floats:
    """Noise to take a random stretch of: drawing it anew would cost more than the whole step."""
    half = np.random.default_rng(0).standard_normal(_NOISE_POOL // 2, dtype=np.float32)
    return np.random.default_rng(1).permutation(np.concatenate([half, -half]))


@njit(cache=True, nogil=True, fastmath=True)
def _weighed(
    row: np.ndarray,
    column: Floats,
    level: Floats,
    log_weight: Floats,
    table: Floats,
    turned: float,
    first_row: float,
    rows_per_level: float,
) -> Floats:
    """The weights times the likelihood, interpolated as `Lattice.seen_from` does."""
    _, rows, columns = table.shape
    weighed = np.empty_like(log_weight)
    for i in range(len(row)):
        x = column[i] + turned
        left = int(x)
        across = x - left
        left -= columns * (left >= columns)
        right = (left + 1) * (left + 1 < columns)
        y = min(max(first_row + level[i] * rows_per_level, 0.0), rows - 1.0)
        low = np.uint32(y)
        high, face = np.uint32(min(low + 1, rows - 1)), np.uint32(row[i])
        a, b = np.uint32(left), np.uint32(right)
        below = table[face, low, a] + across * (table[face, low, b] - table[face, low, a])
        above = table[face, high, a] + across * (table[face, high, b] - table[face, high, a])
        weighed[i] = log_weight[i] + below + (y - low) * (above - below)
    return weighed


@njit(cache=True, nogil=True)
def _stratified(
    row: np.ndarray,
    column: Floats,
    level: Floats,
    log_weight: Floats,
    faces: int,
    levels: int,
    columns: int,
    bands: int,
) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Each particle's stratum, each stratum's best log weight, and the log weights less that."""
    of = np.empty(len(row), np.int32)
    per_column, per_level = _SECTORS / columns, bands / levels
    for i in range(len(row)):
        band = min(np.int32((level[i] + 0.5) * per_level), bands - 1)
        of[i] = (row[i] * bands + band) * _SECTORS + np.int32(column[i] * per_column)
    top = np.full(faces * bands * _SECTORS, -1e30)
    for i in range(len(row)):
        if log_weight[i] > top[np.uint32(of[i])]:
            top[np.uint32(of[i])] = log_weight[i]
    return of, top.reshape(faces, -1), _less(log_weight, of, top)


@njit(cache=True, nogil=True)
def _less(values: Floats, index: np.ndarray, amounts: np.ndarray) -> Floats:
    result = np.empty_like(values)
    for i in range(len(values)):
        result[i] = values[i] - amounts[np.uint32(index[i])]
    return result


@njit(cache=True, nogil=True)
def _tallied(
    row: np.ndarray,
    column: Floats,
    level: Floats,
    of: np.ndarray,
    weight: Floats,
    scale: np.ndarray,
    faces: int,
    levels: int,
    columns: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The weight in each stratum and in each cell. Two cells share a particle, keeping its mean."""
    total, cells = np.zeros(len(scale)), np.zeros((faces, levels, columns))
    for i in range(len(row)):
        stratum, face, left = np.uint32(of[i]), np.uint32(row[i]), np.uint32(column[i])
        total[stratum] += weight[i]
        mass = weight[i] * scale[stratum]
        height = np.uint32(min(level[i] + 0.5, levels - 1.0))
        across = column[i] - left
        cells[face, height, left] += mass * (1 - across)
        cells[face, height, np.uint32((left + 1) * (left + 1 < columns))] += mass * across
    return total, cells


@njit(cache=True, nogil=True)
def _parents(
    of: np.ndarray, weight: Floats, per_weight: np.ndarray, owed: np.ndarray, count: int
) -> np.ndarray:
    """Systematic resampling of all strata in one pass; `owed` holds their random starts."""
    parents, done = np.zeros(count + 1, np.uint32), 0
    for i in range(len(of)):
        stratum = np.uint32(of[i])
        before = owed[stratum]
        owed[stratum] = after = before + weight[i] * per_weight[stratum]
        # One without children is overwritten by the next, which saves an unpredictable branch.
        parents[np.uint32(min(done, count))] = i
        done += int(after) - int(before)
    for i in range(1, count):
        parents[i] = max(parents[i], parents[i - 1])
    return parents[:count]


@njit(cache=True, nogil=True)
def _moved(
    row: np.ndarray,
    column: Floats,
    level: Floats,
    of: np.ndarray,
    parents: np.ndarray,
    log_weights: np.ndarray,
    noise: Floats,
    starts: np.ndarray,
    column_sigma: float,
    level_sigma: float,
    levels: int,
    columns: int,
) -> tuple[np.ndarray, Floats, Floats, Floats]:
    """The children after the move. Azimuths go round; heights bounce back at both ends."""
    count, wrap = len(parents), len(noise) - 1
    new_row, places = np.empty(count, np.int32), np.empty((3, count), np.float32)
    for i in range(count):
        parent = parents[i]
        new_row[i] = row[parent]
        x = column[parent] + column_sigma * noise[np.uint32((starts[0] + i) & wrap)]
        if not 0 <= x < columns - 1e-3:
            x = min(x % columns, columns - 1e-3)
        y = level[parent] + 0.5 + level_sigma * noise[np.uint32((starts[1] - 3 * i) & wrap)]
        places[0, i], places[1, i] = x, max(levels - abs(levels - abs(y)), 0.0) - 0.5
        places[2, i] = log_weights[np.uint32(of[parent])]
    return new_row, places[0], places[1], places[2]
