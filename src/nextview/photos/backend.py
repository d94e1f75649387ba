"""The appearance of objects that were taught from photos without angles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.detection.single import is_fixture, parts_in
from nextview.evidence.backend import Backend
from nextview.evidence.confidence import Confidence
from nextview.evidence.match import Standings
from nextview.evidence.observation import Observation
from nextview.features.surface import Region
from nextview.imaging.canvas import Canvas
from nextview.imaging.frame import Frame, box_around
from nextview.inference.evidence import Box, Flaw, Sights
from nextview.photos.good_parts import GoodParts
from nextview.photos.likeness import Likeness
from nextview.photos.patches import Patches
from nextview.photos.views import UnorderedFace, similarities, traits_of
from nextview.records import arrays_of

_ANY_VIEW = 2.0
_PASSED, _NATS_PER_SIGMA = 2.25, 2.5
"""A place is listed from this many σ above the good parts' worst ones."""
_LISTED_FROM, _MOST_FLAWS = -3.0, 4


class PhotoBackend(Backend):
    faces: Sequence[UnorderedFace]

    def __init__(
        self, faces: Sequence[UnorderedFace], likeness: Likeness, confidence: Confidence
    ) -> None:
        self.faces, self.likeness, self.confidence = faces, likeness, confidence
        self.good_parts = lru_cache(maxsize=32)(
            lambda face: GoodParts(**arrays_of(faces[face].records, 1))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return PhotoBackend, (self.faces, self.likeness, self.confidence)

    def observe(self, frame: Frame) -> PhotoObservation | None:
        if not (parts := frame.once(parts_in)):
            return None
        alike = similarities(self.faces, Patches.of(frame.canvas, parts[0]))
        standings = self.likeness.standings(alike, traits_of(parts[0]))
        observation = PhotoObservation(self, frame.canvas, parts[0], standings)
        return None if is_fixture(parts[0], frame.canvas, observation.odds.known) else observation

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        """Any new side is worth as much as any other."""
        nats = -_ANY_VIEW * np.not_equal.outer(sights.face, sights.face)
        return np.broadcast_to(nats[:, None], (len(sights.azimuth), len(nats), 1, len(nats)))

    def clarity(self, sights: Sights) -> NDArray[np.float64]:
        return np.ones(sights.azimuth.shape)

    def visible(
        self, face: int, azimuth: NDArray[np.float64], elevation: NDArray[np.float64]
    ) -> None:
        return None

    def symmetry(self, face: int) -> None:
        return None


class PhotoObservation(Observation):
    def __init__(
        self, backend: PhotoBackend, canvas: Canvas, region: Region, standings: Standings
    ) -> None:
        self._appearance, self._canvas, self.region, self.box = backend, canvas, region, region.box
        self.standings, self.picture = standings, region.rgb
        self.odds, self.behind = backend.confidence.weighed(standings)
        self._findings: dict[tuple[int, bool], UnorderedFindings] = {}

    def apart(self, other: PhotoObservation) -> float:
        return np.inf

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> UnorderedFindings:
        # A stranger is compared closely too, to say where it differs.
        key = face, inspect or self.odds.known + self.behind[face] < 0
        if key not in self._findings:
            good = self._appearance.good_parts(face) if key[1] else None
            self._findings[key] = UnorderedFindings(self._canvas, self.region, good)
        return self._findings[key]


@dataclass(frozen=True, eq=False)
class UnorderedFindings:
    canvas: Canvas
    region: Region
    good_parts: GoodParts | None
    checked: None = None
    anomaly: None = None

    @property
    def box(self) -> Box:
        return self.region.box

    @property
    def outline(self) -> list[NDArray[np.float64]]:
        coverage = cv2.resize(self.region.central, None, fx=3, fy=3)
        return self.region.outline_of(coverage, holes=False)

    @cached_property
    def flaws(self) -> list[Flaw]:
        if self.good_parts is None:
            return []
        deviations, matrix = self.good_parts.residual(self.canvas, self.region)
        log_odds = _LISTED_FROM + _NATS_PER_SIGMA * (deviations - _PASSED)
        count, regions, stats, _ = cv2.connectedComponentsWithStats(
            (log_odds > _LISTED_FROM).view(np.uint8)
        )
        flaws = []
        for region in range(1, count):
            left, top, width, height, _ = stats[region]
            corners = [(x, y, 1) for x in (left - 1, left + width) for y in (top - 1, top + height)]
            flaws.append(
                Flaw(
                    box_around(corners @ matrix.T), float(log_odds[regions == region].max()), False
                )
            )
        return sorted(flaws, key=lambda flaw: -flaw.log_odds)[:_MOST_FLAWS]

    def second_look(self, flaw: Flaw) -> float:
        """Without angles, it is not known whether another frame shows the same place."""
        return 0.0
