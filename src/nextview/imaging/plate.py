"""Whether a cut-out is the turntable's own plate, with nothing on it."""

from __future__ import annotations

import cv2
import numpy as np

from nextview.imaging.types import Cutout

_LEAST_WIDTH, _ROUND, _PLAIN = 0.35, 0.88, 12
"""A share of the frame, an overlap with an ellipse, and gray levels."""


def is_bare_plate(cutout: Cutout) -> bool:
    """A large, plain disc that lies flat."""
    (left, _, right, _), (height, width, _) = cutout.box, cutout.rgba.shape
    if right - left < _LEAST_WIDTH * cutout.frame_size[0] or height > 1.05 * width:
        return False
    rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    radii, own = np.hypot(rows, columns), cutout.rgba[..., 3] > 127
    if (own & (radii <= 1)).sum() < _ROUND * (own | (radii <= 1)).sum():
        return False
    smooth = cv2.blur(cutout.rgba[..., :3], (3, 3))
    steps = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).max(axis=2)
    return bool(np.percentile(steps[radii < 0.55], 98) < _PLAIN)
