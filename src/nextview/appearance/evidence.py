"""What one frame says under the default appearance model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextview.appearance import detail
from nextview.appearance.match import Match
from nextview.appearance.matching import ALIKE
from nextview.appearance.seam import Evidence, FrameQuality, Sights
from nextview.appearance.size import placement
from nextview.imaging.types import Cutout

if TYPE_CHECKING:
    from nextview.appearance.gallery import Gallery

WINDOW = 7.5
"""Poses this near to an examined one share its result; warping absorbs the difference."""
_POOR_DEPTH = 2.5
_POOR_RATE, _POOR_LEAD, _POOR_SLOPE = 0.5, 0.4, 4.0
_STRANGER_SLOPE = 14.0
_REPEAT = 0.15
_BLURRED = 0.5


class FrameEvidence:
    def __init__(self, gallery: Gallery, cutout: Cutout, earlier: Sequence[Evidence]) -> None:
        self._gallery, self._cutout = gallery, cutout
        self.match = match = Match(gallery, gallery.point_of(cutout.rgba))
        calibration = gallery.calibration
        self._slack_left = calibration.misfit_limit - match.misfit(match.face, match.node)
        self.quality = FrameQuality.OK if self._slack_left > 0 else FrameQuality.POOR
        self.novelty = self._novelty([e for e in earlier if isinstance(e, FrameEvidence)])

        # No frame can do more against a hypothesis than its own fit vouches for it.
        self._depth = _POOR_DEPTH + calibration.sharpness * max(self._slack_left, 0)
        levels = calibration.sharpness * (match.lifted_best - match.best)
        self.shortlist = [f for f, x in zip(match.faces, levels, strict=True) if x > -self._depth]
        unscored = -math.inf if len(match.faces) == len(gallery.faces) else levels.min() - 3
        self.rest = self.novelty * max(-self._depth, float(unscored))

        self._examined: list[tuple[detail.Witnesses, NDArray[np.intp]]] = []
        self._leftovers: dict[tuple[int, int], detail.Leftover] = {}
        self._penalties: dict[int, NDArray[np.float32]] = {}

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        match, sharpness = self.match, self._gallery.calibration.sharpness
        levels = np.array([match.lifted(face) for face in faces]) - np.float32(match.best)
        levels = np.maximum(levels * np.float32(sharpness), -self._depth) * np.float32(self.novelty)
        for row, face in enumerate(faces):
            if face in self._penalties:
                levels[row] -= np.nan_to_num(self._penalties[face])
        return levels.reshape(len(faces), *self._gallery.lattice.shape)

    def look_closer(self, sights: Sights, slack: float) -> bool:
        if len(sights.face) < 2 or self.quality is not FrameQuality.OK:
            return False
        faces = sights.face.tolist()
        poses = zip(faces, sights.azimuth, sights.elevation, strict=True)
        nodes = np.array([self._settled(*pose, slack) for pose in poses])
        believed = self._gallery.leads(faces, nodes[None])[1][0]
        alike = np.minimum(believed, believed.T) < ALIKE
        count = len(self._examined)
        for index in np.flatnonzero(alike.sum(axis=1) > 1):
            self._examine(faces[index], int(nodes[index]))
        if len(self._examined) == count:
            return False
        self._judge()
        return True

    def familiarity(self, face: int, azimuth: float, elevation: float, slack: float) -> float:
        match, calibration = self.match, self._gallery.calibration
        node = self._settled(face, azimuth, elevation, slack + WINDOW)
        lead = float(match.lifted(face)[node]) - match.rival_level
        room = calibration.misfit_limit - match.misfit(face, node)
        clean = _STRANGER_SLOPE * (min(lead, room, 2.0) - calibration.stranger_lead)
        # Spoiled frames of a known object fit badly too, but still tend to lead their rivals.
        spoiled = math.log(_POOR_RATE) + _POOR_SLOPE * np.clip(lead - _POOR_LEAD, -_POOR_LEAD, 0)
        return self.novelty * float(np.logaddexp(clean, spoiled))

    def placement_surprise(
        self, face: int, azimuth: float, elevation: float
    ) -> NDArray[np.float64]:
        frame_size = self._cutout.frame_size
        same_camera = tuple(self._gallery.faces[face].boxes[0, 4:]) == frame_size
        if self.quality is not FrameQuality.OK or not same_camera:
            return np.full(2, np.nan)
        node = self._settled(face, azimuth, elevation, 2 * WINDOW)
        return self._placement - self._gallery.placement(face, np.array([node]))[0]

    @cached_property
    def _placement(self) -> NDArray[np.float64]:
        cutout = self._cutout
        return np.array(placement(cutout.rgba, np.array([*cutout.box, *cutout.frame_size])))

    @cached_property
    def _patch(self) -> detail.Patch:
        return self._gallery.inspector.patch(self._cutout.rgba)

    def _novelty(self, earlier: Sequence[FrameEvidence]) -> float:
        """Frames that look the same share their errors, wherever they were taken."""
        noise = self._gallery.calibration.noise
        repeats = 0.0
        for other in earlier:
            apart = (np.square(self.match.point - other.match.point).sum(axis=1) / noise).mean()
            repeats += 1 / math.expm1(min(apart / _REPEAT, 50) + 1e-3)
        return 1 / (1 + repeats)

    def _settled(self, face: int, azimuth: float, elevation: float, slack: float) -> int:
        """The node near a pose that this frame fits best."""
        nodes = self._gallery.lattice.around(azimuth, elevation, slack)
        return int(nodes[self.match.lifted(face)[nodes].argmax()])

    def _examine(self, face: int, node: int) -> None:
        gallery = self._gallery
        blank = np.full(len(self.match.scores(face)), np.nan, np.float32)
        penalties = self._penalties.setdefault(face, blank)
        witnesses = gallery.witnesses(face, node, self.match.shift_to_pose(face, node))
        if not witnesses.photos or not math.isnan(penalties[node]):
            return
        azimuths, elevations = gallery.lattice.nodes
        nodes = gallery.lattice.around(azimuths[node], elevations[node], WINDOW)
        nodes = nodes[np.isnan(penalties[nodes])]
        penalties[nodes] = 0
        self._examined.append((witnesses, nodes))
        for photo in witnesses.photos:
            if (face, photo) not in self._leftovers:
                self._leftovers[face, photo] = gallery.inspector.leftover(self._patch, face, photo)

    def _judge(self) -> None:
        witnesses = [each for each, _ in self._examined]
        maps = [[self._leftovers[each.face, photo] for photo in each.photos] for each in witnesses]
        nats = detail.penalties(witnesses, maps)
        for (each, nodes), penalty in zip(self._examined, nats - nats.min(), strict=True):
            self._penalties[each.face][nodes] = penalty
