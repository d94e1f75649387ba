"""A patch in broad strokes, by which another is moved and lit to match it."""

from __future__ import annotations

import threading

import cv2
import numpy as np

_FLOW_SIDE, _TONE_SIDE = 48, 8
_SAME = 0.05
"""A difference between two guides, as a share of their contrast."""
_per_thread = threading.local()


class Sketch:
    SAME_LIGHT = 64

    def __init__(self, premultiplied: np.ndarray) -> None:
        half = cv2.resize(premultiplied, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        cells = cv2.resize(half, (_TONE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
        sums = cv2.blur(cells.astype(np.float32), (5, 5)) + 2
        self._tone = sums / sums[..., 3:]
        *colors, alpha = cv2.mean(cells)
        weight = 0.4 * alpha / (sum(colors) + 1e-3)
        gray = cv2.transform(half, np.array([[weight, weight, weight, 0.15]]))
        self._guide = cv2.resize(gray, (_FLOW_SIDE,) * 2)
        """Small, gray and at a standard brightness. Flow on it is too coarse to hide a mark."""
        self._contrast = _FLOW_SIDE * (cv2.meanStdDev(self._guide)[1].item() + 1)

    def distance_to(self, other: Sketch) -> float:
        return cv2.norm(self._guide, other._guide) / self._contrast

    def same_as(self, other: Sketch) -> bool:
        return self.distance_to(other) < _SAME

    def flow_from(self, other: Sketch, side: int) -> np.ndarray:
        """For each pixel of a patch of that `side`, the shift to where `other` shows the same."""
        flow = cv2.blur(_flow_finder().calc(self._guide, other._guide, None), (5, 5))
        return cv2.resize(flow * (side / _FLOW_SIDE), (side, side))

    def light_over(self, other: Sketch) -> np.ndarray:
        """For each region and channel, how much brighter this one is, times `SAME_LIGHT`."""
        return cv2.divide(self._tone, other._tone, scale=self.SAME_LIGHT, dtype=cv2.CV_8U)


def _flow_finder() -> cv2.DISOpticalFlow:
    if not hasattr(_per_thread, "finder"):
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        finder.setFinestScale(0)
        finder.setPatchSize(8)
        finder.setPatchStride(5)
        finder.setGradientDescentIterations(8)
        _per_thread.finder = finder
    return _per_thread.finder
