"""A camera's focal lengths, center and distortion, as OpenCV defines them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.errors import OptionError

_OFF_CENTER = 0.15
"""The share of a frame's side by which a lens's center may miss its middle."""
_MOST_STEPS = 40
_CLOSE_ENOUGH = 1e-4
"""In pixels."""


@dataclass(frozen=True)
class Intrinsics:
    """In pixels, with the center of the first pixel at (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Sequence[float] = ()
    size: tuple[int, int] | None = None
    """The width and height of the frames that it was calibrated on, if known."""

    def __post_init__(self) -> None:
        given = self.fx, self.fy, self.cx, self.cy
        if not all(isinstance(each, Real) and np.isfinite(float(each)) for each in given):
            raise OptionError(f"The intrinsics are {given}. Give four numbers, in pixels.")
        if min(self.fx, self.fy) < 30:
            raise OptionError(
                f"The focal lengths are {self.fx:g} and {self.fy:g}. Give them in pixels, not in "
                "millimeters or as shares of the frame."
            )
        terms = np.ravel(np.array(self.distortion, dtype=object)).tolist()
        sound = all(isinstance(term, Real) and np.isfinite(float(term)) for term in terms)
        if not sound or len(terms) not in (0, 4, 5, 8, 12, 14):
            raise OptionError(
                f"distortion is {self.distortion!r:.80}. Give OpenCV's 4, 5, 8, 12 or 14 numbers."
            )
        object.__setattr__(self, "distortion", tuple(map(float, terms)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Intrinsics:
        """From a file of OpenCV, ROS, Kalibr, Open3D, RealSense, MATLAB or COLMAP."""
        from nextview.geometry.calibration_file import read_calibration

        try:
            return cls(*read_calibration(Path(path).expanduser()))
        except OptionError as error:
            raise OptionError(f"{path}: {error}") from None

    def check_frame(self, size: tuple[int, int], name: str) -> None:
        centered = np.abs(np.divide((self.cx, self.cy), size) - 0.5).max() < _OFF_CENTER
        if tuple(self.size) != size if self.size else not centered:
            width, height = self.size or (round(2 * self.cx), round(2 * self.cy))
            raise OptionError(
                f"{name}: the frame is {size[0]}×{size[1]}, but the intrinsics are for "
                f"{'' if self.size else 'about '}{width}×{height}. Scale them, or take frames of "
                "that size. For a cropped frame, give Intrinsics its size=."
            )

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """From (..., 3) in the camera's axes to (..., 2) pixels from the frame's corner."""
        points = np.asarray(points, np.float64)
        if not any(self.distortion):
            return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + self._matrix[:2, 2]
        lens = np.zeros(3), np.zeros(3), self._matrix, np.array(self.distortion)
        return cv2.projectPoints(points.reshape(-1, 1, 3), *lens)[0].reshape(*points.shape[:-1], 2)

    def corners(self, points: NDArray[np.float64]) -> NDArray[np.float64] | None:
        """(2, 2), of the box around (points, 3); `None` unless all are well before the camera."""
        if (points[:, 2] < 0.5 * np.linalg.norm(points, axis=1)).any():
            return None
        pixels = self.project(points)
        return np.array([pixels.min(axis=0), pixels.max(axis=0)])

    def rays(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """(points, 3) unit vectors, which `project` takes to these pixels, or nearest to them."""
        pixels = np.reshape(np.asarray(pixels, np.float64), (-1, 2))
        flat = (pixels - self._matrix[:2, 2]) / (self.fx, self.fy)
        rays = np.column_stack([flat, np.ones(len(flat))])
        if any(self.distortion):
            rays = self._undistorted(pixels, flat)
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def _undistorted(self, pixels: NDArray[np.float64], steps: np.ndarray) -> NDArray[np.float64]:
        """Points at Z = 1, by Newton's method from the axis, given its first `steps`.

        OpenCV's fixed-point iteration is slow for a wide lens, and may not converge at all.
        """
        lens = np.zeros(3), np.zeros(3), self._matrix, np.array(self.distortion)
        points = np.tile((0.0, 0.0, 1.0), (len(pixels), 1))
        misses = np.linalg.norm(pixels - self._matrix[:2, 2], axis=1)
        for _ in range(_MOST_STEPS):
            if not len(left := np.flatnonzero(misses > _CLOSE_ENOUGH)):
                break
            tried = points[left]
            tried[:, :2] += steps[left]
            seen, jacobian = cv2.projectPoints(tried[:, None], *lens)
            gaps = pixels[left] - seen[:, 0]
            slopes = jacobian[:, 3:5].reshape(-1, 2, 2)  # by the translation's X and Y
            miss = np.linalg.norm(gaps, axis=1)
            # Far out the polynomial folds back, and reaches the same pixels from wrong directions.
            unfolded = (np.linalg.det(slopes) > 0) & (slopes[:, 0, 0] > 0)
            better = unfolded & (miss < misses[left])
            steps[left] /= 2
            moved = left[better]
            points[moved], misses[moved] = tried[better], miss[better]
            steps[moved] = np.linalg.solve(slopes[better], gaps[better, :, None])[..., 0]
        return points

    @cached_property
    def _matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx + 0.5], [0, self.fy, self.cy + 0.5], [0, 0, 1]])
