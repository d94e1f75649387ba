"""A soft outline: how much of each pixel on the edge is object, and in what color."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_FAINT = 0.4
"""Behind an edge pixel with less of the object than this, the next is blended too."""


def matte(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """RGBA from a mask of 0 and 255, with the backdrop's share taken out of its edge pixels."""
    core = cv2.erode(mask & 1, _CROSS)
    depth = (mask & 1) + core + cv2.erode(core, _CROSS)
    opaque = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
    rgba = cv2.copyTo(opaque, mask)
    _unmix(opaque, depth, rgba)
    return rgba


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _unmix(image: np.ndarray, depth: np.ndarray, rgba: np.ndarray) -> None:
    """Explain the mask's outer two rings of pixels as blends of the object and backdrop nearby."""
    height, width = depth.shape
    for ring in (1, 2):
        for y in range(height):
            for x in range(width):
                if depth[y, x] != ring:
                    continue
                if ring == 2:
                    faintest = 255
                    for v in range(max(y - 1, 0), min(y + 2, height)):
                        for u in range(max(x - 1, 0), min(x + 2, width)):
                            if depth[v, u] == 1:
                                faintest = min(faintest, rgba[v, u, 3])
                    if faintest > 255 * _FAINT:
                        continue
                red = green = blue = count = 0.0
                for v in range(max(y - ring, 0), min(y + ring + 1, height)):
                    for u in range(max(x - ring, 0), min(x + ring + 1, width)):
                        if depth[v, u] == 0:
                            red += image[v, u, 0]
                            green += image[v, u, 1]
                            blue += image[v, u, 2]
                            count += 1
                red, green, blue = red / count, green / count, blue / count
                own_red, own_green = image[y, x, 0] - red, image[y, x, 1] - green
                own_blue = image[y, x, 2] - blue
                # The pure color is the neighbor's that lies farthest out in this pixel's direction.
                own = farthest = own_red**2 + own_green**2 + own_blue**2 + 1e-3
                for v in range(max(y - 1, 0), min(y + 2, height)):
                    for u in range(max(x - 1, 0), min(x + 2, width)):
                        if depth[v, u] > 0:
                            reach = own_red * (image[v, u, 0] - red)
                            reach += own_green * (image[v, u, 1] - green)
                            farthest = max(farthest, reach + own_blue * (image[v, u, 2] - blue))
                gain = min(farthest / own, 32.0)
                rgba[y, x, 0] = min(max(red + gain * own_red + 0.5, 0.0), 255.0)
                rgba[y, x, 1] = min(max(green + gain * own_green + 0.5, 0.0), 255.0)
                rgba[y, x, 2] = min(max(blue + gain * own_blue + 0.5, 0.0), 255.0)
                rgba[y, x, 3] = 255 / gain + 0.5
