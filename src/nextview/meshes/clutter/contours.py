"""Moving a mesh until it lies on its edges in the pixels of one frame, or of several at once.

It needs no mask, so it works where things hide each other and the backdrop is busy.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import PATCH
from nextview.features.descriptors import descriptors_of
from nextview.geometry.crop_pose import CropPose
from nextview.geometry.rigid import pose_from, rotation_by
from nextview.imaging.canvas import Canvas, Window
from nextview.imaging.tones import tones_of
from nextview.kernels import helper, kernel
from nextview.meshes.align import solved
from nextview.meshes.clutter.patch_templates import typical
from nextview.meshes.clutter.search_lines import REACH, level_of, lines_of
from nextview.meshes.clutter.template_matching import Overlay, PatchGrid
from nextview.meshes.solid import Solid
from nextview.render.shape import Shape

Schedule = Sequence[tuple[int, int]]
"""The sides of the pictures that are traced in turn, and the steps taken in each."""
_CELLS, _MEASURED_AT, _DETAILED = 12, 60, 100
_PALETTE, _LIGHTNESS_WEIGHT, _SAME_COLOR = 24, np.array([0.25, 1, 1], np.float32), 0.04
_STIFFNESS = np.repeat([110.0, 540.0], 3)
_WIDTHS, _NO_MATCH = (5.1, 5.1, 3.3, 3.3, 2.0, 2.0, 1.4, 1.4), 4.0
"""Of the window in which each line's match is sought; and the likelihood of there being none."""


class SizedPose(NamedTuple):
    """Of a mesh in the world."""

    rotation: NDArray[np.float64]
    center: NDArray[np.float64]
    size: float = 1.0
    """Over the mesh's own."""


class Level(NamedTuple):
    tones: NDArray[np.float32]
    shares: NDArray[np.uint8]
    """(palette, pixels): how much each pixel has of each color, in 255ths."""
    gradients: NDArray[np.float32]
    """(side, side, 6): of the channels across, then down."""
    inside: NDArray[np.float32]


class Crop:
    """A window of a frame, whose camera must be known."""

    def __init__(self, canvas: Canvas, window: Window, camera_pose: NDArray[np.float64]) -> None:
        self.window = window
        self.rgb, inside = canvas.square(window, _CELLS * PATCH)
        self._rgba = cv2.merge([self.rgb, inside.view(np.uint8)])
        self.lens, self.focal = camera_pose @ pose_from(window.lens[0], 0), window.lens[1]
        self.axes = np.eye(7)
        """From a turn, a shift and a growth in the world to the lens's axes."""
        self.axes[:3, :3] = self.axes[3:6, 3:6] = self.lens[:3, :3].T
        self._levels: dict[int, Level] = {}
        self._overlays: dict[Solid, Overlay] = {}

    def overlay(self, solid: Solid) -> Overlay:
        if solid not in self._overlays:
            self._overlays[solid] = Overlay(solid, self._patches)
        return self._overlays[solid]

    @cached_property
    def _patches(self) -> PatchGrid:
        return PatchGrid.of(self.rgb, descriptors_of(self.rgb))

    def crop_pose(self, shape: Shape, pose: SizedPose) -> CropPose:
        diameter = shape.diameter * pose.size
        return CropPose.seen(self.lens, self.focal, pose.rotation, pose.center, diameter)

    def pose_of(self, shape: Shape, crop_pose: CropPose) -> SizedPose:
        axes, ahead = self.lens[:3, :3], (crop_pose.x, crop_pose.y, self.focal / crop_pose.scale)
        return SizedPose(
            axes @ crop_pose.rotation, self.lens[:3, 3] + shape.diameter * axes @ ahead
        )

    def stiffness(self, shape: Shape, pose: SizedPose) -> NDArray[np.float64]:
        """7×7: against a turn, a shift across the picture, and a change of the size in it."""
        seen = self.axes[:6].copy()
        seen[5] = self.axes[6] - self.crop_pose(shape, pose).nearness * self.axes[5]
        return seen.T * _STIFFNESS @ seen

    def lines(self, shape: Shape, pose: SizedPose, side: int) -> Lines:
        mesh = shape if side >= _DETAILED else shape.coarse
        packed = self.crop_pose(shape, pose).packed()
        return Lines(
            *lines_of(mesh.vertices, mesh.triangles, shape.paint, packed, *self._level(side))
        )

    def covariance(self, shape: Shape, crop_pose: CropPose) -> NDArray[np.float64]:
        """6×6, of a turn, a shift and the log scale, were every line's error its own."""
        tables, line_weights, slopes, *_ = self.lines(
            shape, self.pose_of(shape, crop_pose), _MEASURED_AT
        )
        slopes, peaks = np.delete(slopes, 5, axis=1), tables[:, REACH] / tables.mean(axis=1)
        return np.linalg.inv(slopes.T * (line_weights * peaks) @ slopes + np.eye(6))

    def _level(self, side: int) -> Level:
        if side not in self._levels:
            rgb, inside = self._resized(side)
            tones, levels = tones_of(rgb.reshape(-1, 3)), level_of(rgb)
            slopes = [cv2.Sobel(levels, -1, x, 1 - x, scale=1 / 8) for x in (1, 0)]
            self._levels[side] = Level(
                tones.reshape(rgb.shape), self._shares(tones), cv2.merge(slopes), inside
            )
        return self._levels[side]

    def _resized(self, side: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        rgba = cv2.resize(self._rgba.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)

    def _shares(self, tones: NDArray[np.float32]) -> NDArray[np.uint8]:
        palette = self._palette / _SAME_COLOR
        shares = (_LIGHTNESS_WEIGHT / _SAME_COLOR * palette) @ tones.T
        shares -= np.square(palette).sum(axis=1, keepdims=True) / 2
        shares -= shares.max(axis=0)
        np.exp(shares.clip(-20, 0, out=shares), out=shares)
        shares *= 255 / shares.sum(axis=0)
        return cv2.convertScaleAbs(shares)

    @cached_property
    def _palette(self) -> NDArray[np.float32]:
        return typical(tones_of(self._resized(28)[0].reshape(-1, 3)) * _LIGHTNESS_WEIGHT, _PALETTE)


class Lines(NamedTuple):
    """See `lines_of`."""

    tables: NDArray[np.float32]
    line_weights: NDArray[np.float64]
    slopes: NDArray[np.float64]
    chances: NDArray[np.float32]
    cues: NDArray[np.float64]


def traced(shape: Shape, pose: SizedPose, crops: Sequence[Crop], schedule: Schedule) -> SizedPose:
    """The size moves too, as far as crops from several places tell it from the distance."""
    stiffness = np.mean([crop.stiffness(shape, pose) for crop in crops], axis=0)
    stiffness[6, 6] += _STIFFNESS[-1] if len(crops) > 1 else 1e12
    for side, steps in schedule:
        for _ in range(steps):
            lines = [crop.lines(shape, pose, side) for crop in crops]
            tables = np.concatenate([each.tables for each in lines])
            line_weights = np.concatenate([each.line_weights for each in lines])
            slopes = np.concatenate(
                [e.slopes @ crop.axes for e, crop in zip(lines, crops, strict=True)]
            )
            step = _settled(tables, line_weights, slopes, stiffness)
            pose = SizedPose(
                rotation_by(step[:3]) @ pose.rotation,
                pose.center + step[3:6] * (shape.diameter * pose.size),
                pose.size * float(np.exp(step[6])),
            )
    return pose


@kernel
def _settled(
    tables: np.ndarray, line_weights: np.ndarray, slopes: np.ndarray, stiffness: np.ndarray
) -> np.ndarray:
    """The motion that brings the most lines to likely offsets, sought in ever narrower windows."""
    count = len(tables)
    # With the lines along the last axis, each loop over them is vectorized.
    tables, slopes = tables.T.copy(), slopes.T.astype(np.float32).copy()
    motion = np.zeros(7)
    for width in _WIDTHS:
        curvature, pull = stiffness.copy(), -(stiffness * motion).sum(axis=1)
        offsets, variance = np.full(count, np.float32(REACH)), width**2 / 7
        for i in range(7):
            for line in range(count):
                offsets[line] += slopes[i, line] * np.float32(motion[i])
        totals, means, squares = _moments(tables, offsets, np.float32(width))
        pulls, firmness = np.empty(count, np.float32), np.empty(count, np.float32)
        for line in range(count):
            mean, square = means[line] / totals[line], squares[line] / totals[line]
            weight = (
                line_weights[line] * totals[line] / (totals[line] + _NO_MATCH * width) / variance
            )
            pulls[line] = weight * mean
            firmness[line] = weight * max(1 - (square - mean**2) / variance, 0.4)
        for i in range(7):
            for line in range(count):
                pull[i] += pulls[line] * slopes[i, line]
            for j in range(i + 1):
                total = np.float32(0)
                for line in range(count):
                    total += firmness[line] * slopes[i, line] * slopes[j, line]
                curvature[i, j] += total
        motion += solved(curvature, pull)
    return motion


@helper
def _moments(
    tables: np.ndarray, offsets: np.ndarray, width: np.float32
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first three of each line's table, in a window about its offset."""
    totals = np.full(len(offsets), np.float32(1e-9))
    means, squares = np.zeros_like(totals), np.zeros_like(totals)
    for k in range(len(tables)):
        for line in range(len(offsets)):
            away = np.float32(k) - offsets[line]
            window = max(np.float32(1) - (away / width) ** 2, np.float32(0))
            weight = tables[k, line] * window * window
            totals[line] += weight
            means[line] += weight * away
            squares[line] += weight * away * away
    return totals, means, squares
