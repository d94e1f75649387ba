"""What one frame says about objects that were photographed from known views."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn
from nextview.inference.evidence import ANYWHERE, FrameQuality, Sights
from nextview.turntable.closer import FLANK, WINDOW, CloserLook
from nextview.turntable.coverage import visible
from nextview.turntable.findings import TurntableFindings
from nextview.turntable.lasting import by_shade, by_size
from nextview.turntable.likelihood import Likelihood
from nextview.turntable.observation import TurntableObservation
from nextview.turntable.scores import OTHER_POSE, WORSE


class FrameEvidence:
    def __init__(
        self,
        observation: TurntableObservation,
        earlier: Sequence[FrameEvidence],
        symmetry: Callable[[int], int],
    ) -> None:
        self.observation, self._earlier, self._closer = (
            observation,
            earlier,
            CloserLook(observation, symmetry),
        )
        looks = [each.observation for each in earlier]
        self._likelihood = Likelihood(observation, looks, symmetry(observation.match.face))
        self.shortlist, self.rest = self._likelihood.shortlist, self._likelihood.floor
        self._findings: dict[tuple[int, int, bool, bool], TurntableFindings] = {}
        self.quality = self._quality()
        self._sizes = by_size(
            [e.observation for e in (*earlier, self) if e.quality is FrameQuality.OK]
        )

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        logs, closer = self._likelihood(faces), self._closer
        if rows := [row for row, face in enumerate(faces) if face in closer.results]:
            logs[rows] -= closer.nats[np.array([closer.results[faces[row]] for row in rows])]
        return logs.reshape(len(faces), *self.observation.gallery.lattice.shape)

    def lasting(self, faces: Sequence[int]) -> NDArray[np.float64] | float:
        good = (each for each in (*self._earlier, self) if each.quality is FrameQuality.OK)
        shades, sizes = by_shade([each._closer.shades for each in good]), self._sizes
        if not any(shades.values()) and not sizes:
            return 0.0
        return np.array([shades.get(face, 0.0) + sizes.get(face, 0.0) for face in faces])

    def closer(self, sights: Sights, slack: float) -> FrameEvidence:
        match, poses = self.observation.match, zip(*(each.tolist() for each in sights), strict=True)
        alike = [pose for pose in poses if match.looks_alike(pose[0])]
        faces = [face for face, _, _ in alike]
        if self.quality is not FrameQuality.OK or not self._closer.are_rivals(faces):
            return self
        within = slack if slack < ANYWHERE else 0.0  # Then the sights are this frame's own.
        nodes = [(face, match.best_near(face, a, e, within)) for face, a, e in alike]
        closer = copy(self)
        closer._closer = self._closer.at(nodes)
        return self if closer._closer is self._closer else closer

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> TurntableFindings:
        match, is_told = self.observation.match, slack < ANYWHERE
        scores, node = (
            match.believed(face),
            match.best_near(face, azimuth, elevation, slack + WINDOW),
        )
        if self._fits(face) and scores[node] < scores.max() - OTHER_POSE:
            node, is_told = int(scores.argmax()), False
        # A pose that the closer look has refuted says nothing against the object.
        if (sound := self._closer.sound_nodes(face)) and self._closer.symmetry(face) == 1:
            azimuths = self.observation.gallery.lattice.nodes[0]
            away = np.abs(turn(azimuths[sound], azimuths[node]))
            node, is_told = sound[away.argmin()], is_told and away.min() < FLANK
        return self._findings_at(face, node, is_told, inspect)

    def _findings_at(self, face: int, node: int, is_told: bool, inspect: bool) -> TurntableFindings:
        if (key := (face, node, is_told, inspect)) not in self._findings:
            observation, gallery, fits = (
                self.observation,
                self.observation.gallery,
                self._fits(face),
            )
            is_placed = is_told or self._shows_only(face, node)
            self._findings[key] = TurntableFindings(
                observation,
                observation.views.own(face, node),
                observation.views.shared(face, node),
                gallery.lattice.pose_of(node) if is_placed else None,
                visible(gallery.manifolds[face], node) & (is_placed and fits),
                fits,
                marks_tell=bool(gallery.near_duplicates.of(face)),
                inspect=inspect,
            )
        return self._findings[key]

    def _shows_only(self, face: int, node: int) -> bool:
        """By itself, a frame of a round or square part does not say which side it shows."""
        lattice, scores = self.observation.gallery.lattice, self.observation.match.believed(face)
        elsewhere = np.delete(scores, lattice.around(*lattice.pose_of(node), 2 * FLANK))
        return bool(elsewhere.max() < scores[node] - WORSE)

    def _fits(self, face: int) -> bool:
        match = self.observation.match
        return (
            not self.observation.is_strange and match.believed(face).max() > match.best - OTHER_POSE
        )

    def _quality(self) -> FrameQuality:
        if self.observation.is_blurred:
            return FrameQuality.BLURRED
        is_poor = self.observation.is_strange or self.observation.is_covered
        return FrameQuality.POOR if is_poor else FrameQuality.OK
