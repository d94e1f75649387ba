"""Moving a mesh until it lies on its edges in the pixels of one frame, or of several at once.

It needs no mask, so it works where things hide each other and the backdrop is busy.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.checking.align import solved
from nextview.checking.search_lines import REACH, lines_of
from nextview.features.backbone import PATCH
from nextview.features.descriptors import descriptors_of
from nextview.geometry.placing import Placing
from nextview.geometry.rigid import into, pose_from, rotation_by
from nextview.imaging.canvas import Canvas, Window
from nextview.imaging.tones import tones_of
from nextview.kernels import kernel
from nextview.matching.laying import Likeness, Patches
from nextview.matching.portraits import typical
from nextview.render.shape import Shape

Plan = Sequence[tuple[int, int]]
"""The sides of the pictures that are traced in turn, and the steps taken in each."""
_CELLS, _MEASURED_AT, _DETAILED = 12, 60, 100
_PALETTE, _LIGHTNESS_WORTH, _SAME_COLOR = 24, np.array([0.25, 1, 1], np.float32), 0.04
_STIFFNESS = np.repeat([110.0, 540.0], 3)
_WIDTHS, _NO_MATCH = (5.1, 5.1, 3.3, 3.3, 2.0, 2.0, 1.4, 1.4), 4.0
"""Of the window in which each line's match is sought; and the likelihood of there being none."""


class Lie(NamedTuple):
    """How a mesh lies in the world."""

    rotation: NDArray[np.float64]
    center: NDArray[np.float64]
    size: float = 1.0
    """Over the mesh's own."""


class Level(NamedTuple):
    tones: NDArray[np.float32]
    shares: NDArray[np.float32]
    """(side, side, palette): how much each pixel has of each color."""
    gradients: NDArray[np.float32]
    """(6, side, side): of the channels across, then down."""
    inside: NDArray[np.float32]


class Crop:
    """A window of a frame, whose camera must be known."""

    def __init__(self, canvas: Canvas, window: Window, camera: NDArray[np.float64]) -> None:
        self.window = window
        self.rgb, self._inside = canvas.square(window, _CELLS * PATCH)
        self.lens, self.focal = camera @ pose_from(window.lens[0], 0), window.lens[1]
        self.axes = np.eye(7)
        """From a turn, a shift and a growth in the world to the lens's axes."""
        self.axes[:3, :3] = self.axes[3:6, 3:6] = self.lens[:3, :3].T
        self._levels: dict[int, Level] = {}
        self.likeness = cache(lambda solid: Likeness(solid, self.patches))

    @cached_property
    def patches(self) -> Patches:
        return Patches.of(self.rgb, descriptors_of(self.rgb))

    def placing(self, shape: Shape, lie: Lie) -> Placing:
        x, y, depth = (into(self.lens, lie.center) / (shape.diameter * lie.size)).tolist()
        depth = max(depth, 1.0)
        return Placing(self.lens[:3, :3].T @ lie.rotation, x, y, self.focal / depth, 1 / depth)

    def lie(self, shape: Shape, placing: Placing) -> Lie:
        axes, ahead = self.lens[:3, :3], (placing.x, placing.y, self.focal / placing.scale)
        return Lie(axes @ placing.rotation, self.lens[:3, 3] + shape.diameter * axes @ ahead)

    def stiffness(self, shape: Shape, lie: Lie) -> NDArray[np.float64]:
        """7×7: against a turn, a shift across the picture, and a change of the size in it."""
        seen = self.axes[:6].copy()
        seen[5] = self.axes[6] - self.placing(shape, lie).nearness * self.axes[5]
        return seen.T * _STIFFNESS @ seen

    def lines(self, shape: Shape, lie: Lie, side: int) -> Lines:
        mesh = shape if side >= _DETAILED else shape.coarse
        packed = self.placing(shape, lie).packed()
        return Lines(
            *lines_of(mesh.vertices, mesh.triangles, shape.paint, packed, *self._level(side))
        )

    def covariance(self, shape: Shape, placing: Placing) -> NDArray[np.float64]:
        """6×6, of a turn, a shift and the log scale, were every line's error its own."""
        tables, worths, slopes, *_ = self.lines(shape, self.lie(shape, placing), _MEASURED_AT)
        slopes, peaks = np.delete(slopes, 5, axis=1), tables[:, REACH] / tables.mean(axis=1)
        return np.linalg.inv(slopes.T * (worths * peaks) @ slopes + np.eye(6))

    def _level(self, side: int) -> Level:
        if side not in self._levels:
            rgb, inside = (_resized(each, side) for each in (self.rgb, self._inside))
            tones = tones_of(rgb.reshape(-1, 3))
            nearness = (_LIGHTNESS_WORTH * self._palette) @ tones.T
            nearness -= np.square(self._palette).sum(axis=1, keepdims=True) / 2
            shares = np.exp(((nearness - nearness.max(axis=0)) / _SAME_COLOR**2).clip(-20, None))
            # Noise and texture vary about evenly in the root of the light.
            roots = cv2.split(16 * np.sqrt(rgb + 10))
            self._levels[side] = Level(
                tones.reshape(rgb.shape),
                np.ascontiguousarray((shares / shares.sum(axis=0)).T).reshape(side, side, -1),
                np.array([cv2.Sobel(r, -1, x, 1 - x, scale=1 / 8) for x in (1, 0) for r in roots]),
                inside,
            )
        return self._levels[side]

    @cached_property
    def _palette(self) -> NDArray[np.float32]:
        return typical(tones_of(_resized(self.rgb, 28).reshape(-1, 3)) * _LIGHTNESS_WORTH, _PALETTE)


class Lines(NamedTuple):
    """See `lines_of`."""

    tables: NDArray[np.float32]
    worths: NDArray[np.float64]
    slopes: NDArray[np.float64]
    chances: NDArray[np.float32]
    signs: NDArray[np.float64]


def traced(shape: Shape, lie: Lie, crops: Sequence[Crop], plan: Plan) -> Lie:
    """The size moves too, as far as crops from several places tell it from the distance."""
    stiffness = np.mean([crop.stiffness(shape, lie) for crop in crops], axis=0)
    stiffness[6, 6] += _STIFFNESS[-1] if len(crops) > 1 else 1e12
    for side, steps in plan:
        for _ in range(steps):
            lines = [crop.lines(shape, lie, side) for crop in crops]
            tables = np.concatenate([each.tables for each in lines])
            worths = np.concatenate([each.worths for each in lines])
            slopes = np.concatenate(
                [e.slopes @ crop.axes for e, crop in zip(lines, crops, strict=True)]
            )
            step = _settled(tables, worths, slopes, stiffness)
            lie = Lie(
                rotation_by(step[:3]) @ lie.rotation,
                lie.center + step[3:6] * (shape.diameter * lie.size),
                lie.size * float(np.exp(step[6])),
            )
    return lie


def _resized(picture: np.ndarray, side: int) -> NDArray[np.float32]:
    return cv2.resize(picture.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


@kernel
def _settled(
    tables: np.ndarray, worths: np.ndarray, slopes: np.ndarray, stiffness: np.ndarray
) -> np.ndarray:
    """The motion that brings the most lines to likely offsets, sought in ever narrower windows."""
    motion = np.zeros(7)
    for width in _WIDTHS:
        curvature, pull = stiffness.copy(), -(stiffness * motion).sum(axis=1)
        variance = width**2 / 7
        for line in range(len(tables)):
            offset = float(REACH)
            for i in range(7):
                offset += slopes[line, i] * motion[i]
            total = mean = square = 0.0
            for k in range(tables.shape[1]):
                weight = tables[line, k] * max(1 - ((k - offset) / width) ** 2, 0) ** 2
                total += weight
                mean += weight * (k - offset)
                square += weight * (k - offset) ** 2
            mean, square = mean / (total + 1e-9), square / (total + 1e-9)
            weight = worths[line] * total / (total + _NO_MATCH * width) / variance
            firmness = weight * max(1 - (square - mean**2) / variance, 0.4)
            for i in range(7):
                pull[i] += weight * mean * slopes[line, i]
                for j in range(i + 1):
                    curvature[i, j] += firmness * slopes[line, i] * slopes[line, j]
        motion += solved(curvature, pull)
    return motion
