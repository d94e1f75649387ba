"""A camera's focal lengths, center and distortion, as OpenCV defines them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.errors import OptionError

_OFF_CENTER = 0.15
"""The share of a frame's side by which a lens's center may miss its middle."""
_MATRIX_KEYS = "camera_matrix", "cameraMatrix", "K", "k", "M1"
_DISTORTION_KEYS = "distortion_coefficients", "dist_coeffs", "distCoeffs", "D", "d", "D1"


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
        """From an OpenCV calibration file (YAML, JSON or XML), or a ROS camera_info YAML."""
        entries = _entries(Path(path).expanduser())
        try:
            matrix = next(_numbers(entries[key]) for key in _MATRIX_KEYS if key in entries)
            (fx, _, cx), (_, fy, cy), _ = matrix.reshape(3, 3).tolist()
            terms = next((_numbers(entries[k]) for k in _DISTORTION_KEYS if k in entries), ())
            sides = [entries.get(f"image_{s}", entries.get(s, 0)) for s in ("width", "height")]
            size = (int(sides[0]), int(sides[1])) if all(sides) else None
        except (StopIteration, TypeError, ValueError, KeyError):
            raise OptionError(
                f"{path}: it holds no 3×3 camera_matrix with distortion_coefficients. Give a "
                "calibration file as OpenCV or ROS writes it."
            ) from None
        lens = str(entries.get("distortion_model", "plumb_bob")).strip('"')
        is_fisheye = entries.get("fisheye_model") in (1, "1")
        if is_fisheye or lens not in ("plumb_bob", "rational_polynomial", ""):
            raise OptionError(f"{path}: this is a fisheye model. Undistort the frames first.")
        return cls(fx, fy, cx, cy, list(terms), size)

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
        """(points, 3) unit vectors, which `project` takes to these pixels."""
        lens = self._matrix, np.array(self.distortion or np.zeros(4))
        flat = cv2.undistortPoints(np.reshape(np.asarray(pixels, np.float64), (-1, 1, 2)), *lens)
        rays = np.column_stack([flat.reshape(-1, 2), np.ones(len(flat))])
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    @cached_property
    def _matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx + 0.5], [0, self.fy, self.cy + 0.5], [0, 0, 1]])


def _entries(path: Path) -> dict[str, Any]:
    import yaml
    from lxml import etree

    try:
        text = path.read_text("utf-8-sig")
        if text.lstrip().startswith("<"):
            root = etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False))
            return {n.tag: n.findtext("data", "").split() or (n.text or "").strip() for n in root}
        # OpenCV's header and tags are not YAML, and `rostopic echo` ends with a separator.
        text = re.sub(r"^%YAML.*|!!opencv-\S+|^---\s*$", "", text, flags=re.MULTILINE)
        return dict(yaml.safe_load(text))
    except OSError as error:
        raise OptionError(f"{path}: {error.strerror}. Name a calibration file.") from None
    except (yaml.YAMLError, etree.XMLSyntaxError, ValueError, TypeError):
        raise OptionError(
            f"{path}: this is not YAML, JSON or XML in UTF-8. Give a calibration file as OpenCV "
            "or ROS writes it."
        ) from None


def _numbers(entry: Any) -> NDArray[np.float64]:
    return np.ravel(np.array(entry["data"] if isinstance(entry, dict) else entry, np.float64))
