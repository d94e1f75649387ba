"""A frame's part beside the good photos of the object that it is taken for."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.evidence.residual import CLEAR, Residual
from nextview.features.outline import tight_mask
from nextview.features.surface import SIDE, Region
from nextview.inference.evidence import Box, Flaw, HeatMap

_CLEARLY = 1.5
"""In limits."""
_AGAIN = 5.0


class Look(NamedTuple):
    gist: NDArray[np.floating]
    nearest: float
    """Its product with the most similar of the good photos' gists."""

    def is_retake_of(self, other: Look) -> bool:
        """Two pictures of one side of one part are more alike than either is to another part."""
        return float(self.gist @ other.gist) > max(self.nearest, other.nearest)


@dataclass(frozen=True, eq=False)
class PhotoFindings:
    region: Region
    residual: Residual | None
    """`None` unless it was inspected."""
    look: Look
    checked: None = None

    @cached_property
    def box(self) -> Box:
        """Without the part's shadow."""
        return self.region.box_of(cv2.boundingRect(tight_mask(self.region).view(np.uint8)), SIDE)

    @property
    def outline(self) -> list[NDArray[np.float64]]:
        coverage = cv2.resize(self.region.central, None, fx=3, fy=3)
        return self.region.outline_of(coverage, holes=False)

    @property
    def anomaly(self) -> float | None:
        return self.residual.anomaly if self.residual else None

    @property
    def heat_map(self) -> HeatMap | None:
        return self.residual.heat_map if self.residual else None

    @cached_property
    def flaws(self) -> list[Flaw]:
        if self.residual is None:
            return []
        clearly = self.residual.steepness * math.log(_CLEARLY)
        return [
            Flaw(each.box, CLEAR if each.nats > clearly else each.log_odds, False, place=self.look)
            for each in self.residual.places()
        ]

    def second_look(self, flaw: Flaw) -> float:
        """Without angles, only a retake is known to show the same place."""
        if not isinstance(flaw.place, Look) or self.residual is None:
            return 0.0
        return self.look.is_retake_of(flaw.place) * (_AGAIN if self.flaws else -_AGAIN)
