"""Figure from ground."""

from __future__ import annotations

import cv2
import numpy as np

from nextview.imaging.backdrop import Backdrop


def separate(rgb: np.ndarray, backdrop: Backdrop) -> np.ndarray | None:
    mask = ~cv2.inRange(rgb, backdrop.color - 18, backdrop.color + 18)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    if count < 2 or stats[1:, 4].max() < 16:
        return None
    keep = (labels == 1 + stats[1:, 4].argmax()).view(np.uint8)
    return cv2.copyTo(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), keep)
