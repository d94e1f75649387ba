"""A heat map as a layer to lay over its frame."""

from __future__ import annotations

import cv2
import numpy as np

from nextview.imaging.types import Rgba
from nextview.inference.evidence import HeatMap

__all__ = ["HeatMap", "draw_heat"]

# The scale is fixed, so that a good part stays cool however its worst place compares with the rest.
_SCORES = 0.6, 1.0, 1.5
_COLORS = np.array([(255, 240, 0, 0), (255, 170, 0, 120), (235, 0, 0, 150)])


def draw_heat(heat_map: HeatMap, size: tuple[int, int], scale: float) -> Rgba:
    """Clear, yellow, orange at the limit, and red. `scale` is from the frame to this `size`."""
    height, width = heat_map.scores.shape
    cells = np.array([(0, 0), (width, 0), (width, height), (0, height)])
    pairs = (np.float32(each - 0.5) for each in (cells, heat_map.corners * scale))
    matrix = cv2.getPerspectiveTransform(*pairs)
    scores = cv2.warpPerspective(np.asarray(heat_map.scores, np.float32), matrix, size)
    return np.dstack([np.interp(scores, _SCORES, each) for each in _COLORS.T]).astype(np.uint8)
