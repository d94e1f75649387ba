"""What photos without angles add to an object that has a mesh, or photos with angles.

The object keeps the faces that have poses, and its photos only weigh those. They never saw the
objects that have none, so they say nothing against these, and yield to a frame that fits one.
"""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.frame_evidence import FrameEvidence
from nextview.inference.belief import chance
from nextview.inference.evidence import Box, Findings, Flaw, HeatMap

_MOST_AGAINST = -5.5
"""Nats. The frame may show a side that a rival's photos lack."""
_YIELD, _YIELD_FROM = 3.0, -2.0
"""The nats that photos give up for each of a rival without photos, from these log odds on."""
_VOUCHES = 3.0


@dataclass(frozen=True)
class Aid:
    """One object's photos, and one frame."""

    photos: FrameEvidence
    face: int
    """Among the faces of the photos' backend."""
    odds: Mapping[str, float]
    """For the objects that have poses, the log odds by their own backends that it shows them."""
    label: str
    aided: Container[str]
    """The labels of all objects that have both."""
    are_few: bool
    """Whether the photos are too few to inspect by."""

    def nats(self, own: float) -> float:
        """To add at every pose, given the object's `own` log-likelihood over all of them."""
        behind = self.photos.observation.behind.get(self.face, -np.inf)
        against = max(behind, _MOST_AGAINST) * chance(self.photos.known)
        if self.face not in self.photos.shortlist:
            return against
        by_photos = float(self.photos.log_likelihood([self.face]).max())
        return float(np.logaddexp(against, by_photos - self._yielded() - own))

    def findings(self, own: Findings | None, inspect: bool) -> Findings | None:
        """A difference from the mesh is none if the photos show the same."""
        if own is None:
            found = self._compared(inspect and not self.are_few)
            if found and inspect and self.are_few:  # Nothing has checked it, so it may not pass.
                return _Amended(found, found, [Flaw(found.box, 0.0, telling=False)])
            return found
        known = self.photos.known + self.photos.observation.behind.get(self.face, -np.inf)
        if not own.flaws or known < _VOUCHES:
            return own
        # Where the mesh explains nothing, its flaws say nothing either.
        closely = inspect or self.odds.get(self.label, -np.inf) > 0
        found = None if closely and self.are_few else self._compared(closely)
        if found is None or found.flaws or (closely and found.anomaly is None):
            return own
        return _Amended(own, found)

    def _compared(self, closely: bool) -> Findings | None:
        return self.photos.findings(self.face, np.nan, np.nan, np.inf, closely)

    def _yielded(self) -> float:
        rivals = (
            np.logaddexp(0, odds)
            if label in self.aided
            else _YIELD * np.logaddexp(0, odds - _YIELD_FROM)
            for label, odds in self.odds.items()
            if label != self.label
        )
        return float(max(rivals, default=0.0))


@dataclass(frozen=True)
class _Amended:
    """An object's own findings, with these flaws in place of theirs."""

    own: Findings
    by_photos: Findings
    flaws: Sequence[Flaw] = ()

    @property
    def box(self) -> Box:
        return self.own.box

    @property
    def outline(self) -> Sequence[NDArray[np.float64]]:
        return self.own.outline

    @property
    def checked(self) -> NDArray[np.bool_] | None:
        return self.own.checked

    @property
    def anomaly(self) -> float | None:
        return self.by_photos.anomaly

    @property
    def heat_map(self) -> HeatMap | None:
        return self.by_photos.heat_map

    def second_look(self, flaw: Flaw) -> float:
        return 0.0
