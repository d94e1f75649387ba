"""Figure from ground: the pixels that differ from the backdrop, less shadows and clutter.

The threshold follows the object's contrast and the frame's noise, so the mask stays the same
under another exposure. A patch of the backdrop's color is a hole, unless it is a highlight.
"""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from nextview.imaging.backdrop import Backdrop
from nextview.imaging.matte import matte
from nextview.imaging.shadow import LIT, without_shadows

_SHOWS_SHADOWS = 52  # on a darker backdrop a shadow is too faint to pass the threshold
_LIKE_A_HIGHLIGHT = 170
_INLAY = 0.02  # of the object's area
_SMALLEST_OBJECT = 12  # pixels
COMPANY = 0.25
"""The share of an object's area from which another thing is a second object."""


def separate(rgb: np.ndarray, backdrop: Backdrop) -> tuple[np.ndarray, bool] | None:
    """The frame as RGBA with all but the object transparent, and whether there is a second object.

    `None` if nothing stands out.
    """
    height, width = rgb.shape[:2]
    if min(height, width) < 8:
        return None
    distance, expected = _nearest_tone(rgb, backdrop)
    brightness = max(cv2.mean(expected[:: height // 4])[:3])
    plain = backdrop.by_brightness is None
    noise, threshold = _levels(distance, brightness if plain else 0)
    if threshold == 0:
        return None
    threshold = _clear_of_rim(distance, threshold)
    mask = _above(distance, threshold)
    if len(backdrop.tones) > 1:
        mask &= ~_seams(distance, expected, mask)
    if plain and brightness > _SHOWS_SHADOWS:
        shade, same_hue = np.empty_like(mask), np.empty_like(mask)
        _compare_hue(
            np.array(rgb).reshape(-1),
            expected.reshape(-1),
            noise,
            shade.reshape(-1),
            same_hue.reshape(-1),
        )
        is_white = brightness > _LIKE_A_HIGHLIGHT
        lit = without_shadows(mask, shade, same_hue, noise * LIT / brightness, is_white=is_white)
        mask = lit if lit is mask else _with_inlays(lit, mask)
    if (found := _silhouette(mask, distance, threshold)) is None:
        return None
    solid, has_company = found
    return matte(rgb, _without_speckle(mask & solid, solid, distance, threshold)), has_company


def _without_speckle(
    mask: np.ndarray, solid: np.ndarray, distance: np.ndarray, threshold: int
) -> np.ndarray:
    """Fill small holes in faint surroundings: they are print in nearly the backdrop's color."""
    if cv2.countNonZero(solid) == cv2.countNonZero(mask):
        return mask
    small = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    faint = cv2.compare(cv2.blur(distance, (7, 7)), 2.5 * threshold, cv2.CMP_LT)
    return mask | solid & small & faint


def _nearest_tone(rgb: np.ndarray, backdrop: Backdrop) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance from the backdrop in gray levels, and the color expected there."""
    tones = backdrop.render(rgb)
    distances = [_distance(rgb, tone) for tone in tones]
    for index, absent in enumerate(backdrop.render_absent(rgb)):
        distances[index] = cv2.max(distances[index], absent)
    expected, distance = tones[0], distances[0]
    for tone, other in zip(tones[1:], distances[1:], strict=True):
        expected = cv2.copyTo(tone, cv2.compare(other, distance, cv2.CMP_LT), expected.copy())
        distance = cv2.min(distance, other)
    return distance, expected


def _distance(rgb: np.ndarray, tone: np.ndarray) -> np.ndarray:
    """Halfway between the mean and the largest of the channels' differences."""
    red, green, blue = cv2.split(cv2.absdiff(rgb, tone))
    largest = cv2.max(cv2.max(red, green), blue)
    mean = cv2.addWeighted(cv2.addWeighted(red, 0.5, blue, 0.5, 0), 2 / 3, green, 1 / 3, 0)
    return cv2.addWeighted(largest, 0.5, mean, 0.5, 0)


def _levels(distance: np.ndarray, brightness: float) -> tuple[float, int]:
    """The backdrop's noise, and the distance at which the object starts: 0 if it never does."""
    rim = np.concatenate([distance[1], distance[-2], distance[:, 1], distance[:, -2]])
    # The object may cover much of the rim, but it hardly adds to the steps between neighbors.
    rough = _typical(cv2.absdiff(rim[2:], rim[:-2]).ravel())
    noise = _typical(rim[rim <= int(rim.min()) + 2 + 4 * rough])
    floor = min(max(7, round(2 + 2.5 * noise)), 254)
    above = cv2.calcHist([distance], [0], None, [256], [0, 256]).ravel()[floor + 1 :]
    # Weighted by the excess, so that a wide and faint halo counts for little.
    weight = np.cumsum(above * np.arange(1, len(above) + 1))
    if weight[-1] == 0:
        return noise, 0
    contrast = floor + int(weight.searchsorted(weight[-1] / 2))
    # A bright object throws glare on a dark backdrop, but on a light one its faces come close.
    ceiling = min(max(28 - brightness / 8, 8), 18)
    return noise, max(floor, round(min(0.11 * contrast, ceiling)))


def _clear_of_rim(distance: np.ndarray, threshold: int) -> int:
    """A higher threshold if much of one side is faintly above it: the backdrop's fit is off."""
    height, width = distance.shape
    rows, columns = (1, height // 20, -2, -1 - height // 20), (1, width // 20, -2, -1 - width // 20)
    raised = threshold
    for side in (*distance[rows, :], *distance.T[columns, :]):
        if np.count_nonzero(side > threshold) <= 0.3 * len(side):
            continue
        faint, end = (side > threshold) & (side <= 2 * threshold), max(len(side) // 8, 1)
        # A dark object may touch a side too, but hardly in a corner.
        if faint.sum() > 0.3 * len(side) and max(faint[:end].sum(), faint[-end:].sum()) > 0.6 * end:
            raised = max(raised, int(np.sort(side[faint])[-1 - faint.sum() // 8]))
    return raised


def _typical(levels: np.ndarray) -> float:
    """About the mean, were it not for the largest quarter."""
    return 1.2 * cv2.mean(np.sort(levels, kind="stable")[: len(levels) * 3 // 4 + 1])[0]


def _above(distance: np.ndarray, threshold: int) -> np.ndarray:
    """Threshold, with a pixel near the threshold decided by its neighbors."""
    capped = cv2.threshold(distance, 2 * threshold, 0, cv2.THRESH_TRUNC)[1]
    around = cv2.threshold(cv2.blur(capped, (3, 3)), threshold, 255, cv2.THRESH_BINARY)[1]
    possible = cv2.threshold(distance, 0.6 * threshold, 255, cv2.THRESH_BINARY)[1]
    return around & possible | cv2.threshold(distance, 2 * threshold, 255, cv2.THRESH_BINARY)[1]


def _with_inlays(lit: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Put back small patches that the object encloses: a gray screw is likelier than shade."""
    largest = _INLAY * cv2.countNonZero(lit)
    contours, nesting = cv2.findContours(lit, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    inner = (contour for index, contour in enumerate(contours) if nesting[0, index, 3] >= 0)
    holes = [hole for hole in inner if cv2.contourArea(hole) < largest]
    return lit | mask & cv2.drawContours(np.zeros_like(lit), holes, -1, (255,), cv2.FILLED)


def _seams(distance: np.ndarray, expected: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The thin line of blended pixels where two tones meet."""
    wide = np.ones((5, 5), np.uint8)
    gray = cv2.cvtColor(expected, cv2.COLOR_RGB2GRAY)
    step = cv2.subtract(cv2.dilate(gray & ~mask, wide), cv2.erode(gray | mask, wide))
    thin = cv2.morphologyEx(mask, cv2.MORPH_TOPHAT, wide)
    return thin & cv2.compare(distance, step, cv2.CMP_LT)


def _silhouette(
    mask: np.ndarray, distance: np.ndarray, threshold: int
) -> tuple[np.ndarray, bool] | None:
    """The mask's main piece and those close to it, filled, and whether a large one was left out."""
    height, width = mask.shape
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    pieces = []
    for contour in contours:
        area = cv2.contourArea(contour) + len(contour) / 2 + 1
        if area < _SMALLEST_OBJECT:
            continue
        x, y, w, h = cv2.boundingRect(contour)
        if distance[y : y + h, x : x + w].max() < 1.5 * threshold:
            continue
        at_border = min(x, y, width - x - w, height - y - h) == 0
        thin_x, thin_y = w <= width / 16, h <= height / 16
        if (thin_x and (x == 0 or x + w == width)) or (thin_y and (y == 0 or y + h == height)):
            continue
        off_center = max(abs((2 * x + w) / width - 1), abs((2 * y + h) / height - 1))
        weight = area * (1.05 - off_center) * (0.2 if at_border else 1)
        pieces.append((weight, area * (not at_border), (x, y, x + w, y + h), contour))
    if not pieces:
        return None
    pieces.sort(key=lambda piece: -piece[0])
    main_weight, _, box, main = pieces[0]
    kept, largest_left = [main], 0.0
    for weight, area, other, contour in pieces[1:]:
        gap = max(other[0] - box[2], other[1] - box[3], box[0] - other[2], box[1] - other[3])
        # The larger a piece, the farther off it may lie.
        reach = min(0.25, (weight / main_weight) ** 0.5 - 0.06)
        if gap <= reach * max(box[2] - box[0], box[3] - box[1]):
            kept.append(contour)
            box = (*map(min, box[:2], other[:2]), *map(max, box[2:], other[2:]))
        else:
            largest_left = max(largest_left, area)
    solid = cv2.drawContours(np.zeros_like(mask), kept, -1, 255, cv2.FILLED)
    return solid, largest_left > COMPANY * cv2.countNonZero(solid)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compare_hue(
    rgb: np.ndarray, expected: np.ndarray, noise: float, shade: np.ndarray, same_hue: np.ndarray
) -> None:
    """Each pixel's brightness relative to the backdrop, and whether that is all that differs."""
    slack = np.float32(3 * (3 + 1.5 * noise) ** 2)
    for at in range(len(shade)):
        both = own = np.float32(0)
        theirs = np.float32(1)
        for channel in range(3):
            seen, lit = np.float32(rgb[3 * at + channel]), np.float32(expected[3 * at + channel])
            both += seen * lit
            own += seen * seen
            theirs += lit * lit
        ratio = both / theirs
        shade[at] = np.int32(min(ratio * np.float32(LIT) + np.float32(0.5), np.float32(255)))
        same_hue[at] = 255 * (own - ratio * both < slack + np.float32(0.05**2) * own)
