"""A dot painted on turntable photos so that it turns with the object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks.scenes.disturb import foreground
from nextview.geometry.angles import turn

VISIBLE_WITHIN = 53
MIN_CONTRAST = 60
"""In every photo, the dot differs from what it covers by this much, on average, in some channel."""
_SIN_ELEVATION = np.sin(np.radians(25))


@dataclass(frozen=True, eq=False)
class Dot:
    width: float
    color: np.ndarray
    spots: dict[tuple[int, int], tuple[float, float, float]]
    """Column, row and foreshortening, by (side, photo index), for the photos that show it."""


def design(turntable: np.ndarray, rng: np.random.Generator) -> Dot:
    """Draw a width, then places and colors until the dot is on the object and always shows."""
    width = rng.uniform(5, 12)
    depths = [_depth_inside(photo) for photo in turntable]
    for _ in range(2000):
        spots = _spots(depths, rng.uniform(0, 360), rng.uniform(0.25, 0.7), rng.uniform(0.3, 0.6))
        dot = Dot(width, rng.integers(256, size=3), spots)
        if all(
            depths[index][round(spot[1]), round(spot[0])] >= width / 2 + 1
            and _contrast(turntable[index], dot, spot) >= MIN_CONTRAST
            for (_, index), spot in spots.items()
        ):
            return dot
    raise ValueError("No dot fits on this object.")


def paint(photo: np.ndarray, index: int, dot: Dot, sides: Sequence[int]) -> np.ndarray:
    """Photo number `index` of the turn, with the dot on each of `sides` (0 or 180) that shows."""
    for side in sides:
        if spot := dot.spots.get((side, index)):
            window, cover = _cover(dot, spot)
            photo = photo.copy()
            photo[window] = np.rint(photo[window] + cover[..., None] * (dot.color - photo[window]))
    return photo


def _spots(depths: list[np.ndarray], front: float, level: float, reach: float) -> dict:
    """A point on a cylinder. Each photo has its own scale, so lengths follow its outline."""
    spots = {}
    for side in (0, 180):
        for index, depth in enumerate(depths):
            aside = turn(360 * index / len(depths), front + side)
            if abs(aside) <= VISIBLE_WITHIN:
                left, top, width, height = cv2.boundingRect((depth > 0).view(np.uint8))
                sin, cos = np.sin(np.radians(aside)), np.cos(np.radians(aside))
                radius = reach * width / 2
                row = top + level * height + radius * _SIN_ELEVATION * (cos - 0.8)
                spots[side, index] = (left + width / 2 + radius * sin, row, cos)
    return spots


def _depth_inside(photo: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the backdrop; 0 outside the object."""
    outlines, _ = cv2.findContours(
        foreground(photo).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    solid = np.zeros(photo.shape[:2], np.uint8)
    cv2.drawContours(solid, [max(outlines, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return cv2.distanceTransform(np.pad(solid, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]


def _cover(dot: Dot, spot: tuple[float, float, float]) -> tuple[tuple[slice, slice], np.ndarray]:
    """A window around the dot, and the share of each of its pixels that the dot covers."""
    column, row, squeeze = spot
    radius = dot.width / 2
    top, bottom = round(row - radius - 0.5), round(row + radius + 0.5)
    left, right = round(column - radius - 0.5), round(column + radius + 0.5)
    rows, columns = np.arange(top, bottom + 1)[:, None], np.arange(left, right + 1)
    distance = np.hypot((columns - column) / squeeze, rows - row)
    return np.s_[top : bottom + 1, left : right + 1], np.clip(radius + 0.5 - distance, 0, 1)


def _contrast(photo: np.ndarray, dot: Dot, spot: tuple[float, float, float]) -> float:
    window, cover = _cover(dot, spot)
    return float(np.average(np.abs(photo[window] - dot.color).max(axis=2), weights=cover))
