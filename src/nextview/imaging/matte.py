"""A soft outline: how much of each pixel on the edge is object, and in what color."""

from __future__ import annotations

import cv2
import numpy as np

from nextview.kernels import inlined, kernel

_HIDDEN = np.uint32(0x00FCFCFC)
"""Colors outside the mask are kept, less their noisiest bits."""
_FAINT = 0.4
"""Behind an edge pixel with less of the object than this, the next is blended too."""


def matte(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """RGBA from a mask of 0 and 255, with the backdrop's share taken out of its edge pixels."""
    return _matte(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), np.ascontiguousarray(mask))


@kernel
def as_seen(rgba: np.ndarray) -> np.ndarray:
    """What the camera saw: the edge pixels blended with their backdrop again. Alpha stays."""
    seen, words, width = rgba.copy(), rgba.ravel().view(np.uint32), rgba.shape[1]
    for pixel in range(len(words)):
        if 0 < words[pixel] >> 24 < 255:
            y, x = divmod(pixel, width)
            red, green, blue, count = _backdrop_near(rgba, y, x, 2)
            if count:
                alpha = rgba[y, x, 3] / 255
                for channel, total in enumerate((red, green, blue)):
                    seen[y, x, channel] = alpha * rgba[y, x, channel] + (1 - alpha) * total / count
    return seen


@kernel
def _matte(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    height, width = mask.shape
    words, inside = image.ravel().view(np.uint32), mask.ravel()
    hidden, edge = np.empty_like(words), np.zeros_like(mask)
    for at in range(len(words)):
        hidden[at] = words[at] if inside[at] else words[at] & _HIDDEN
        words[at] = words[at] if inside[at] else words[at] & np.uint32(0xFFFFFF)
    for y in range(height):
        above, row, below, found = (
            mask[max(y - 1, 0)],
            mask[y],
            mask[min(y + 1, height - 1)],
            edge[y],
        )
        for x in range(width):
            found[x] = row[x] & ~(above[x] & below[x])
        for x in range(width - 1):
            found[x] |= row[x] & ~row[x + 1]
        for x in range(width - 1):
            found[x + 1] |= row[x + 1] & ~row[x]
    rgba, edges = hidden.view(np.uint8).reshape(image.shape), edge.ravel()
    for pixel in range(len(edges)):
        if edges[pixel]:
            y, x = divmod(pixel, width)
            for step, (v, u) in enumerate(((y, x), (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1))):
                if step == 0 or (0 <= v < height and 0 <= u < width and mask[v, u] > edge[v, u]):
                    _unmix(image, v, u, 2 if step else 1, rgba)
                if rgba[y, x, 3] > 255 * _FAINT:
                    break
    return rgba


@inlined
def _backdrop_near(rgba: np.ndarray, y: int, x: int, reach: int) -> tuple[int, int, int, int]:
    """The sums of red, green and blue over the transparent pixels within reach, and their count."""
    red = green = blue = count = 0
    for v in range(np.uintp(max(y - reach, 0)), np.uintp(min(y + reach + 1, rgba.shape[0]))):
        for u in range(np.uintp(max(x - reach, 0)), np.uintp(min(x + reach + 1, rgba.shape[1]))):
            if rgba[v, u, 3] == 0:
                red, green, blue = red + rgba[v, u, 0], green + rgba[v, u, 1], blue + rgba[v, u, 2]
                count += 1
    return red, green, blue, count


@inlined
def _unmix(image: np.ndarray, y: int, x: int, reach: int, rgba: np.ndarray) -> None:
    """Explain a pixel as a blend of the object and the backdrop within `reach`."""
    red, green, blue, count = _backdrop_near(image, y, x, reach)
    # In units of 1 / count, to stay in whole numbers.
    own_red, own_green = count * image[y, x, 0] - red, count * image[y, x, 1] - green
    own_blue = count * image[y, x, 2] - blue
    # The pure color is the neighbor's that lies farthest out in this pixel's direction.
    backdrop = farthest = own_red * red + own_green * green + own_blue * blue
    for v in range(np.uintp(max(y - 1, 0)), np.uintp(min(y + 2, image.shape[0]))):
        for u in range(np.uintp(max(x - 1, 0)), np.uintp(min(x + 2, image.shape[1]))):
            out = own_red * image[v, u, 0] + own_green * image[v, u, 1] + own_blue * image[v, u, 2]
            farthest = max(farthest, count * out if image[v, u, 3] else backdrop)
    own = own_red * own_red + own_green * own_green + own_blue * own_blue
    gain = min((farthest - backdrop + 1e-3) / (own + 1e-3), 32.0)
    rgba[y, x, 0] = min(max((red + gain * own_red) / count + 0.5, 0.0), 255.0)
    rgba[y, x, 1] = min(max((green + gain * own_green) / count + 0.5, 0.0), 255.0)
    rgba[y, x, 2] = min(max((blue + gain * own_blue) / count + 0.5, 0.0), 255.0)
    rgba[y, x, 3] = 255 / gain + 0.5
