"""Lay one normalized patch over another, and find where they still differ."""

from __future__ import annotations

import threading

import cv2
import numpy as np
from numpy.typing import NDArray

Patch = NDArray[np.uint8]

_FLOW_SIDE = 48
_per_thread = threading.local()


def flow_guide(patch: Patch) -> Patch:
    """A small gray copy at a standard brightness. Flow on it is too coarse to hide a mark."""
    small = cv2.resize(patch, (_FLOW_SIDE, _FLOW_SIDE), interpolation=cv2.INTER_AREA)
    red, green, blue, alpha = cv2.mean(small)
    gain = 0.33 * 0.4 * alpha / ((red + green + blue) / 3 + 1e-3)
    return np.asarray(cv2.transform(small, np.array([[gain, gain, gain, 0.15]])), np.uint8)


def aligned(patch: Patch, guide: Patch, target_guide: Patch) -> Patch:
    """`patch`, warped smoothly onto the target."""
    flow = cv2.blur(_flow_finder().calc(target_guide, guide, None), (5, 5))
    shifts = cv2.resize(flow * (len(patch) / _FLOW_SIDE), patch.shape[:2])
    return np.asarray(cv2.remap(patch, shifts, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP))


def relit(patch: Patch, target: Patch) -> Patch:
    """`patch` under the target's smooth changes of brightness and color."""
    cells = (6, 6)
    own, wanted = (
        cv2.blur(cv2.resize(each, cells, interpolation=cv2.INTER_AREA).astype(np.float32), (3, 3))
        for each in (patch, target)
    )
    gain = (wanted + 2) / (own + 2)
    gain /= gain[..., 3:]
    scaled = cv2.resize(cv2.convertScaleAbs(gain, alpha=64), patch.shape[:2])
    return np.asarray(cv2.multiply(patch, scaled, scale=1 / 64), np.uint8)


def envelope(patch: Patch, shift: int) -> tuple[Patch, Patch]:
    """The least and the most that each pixel becomes under a shift of so many pixels."""
    square = np.ones((2 * shift + 1,) * 2, np.uint8)
    return np.asarray(cv2.erode(patch, square)), np.asarray(cv2.dilate(patch, square))


def outside(patch: Patch, low: Patch, high: Patch) -> Patch:
    """For each pixel, how far its worst color lies outside an envelope."""
    red, green, blue, _ = cv2.split(cv2.max(cv2.subtract(patch, high), cv2.subtract(low, patch)))
    return np.asarray(cv2.max(cv2.max(red, green), blue), np.uint8)


def _flow_finder() -> cv2.DISOpticalFlow:
    if not hasattr(_per_thread, "finder"):
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        finder.setFinestScale(0)
        finder.setPatchSize(8)
        finder.setPatchStride(4)
        finder.setGradientDescentIterations(8)
        _per_thread.finder = finder
    return _per_thread.finder
