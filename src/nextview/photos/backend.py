"""The appearance of objects that were taught from photos without angles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.detection.single import is_fixture, subjects_of
from nextview.evidence.backend import Backend
from nextview.evidence.calibrator import calibrator
from nextview.evidence.confidence import Confidence
from nextview.evidence.match import Match, Standings
from nextview.evidence.observation import STRANGE, Observation
from nextview.features.surface import Region
from nextview.imaging.frame import Frame
from nextview.inference.evidence import Sights
from nextview.photos.cues import cues_among, known
from nextview.photos.description import Description
from nextview.photos.face import UnorderedFace, most_alike
from nextview.photos.findings import Look, PhotoFindings
from nextview.photos.good_parts import GoodParts
from nextview.photos.pictures import Silhouette, picture_of

_ANY_VIEW, _COMPARED = 2.0, 16
_SAME_LOOK = 0.05
"""The squared distance of two gists within which frames share their errors."""


class PhotoBackend(Backend):
    faces: Sequence[UnorderedFace]

    def __init__(self, faces: Sequence[UnorderedFace], confidence: Confidence) -> None:
        self.faces, self.confidence = faces, confidence
        self._examples = lru_cache(maxsize=8 * _COMPARED)(lambda face: faces[face].examples())
        self.good_parts = lru_cache(maxsize=8)(lambda face: GoodParts(faces[face].crops))

    def __reduce__(self) -> tuple[Any, ...]:
        return PhotoBackend, (self.faces, self.confidence)

    def observe(self, frame: Frame) -> PhotoObservation | None:
        """Of the first thing in the frame that resembles an object, or else is no fixture."""
        strange = []
        for region in subjects_of(frame):
            seen = PhotoObservation(self, frame, region)
            if not is_fixture(region, frame.canvas, seen.odds.known):
                if seen.odds.known > STRANGE:
                    return seen
                strange.append(seen)
        return next(iter(strange), None)

    def matches(self, part: Description) -> list[Match]:
        compared = most_alike(part.gist, self.faces, _COMPARED)
        found = cues_among(part, list(map(self._examples, compared)))
        return [
            Match(face, calibrator("photos-which").odds(cues.which).known, known(cues.whether))
            for face, cues in zip(compared, found, strict=True)
        ]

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
    def __init__(self, backend: PhotoBackend, frame: Frame, region: Region) -> None:
        self._backend, self.region, self._limit = backend, region, frame.anomaly_limit
        self._cutout = picture_of(frame.canvas, region)
        self.box, self.picture = region.box, region.rgb
        part = Description.of(Silhouette(self._cutout.rgba))
        self._gist = part.gist
        self.standings = Standings.of(backend.matches(part))
        self.odds, self.behind = backend.confidence.weighed(self.standings)
        self._findings: dict[int | None, PhotoFindings] = {}

    def apart(self, other: PhotoObservation) -> float:
        return float(np.square(self._gist - other._gist).sum()) / _SAME_LOOK

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> PhotoFindings:
        if (key := face if inspect else None) not in self._findings:
            is_compared = inspect and not self._backend.faces[face].bar_to_inspection
            good = self._backend.good_parts(face) if is_compared else None
            residual = good.residual(self._cutout).with_limit(self._limit) if good else None
            gists = self._backend.faces[face].examples().gists if good else self._gist[None]
            look = Look(self._gist, float((gists @ self._gist).max()))
            self._findings[key] = PhotoFindings(self.region, residual, look)
        return self._findings[key]
