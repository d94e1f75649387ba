"""Telling a cast shadow from a gray part, when both are the backdrop's color but darker.

A shadow fades into the backdrop over a penumbra, while an object ends at a sharp edge. A shadow
without a penumbra is known only by being one flat level beside an object that is not.
"""

from __future__ import annotations

import cv2
import numpy as np

from nextview.kernels import kernel

LIT = 200
"""The shade of a pixel that is as bright as the backdrop."""

_SHADOW, _OBJECT = 1, 2
_SHARP, _CRISP = 0.55, 0.7
"""Shares of the change over seven pixels that fall within three."""
_CRISP_SHARES, _STEEP = (0.3, 0.7), (20, 60)
"""The step that makes an edge however soft it is, by how much of the outline is crisp."""
_GRAY_SHARE = 0.4
_SQUARE = {side: np.ones((side, side), np.uint8) for side in (3, 5, 7, 9, 11)}


def without_shadows(
    mask: np.ndarray, shade: np.ndarray, same_hue: np.ndarray, noise: float, *, is_white: bool
) -> np.ndarray:
    """`mask` less its shadows.

    `shade` is the brightness relative to the backdrop, in which `noise` is measured too, and
    `same_hue` marks the pixels that differ from the backdrop in nothing else. Masks are 0 or 255.
    If the backdrop `is_white`, highlights that match it are put back.
    """
    doubtful = mask & same_hue & _between(shade, 0.2 * LIT, 1.15 * LIT)
    if cv2.countNonZero(doubtful) < 0.01 * cv2.countNonZero(mask) + 4:
        return mask
    if (beside := _beside_other_material(mask, shade, same_hue, doubtful, noise)) is not None:
        mask, doubtful = mask & ~beside, doubtful & ~beside
    smooth = cv2.blur(shade, (3, 3))
    edges = cv2.dilate(_sharp(shade, mask, noise), _SQUARE[3])
    exact = _between(smooth, LIT - 1 - noise / 2, LIT + 1 + noise / 2)
    backdrop = _open_backdrop(mask, edges, exact) if is_white else ~mask
    outline = edges & cv2.dilate(backdrop, _SQUARE[11]) & ~backdrop

    shadow = backdrop.copy()
    body = _gray_body(outline, doubtful)
    open_to_shadow = doubtful & ~cv2.dilate(edges, _SQUARE[3]) & ~body
    _ascend(cv2.absdiff(smooth, np.full_like(smooth, LIT)), open_to_shadow, shadow)
    flat = cv2.erode(doubtful, _SQUARE[3]) & ~_at_least(_spread(smooth, 3), 2 + 1.2 * noise)
    hard = _hard_shadow(~backdrop, smooth, same_hue, flat, edges, 2 + noise)
    is_hard = cv2.countNonZero(hard) > cv2.countNonZero(shadow & mask)
    shadow |= hard
    shadow_seeds = shadow & mask
    if cv2.countNonZero(shadow_seeds) < 0.01 * cv2.countNonZero(mask) + 4:
        return ~backdrop

    # The rest goes to whichever side reaches it over the weakest edge.
    textured = cv2.morphologyEx(edges, cv2.MORPH_ERODE, _SQUARE[7])
    darker = ~_at_least(smooth, 0.82 * _darkest(smooth, shadow_seeds))
    surely = mask & (~doubtful | body & darker) | outline | textured
    solid = (mask if is_hard else surely) & ~cv2.dilate(shadow_seeds, _SQUARE[9])
    solid = (solid | mask & ~same_hue) & ~shadow
    sides = cv2.copyMakeBorder(shadow & _SHADOW | solid & _OBJECT, *[1] * 4, cv2.BORDER_CONSTANT)
    relief = cv2.copyMakeBorder(shade, *[1] * 4, cv2.BORDER_REPLICATE)
    labels = cv2.watershed(cv2.cvtColor(relief, cv2.COLOR_GRAY2RGB), sides.astype(np.int32))
    labels = labels[1:-1, 1:-1]
    # The watershed leaves a line between the sides, which stays only where it has its own hue.
    return _between(labels, _OBJECT, _OBJECT) | _between(labels, -1, -1) & mask & ~same_hue


def _sharp(shade: np.ndarray, mask: np.ndarray, noise: float) -> np.ndarray:
    """Where the shade changes within a pixel or two, or too steeply for a penumbra."""
    near, far, grain = _spread(shade, 3), _spread(shade, 7), 3 + 4 * noise

    def abrupt(share: float) -> np.ndarray:
        least = cv2.convertScaleAbs(far, alpha=share, beta=grain / 2)
        return cv2.compare(near, least, cv2.CMP_GT) & _at_least(near, grain)

    # Out of focus, the object's own outline is soft.
    crisp = cv2.mean(cv2.dilate(abrupt(_CRISP), _SQUARE[5]), _spread(mask, 3))[0] / 255
    steep = max(float(np.interp(crisp, _CRISP_SHARES, _STEEP)), grain)
    return abrupt(_SHARP) | _at_least(near, steep)


def _gray_body(outline: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """The outline's hull, if the object is gray. One gap would let a shadow flood all of it."""
    hull = np.zeros_like(outline)
    without_specks = outline & _at_least(cv2.blur(outline, (11, 11)), 40)
    if (points := cv2.findNonZero(without_specks)) is not None:
        cv2.fillConvexPoly(hull, cv2.convexHull(points), (255,))
    is_gray = cv2.countNonZero(hull & doubtful) > _GRAY_SHARE * cv2.countNonZero(hull)
    return hull if is_gray else np.zeros_like(hull)


def _beside_other_material(
    mask: np.ndarray, shade: np.ndarray, same_hue: np.ndarray, doubtful: np.ndarray, noise: float
) -> np.ndarray | None:
    """A hard shadow down to its slivers, if the object is colored or black nearly all over."""
    tolerance = round(2 + 2 * noise)
    along_outline = doubtful & cv2.dilate(~mask, _SQUARE[7])
    counts = cv2.calcHist([shade], [0], along_outline, [256], [0, 256]).ravel()
    counts[: int(0.4 * LIT)] = counts[int(0.93 * LIT) :] = 0
    peaks = np.convolve(counts, np.bartlett(2 * tolerance + 3), "same")
    level = int(peaks.argmax())
    at_level = doubtful & _between(shade, level - tolerance, level + tolerance)
    # Blended pixels along the outline have every level, while a shadow makes a peak.
    if cv2.countNonZero(at_level & along_outline) < 12 + 0.4 * counts.sum():
        return None
    like_shadow = mask & same_hue & _at_least(shade, 0.4 * level)
    # A gray label or cap is shaded or printed on, so it has other levels beside that one.
    core = cv2.erode(like_shadow, _SQUARE[5])
    if cv2.countNonZero(core & ~at_level) > 0.15 * cv2.countNonZero(core) + 8:
        return None
    fringe = like_shadow & _between(shade, level - 2 * tolerance, LIT)
    shadow = cv2.dilate(at_level, _SQUARE[5]) & fringe
    rest = cv2.erode(mask & ~shadow, _SQUARE[3])
    material = cv2.countNonZero(rest & ~like_shadow)
    is_other = material > 0.9 * cv2.countNonZero(rest) and material > cv2.countNonZero(shadow) / 4
    return shadow if is_other else None


def _open_backdrop(mask: np.ndarray, edges: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """All outside `mask` but highlights, which fade into the object and are not `exact`."""
    backdrop = ~mask
    mended = mask | cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _SQUARE[5]) & edges
    contours, nesting = cv2.findContours(mended, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for contour, (*_, parent) in zip(contours, nesting[0].tolist(), strict=True):
        if parent >= 0 and _share_on(contour, edges) < 0.85:
            x, y, width, height = cv2.boundingRect(contour)
            window = np.s_[y : y + height, x : x + width]
            hole = np.zeros((height, width), np.uint8)
            cv2.drawContours(hole, [contour], 0, 255, cv2.FILLED, offset=(-x, -y))
            if cv2.mean(exact[window], hole & ~edges[window])[0] < 128:
                backdrop[window] &= ~hole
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
    if cv2.countNonZero(patched & flat) < 0.02 * area:
        return shadow
    rest = mask & ~cv2.dilate(patched, _SQUARE[7])
    rest_area = cv2.countNonZero(rest)
    _, top, _, height = cv2.boundingRect(patched)
    _, rest_top, _, rest_height = cv2.boundingRect(rest)
    # A shadow starts where the object stands, so it cannot lie wholly above its middle.
    if rest_area < 0.25 * area or top + height < rest_top + rest_height / 2:
        return shadow
    if cv2.countNonZero(rest & ~same_hue) > 0.5 * rest_area:
        # A shadow reaches down to the foot of what casts it. A gray lid on a colored body does not.
        _, top, _, height = cv2.boundingRect(max(patches, key=cv2.contourArea))
        return patched if top + height > rest_top + 0.6 * rest_height else shadow
    # The patch may be a face of a gray part. A shadow lies lower, and is ragged or juts out where a
    # face would round the outline off. Among flat faces it is also the darkest or brightest by far.
    if top <= rest_top:
        return shadow
    body = cv2.morphologyEx(mask & ~patched, cv2.MORPH_OPEN, _SQUARE[7]) | rest
    juts_out = _solidity(body) > _solidity(mask) + 0.02
    levels = shade[(rest & flat) > 0]
    if len(levels) > 0.4 * rest_area:
        low, high = np.percentile(levels, [3, 97])
        is_darkest = low > level + tolerance and high - low > 4 * tolerance
        is_brightest = high < 0.85 * level and (juts_out or _solidity(patched) < 0.9)
        return patched if (juts_out and is_darkest) or is_brightest else shadow
    is_ragged = cv2.countNonZero(patched) > 0.08 * area and _solidity(patched) < 0.9
    return patched if juts_out or is_ragged else shadow


def _darkest(shade: np.ndarray, mask: np.ndarray) -> int:
    """The level that a tenth of the mask is under."""
    counts = cv2.calcHist([shade], [0], mask, [256], [0, 256]).cumsum()
    return int(counts.searchsorted(0.1 * counts[-1]))


def _solidity(mask: np.ndarray) -> float:
    """The share of its convex hull that a shape covers, holes included."""
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(np.concatenate([c for c in contours if len(c) > 3] or contours))
    return sum(map(cv2.contourArea, contours)) / (cv2.contourArea(hull) + 1)


def _share_on(contour: np.ndarray, mask: np.ndarray) -> float:
    return np.count_nonzero(mask[contour[:, 0, 1], contour[:, 0, 0]]) / len(contour)


def _spread(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _SQUARE[side])


def _at_least(image: np.ndarray, level: float) -> np.ndarray:
    return cv2.threshold(image, level - 0.5, 255, cv2.THRESH_BINARY)[1]


def _between(image: np.ndarray, low: float, high: float) -> np.ndarray:
    return cv2.inRange(image, np.array([low], float), np.array([high], float))


@kernel
def _ascend(contrast: np.ndarray, allowed: np.ndarray, reached: np.ndarray) -> None:
    """Extend `reached` over the allowed pixels for as long as the way leads to more contrast."""
    height, width = contrast.shape
    for sweep in range(4):
        step = 1 - 2 * (sweep % 2)
        for row in range(1, height - 1):
            y = row if step > 0 else height - 1 - row
            for column in range(1, width - 1):
                x = column if step > 0 else width - 1 - column
                if allowed[y, x] and not reached[y, x]:
                    for v in range(y - 1, y + 2):
                        for u in range(x - 1, x + 2):
                            if reached[v, u] and contrast[v, u] < contrast[y, x]:
                                reached[y, x] = 255
