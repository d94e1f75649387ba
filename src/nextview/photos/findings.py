"""A frame's part beside the good photos of the object that it is taken for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.evidence.residual import Residual
from nextview.features.surface import Region
from nextview.inference.evidence import Box, Flaw


@dataclass(frozen=True, eq=False)
class PhotoFindings:
    region: Region
    residual: Residual | None
    """`None` unless it was inspected."""
    checked: None = None

    @property
    def box(self) -> Box:
        return self.region.box

    @property
    def outline(self) -> list[NDArray[np.float64]]:
        coverage = cv2.resize(self.region.central, None, fx=3, fy=3)
        return self.region.outline_of(coverage, holes=False)

    @property
    def anomaly(self) -> float | None:
        return self.residual.anomaly if self.residual else None

    @cached_property
    def flaws(self) -> list[Flaw]:
        places = self.residual.places() if self.residual else []
        return [Flaw(place.box, place.log_odds, telling=False) for place in places]

    def second_look(self, flaw: Flaw) -> float:
        """Without angles, it is not known whether another frame shows the same place."""
        return 0.0
