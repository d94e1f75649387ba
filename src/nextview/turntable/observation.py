"""What one frame says about objects that were photographed from known views."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.observation import Lasting, Observation
from nextview.geometry.angles import turn
from nextview.inference.evidence import ANYWHERE, FrameQuality, Sights
from nextview.turntable.closer import FLANK, WINDOW, CloserLook
from nextview.turntable.coverage import visible
from nextview.turntable.findings import TurntableFindings
from nextview.turntable.lasting import by_shade, by_size
from nextview.turntable.match import TurntableMatch
from nextview.turntable.ranking import OTHER_POSE, WORSE

_POOR_DEPTH, _DEPTH_PER_NAT = 2.0, 1.5
_REPEAT = 0.15
"""The squared distance, over the noise, within which two frames share their errors."""


class TurntableObservation(Observation):
    def __init__(
        self, match: TurntableMatch, symmetry: Callable[[int], int], limit: float = 1.0
    ) -> None:
        self.match, self.odds, self.box = match, match.odds, match.box
        self.picture, self._limit = match.cutout.rgba, limit
        self._closer = CloserLook(match, symmetry)
        ranking, temperature = match.ranking, match.gallery.calibration.temperature
        self.behind = {ranking.face: 0.0} | {
            face: (top - ranking.best) / temperature for face, top in ranking.tops.items()
        }
        # A gear with under three photos to a tooth shows no pose.
        order, photos = symmetry(ranking.face), len(match.gallery.faces[ranking.face].views)
        self._shows_pose = order <= 4 or 3 * order <= photos
        self._findings: dict[tuple[int, int, bool, bool], TurntableFindings] = {}

    @cached_property
    def quality(self) -> FrameQuality:
        if self.match.is_blurred:
            return FrameQuality.BLURRED
        is_poor = self.odds.known < 0 or self.match.is_covered
        return FrameQuality.POOR if is_poor else FrameQuality.OK

    def apart(self, other: TurntableObservation) -> float:
        squares = np.square(other.match.ranking.point - self.match.ranking.point).sum(axis=-1)
        noise = np.maximum(self.match.gallery.calibration.noise, 1e-3)
        return float((squares / noise).sum()) / len(noise) / _REPEAT

    def nats(self, faces: Sequence[int], *, again: bool) -> tuple[np.ndarray, np.ndarray]:
        tops, poses = self._nats(faces)
        return tops, poses + self._for_following if again else poses

    def refute(self, faces: Sequence[int], logs: NDArray[np.float32]) -> None:
        closer = self._closer
        if rows := [row for row, face in enumerate(faces) if face in closer.results]:
            logs[rows] -= closer.nats[np.array([closer.results[faces[row]] for row in rows])]

    def together_with(self, earlier: Sequence[TurntableObservation]) -> Lasting:
        good = [each for each in (*earlier, self) if each.quality is FrameQuality.OK]
        shades = by_shade([each._closer.shades for each in good])
        sizes = by_size([each.match for each in good])
        if not any(shades.values()) and not sizes:
            return super().together_with(earlier)
        return lambda faces: np.array([shades.get(f, 0.0) + sizes.get(f, 0.0) for f in faces])

    def closer(self, sights: Sights, slack: float) -> TurntableObservation:
        ranking, poses = self.match.ranking, zip(*(each.tolist() for each in sights), strict=True)
        alike = [pose for pose in poses if ranking.looks_alike(pose[0])]
        faces = [face for face, _, _ in alike]
        if self.quality is not FrameQuality.OK or not self._closer.are_rivals(faces):
            return self
        within = slack if slack < ANYWHERE else 0.0  # Then the sights are this frame's own.
        nodes = [(face, ranking.best_near(face, a, e, within)) for face, a, e in alike]
        closer = copy(self)
        closer._closer = self._closer.at(nodes)
        return self if closer._closer is self._closer else closer

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> TurntableFindings:
        ranking, is_told = self.match.ranking, slack < ANYWHERE
        scores, node = (
            ranking.believed(face),
            ranking.best_near(face, azimuth, elevation, slack + WINDOW),
        )
        if self._fits(face) and scores[node] < scores.max() - OTHER_POSE:
            node, is_told = int(scores.argmax()), False
        # A pose that the closer look has refuted says nothing against the object.
        if (sound := self._closer.sound_nodes(face)) and self._closer.symmetry(face) == 1:
            azimuths = self.match.gallery.lattice.nodes[0]
            away = np.abs(turn(azimuths[sound], azimuths[node]))
            node, is_told = sound[away.argmin()], is_told and away.min() < FLANK
        return self._findings_at(face, node, is_told, inspect)

    def _findings_at(self, face: int, node: int, is_told: bool, inspect: bool) -> TurntableFindings:
        if (key := (face, node, is_told, inspect)) not in self._findings:
            match, gallery, fits = (
                self.match,
                self.match.gallery,
                self._fits(face),
            )
            is_placed = is_told or self._shows_only(face, node)
            self._findings[key] = TurntableFindings(
                match,
                match.views.own(face, node),
                match.views.shared(face, node),
                gallery.lattice.pose_of(node) if is_placed else None,
                visible(gallery.manifolds[face], node) & (is_placed and fits),
                fits,
                marks_tell=bool(gallery.near_duplicates.of(face)),
                inspect=inspect,
                limit=self._limit,
            )
        return self._findings[key]

    def _shows_only(self, face: int, node: int) -> bool:
        """By itself, a frame of a round or square part does not say which side it shows."""
        lattice, scores = self.match.gallery.lattice, self.match.ranking.believed(face)
        elsewhere = np.delete(scores, lattice.around(*lattice.pose_of(node), 2 * FLANK))
        return bool(elsewhere.max() < scores[node] - WORSE)

    def _fits(self, face: int) -> bool:
        ranking = self.match.ranking
        return (
            not self.match.is_strange and ranking.believed(face).max() > ranking.best - OTHER_POSE
        )

    def _nats(self, faces: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        ranking = self.match.ranking
        scores = np.array([ranking.believed(face) for face in faces])
        nats = (scores - ranking.best) / self.match.gallery.calibration.temperature
        tops = nats.max(axis=1, keepdims=True)
        # No frame says more against a pose than its own fit vouches for.
        depth = _POOR_DEPTH + _DEPTH_PER_NAT * max(self.odds.known, 0)
        return tops, np.maximum(nats - tops, -depth * self._shows_pose)

    @cached_property
    def _for_following(self) -> np.float32:
        """Half the nats for being at the foretold pose, as a stranger often is too."""
        width = np.exp(self._nats([self.match.ranking.face])[1]).mean()
        return np.float32(-np.log(width) / 2)
