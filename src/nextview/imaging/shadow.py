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
    edges = cv2.dilate(sharp, _SQUARE[3])
    backdrop = _open_backdrop(mask, edges)

    shadow = backdrop.copy()
    _descend(smooth, doubtful & ~cv2.dilate(edges, _SQUARE[3]), shadow)
    flat = cv2.erode(doubtful, _SQUARE[3]) & ~_at_least(_spread(smooth, 3), 2 + 1.2 * noise)
    shadow |= _hard_shadow(~backdrop, smooth, same_hue, flat, edges, 2 + noise)
    shadow_seeds = shadow & mask
    if cv2.countNonZero(shadow_seeds) < 0.005 * cv2.countNonZero(mask) + 4:
        return ~backdrop

    # The rest goes to whichever side reaches it over the weakest edge.
    outline = edges & cv2.dilate(backdrop, _SQUARE[7]) & ~backdrop
    solid = (mask & ~doubtful | outline) & ~cv2.dilate(shadow_seeds, _SQUARE[9])
    solid = (solid | mask & ~same_hue) & ~shadow
    sides = cv2.copyMakeBorder(shadow & _SHADOW | solid & _OBJECT, *[1] * 4, cv2.BORDER_CONSTANT)
    relief = cv2.copyMakeBorder(shade, *[1] * 4, cv2.BORDER_REPLICATE)
    labels = cv2.watershed(cv2.cvtColor(relief, cv2.COLOR_GRAY2RGB), sides.astype(np.int32))
    labels = labels[1:-1, 1:-1]
    # The watershed leaves a line between the sides, which stays only where it has its own hue.
    return _between(labels, _OBJECT, _OBJECT) | _between(labels, -1, -1) & mask & ~same_hue


def _open_backdrop(mask: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """All outside `mask` but its highlights, which unlike holes have no sharp edge around them."""
    backdrop = ~mask
    contours, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for contour, (*_, parent) in zip(contours, nesting[0].tolist(), strict=True):
        if parent >= 0 and _share_on(contour, edges) < 0.4:
            cv2.drawContours(backdrop, [contour], 0, 0, cv2.FILLED)
    return backdrop


def _hard_shadow(
    mask: np.ndarray,
    shade: np.ndarray,
    same_hue: np.ndarray,
    flat: np.ndarray,
    edges: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """The patches of one flat level along the outline, unless they might be faces of the object."""
    shadow = np.zeros_like(mask)
    area = cv2.countNonZero(mask)
    if cv2.countNonZero(flat) < 0.02 * area:
        return shadow
    near_backdrop = cv2.dilate(~mask, _SQUARE[9])
    level = int(cv2.calcHist([shade], [0], flat & near_backdrop, [256], [0, 256]).argmax())
    at_level = _between(shade, level - tolerance, level + tolerance) & mask & same_hue
    at_level = cv2.morphologyEx(at_level, cv2.MORPH_OPEN, _SQUARE[3])
    near_edges = cv2.dilate(edges, _SQUARE[3])
    near_edges[[0, -1]] = near_edges[:, [0, -1]] = 255
    # One level of a smoothly shaded surface is a patch too, but no edge surrounds it.
    patches = [
        patch
        for patch in cv2.findContours(at_level, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if len(patch) > 12
        and _share_on(patch, near_backdrop) > 0.2
        and _share_on(patch, near_edges) > 0.7
    ]
    if not patches or not 0.3 * LIT < level < 0.92 * LIT:
        return shadow
    patched = cv2.drawContours(shadow.copy(), patches, -1, 255, cv2.FILLED) & at_level
    rest = mask & ~cv2.dilate(patched, _SQUARE[7])
    rest_area = cv2.countNonZero(rest)
    _, top, _, height = cv2.boundingRect(patched)
    _, rest_top, _, rest_height = cv2.boundingRect(rest)
    # A shadow starts where the object stands, so it cannot lie wholly above its middle.
    if rest_area < 0.25 * area or top + height < rest_top + rest_height / 2:
        return shadow
    if cv2.countNonZero(rest & ~same_hue) > 0.5 * rest_area:
        return patched
    # A gray part's own flat face is one of several, or its top, or convex like a cylinder's end.
    largest = max(patches, key=cv2.contourArea)
    is_convex = cv2.contourArea(largest) > 0.93 * cv2.contourArea(cv2.convexHull(largest))
    is_faceted = cv2.countNonZero(rest & flat) > 0.4 * rest_area
    return shadow if is_faceted or top < rest_top + 4 or is_convex else patched


def _share_on(contour: np.ndarray, mask: np.ndarray) -> float:
    return np.count_nonzero(mask[contour[:, 0, 1], contour[:, 0, 0]]) / len(contour)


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
