"""Telling a cast shadow from a gray part, when both are the backdrop's color but darker.

A shadow fades into the backdrop over a penumbra, while an object ends at a sharp edge. A shadow
without a penumbra is known only by being one flat level beside an object that is not.
"""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

LIT = 200
"""The shade of a pixel that is as bright as the backdrop."""

_SHADOW, _OBJECT = 1, 2
_SQUARE = {side: np.ones((side, side), np.uint8) for side in (3, 5, 7, 9)}


def without_shadows(
    mask: np.ndarray, shade: np.ndarray, same_hue: np.ndarray, noise: float
) -> np.ndarray:
    """`mask` less its shadows.

    `shade` is the brightness relative to the backdrop, in which `noise` is measured too, and
    `same_hue` marks the pixels that differ from the backdrop in nothing else. Masks are 0 or 255.
    """
    doubtful = mask & same_hue & _between(shade, 0.2 * LIT, LIT)
    if cv2.countNonZero(doubtful) < 0.01 * cv2.countNonZero(mask) + 4:
        return mask
    smooth = cv2.blur(shade, (3, 3))
    near, far = _spread(shade, 3), _spread(shade, 7)
    grain = 3 + 4 * noise
    sharp = cv2.compare(near, cv2.convertScaleAbs(far, alpha=0.55, beta=grain / 2), cv2.CMP_GT)
    sharp &= _at_least(near, grain)
    backdrop = ~mask

    shadow = backdrop.copy()
    _descend(smooth, doubtful & ~cv2.dilate(sharp, _SQUARE[3]), shadow)
    flat = cv2.erode(doubtful, _SQUARE[3]) & ~_at_least(_spread(smooth, 3), 2 + 1.2 * noise)
    shadow |= _hard_shadow(mask, smooth, same_hue, flat, 3 + noise)
    if cv2.countNonZero(shadow & mask) < 0.005 * cv2.countNonZero(mask) + 4:
        return mask

    # The rest goes to whichever side reaches it over the weakest edge.
    outline = cv2.dilate(sharp & cv2.dilate(backdrop, _SQUARE[3]), _SQUARE[3]) & mask
    solid = (mask & ~doubtful | outline) & ~cv2.dilate(shadow & mask, _SQUARE[9])
    solid |= mask & ~same_hue
    sides = cv2.copyMakeBorder(shadow & _SHADOW | solid & _OBJECT, *[1] * 4, cv2.BORDER_CONSTANT)
    relief = cv2.copyMakeBorder(shade, *[1] * 4, cv2.BORDER_REPLICATE)
    labels = cv2.watershed(cv2.cvtColor(relief, cv2.COLOR_GRAY2RGB), sides.astype(np.int32))
    return mask & ~_between(labels[1:-1, 1:-1], _SHADOW, _SHADOW)


def _hard_shadow(
    mask: np.ndarray, shade: np.ndarray, same_hue: np.ndarray, flat: np.ndarray, tolerance: float
) -> np.ndarray:
    """The flat level along the outline, unless it might be a face of the object."""
    nothing = np.zeros_like(mask)
    area = cv2.countNonZero(mask)
    if cv2.countNonZero(flat) < 0.02 * area:
        return nothing
    along_outline = flat & cv2.dilate(~mask, _SQUARE[9])
    level = int(cv2.calcHist([shade], [0], along_outline, [256], [0, 256]).argmax())
    at_level = _between(shade, level - tolerance, level + tolerance)
    shadow = flat & at_level
    rest = mask & ~cv2.dilate(shadow, _SQUARE[7])
    size, rest_size = cv2.countNonZero(shadow), cv2.countNonZero(rest)
    if not 0.3 * LIT < level < 0.92 * LIT or size < 0.02 * area or rest_size < 0.25 * area:
        return nothing
    # A shadow starts where the object stands, so it cannot lie wholly above its middle.
    _, top, _, height = cv2.boundingRect(shadow)
    _, rest_top, _, rest_height = cv2.boundingRect(rest)
    if top + height < rest_top + rest_height / 2:
        return nothing
    colored = cv2.countNonZero(rest & ~same_hue) / rest_size
    faceted = cv2.countNonZero(rest & flat) / rest_size
    unlike = cv2.countNonZero(rest & (~same_hue | _at_least(shade, level + tolerance))) / rest_size
    return shadow if colored > 0.5 or (faceted < 0.25 and unlike > 0.7) else nothing


def _spread(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _SQUARE[side])


def _at_least(image: np.ndarray, level: float) -> np.ndarray:
    return cv2.threshold(image, level - 0.5, 255, cv2.THRESH_BINARY)[1]


def _between(image: np.ndarray, low: float, high: float) -> np.ndarray:
    return cv2.inRange(image, np.array([low], float), np.array([high], float))


@njit(cache=True, nogil=True)
def _descend(shade: np.ndarray, allowed: np.ndarray, reached: np.ndarray) -> None:
    """Extend `reached` over the allowed pixels for as long as the way leads darker."""
    height, width = shade.shape
    for sweep in range(4):
        step = 1 - 2 * (sweep % 2)
        for row in range(1, height - 1):
            y = row if step > 0 else height - 1 - row
            for column in range(1, width - 1):
                x = column if step > 0 else width - 1 - column
                if allowed[y, x] and not reached[y, x]:
                    for v in range(y - 1, y + 2):
                        for u in range(x - 1, x + 2):
                            if reached[v, u] and shade[v, u] > shade[y, x]:
                                reached[y, x] = 255
