"""A soft outline: how much of each pixel on the edge is object, and in what color."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_HIDDEN = np.array([0xFC, 0xFC, 0xFC, 0], np.uint8).view(np.uint32)
"""Colors outside the mask are kept, less their noisiest bits."""
_FAINT = 0.4
"""Behind an edge pixel with less of the object than this, the next is blended too."""


def matte(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """RGBA from a mask of 0 and 255, with the backdrop's share taken out of its edge pixels."""
    opaque, core = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), cv2.erode(mask, _CROSS)
    rgba = cv2.copyTo(opaque, mask, (opaque.view(np.uint32) & _HIDDEN).view(np.uint8))
    _unmix(opaque, mask, np.flatnonzero(mask != core), 1, rgba)
    faint = cv2.inRange(cv2.extractChannel(rgba, 3), (1,), (255 * _FAINT,))
    _unmix(opaque, mask, np.flatnonzero((cv2.dilate(faint, _CROSS) & core) > 0), 2, rgba)
    return rgba


def as_seen(rgba: np.ndarray) -> np.ndarray:
    """What the camera saw: the edge pixels blended with their backdrop again. Alpha stays."""
    seen, alpha = rgba.copy(), cv2.extractChannel(rgba, 3)
    _mix(rgba, np.flatnonzero((alpha > 0) & (alpha < 255)), seen)
    return seen


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _mix(rgba: np.ndarray, pixels: np.ndarray, seen: np.ndarray) -> None:
    height, width = rgba.shape[:2]
    for pixel in pixels:
        y, x = divmod(pixel, width)
        red = green = blue = count = 0
        for v in range(np.uintp(max(y - 2, 0)), np.uintp(min(y + 3, height))):
            for u in range(np.uintp(max(x - 2, 0)), np.uintp(min(x + 3, width))):
                outside = rgba[v, u, 3] == 0
                red += outside * rgba[v, u, 0]
                green += outside * rgba[v, u, 1]
                blue += outside * rgba[v, u, 2]
                count += outside
        if count:
            alpha = rgba[y, x, 3] / 255
            for channel, total in enumerate((red, green, blue)):
                seen[y, x, channel] = alpha * rgba[y, x, channel] + (1 - alpha) * total / count


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _unmix(
    image: np.ndarray, mask: np.ndarray, pixels: np.ndarray, reach: int, rgba: np.ndarray
) -> None:
    """Explain some pixels as blends of the object and the backdrop within `reach`."""
    height, width = mask.shape
    for pixel in pixels:
        y, x = divmod(pixel, width)
        red = green = blue = count = 0
        # Unsigned indices spare Numba its check for negative ones.
        for v in range(np.uintp(max(y - reach, 0)), np.uintp(min(y + reach + 1, height))):
            for u in range(np.uintp(max(x - reach, 0)), np.uintp(min(x + reach + 1, width))):
                outside = mask[v, u] == 0
                red += outside * image[v, u, 0]
                green += outside * image[v, u, 1]
                blue += outside * image[v, u, 2]
                count += outside
        # In units of 1 / count, to stay in whole numbers.
        own_red, own_green = count * image[y, x, 0] - red, count * image[y, x, 1] - green
        own_blue = count * image[y, x, 2] - blue
        # The pure color is the neighbor's that lies farthest out in this pixel's direction.
        backdrop = farthest = own_red * red + own_green * green + own_blue * blue
        for v in range(np.uintp(max(y - 1, 0)), np.uintp(min(y + 2, height))):
            for u in range(np.uintp(max(x - 1, 0)), np.uintp(min(x + 2, width))):
                out = own_red * image[v, u, 0] + own_green * image[v, u, 1]
                out += own_blue * image[v, u, 2]
                farthest = max(farthest, count * out if mask[v, u] else backdrop)
        own = own_red * own_red + own_green * own_green + own_blue * own_blue
        gain = min((farthest - backdrop + 1e-3) / (own + 1e-3), 32.0)
        rgba[y, x, 0] = min(max((red + gain * own_red) / count + 0.5, 0.0), 255.0)
        rgba[y, x, 1] = min(max((green + gain * own_green) / count + 0.5, 0.0), 255.0)
        rgba[y, x, 2] = min(max((blue + gain * own_blue) / count + 0.5, 0.0), 255.0)
        rgba[y, x, 3] = 255 / gain + 0.5
