"""From an observation to nats for every face and pose, given the earlier frames of its run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.observation import Lasting, Observation
from nextview.evidence.repeats import Seen, freshness
from nextview.inference.evidence import Appearance, Findings, FrameQuality, Sights

_AGAIN = 0.6
"""What a good fit counts once an earlier frame had the same best match, as a stranger's may."""
_STRANGE_AGAIN, _BLURRED_WEIGHT = 0.5, 0.5
_SPOILED_RIG = -2.3
"""The log of the share of frames that may fit nothing, on a rig where they are often spoiled."""
_NEGLIGIBLE = -4.0


class FrameEvidence:
    """`objects` counts all that are enrolled, in any backend. Their priors are even."""

    def __init__(
        self, seen: Seen, earlier: Sequence[FrameEvidence], backend: Appearance, objects: int
    ) -> None:
        self.seen, self._earlier, self._backend, self._objects = seen, earlier, backend, objects
        self.quality = seen.observation.quality
        self.weight, self._novelty = freshness(seen, [each.seen for each in earlier])
        self._novelty *= _BLURRED_WEIGHT if self.quality is FrameQuality.BLURRED else 1
        self._weigh()

    @property
    def observation(self) -> Observation:
        return self.seen.observation

    @property
    def known(self) -> float:
        return self.observation.odds.known

    @cached_property
    def together(self) -> Lasting:
        return self.observation.together_with([each.observation for each in self._earlier])

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        rows, columns = self._backend.lattice.shape
        if new := [face for face in faces if face not in self._logs]:
            logs = self._below_peak(new) + np.float32(self._peak)
            # This is np.logaddexp, which takes ten times as long.
            logs = np.maximum(logs, self.rest) + np.log1p(np.exp(-np.abs(logs - self.rest)))
            self._logs.update(zip(new, logs, strict=True))
        table = np.empty((len(faces), rows * columns), np.float32)
        for row, face in zip(table, faces, strict=True):
            row[:] = self._logs[face]
        self.observation.refute(faces, table)
        return table.reshape(len(faces), rows, columns)

    def lasting(self, faces: Sequence[int]) -> NDArray[np.float64] | float:
        return self.together(faces)

    def closer(self, sights: Sights, slack: float) -> FrameEvidence:
        return self._with(self.observation.closer(sights, slack))

    def continued(self) -> FrameEvidence:
        return self._with(self.observation.continued())

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> Findings | None:
        return self.observation.findings(face, azimuth, elevation, slack, inspect)

    def _with(self, observation: Observation) -> FrameEvidence:
        if observation is self.observation:
            return self
        evidence = copy(self)
        vars(evidence).pop("together", None)
        evidence.seen = self.seen._replace(observation=observation)
        if observation.behind is not self.observation.behind:
            evidence._weigh()
        return evidence

    def _weigh(self) -> None:
        behind, faces = self.observation.behind, self._backend.faces
        best, reach = next(iter(behind)), min(_NEGLIGIBLE, -math.log(self._objects))
        alike = [
            each.known
            for each in self._earlier
            if each.known > _SPOILED_RIG and each.observation.behind.get(best, reach) > reach
        ]
        self._again, self._logs = bool(alike), dict[int, NDArray[np.floating]]()
        self._peak, self.rest = self._discounted_odds(alike)
        tops = {face: self._novelty * nats for face, nats in behind.items()}
        # The odds are of all faces and poses together, so they do not depend on how many there
        # are. But once a stranger has resembled this face, it will do so again.
        if not alike:
            near = [face for face, top in tops.items() if top > _NEGLIGIBLE]
            widths = np.exp(self._below_peak(near)).mean(axis=1)
            self._peak -= math.log(widths @ [faces[face].prior for face in near] / self._objects)
        least = min(self.rest - self._peak, _NEGLIGIBLE)
        self.shortlist = [face for face, top in tops.items() if top > least]

    def _discounted_odds(self, alike: Sequence[float]) -> tuple[float, float]:
        """For the best match, and for any face at any pose."""
        known, spoiled = self.observation.odds
        spoiled = math.log(math.exp(spoiled) + math.exp(_SPOILED_RIG))
        if known <= 0:
            # A round stranger looks the same from every side, and is no less strange for it.
            weight = max(self._novelty, _STRANGE_AGAIN)
            return weight * known, weight * spoiled
        # What the frames of one match have in common counts once, by their mean, in any order.
        common = fmean([*alike, known]) - (fmean(alike) if alike else 0)
        repeated = known - self._novelty * (_AGAIN * known + (1 - _AGAIN) * common)
        # Less of it counts against a stranger, but the frame is no likelier spoiled for that.
        return known - repeated, spoiled - repeated * (self.quality is not FrameQuality.BLURRED)

    def _below_peak(self, faces: Sequence[int]) -> NDArray[np.floating]:
        # A repeat's pose counts in full, or a table that stalls would go unnoticed.
        tops, poses = self.observation.nats(faces, again=self._again)
        return np.float32(self._novelty) * tops + poses
