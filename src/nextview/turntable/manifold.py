"""One face's path through the eigenspace: a mean and a variance at every pose.

The mean is interpolated between photos. The variance is that of changing conditions, plus a part
that grows in the gaps by as much as held-out photos were missed. Scores fall with the logarithm
of the squared distance, as a heavy-tailed distribution's do.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.lattice import Lattice
from nextview.kernels import kernel
from nextview.turntable.interpolation import Stencil, held_out_stencil, lattice_stencil

FLAT = 0.3
"""Squared distances under this share of the variance are all about equally good."""
_WIDTH_PRICE = 0.62
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Manifold:
    points: NDArray[np.float32]
    """(photos, channels, dimensions)."""
    views: NDArray[np.float64]
    lattice: Lattice
    noise: NDArray[np.float32]
    """(channels,): the variance right at a photo."""
    channel_weights: NDArray[np.float32]
    """(channels,): they sum to one."""

    @cached_property
    def stencil(self) -> Stencil:
        return lattice_stencil(self.views, self.lattice)

    @cached_property
    def photo_nodes(self) -> NDArray[np.intp]:
        """The node nearest to each photo."""
        return self.lattice.nearest(self.views[:, 0], np.nan_to_num(self.views[:, 1]))

    @cached_property
    def heights(self) -> tuple[int, int]:
        """The lowest and the highest of the photos' elevations."""
        heights = [self.lattice.lowest if math.isnan(e) else e for e in self.views[:, 1].tolist()]
        return round(min(heights)), round(max(heights))

    @cached_property
    def widest_gap(self) -> float:
        """The most degrees from any node to its nearest photo."""
        return float(self.stencil.gap[:, 0].max())

    @cached_property
    def center(self) -> NDArray[np.float32]:
        """(channels, dimensions): the mean of the photos, which no turn changes."""
        return self.points.mean(axis=0)

    @cached_property
    def variance(self) -> NDArray[np.float32]:
        """(nodes, channels)."""
        misses = np.square(held_out_misses(self.points, self.views)).sum(axis=-1)
        rough, stencil = (misses + misses.mean(axis=0)) / 2, self.stencil
        local = np.einsum("nk,nkc->nc", stencil.weights.clip(0), rough[stencil.photos])
        return local * stencil.variance[:, None] + np.maximum(self.noise, _LEAST_VARIANCE)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        by_channel, (photos, weights, *_) = self.points.transpose(1, 0, 2), self.stencil
        spread = _spread(by_channel @ by_channel.transpose(0, 2, 1), photos, weights)
        bias = (1 - _WIDTH_PRICE) * (np.log(self.variance) @ self.channel_weights)
        return photos, weights, FLAT * self.variance - spread, bias

    def score(self, point: NDArray[np.float32]) -> NDArray[np.float32]:
        """How well a frame fits each node; a margin of x means e**x times less squared distance."""
        return _score(point, self.points, self.channel_weights, *self._tables)

    def held_out_score(
        self, point: NDArray[np.float32], photo: int, rng: np.random.Generator
    ) -> float:
        """The score that `point`, a disturbed copy of a photo, would get had it not been enrolled.

        Holding a photo out doubles the gap, so its miss is scaled to a gap that frames can fall in.
        """
        own = np.flatnonzero(self.stencil.photos[:, 0] == photo)
        node = rng.choice(own, 1) if len(own) else self.photo_nodes[[photo]]
        miss = held_out_misses(self.points, self.views)[photo] * np.sqrt(
            self.stencil.variance[node]
        )
        disturbance = point[: len(self.noise)] - self.points[photo]
        return float(self.score(self.means(node)[0] + miss + disturbance)[node[0]])

    def means(self, nodes: NDArray[np.intp]) -> NDArray[np.float32]:
        """(nodes, channels, dimensions)."""
        return _means(self.points, self.stencil.photos, self.stencil.weights, nodes)

    def misfit(self, point: NDArray[np.float32], node: int) -> NDArray[np.float32]:
        """(channels,): the squared distance from a node's mean, over its variance."""
        miss = self.means(np.array([node]))[0] - point[: len(self.noise)]
        return np.square(miss).sum(axis=1) / self.variance[node]


def held_out_misses(points: NDArray[np.float32], views: NDArray[np.float64]) -> NDArray[np.float32]:
    """Each photo less its prediction from the others, scaled to a gap of unit variance."""
    stencil = held_out_stencil(views)
    misses = points - _means(points, stencil.photos, stencil.weights, np.arange(len(points)))
    return misses / np.sqrt(stencil.variance + 0.01)[:, None, None]


@kernel
def _means(
    points: np.ndarray, photos: np.ndarray, weights: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    means = np.zeros((len(nodes), points.shape[1], points.shape[2]), np.float32)
    for index, node in enumerate(nodes):
        for k in range(photos.shape[1]):
            photo, weight = photos[node, k], weights[node, k]
            for channel in range(points.shape[1]):
                for d in range(points.shape[2]):
                    means[index, channel, d] += weight * points[photo, channel, d]
    return means


@kernel
def _spread(gram: np.ndarray, photos: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ wᵢ|pᵢ|² − |Σ wᵢpᵢ|², so that |g − Σ wᵢpᵢ|² = Σ wᵢ|g − pᵢ|² − spread for any g."""
    spread = np.zeros((len(photos), len(gram)), np.float32)
    for node in range(len(photos)):
        for channel in range(len(gram)):
            total = 0.0
            for i in range(photos.shape[1]):
                a = photos[node, i]
                for j in range(i):
                    b = photos[node, j]
                    apart = gram[channel, a, a] + gram[channel, b, b] - 2 * gram[channel, a, b]
                    total += weights[node, i] * weights[node, j] * apart
            spread[node, channel] = total
    return spread


@kernel
def _score(
    point: np.ndarray,
    points: np.ndarray,
    channel_weights: np.ndarray,
    photos: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    bias: np.ndarray,
) -> np.ndarray:
    count, channels, dimensions = points.shape
    apart = np.zeros((channels, count), np.float32)
    for photo in range(count):
        for channel in range(channels):
            total = np.float32(0)
            for d in range(dimensions):
                total += (point[channel, d] - points[photo, channel, d]) ** 2
            apart[channel, photo] = total
    score = bias.copy()
    for node in range(len(photos)):
        for channel in range(channels):
            total = offset[node, channel]
            for k in range(photos.shape[1]):
                total += weights[node, k] * apart[channel, photos[node, k]]
            score[node] -= channel_weights[channel] * math.log(max(total, np.float32(1e-5)))
    return score
