"""Laying pictures of one kind of part on one grid, so that a place is the same in all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import PATCH
from nextview.photos.description import squared_distances
from nextview.photos.pictures import Silhouette, warped

_PATCHES, _MARGIN = 800, 1.1
_SKETCH, _SKETCH_RADII = 48, 4.4
"""A small picture's side, in pixels and in the part's radii."""
_TURNS = np.exp(1j * np.radians(np.arange(0, 360, 3)))


class Pose(NamedTuple):
    """Of a part in its picture, as x + iy."""

    middle: complex
    axis: complex
    """To the part's right, and as long as its radius of gyration."""


class Grid(NamedTuple):
    sketches: NDArray[np.float32]
    """Of the good parts as they lie on it, to turn others by."""
    middle: complex
    step: float
    """The side of a pixel. Both are in a part's radii."""
    size: tuple[int, int]

    @classmethod
    def around(cls, pictures: Sequence[NDArray[np.uint8]]) -> tuple[Grid, list[Pose]]:
        """With the pose of each. A thin part gets as many patches as a round one."""
        poses, sketches, boxes = [], list[NDArray[np.float32]](), []
        for silhouette in map(Silhouette, pictures):
            pose, sketch = _turned_like(silhouette, np.array(sketches))
            places = (silhouette.places - pose.middle) / pose.axis
            boxes.append([each(a) for each in (np.min, np.max) for a in (places.real, places.imag)])
            poses.append(pose)
            sketches.append(sketch)
        corners = np.reshape(boxes, (-1, 2, 2))
        # One mask that went astray must not make the grid coarse for all.
        low, high = np.quantile(corners[:, 0], 0.1, axis=0), np.quantile(corners[:, 1], 0.9, axis=0)
        span = high - low + (_MARGIN - 1) * max(high - low)
        cell = math.sqrt(span.prod() / _PATCHES)
        width, height = (PATCH * math.ceil(side / cell) for side in span)
        return cls(
            np.array(sketches), complex(*(low + high) / 2), cell / PATCH, (width, height)
        ), poses

    def pose_of(self, rgba: NDArray[np.uint8]) -> Pose:
        return _turned_like(Silhouette(rgba), self.sketches)[0]

    def laid(
        self, rgba: NDArray[np.uint8], pose: Pose
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        return warped(rgba, pose.middle + self.middle * pose.axis, self.step * pose.axis, self.size)

    def in_picture(self, points: NDArray[np.float64], pose: Pose) -> NDArray[np.float64]:
        """From (..., 2) pixels of the grid. Both count from the corner of the first pixel."""
        offsets = (points - np.divide(self.size, 2)) @ (1, 1j)
        places = pose.middle + (self.middle + self.step * offsets) * pose.axis
        return np.stack([places.real, places.imag], axis=-1) + 0.5


def _turned_like(
    silhouette: Silhouette, known: NDArray[np.float32]
) -> tuple[Pose, NDArray[np.float32]]:
    """The pose in which a part is most like one of the `known` sketches, and its own sketch."""
    middle = complex(silhouette.places.mean())
    axis = silhouette.upright * (float(silhouette.places.std()) + 0.5)
    rgb, cover = warped(silhouette.rgba, middle, axis * _SKETCH_RADII / _SKETCH, (_SKETCH, _SKETCH))
    gray = rgb.mean(axis=2, dtype=np.float32)
    gray = (gray - np.average(gray, weights=cover + 1e-6)) * cover
    spread = math.sqrt(np.square(gray).sum() / (cover.sum() + 1e-6)) + 10
    upright = np.dstack([cover, gray / (2 * spread), np.zeros_like(gray)])
    # A long part's axis is more exact than any search.
    turns = _TURNS[:: len(_TURNS) // 2 if silhouette.is_long else 1] if len(known) else _TURNS[:1]
    sketches = np.array([_turned(upright, turn)[..., :2].ravel() for turn in turns])
    best = squared_distances(sketches, known).min(axis=1).argmin() if len(known) else 0
    return Pose(middle, axis * turns[best]), sketches[best]


def _turned(square: NDArray[np.float32], turn: complex) -> NDArray[np.float32]:
    matrix = cv2.getRotationMatrix2D(((_SKETCH - 1) / 2,) * 2, math.degrees(np.angle(turn)), 1)
    return cv2.GaussianBlur(cv2.warpAffine(square, matrix, (_SKETCH, _SKETCH)), (0, 0), 0.7)
