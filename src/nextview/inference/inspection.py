"""What the frames of a run say of the leading object's surface: what differs, and what was seen.

A defect stays at its place on the object from view to view; a finger or a highlight does not. So
each flaw is weighed by all frames that show its place, and one that stays in doubt asks for more.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn, view_distance
from nextview.geometry.view import View, angles_of
from nextview.inference.belief import chance
from nextview.inference.evidence import LISTED, Flaw, FrameQuality
from nextview.inference.run import Run

SIDE_DEGREES = 48.0
"""A frame checks the surface that faces the camera to within this angle."""
_STEP_ASIDE, _NEARBY = 15.0, 20.0
_WORTH_A_VIEW = 0.02
"""The least share of the surface."""
_MOST_PLANS, _SECOND_LOOKS = 48, 2


class Doubt(NamedTuple):
    frame: int
    flaw: Flaw
    log_odds: float
    """That it is real, by all frames."""


class Inspection:
    def __init__(self, run: Run) -> None:
        self._run, self.findings = run, run.findings()
        doubts = [
            Doubt(index, flaw, flaw.log_odds + self._second_looks(index, flaw))
            for index, findings in self.findings.items()
            for flaw in findings.flaws
        ]
        self.doubts = [doubt for doubt in doubts if doubt.log_odds > LISTED]
        blocking = [doubt for doubt in self.doubts if doubt.flaw.telling or run.setup.inspect]
        self.flawed = max((chance(doubt.log_odds) for doubt in blocking), default=0.0)
        suspects = [each for each in doubts if each.flaw.suspect and self._is_open(each)]
        self.worst = max(blocking or suspects, key=lambda doubt: doubt.log_odds, default=None)
        """Of those that keep the object from being named, at least while it can be looked at."""

    @property
    def coverage(self) -> float | None:
        return None if self._checked is None else float(self._checked.mean())

    @property
    def anomaly(self) -> float | None:
        found = (findings.anomaly for findings in self.findings.values())
        return max((each for each in found if each is not None), default=None)

    @property
    def has_failed(self) -> bool:
        """Whether an inspection's second looks have been taken, and left a flaw likely."""
        worst = self.worst if self._run.setup.inspect else None
        return bool(worst and worst.log_odds > 0 and self._later(worst) >= _SECOND_LOOKS)

    @property
    def doubted_view(self) -> View | None:
        return self._run.frames[self.worst.frame].view if self.worst else None

    def second_look_gains(self, views: Sequence[View]) -> NDArray[np.float64]:
        """From 0 to 1, how well each view would show the worst flaw's place again."""
        if self.worst is None or (view := self.doubted_view) is None:
            return np.zeros(len(views))
        # A step aside moves a highlight, and leaves the place in sight.
        azimuth = view.azimuth + np.copysign(_STEP_ASIDE, self.worst.flaw.turn)
        apart = view_distance(azimuth, angles_of([view])[0, 1], *angles_of(views).T)
        return np.exp(-((apart / _NEARBY) ** 2))

    def coverage_gains(self, views: Sequence[View], moves: int) -> NDArray[np.float64]:
        """Above 0 for views that show more. The best starts the shortest tour of what is left."""
        new = self._unchecked_from(views)
        shares = new.mean(axis=1)
        gains = np.where(shares >= _WORTH_A_VIEW, shares, 0)
        useful = np.flatnonzero(gains)
        starts = useful[np.argsort(-shares[useful], kind="stable")[:_MOST_PLANS]]
        left, taken = new.any(axis=0) & ~new[starts], np.ones(len(starts))
        table = new.T.astype(np.float32) / new.shape[1]
        for _ in range(moves - 1):
            adds = left @ table
            going = adds.max(axis=1, initial=0) >= _WORTH_A_VIEW
            if not going.any():
                break
            left[going] &= ~new[adds[going].argmax(axis=1)]
            taken += going
        # Fewer views come first, then less left over, then more seen at once.
        gains[starts] = 1 + moves - taken + (1 - left.mean(axis=1)) / 2 + shares[starts] / 100
        return gains / (2 + moves)

    def has_sides_left(self, views: Sequence[View]) -> bool:
        return bool(self._unchecked_from(views).mean(axis=1).max() >= _WORTH_A_VIEW)

    def _unchecked_from(self, views: Sequence[View]) -> NDArray[np.bool_]:
        """(views, places). Where the surface is not known, the rig's azimuths stand in for it."""
        run, belief = self._run, self._run.unbiased
        face, azimuth, elevation = belief.sights(belief.leader, views)
        visible = run.setup.appearance.visible(int(face[0]), azimuth[:, 0], elevation[:, 0])
        if visible is not None:
            return visible if self._checked is None else visible & ~self._checked
        seen = [view for index in run.counted if (view := run.frames[index].view)]
        to, been = (
            np.abs(turn(angles_of(each)[:, :1], belief.azimuths)) <= SIDE_DEGREES
            for each in (views, seen)
        )
        return to & ~been.any(axis=0)

    @cached_property
    def _checked(self) -> NDArray[np.bool_] | None:
        frames = self._run.frames
        known = [
            findings.checked & (frames[index].quality is FrameQuality.OK)
            for index, findings in self.findings.items()
            if findings.checked is not None
        ]
        return np.logical_or.reduce(known) if known else None

    def _is_open(self, doubt: Doubt) -> bool:
        """Whether its place has neither been found sound, nor been sought often enough."""
        return doubt.log_odds > doubt.flaw.log_odds - 1 and self._later(doubt) < _SECOND_LOOKS

    def _later(self, doubt: Doubt) -> int:
        return sum(index > doubt.frame for index in self.findings)

    def _second_looks(self, index: int, flaw: Flaw) -> float:
        """A false difference often shows in every view, so those that agree count as a few."""
        frames = self._run.frames
        looks = [
            (each.second_look(flaw), frames[max(i, index)].weight)
            for i, each in self.findings.items()
            if i != index
        ]
        agreeing = [(nats, weight) for nats, weight in looks if nats > 0]
        counted = _SECOND_LOOKS / max(sum(weight for _, weight in agreeing), _SECOND_LOOKS)
        return sum(min(nats, nats * weight * counted) for nats, weight in looks)
