"""Figure from ground: the pixels that differ from the backdrop, less shadows and clutter.

The threshold follows the object's contrast and the frame's noise, so the mask stays the same
under another exposure. A patch of the backdrop's color is a hole, unless it is a highlight.
"""

from __future__ import annotations

import cv2
import numpy as np

from nextview.imaging.backdrop import Backdrop
from nextview.imaging.matte import matte
from nextview.imaging.shadow import LIT, without_shadows
from nextview.kernels import helper, kernel

_SHOWS_SHADOWS = 52  # on a darker backdrop a shadow is too faint to pass the threshold
_LIKE_A_HIGHLIGHT = 170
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
    rgb = np.array(rgb)  # The kernels are compiled once, for arrays that are whole and writable.
    distance, expected = _nearest_tone(rgb, backdrop)
    brightness = max(cv2.mean(expected[:: height // 4])[:3])
    plain = backdrop.by_brightness is None
    noise, threshold = _levels(distance, brightness * plain)
    if threshold == 0:
        return None
    mask = _above(distance, threshold)
    if len(backdrop.tones) > 1:
        mask &= ~_seams(distance, expected, mask)
    if plain and brightness > _SHOWS_SHADOWS:
        shade, same_hue = np.empty_like(mask), np.empty_like(mask)
        _compare_hue(
            rgb.reshape(-1),
            expected.reshape(-1),
            noise,
            shade.reshape(-1),
            same_hue.reshape(-1),
        )
        is_white = brightness > _LIKE_A_HIGHLIGHT
        mask = without_shadows(mask, shade, same_hue, noise * LIT / brightness, is_white=is_white)
    if (found := _silhouette(mask, distance, threshold)) is None:
        return None
    solid, has_company = found
    return matte(rgb, mask & solid), has_company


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


@kernel
def _distance(rgb: np.ndarray, tone: np.ndarray) -> np.ndarray:
    """Halfway between the mean and the largest of the channels' differences."""
    own, theirs = rgb.ravel(), tone.ravel()
    apart, distance = np.empty(len(own), np.uint8), np.empty(len(own) // 3, np.uint8)
    for at in range(len(own)):
        apart[at] = max(own[at], theirs[at]) - min(own[at], theirs[at])
    for at in range(len(distance)):
        red, green, blue = apart[3 * at], apart[3 * at + 1], apart[3 * at + 2]
        total = np.uint16(red + green + blue + 3 * max(red, green, blue) + 3)
        distance[at] = total // np.uint16(6)
    return distance.reshape(rgb.shape[:2])


@kernel
def _levels(distance: np.ndarray, brightness: float) -> tuple[float, int]:
    """The backdrop's noise, and the distance at which the object starts: 0 if it never does."""
    on_rim, steps, counts = (
        np.zeros(256, np.int32),
        np.zeros(256, np.int32),
        np.zeros(256, np.int32),
    )
    for side in range(4):
        line = _line(distance, side, 1)
        for at in range(len(line)):
            on_rim[line[at]] += 1
            steps[abs(np.int64(line[at]) - line[at - 2])] += at >= 2
    least = 0
    while not on_rim[least]:
        least += 1
    # The object may cover much of the rim, but it hardly adds to the steps between neighbors.
    noise = _typical(on_rim[: least + 3 + int(4 * _typical(steps))])
    floor = min(max(7, round(2 + 2.5 * noise)), 254)
    for level in distance[::2].ravel():
        counts[level] += 1
    # Weighted by the excess, so that a wide and faint halo counts for little.
    total, under, contrast = 0, 0, floor
    for level in range(floor, 256):
        total += counts[level] * (level - floor)
    if total == 0:
        return noise, 0
    while 2 * (under := under + counts[contrast + 1] * (contrast + 1 - floor)) < total:
        contrast += 1
    # A bright object throws glare on a dark backdrop, but on a light one its faces come close.
    ceiling = min(max(28 - brightness / 8, 8), 18)
    return noise, _clear_of_rim(distance, max(floor, round(min(0.11 * contrast, ceiling))))


@helper
def _line(image: np.ndarray, side: int, depth: int) -> np.ndarray:
    """The row or column that lies `depth` pixels in from one of the four sides."""
    at = -1 - depth if side % 2 else depth
    return image[at].copy() if side < 2 else image[:, at].copy()


@helper
def _clear_of_rim(distance: np.ndarray, threshold: int) -> int:
    """A higher threshold if much of one side is faintly above it: the backdrop's fit is off."""
    raised = threshold
    for side in range(8):
        line = _line(distance, side % 4, 1 if side < 4 else distance.shape[side % 4 // 2] // 20)
        counts, end, faint, first, last = np.zeros(256, np.int32), max(len(line) // 8, 1), 0, 0, 0
        for at in range(len(line)):
            if threshold < line[at] <= 2 * threshold:
                counts[line[at]] += 1
                faint, first, last = faint + 1, first + (at < end), last + (at >= len(line) - end)
        # A dark object may touch a side too, but hardly in a corner.
        if faint > 0.3 * len(line) and max(first, last) > 0.6 * end:
            level, over = 255, counts[255]
            while over <= faint // 8:
                level -= 1
                over += counts[level]
            raised = max(raised, level)
    return raised


@helper
def _typical(counts: np.ndarray) -> float:
    """About the mean of a histogram, were it not for its largest quarter."""
    total = 0
    left = taken = counts.sum() * 3 // 4 + 1
    for level in range(len(counts)):
        total += level * min(counts[level], left)
        left -= min(counts[level], left)
    return 1.2 * total / taken


@kernel
def _above(distance: np.ndarray, threshold: int) -> np.ndarray:
    """Threshold, with a pixel near the threshold decided by its neighbors."""
    height, width = distance.shape
    sure, possible = np.uint8(min(2 * threshold, 255)), np.uint8(0.6 * threshold)
    mask, sums, least = (
        np.empty_like(distance),
        np.empty(width + 2, np.uint16),
        np.uint16(9 * threshold + 4),
    )
    for y in range(height):
        above, row, below = (
            distance[abs(y - 1)],
            distance[y],
            distance[y + 1 if y + 1 < height else y - 1],
        )
        for x in range(width):
            sums[x + 1] = min(above[x], sure) + min(row[x], sure) + min(below[x], sure)
        sums[0], sums[-1] = sums[2], sums[-3]
        for x in range(width):
            around = np.uint16(sums[x] + sums[x + 1] + sums[x + 2]) > least
            mask[y, x] = 255 * (around & (row[x] > possible) | (row[x] > sure))
    return mask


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


@kernel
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
