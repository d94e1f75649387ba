"""A cut-out with position and scale taken out, ready to be laid over another."""

from __future__ import annotations

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.imaging.normalize import (
    Extent,
    extent_of,
    normalize_as_seen,
    without_holes,
)
from nextview.imaging.read import resized
from nextview.kernels import helper, kernel

GUIDE_SIDE = 48
_FOCUS_SIDE = 64
"""A size that any camera resolves."""
_OTHER_BACKDROP = 1.5
_AROUND = np.ones((5, 5), np.uint8)


class Patch:
    """A square from `normalize_as_seen` whose side is a multiple of 32.

    Its colors are those that the camera saw. So where only the masks differ, as they do on print
    in the backdrop's color, two patches are the same.
    """

    def __init__(self, pixels: NDArray[np.uint8], extent: Extent) -> None:
        self.pixels, self.side, self.extent = pixels, len(pixels), extent

    @classmethod
    def of(cls, rgba: NDArray[np.uint8], side: int) -> Patch:
        extent = extent_of(rgba)
        return cls(normalize_as_seen(rgba, extent, side), extent)

    def showing(self, pixels: NDArray[np.uint8]) -> Patch:
        return Patch(pixels, self.extent)

    @cached_property
    def half(self) -> NDArray[np.uint8]:
        return _halved(self.pixels)

    @cached_property
    def quarter(self) -> NDArray[np.uint8]:
        return _halved(self.half)

    @cached_property
    def gain(self) -> float:
        """Scales differences so that exposure hardly matters."""
        return 200 / (max(self._means[0]) + 50)

    @property
    def backdrop(self) -> list[float]:
        """Its color; black if none is in sight."""
        return self._means[1]

    @cached_property
    def solid(self) -> NDArray[np.uint8]:
        """The inside, holes included. The outline has some of the backdrop's color."""
        return cv2.erode(without_holes(self.pixels), _AROUND)

    @cached_property
    def focus(self) -> float:
        """The log of fine detail over coarse detail. It falls with blur, and ignores contrast."""
        half = self.half
        return _focus(half if len(half) == _FOCUS_SIDE else resized(half, (_FOCUS_SIDE,) * 2))

    def guides(self, other: Patch) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Both in broad strokes: as seen, which no mask can spoil, or alone on other backdrops.

        They are small, gray and at a standard brightness. Flow on them cannot hide a mark.
        """
        for own, theirs in zip(self.backdrop, other.backdrop, strict=True):
            ratio = self.gain * (own + 20) / (other.gain * (theirs + 20))
            if max(ratio, 1 / ratio) > _OTHER_BACKDROP:
                return self._alone, other._alone
        return self._as_seen, other._as_seen

    @cached_property
    def _alone(self) -> NDArray[np.uint8]:
        return cv2.resize(_gray(self.half, True), (GUIDE_SIDE, GUIDE_SIDE))

    @cached_property
    def _as_seen(self) -> NDArray[np.uint8]:
        return cv2.resize(_gray(self.half, False), (GUIDE_SIDE, GUIDE_SIDE))

    @cached_property
    def _means(self) -> list[list[float]]:
        return _object_and_backdrop(self.half).tolist()


def _halved(pixels: np.ndarray) -> NDArray[np.uint8]:
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@kernel
def _object_and_backdrop(rgba: np.ndarray) -> np.ndarray:
    """(2, 3): the mean color of each."""
    flat, means = rgba.ravel(), np.zeros((2, 3))
    for row, (least, most) in enumerate(((128, 255), (0, 0))):
        red = green = blue = count = np.int32(0)
        for pixel in range(len(flat) // 4):
            counts = np.int32((least <= flat[4 * pixel + 3]) & (flat[4 * pixel + 3] <= most))
            red += counts * flat[4 * pixel]
            green += counts * flat[4 * pixel + 1]
            blue += counts * flat[4 * pixel + 2]
            count += counts
        means[row, 0], means[row, 1], means[row, 2] = red, green, blue
        means[row] /= max(count, 1)
    return means


@kernel
def _focus(rgba: np.ndarray) -> float:
    words, side = rgba.ravel().view(np.uint32), len(rgba)
    fine, alpha = np.empty(len(words), np.float32), np.empty(len(words), np.float32)
    for at in range(len(words)):
        word = words[at]
        alpha[at] = np.float32(np.int32(word >> 24)) / np.float32(255)
        fine[at] = alpha[at] * np.float32(
            np.int32((word & 255) + (word >> 7 & 510) + (word >> 16 & 255))
        )
    soft = _softened(_softened(fine, side, 1, 0.5), side, 1, 0.5)
    softer = _softened(_softened(soft, side, 1, 1 / 3), side, 2, 0.2)
    # Only the inside counts: a mask makes the outline sharp however blurred the frame was.
    inside, finest, coarse = _softened(alpha, side, 1, 1 / 3), np.float32(16), np.float32(16)
    for at in range(len(words)):
        counts = np.float32(inside[at] > np.float32(0.995))
        finest += counts * (fine[at] - soft[at]) ** 2
        coarse += counts * (soft[at] - softer[at]) ** 2
    return math.log(finest / coarse) / 2


@helper
def _softened(values: np.ndarray, side: int, reach: int, kept: float) -> np.ndarray:
    """Each of a square's values mixed with those `reach` away, down and then across."""
    for step in (reach * side, reach):
        mixed = np.zeros_like(values)
        before, here, after, inner = values, values[step:], values[2 * step :], mixed[step:]
        for at in range(len(after)):
            inner[at] = np.float32(kept) * here[at] + np.float32((1 - kept) / 2) * (
                before[at] + after[at]
            )
        values = mixed
    return values


@kernel
def _gray(rgba: np.ndarray, alone: bool) -> np.ndarray:
    flat, count = rgba.ravel(), len(rgba) ** 2
    sums, alphas = np.empty(count, np.float32), np.empty(count, np.float32)
    total = area = np.float32(1e-3)
    for pixel in range(count):
        alphas[pixel] = alpha = np.float32(flat[4 * pixel + 3] if alone else 255)
        light = np.float32(np.int32(flat[4 * pixel]) + flat[4 * pixel + 1] + flat[4 * pixel + 2])
        sums[pixel] = light * alpha / np.float32(255)
        total += sums[pixel]
        area += alpha
    gray, weight = np.empty(count, np.uint8), np.float32(0.4) * area / total
    for pixel in range(count):
        level = weight * sums[pixel] + np.float32(0.15) * alphas[pixel] + np.float32(0.5)
        gray[pixel] = np.int32(min(level, np.float32(255)))
    return gray.reshape(rgba.shape[:2])
