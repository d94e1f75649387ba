"""Lay one normalized cut-out over another, and find where they still differ."""

from __future__ import annotations

import threading
from functools import cached_property

import cv2
import numpy as np
from numba import njit

from nextview.imaging.normalize import sharpness, without_holes

_FLOW_SIDE, _TONE_SIDE = 48, 8
_BORDER = 3
_BLURS = (0.8, 1.3, 2.0, 3.0)
_AROUND = np.ones((3, 3), np.uint8)
_per_thread = threading.local()

_Envelope = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Flat RGBA: the least value near each pixel, its own, and the greatest."""


class Patch:
    """A square of premultiplied RGBA whose side is a multiple of 32, ready to be compared."""

    def __init__(self, normalized: np.ndarray) -> None:
        half = cv2.resize(normalized, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        cells = cv2.resize(half, (_TONE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
        sums = cv2.blur(cells.astype(np.float32), (5, 5)) + 2
        self._tone = sums / sums[..., 3:]
        *colors, alpha = cv2.mean(cells)
        self.gain = 200 / (255 * max(colors) / (alpha + 1e-3) + 50)
        """Scales differences so that exposure hardly matters."""
        weight = 0.4 * alpha / (sum(colors) + 1e-3)
        gray = cv2.transform(half, np.array([[weight, weight, weight, 0.15]]))
        self.guide = cv2.resize(gray, (_FLOW_SIDE,) * 2)
        """A small gray copy at a standard brightness. Flow on it is too coarse to hide a mark."""
        self.sharpness = sharpness(normalized)
        # The outline has some of the backdrop's color, so it is not counted as inside.
        solid = cv2.erode(without_holes(normalized), _AROUND, iterations=2)
        self.pixels = cv2.insertChannel(solid, normalized.copy(), 3)
        """The colors, and in place of alpha the inside of the object, holes included."""

    @cached_property
    def solid(self) -> np.ndarray:
        return cv2.extractChannel(self.pixels, 3)

    @cached_property
    def _near(self) -> _Envelope:
        return _envelope(self.pixels, 1)

    def flow_from(self, other: Patch) -> np.ndarray:
        """For each pixel, the shift to where `other` shows the same."""
        flow = cv2.blur(_flow_finder().calc(self.guide, other.guide, None), (5, 5))
        return cv2.resize(flow * (len(self.pixels) / _FLOW_SIDE), self.pixels.shape[:2])

    def likeness_of(self, other: Patch, flow: np.ndarray | None) -> np.ndarray:
        """The pixels of `other`, moved by `flow`, under this patch's light and focus."""
        pixels = other.pixels
        if flow is not None:
            pixels = cv2.remap(pixels, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
        light = cv2.resize(
            cv2.divide(self._tone, other._tone, scale=64, dtype=cv2.CV_8U), pixels.shape[:2]
        )
        blurred = pixels = cv2.multiply(pixels, light, scale=1 / 64)
        if self.sharpness < other.sharpness - 0.25:
            # A mark that blur would hide must not count as missing.
            for sigma in _BLURS:
                blurred = cv2.GaussianBlur(pixels, (0, 0), sigma * len(pixels) / 128)
                if sharpness(blurred) <= self.sharpness + 0.1:
                    break
        return blurred

    def differences(self, likeness: np.ndarray, shift: int = 1) -> np.ndarray:
        """For each pixel, the gray levels that no shift of so many pixels explains, either way."""
        own = self._near if shift == 1 else _envelope(self.pixels, shift)
        either, inside = _outside(own, _envelope(likeness, shift)).reshape(2, *likeness.shape[:2])
        # Masks gain and lose slivers, so beyond either outline only thick differences count.
        counted = cv2.max(inside, cv2.erode(either, _AROUND) >> 1)
        # A limb that reaches out of the patch is cut at another place in each.
        cv2.rectangle(counted, (0, 0), (len(counted) - 1,) * 2, (0,), 2 * _BORDER + 1)
        return cv2.convertScaleAbs(cv2.blur(counted, (3, 3)), alpha=self.gain)

    def unshared(self, likeness: np.ndarray) -> float:
        """The share of the object that only one of the two has, slivers and black parts aside."""
        apart = cv2.absdiff(self.pixels, likeness)
        visible = cv2.threshold(
            cv2.cvtColor(apart, cv2.COLOR_RGBA2GRAY), 40, 255, cv2.THRESH_BINARY
        )[1]
        unshared = cv2.erode(cv2.min(cv2.extractChannel(apart, 3), visible), _AROUND)
        return cv2.sumElems(unshared)[0] / (cv2.sumElems(self.solid)[0] + 1)


def _envelope(pixels: np.ndarray, shift: int) -> _Envelope:
    square = np.ones((2 * shift + 1,) * 2, np.uint8)
    return cv2.erode(pixels, square).ravel(), pixels.ravel(), cv2.dilate(pixels, square).ravel()


@njit(cache=True, nogil=True)
def _outside(one: _Envelope, other: _Envelope) -> np.ndarray:
    """(2, pixels): how far either leaves the other's envelope; anywhere, and inside both."""
    (low, own, high), (lower, theirs, higher) = one, other
    beyond = np.empty_like(own)
    for at in range(len(own)):
        a, b = own[at], theirs[at]
        missing = np.uint8(max(b, low[at]) - min(b, high[at]))
        beyond[at] = max(missing, np.uint8(max(a, lower[at]) - min(a, higher[at])))
    found = np.empty((2, len(own) // 4), np.uint8)
    for pixel in range(len(own) // 4):
        at = 4 * pixel
        found[0, pixel] = worst = max(beyond[at], beyond[at + 1], beyond[at + 2])
        found[1, pixel] = min(worst, own[at + 3], theirs[at + 3])
    return found


def _flow_finder() -> cv2.DISOpticalFlow:
    if not hasattr(_per_thread, "finder"):
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        finder.setFinestScale(0)
        finder.setPatchSize(8)
        finder.setPatchStride(4)
        finder.setGradientDescentIterations(8)
        _per_thread.finder = finder
    return _per_thread.finder
