"""A part's outline without the soft shadow that the network leaves around thin and shiny things."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.surface import SIDE, Region
from nextview.imaging.islands import steps_in

_HEDGING, _SURE, _EDGE_SHARE = 4, 0.98, 1 / 3
"""A shadow's rim is faint beside the part's own edges."""
_FEWEST_PLACES, _GAP = 40, 15
"""In pixels: an edge that is no speck of dust, and a break in one that is bridged."""


@lru_cache(maxsize=4)
def tight_mask(region: Region) -> NDArray[np.bool_]:
    """(SIDE, SIDE). Where the network is unsure, the part is what the picture's edges enclose."""
    # Before a busy backdrop, the network hedges on which of a part's pieces are the central one.
    benefit = _HEDGING if region.is_alone else 1
    chances = cv2.resize(np.minimum(region.parts, benefit * region.central), (SIDE, SIDE))
    _, labels = cv2.connectedComponents((chances >= chances.max() / 2).view(np.uint8))
    own = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    inside, steps = cv2.resize(region.inside, (SIDE, SIDE)) > 0.5, steps_in(region.rgb)
    near = cv2.dilate(own.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    edges = near & (~inside | (steps > _EDGE_SHARE * np.percentile(steps[own], 90)))
    return own & (_enclosed(edges) | (chances >= _SURE * chances[own].max()))


def _enclosed(edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    _, labels = cv2.connectedComponents(edges.view(np.uint8))
    lines = edges & (np.bincount(labels.ravel()) >= _FEWEST_PLACES)[labels]
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_GAP, _GAP))
    closed = cv2.morphologyEx(np.pad(lines.view(np.uint8), _GAP), cv2.MORPH_CLOSE, disc)
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = cv2.drawContours(closed, outlines, -1, 1, cv2.FILLED)
    # A step shows on both of its sides.
    return cv2.erode(filled, np.ones((3, 3), np.uint8))[_GAP:-_GAP, _GAP:-_GAP] > 0
