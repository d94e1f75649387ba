"""What a frame that has not been taken would say between two meshes, from small drawings."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from nextview.geometry.crop_pose import CropPose
from nextview.meshes.templates import Moments
from nextview.render.shape import Shape
from nextview.render.surface import COLOR, MASK

_SIDE, _RADIUS = 64, 0.26
_VISIBLE = 45
"""Of 255, where a layer's range is 2."""
_NATS_PER_PIXEL, _MOST_NATS = 0.4, 6.0


def template_of(shape: Shape, crop_pose: CropPose) -> NDArray[np.uint8]:
    """A surface map at a size and place set by its moments, and its range within a pixel."""
    x, y, radius = Moments.of(shape.bare.drawn(crop_pose, _SIDE // 2)[..., MASK])
    shift = (0.5 - np.array([x, y])) / crop_pose.scale
    framed = crop_pose._replace(x=shift[0], y=shift[1], scale=crop_pose.scale * _RADIUS / radius)
    maps, layers = shape.drawn(framed, _SIDE), np.full((_SIDE, _SIDE, COLOR.stop), 127, np.uint8)
    layers[..., : maps.shape[2]] = (127.5 * (maps + 1)).clip(0, 255)
    window = np.ones((3, 3), np.uint8)
    return np.array([layers, cv2.erode(layers, window), cv2.dilate(layers, window)]).reshape(3, -1)


def nats_between(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> float:
    return _MOST_NATS * -np.expm1(-_NATS_PER_PIXEL * _unexplained(one, other) / _MOST_NATS)


@njit(cache=True, nogil=True)
def _unexplained(one: np.ndarray, other: np.ndarray) -> int:
    """How many numbers of either picture lie well outside the other's range."""
    count = np.int32(0)
    for i in range(one.shape[1]):
        a, b = np.int16(one[0, i]), np.int16(other[0, i])
        beyond = max(
            a - np.int16(other[2, i]),
            np.int16(other[1, i]) - a,
            b - np.int16(one[2, i]),
            np.int16(one[1, i]) - b,
        )
        count += np.int32(beyond > _VISIBLE)
    return int(count)
