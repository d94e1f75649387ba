"""Take position and scale out of a cut-out."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.imaging.matte import as_seen
from nextview.imaging.read import fitted_size, resized
from nextview.kernels import helper, kernel

# A filled rectangle reaches 1.73 standard deviations from its center; limbs reach farther.
_REACH = 2.3
_MOST_STRETCH = 4.0


class Extent(NamedTuple):
    """The silhouette's centroid and standard deviations, in pixels.

    Moments, unlike a bounding box, hardly move when segmentation gains or loses a sliver.
    """

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def of_box(cls, rgba: NDArray[np.uint8]) -> Extent:
        """The extent under which a patch shows the whole cut-out, unstretched."""
        height, width = rgba.shape[:2]
        return cls.of_square((width - 1) / 2, (height - 1) / 2, max(height, width))

    @classmethod
    def of_square(cls, x: float, y: float, side: float) -> Extent:
        """The extent under which a patch shows just this square around (x, y)."""
        spread = side / (2 * _REACH)
        return cls(x, y, spread, spread)

    @property
    def radius(self) -> float:
        return math.hypot(self.width, self.height)

    @property
    def stretch(self) -> float:
        return math.log(self.width / self.height)


def extent_of(rgba: NDArray[np.uint8]) -> Extent:
    """Holes count as solid: print in the backdrop's color makes them come and go."""
    return Extent(*_moments(without_holes(rgba)))


def without_holes(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The alpha channel, solid wherever the object lies to the left, right, above and below."""
    return _filled(np.ascontiguousarray(rgba).view(np.uint32))


def normalize(rgba: NDArray[np.uint8], extent: Extent, side: int) -> NDArray[np.uint8]:
    """A (side, side, 4) patch with premultiplied colors that the object fills on both axes.

    Stretching the axes separately lines up neighboring views of a long object.
    """
    return _sampled(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), extent, side, (0, 0, 0, 0))


def normalize_as_seen(rgba: NDArray[np.uint8], extent: Extent, side: int) -> NDArray[np.uint8]:
    """The same patch in the colors that the camera saw, whatever the mask made of them."""
    return _sampled(as_seen(rgba), extent, side, _rim_color(rgba))


def in_cutout(points: ArrayLike, extent: Extent, side: int) -> NDArray[np.float64]:
    """From (..., 2) pixels of a patch to those of its cut-out."""
    return (np.asarray(points) - (side - 1) / 2) * _steps(extent, side) + (extent.x, extent.y)


def _steps(extent: Extent, side: int) -> tuple[float, float]:
    least, scale = max(extent.width, extent.height) / _MOST_STRETCH, 2 * _REACH / side
    return scale * max(extent.width, least), scale * max(extent.height, least)


def _sampled(
    image: np.ndarray, extent: Extent, side: int, beyond: Sequence[float]
) -> NDArray[np.uint8]:
    step_x, step_y = _steps(extent, side)
    # Sample finely enough not to alias, then average down.
    fine = min(4, max(1, math.ceil(max(step_x, step_y) / 1.5)))
    step_x, step_y, middle = step_x / fine, step_y / fine, (side * fine - 1) / 2
    source_from_patch = np.array(
        [[step_x, 0, extent.x - middle * step_x], [0, step_y, extent.y - middle * step_y]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(
        image, source_from_patch, (side * fine, side * fine), flags=flags, borderValue=beyond
    )
    if fine > 1:  # The same as the area filter, in a third of its time.
        means = cv2.blur(patch, (fine, fine))
        patch = cv2.resize(means, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
    return patch


def shrunk(rgba: NDArray[np.uint8], longest: int) -> NDArray[np.uint8]:
    """The cut-out at no more than `longest` pixels."""
    if max(rgba.shape[:2]) <= longest:
        return rgba
    size = fitted_size((rgba.shape[1], rgba.shape[0]), longest)
    return resampled(rgba, lambda image: resized(image, size))


def resampled(
    rgba: NDArray[np.uint8], resample: Callable[[np.ndarray], np.ndarray]
) -> NDArray[np.uint8]:
    """The cut-out after a resize or a warp, with no color bleeding across the outline."""
    shown = cv2.cvtColor(resample(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)), cv2.COLOR_mRGBA2RGBA)
    return cv2.copyTo(shown, cv2.extractChannel(shown, 3), resample(rgba))


@kernel
def _moments(alpha: np.ndarray) -> tuple[float, float, float, float]:
    height, width = alpha.shape
    columns, rows = np.zeros(width, np.int32), np.zeros(height, np.int32)
    for y in range(height):
        line, total = alpha[y], np.int32(0)
        for x in range(width):
            columns[x] += line[x]
            total += line[x]
        rows[y] = total
    (middle, across), (level, down) = _mean_and_spread(columns), _mean_and_spread(rows)
    return middle, level, across, down


@helper
def _mean_and_spread(weights: np.ndarray) -> tuple[float, float]:
    mass, first, second = 1e-9, 0.0, 0.0
    for at, weight in enumerate(weights):
        mass, first, second = mass + weight, first + at * weight, second + at * at * weight
    return first / mass, math.sqrt(max(second / mass - (first / mass) ** 2, 0) + 0.25)


@kernel
def _filled(words: np.ndarray) -> np.ndarray:
    height, width, _ = words.shape
    alpha = np.empty((height, width), np.uint8)
    # Each column's reach, from the far side.
    top, bottom = np.zeros(width, np.int32), np.zeros(width, np.int32)
    for y in range(height):
        row = alpha[y]
        for x in range(width):
            row[x] = words[y, x, 0] >> 24
        for x in range(width):
            top[x] = max(top[x], height - y if row[x] > 127 else 0)
            bottom[x] = y if row[x] > 127 else bottom[x]
    for y in range(height):
        row, left, right = alpha[y], 0, width - 1
        while left < right and row[left] <= 127:
            left += 1
        while left < right and row[right] <= 127:
            right -= 1
        for x in range(np.uintp(left + 1), np.uintp(right)):
            row[x] = 255 if (height - top[x] < y) & (y < bottom[x]) else row[x]
    return alpha


@kernel
def _rim_color(rgba: np.ndarray) -> tuple[int, int, int, int]:
    """The median of the transparent pixels along the border; black if there are none."""
    height, width = rgba.shape[:2]
    counts, total, median = np.zeros((3, 256), np.int32), 0, np.zeros(3, np.int64)
    for y in range(height):
        for x in range(0, width, 1 if y in (0, height - 1) else max(width - 1, 1)):
            if rgba[y, x, 3] == 0:
                total += 1
                for channel in range(3):
                    counts[channel, rgba[y, x, channel]] += 1
    for channel in range(3):
        under = counts[channel, 0]
        while 2 * under < total:
            median[channel] += 1
            under += counts[channel, median[channel]]
    return median[0], median[1], median[2], 0
