"""The one way from how far each place lies from the good examples to a frame's differences."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.imaging.frame import box_around
from nextview.inference.evidence import LISTED, Box, HeatMap

MOST_ALONE = 1.0
"""The log odds of a flaw by one frame, which cannot rule out a finger or a highlight."""
CLEAR = 6.0
"""The log odds of a flaw that can be neither, and so fails an inspection at once."""
_MOST_PLACES = 4


class Place(NamedTuple):
    cells: NDArray[np.bool_]
    box: Box
    nats: float
    """Of its worst cell."""

    @property
    def log_odds(self) -> float:
        return min(LISTED + self.nats, MOST_ALONE)


class Residual(NamedTuple):
    nats: NDArray[np.float32]
    """A map of the log-likelihood ratio of a difference. Good examples stay under 0, the limit."""
    steepness: float
    """The nats for each factor of e by which a place lies further from them."""
    in_frame: Callable[[NDArray[np.float64]], NDArray[np.float64]]
    """From (..., 2) places in the map, counted in cells from its corner."""

    @property
    def anomaly(self) -> float:
        """Of the worst place, in units of the limit."""
        return math.exp(float(self.nats.max()) / self.steepness)

    @property
    def heat_map(self) -> HeatMap:
        height, width = self.nats.shape
        corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float64)
        return HeatMap(np.exp(self.nats / np.float32(self.steepness)), self.in_frame(corners))

    def with_limit(self, limit: float) -> Residual:
        """In units of a limit that is this many times as far."""
        return self._replace(nats=self.nats - np.float32(self.steepness * math.log(limit)))

    def places(self, least: float = 0.0) -> list[Place]:
        """The worst few with more than the `least` nats, the worst first."""
        over = self.nats > least
        # The two rims of a hole are one difference.
        joined = cv2.dilate(over.view(np.uint8), np.ones((2, 2), np.uint8))
        count, labels = cv2.connectedComponents(joined)
        found = [(labels == label) & over for label in range(1, count)]
        found.sort(key=lambda cells: -self.nats[cells].max())
        return [
            Place(cells, self.box(cells), float(self.nats[cells].max()))
            for cells in found[:_MOST_PLACES]
        ]

    def box(self, cells: NDArray[np.bool_]) -> Box:
        left, top, width, height = cv2.boundingRect(cells.view(np.uint8))
        corners = [(x, y) for x in (left, left + width) for y in (top, top + height)]
        return box_around(self.in_frame(np.array(corners, np.float64)))
