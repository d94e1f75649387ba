"""Which meshes a surface map may show, and roughly how each is placed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.crop_pose import CropPose, degrees_between, rolled
from nextview.meshes.templates import (
    DIMENSIONS,
    ROLLS,
    Moments,
    Templates,
    crop_pose_of,
    directions,
    normalized,
    projected,
)
from nextview.render.surface import MASK

_SAME_PEAK = 22.0
_EXAMINED, _FAR_OFF, _TIED = 160, 25.0, 4.0


class TemplateIndex:
    def __init__(self, templates: Sequence[Templates]) -> None:
        self.templates = templates
        self.points = np.array([each.points for each in templates], np.float32)
        self.lengths = np.square(self.points).sum(axis=2)
        self.colors = {
            shape: each.colors.astype(np.float32)
            for shape, each in enumerate(templates)
            if each.colors.size
        }


class Proposals:
    """Of one surface map."""

    def __init__(self, index: TemplateIndex, maps: NDArray[np.float32]) -> None:
        self._index, self._seen = index, Moments.of(maps[..., MASK])
        vectors, self._colors = normalized(maps, self._seen, ROLLS)
        self._points = projected(vectors)
        products = self._points @ index.points.reshape(-1, DIMENSIONS).T
        products -= np.square(self._points).sum(axis=1, keepdims=True) / 2
        self.distances = index.lengths - 2 * products.max(axis=0).reshape(index.lengths.shape)
        """(shapes, directions): squared, by shape alone, at the best roll."""

    def nearest(self, most: int) -> list[int]:
        """The shapes that are worth aligning."""
        return self.in_its_colors(np.argsort(self.distances.min(axis=1))[:most].tolist())

    def in_its_colors(self, shapes: Sequence[int]) -> list[int]:
        """Colors rule out most of those that have them."""
        colored = {
            shape: self._distances(shape).min() for shape in shapes if shape in self._index.colors
        }
        limit = min(colored.values(), default=0) + _FAR_OFF
        return [shape for shape in shapes if colored.get(shape, 0) <= limit]

    def as_near_as(self, shape: int) -> list[int]:
        """The shapes that match about as well as this one."""
        least = self.distances.min(axis=1)
        return np.flatnonzero(least <= least[shape] + _TIED).tolist()

    def of(self, shape: int, count: int, symmetries: NDArray[np.float64]) -> list[CropPose]:
        """The likeliest crop poses, of which no two are near, or the same by symmetry."""
        distances = self._distances(shape)
        crop_poses: list[CropPose] = []
        order = np.argpartition(distances.ravel(), _EXAMINED * count)[: _EXAMINED * count]
        order = order[np.argsort(distances.ravel()[order])]
        views, rolls = np.divmod(order, len(ROLLS))
        rotations = (_TURNS[rolls] @ directions()[views]).reshape(-1, 9)
        left = np.ones(len(order), bool)
        while left.any() and len(crop_poses) < count:
            first = left.argmax()
            crop_poses.append(self._crop_pose(shape, views[first], ROLLS[rolls[first]]))
            traces = rotations @ (crop_poses[-1].rotation @ symmetries).reshape(-1, 9).T
            left &= traces.max(axis=1) < 1 + 2 * np.cos(np.radians(_SAME_PEAK))
        return crop_poses

    def at(self, shape: int, rotation: NDArray[np.float64]) -> CropPose:
        """The shape at this rotation, laid over what was seen."""
        view = int((directions()[:, 2] @ rotation[2]).argmax())
        roll = ROLLS[degrees_between(_TURNS @ directions()[view], rotation).argmin()]
        return self._crop_pose(shape, view, roll)._replace(rotation=rotation)

    def _distances(self, shape: int) -> NDArray[np.float32]:
        distances = _squared_distances(self._index.points[shape], self._points)
        if shape in self._index.colors:
            distances += _squared_distances(self._index.colors[shape], self._colors)
        return distances

    def _crop_pose(self, shape: int, view: int, roll: float) -> CropPose:
        return crop_pose_of(view, roll, self._index.templates[shape].moments[view], self._seen)


_TURNS = np.array([rolled(roll) for roll in ROLLS])


def _squared_distances(
    ones: NDArray[np.float32], others: NDArray[np.float32]
) -> NDArray[np.float32]:
    return (
        np.square(ones).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * ones @ others.T
    )
