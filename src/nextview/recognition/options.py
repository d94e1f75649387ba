"""Checks of what users pass to a `Recognizer`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nextview.errors import OptionError
from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.rigid import as_numbers, metric_pose
from nextview.geometry.view import View, Views
from nextview.inference.motion import Noise

Sigma: TypeAlias = float | tuple[float, float]
"""Degrees: one number, or one for the azimuth and one for the elevation."""
HAND_EYE_ERROR, _MOST_CAMERA_ERROR = (1.0, 0.003), (10, 0.1)


def require(holds: bool, name: str, value: object, wanted: str) -> None:
    if not holds:
        raise OptionError(f"{name} is {value!r:.80}. Give {wanted}.")


def between(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high


def require_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    holds = isinstance(value, Integral) and least <= int(value) <= most
    span = f"{least} or more" if most == math.inf else f"from {least} to {most:,}"
    require(holds, name, value, f"a whole number, {span}")


def checked_views(views: Any, name: str = "reachable") -> Views:
    listed = Views(views if np.iterable(views) else ())
    valid = bool(listed) and all(isinstance(view, View) for view in listed)
    require(valid, name, views, "a list of at least one View")
    return listed


def checked_numbers(name: str, answer: object, count: int) -> np.ndarray:
    """What a user's function gave for `count` views."""
    try:
        numbers = np.asarray(answer)
    except ValueError:
        numbers = np.empty(0)
    valid = numbers.shape == (count,) and numbers.dtype.kind in "biuf"
    wanted = f"one number for each of the {count} views"
    require(valid and not np.isnan(numbers).any(), name, answer, wanted)
    return numbers.astype(np.float64)


def checked_noise(name: str, sigma: Sigma | Sequence[float]) -> Noise:
    both = tuple(sigma) if isinstance(sigma, Sequence) else (sigma, sigma)
    valid = len(both) == 2 and all(between(each, -math.ulp(0), 180) for each in both)
    require(valid, name, sigma, "degrees from 0 to 180, or a pair for azimuth and elevation")
    return Noise(*map(float, both))


def checked_camera_error(error: object) -> tuple[float, float]:
    if error is None:
        return HAND_EYE_ERROR
    both = as_numbers(error)  # type: ignore[arg-type]
    valid = both.shape == (2,) and bool(((both >= 0) & (both <= _MOST_CAMERA_ERROR)).all())
    wanted = f"degrees up to 10 and meters up to 0.1, such as {HAND_EYE_ERROR}"
    require(valid, "camera_error", error, wanted)
    return float(both[0]), float(both[1])


def checked_poses(poses: object) -> NDArray[np.float64] | None:
    """(poses, 4, 4); `None` if these are no matrices, and so may be views."""
    listed = list(poses) if isinstance(poses, Iterable) else []
    if not listed or not all(np.iterable(each) and not isinstance(each, str) for each in listed):
        return None
    return np.array([metric_pose(each) for each in listed])


def checked_place(
    at: object, intrinsics: Intrinsics | None
) -> tuple[View | None, NDArray[np.float64] | None]:
    """`at` as a view or as a camera's pose."""
    if at is None or isinstance(at, View):
        return at, None
    wanted = "a View, such as nextview.View(30), or a 4×4 world_from_camera"
    require(as_numbers(at).ndim == 2, "at", at, wanted)  # type: ignore[arg-type]
    if intrinsics is None:
        raise OptionError("A 4×4 pose needs intrinsics=. Give them, or View.from_camera_pose(...).")
    return None, metric_pose(at)  # type: ignore[arg-type]
