"""Lay one normalized cut-out over another, and find where they still differ."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np
from numba import njit

from nextview.imaging.normalize import sharpness, without_holes
from nextview.imaging.sketch import Sketch

_BORDER = 3
_OTHER_BACKDROP = 1.5
_BLURS = (0.8, 1.3, 2.0, 3.0)
_AROUND = np.ones((3, 3), np.uint8)

_Envelope = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Flat RGBA: the least value near each pixel, its own, and the greatest."""


class Patch:
    """A square from `normalize_as_seen` whose side is a multiple of 32, ready to be compared.

    Colors are compared as the camera saw them. So where only the masks differ, as they do on print
    in the backdrop's color, no difference is found.
    """

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels, self.sharpness = pixels, _sharpness(pixels)
        alpha = cv2.extractChannel(pixels, 3)
        self.gain = 200 / (max(cv2.mean(pixels, cv2.compare(alpha, 127, cv2.CMP_GT))[:3]) + 50)
        """Scales differences so that exposure hardly matters."""
        around = cv2.mean(pixels, cv2.compare(alpha, 0, cv2.CMP_EQ))[:3]
        self._backdrop = [self.gain * (level + 20) for level in around]

    @cached_property
    def solid(self) -> np.ndarray:
        return _solid(self.pixels)

    @cached_property
    def near(self) -> _Envelope:
        return _envelope(self.pixels, 1)

    def sketches(self, other: Patch) -> tuple[Sketch, Sketch]:
        """Of both: as seen, which no mask can spoil, or alone if their backdrops differ."""
        levels = zip(self._backdrop, other._backdrop, strict=True)
        if any(max(a / b, b / a) > _OTHER_BACKDROP for a, b in levels):
            return self._alone, other._alone
        return self._as_seen, other._as_seen

    @cached_property
    def _alone(self) -> Sketch:
        return Sketch(cv2.cvtColor(self.pixels, cv2.COLOR_RGBA2mRGBA))

    @cached_property
    def _as_seen(self) -> Sketch:
        return Sketch(cv2.bitwise_or(self.pixels, (0, 0, 0, 255)))


class Overlay:
    """A photo laid over a frame: moved by `flow`, and under the frame's light and focus."""

    def __init__(
        self, frame: Patch, photo: Patch, flow: np.ndarray | None, light: np.ndarray
    ) -> None:
        self.photo, self.flow, self.light = photo, flow, light
        pixels = photo.pixels
        if flow is not None:
            pixels = cv2.remap(pixels, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
        light = cv2.resize(light, pixels.shape[:2])
        self.likeness = pixels = cv2.multiply(pixels, light, scale=1 / Sketch.SAME_LIGHT)
        self._frame, self._solid = frame, _solid(pixels)
        if frame.sharpness < photo.sharpness - 0.25:
            # A mark that blur would hide must not count as missing.
            for sigma in _BLURS:
                self.likeness = cv2.GaussianBlur(pixels, (0, 0), sigma * len(pixels) / 128)
                if _sharpness(self.likeness) <= frame.sharpness + 0.1:
                    break

    def differences(self, shift: int = 1) -> np.ndarray:
        """For each pixel, the gray levels that no shift of so many pixels explains, either way."""
        frame = self._frame
        own = frame.near if shift == 1 else _envelope(frame.pixels, shift)
        either = _outside(own, _envelope(self.likeness, shift)).reshape(self._solid.shape)
        # Outlines never quite agree, so beyond either only thick differences count.
        inside = cv2.min(either, cv2.min(frame.solid, self._solid))
        counted = cv2.max(inside, cv2.erode(either, _AROUND) >> 1)
        # A limb that reaches out of the patch is cut at another place in each.
        cv2.rectangle(counted, (0, 0), (len(counted) - 1,) * 2, (0,), 2 * _BORDER + 1)
        return cv2.convertScaleAbs(cv2.blur(counted, (3, 3)), alpha=frame.gain)

    def unshared(self) -> float:
        """The share of the object that plainly only one of the two has, slivers aside."""
        frame = self._frame
        apart = cv2.cvtColor(cv2.absdiff(frame.pixels, self.likeness), cv2.COLOR_RGBA2GRAY)
        visible = cv2.threshold(apart, 40, 255, cv2.THRESH_BINARY)[1]
        unshared = cv2.erode(cv2.min(cv2.absdiff(frame.solid, self._solid), visible), _AROUND)
        return cv2.sumElems(unshared)[0] / (cv2.sumElems(frame.solid)[0] + 1)


def _sharpness(pixels: np.ndarray) -> float:
    return sharpness(cv2.cvtColor(pixels, cv2.COLOR_RGBA2mRGBA))


def _solid(pixels: np.ndarray) -> np.ndarray:
    """The inside of the object, holes included. The outline has some of the backdrop's color."""
    return cv2.erode(without_holes(pixels), _AROUND, iterations=2)


def _envelope(pixels: np.ndarray, shift: int) -> _Envelope:
    square = np.ones((2 * shift + 1,) * 2, np.uint8)
    return cv2.erode(pixels, square).ravel(), pixels.ravel(), cv2.dilate(pixels, square).ravel()


@njit(cache=True, nogil=True)
def _outside(one: _Envelope, other: _Envelope) -> np.ndarray:
    """For each pixel well inside one of the masks, how far either leaves the other's envelope."""
    (low, own, high), (lower, theirs, higher) = one, other
    beyond = np.empty_like(own)
    for at in range(len(own)):
        a, b = own[at], theirs[at]
        missing = np.uint8(max(b, low[at]) - min(b, high[at]))
        beyond[at] = max(missing, np.uint8(max(a, lower[at]) - min(a, higher[at])))
    found = np.empty(len(own) // 4, np.uint8)
    for pixel in range(len(own) // 4):
        at = 4 * pixel
        worst = max(beyond[at], beyond[at + 1], beyond[at + 2])
        found[pixel] = worst if max(low[at + 3], lower[at + 3]) > 127 else 0
    return found
