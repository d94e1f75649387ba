"""From a frame's scores and its odds against a stranger to nats for every face and pose."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextview.inference.evidence import fresh_share
from nextview.turntable.observation import TurntableObservation

_REPEAT = 0.15
"""The squared distance, over the noise, within which two frames share their errors."""
_POOR_DEPTH, _DEPTH_PER_NAT = 2.0, 1.5
_AGAIN = 0.6
"""What a good fit counts once an earlier frame had the same best match, as a stranger's may."""
_STRANGE_AGAIN, _BLURRED_WEIGHT = 0.5, 0.5
_SPOILED_RIG = -2.3
"""The log of the share of frames that may fit nothing, on a rig where they are often spoiled."""
_NEGLIGIBLE = -4.0


class Likelihood:
    """Before any closer look. `symmetry` is that of the best match."""

    def __init__(
        self,
        observation: TurntableObservation,
        earlier: Sequence[TurntableObservation],
        symmetry: int,
    ) -> None:
        self._observation, match = observation, observation.match
        self._logs: dict[int, NDArray[np.floating]] = {}
        self._novelty = _novelty(observation, earlier) * (
            _BLURRED_WEIGHT if observation.is_blurred else 1
        )
        # A gear with under three photos to a tooth shows no pose.
        photos = len(observation.gallery.faces[match.face].views)
        self._shows_pose = symmetry <= 4 or 3 * symmetry <= photos
        again = any(
            each.odds.proposed > _SPOILED_RIG and match.face in each.match.best_faces
            for each in earlier
        )
        proposed, self.floor = self._discounted_odds(again)

        tops = np.array(list(match.tops.values())) - match.best
        tops *= self._novelty / observation.gallery.calibration.temperature
        near = [face for face, top in zip(match.tops, tops, strict=True) if top > _NEGLIGIBLE]
        widths = np.exp(self._below_peak(near)).mean(axis=1)
        # The odds are of all faces and poses together. But once a stranger has resembled this
        # face it will do so again, and often at the same pose.
        by_chance = (
            math.sqrt(widths.max()) if again else widths.sum() / len(observation.gallery.faces)
        )
        self._peak = proposed - math.log(by_chance)
        above = (self._peak + tops > self.floor) | (tops == 0)
        self.shortlist = [face for face, listed in zip(match.tops, above, strict=True) if listed]

    def __call__(self, faces: Sequence[int]) -> NDArray[np.float32]:
        """(faces, nodes)."""
        if new := [face for face in faces if face not in self._logs]:
            logs = self._below_peak(new) + np.float32(self._peak)
            # This is np.logaddexp, which takes ten times as long.
            logs = np.maximum(logs, self.floor) + np.log1p(np.exp(-np.abs(logs - self.floor)))
            self._logs.update(zip(new, logs, strict=True))
        return np.array([self._logs[face] for face in faces], np.float32)

    def _discounted_odds(self, again: bool) -> tuple[float, float]:
        proposed, spoiled = self._observation.odds
        spoiled = math.log(math.exp(spoiled) + math.exp(_SPOILED_RIG))
        if proposed <= 0:
            # A round stranger looks the same from every side, and is no less strange for it.
            weight = max(self._novelty, _STRANGE_AGAIN)
            return weight * proposed, weight * spoiled
        # Less of it counts against a stranger, but the frame is no likelier spoiled for that.
        repeated = proposed * (1 - self._novelty * (_AGAIN if again else 1))
        return proposed - repeated, spoiled - repeated * (not self._observation.is_blurred)

    def _below_peak(self, faces: Sequence[int]) -> NDArray[np.floating]:
        """(faces, nodes): the nats that each is behind the best match."""
        observation, match = self._observation, self._observation.match
        scores = np.array([match.believed(face) for face in faces])
        nats = (scores - match.best) / observation.gallery.calibration.temperature
        tops = nats.max(axis=1, keepdims=True)
        # A repeat's pose counts in full, or a table that stalls would go unnoticed. But no
        # frame says more against a pose than its own fit vouches for.
        depth = _POOR_DEPTH + _DEPTH_PER_NAT * max(observation.odds.proposed, 0)
        return self._novelty * tops + np.maximum(nats - tops, -depth * self._shows_pose)


def _novelty(observation: TurntableObservation, earlier: Sequence[TurntableObservation]) -> float:
    """Frames that look the same share their errors, wherever they were taken."""
    if not earlier:
        return 1.0
    points = np.array([each.match.point for each in earlier])
    apart = np.square(points - observation.match.point).sum(axis=-1)
    noise = np.maximum(observation.gallery.calibration.noise, 1e-3)
    return fresh_share((apart / noise).mean(axis=1) / _REPEAT)
