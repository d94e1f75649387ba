"""Two thin parts that touch, which the network reads as one."""

from __future__ import annotations

from itertools import combinations

import cv2
import numpy as np

from nextview.features.outline import tight_mask
from nextview.features.surface import MAP_SIDE, Region

_NOTCHES, _LEAST_SHARE = 3, 0.3


def halves(part: Region) -> list[Region]:
    """Cut between two of its outline's deepest notches, if that gives pieces of about one size."""
    mask = tight_mask(part).view(np.uint8)
    line = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0]
    notches = _notches(line)
    for one, other in sorted(
        combinations(notches, 2), key=lambda ends: np.hypot(*(ends[0] - ends[1]))
    ):
        cut = cv2.line(mask.copy(), one.tolist(), other.tolist(), 0, 2)
        _, labels = cv2.connectedComponents(cut, connectivity=4)
        areas = np.bincount(labels.ravel())[1:]
        if len(large := 1 + np.flatnonzero(areas > _LEAST_SHARE * areas.sum())) == 2:
            near = [
                cv2.distanceTransform((labels != k).view(np.uint8), cv2.DIST_L2, 3) for k in large
            ]
            side = cv2.resize(near[0] - near[1], (MAP_SIDE, MAP_SIDE)) < 0
            return [part.within(side), part.within(~side)]
    return []


def _notches(line: np.ndarray) -> np.ndarray:
    """The outline's deepest point under each side of its hull, the deepest first."""
    corners = np.sort(cv2.convexHull(line, returnPoints=False).ravel())
    found = []
    for start, end in zip(corners, [*corners[1:], corners[0] + len(line)], strict=True):
        points = line[np.arange(start, end + 1) % len(line)] @ (1, 1j)
        depths = np.abs(((points - points[0]) / np.exp(1j * np.angle(points[-1] - points[0]))).imag)
        found.append((depths.max(), (start + depths.argmax()) % len(line)))
    return line[[index for _, index in sorted(found, reverse=True)[:_NOTCHES]]]
