"""Where the camera stands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.errors import OptionError
from nextview.geometry.angles import camera_axes, view_distance, wrap
from nextview.geometry.rigid import as_numbers, rigid_pose


@dataclass(frozen=True)
class View:
    """A camera position around the object, in degrees."""

    azimuth: float
    """Counter-clockwise seen from above; kept in [0, 360)."""
    elevation: float | None = None
    """0 at the horizon, 90 overhead. `None` means fixed, but not known."""
    roll: float = 0.0
    """The camera's right-handed turn about its line of sight. Frames are turned upright by it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "azimuth", float(wrap(_degrees("azimuth", self.azimuth))))
        object.__setattr__(self, "roll", _degrees("roll", self.roll))
        if self.elevation is not None:
            elevation = _degrees("elevation", self.elevation)
            if abs(elevation) > 90:
                raise OptionError(
                    f"elevation is {elevation:g}°. Give -90 to 90: 0 at the horizon, 90 overhead."
                )
            object.__setattr__(self, "elevation", elevation)

    def __str__(self) -> str:
        azimuth = f"{wrap(round(self.azimuth, 1)):g}"
        return (
            azimuth if self.elevation is None else f"{azimuth},{round(self.elevation, 1) + 0.0:g}"
        )

    def degrees_to(self, other: View) -> float:
        """How far an upright camera turns between the two views."""
        return float(view_distance(*angles_of([self, other]).ravel()))

    @classmethod
    def from_camera_pose(cls, world_from_camera: ArrayLike, target: ArrayLike) -> View:
        """The view of `target` from a 4×4 pose with OpenCV camera axes, in a world with Z up."""
        pose, point = rigid_pose(world_from_camera), _point(target)
        x, y, z = pose[:3, 3] - point
        if np.dot(pose[:3, 2], (x, y, z)) >= 0:
            raise OptionError(
                "The camera does not face the target. Give world_from_camera, not its inverse, "
                "with OpenCV axes: X right, Y down, Z forward."
            )
        right = pose[:3, 0]
        elevation = math.degrees(math.atan2(z, math.hypot(x, y)))
        # Overhead the position has no azimuth, so the camera's own turn supplies it.
        overhead = 90 - abs(elevation) < 1e-6
        azimuth = math.degrees(math.atan2(-right[0], right[1]) if overhead else math.atan2(y, x))
        upright = camera_axes(azimuth, elevation)
        roll = math.degrees(math.atan2(right @ upright[:, 1], right @ upright[:, 0]))
        return cls(azimuth, elevation, roll)

    def to_camera_pose(self, target: ArrayLike, distance: float) -> NDArray[np.float64]:
        """The 4×4 `world_from_camera` that looks at `target` from this view."""
        if self.elevation is None:
            raise OptionError(
                "This view has no elevation, so no pose. Use View(azimuth, elevation)."
            )
        if as_numbers(distance).shape != () or not 0 < as_numbers(distance) < math.inf:
            raise OptionError(f"distance is {distance}. Give a positive length.")
        cos, sin = math.cos(math.radians(self.roll)), math.sin(math.radians(self.roll))
        upright_from_camera = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        pose = np.eye(4)
        pose[:3, :3] = camera_axes(self.azimuth, self.elevation) @ upright_from_camera
        pose[:3, 3] = _point(target) - float(distance) * pose[:3, 2]
        return pose


class Views(tuple[View, ...]):
    """Views that are asked for their angles again and again."""

    @cached_property
    def angles(self) -> NDArray[np.float64]:
        pairs = [(view.azimuth, view.elevation) for view in self]
        return np.array(pairs, np.float64).reshape(-1, 2)


def angles_of(views: Sequence[View]) -> NDArray[np.float64]:
    """(views, 2): azimuth and elevation, which is NaN where it was left out."""
    return (views if isinstance(views, Views) else Views(views)).angles


def _degrees(name: str, value: float) -> float:
    try:
        degrees = float(value)
    except (TypeError, ValueError):
        degrees = math.nan
    if not math.isfinite(degrees):
        raise OptionError(f"{name} is {value!r}. Give a number of degrees.")
    return degrees


def _point(target: ArrayLike) -> NDArray[np.float64]:
    point = as_numbers(target)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise OptionError(f"target is {target!r}. Give the object's center as (x, y, z).")
    return point
