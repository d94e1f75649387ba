"""When to stop, and with what verdict."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from nextview.inference.belief import Belief
from nextview.inference.planning import Outlook

NO_FRAME = "Nothing stands out from the backdrop. Check the camera's view."
_MOST_STRANGER_RISK = 0.01
_SURE_STRANGER = 0.995
_NO_LIKENESS = 0.9
_SETTLED = 0.02


class Status(StrEnum):
    IDENTIFIED = "identified"
    UNDECIDED = "undecided"
    AMBIGUOUS = "ambiguous"
    UNKNOWN = "unknown"


class Verdict(NamedTuple):
    status: Status
    reason: str


class Situation(NamedTuple):
    belief: Belief
    unbiased: Belief
    """The same without the prior's favors. A rival has to be ruled out in both."""
    stranger: float
    """The probability that the object was never enrolled."""
    flawed: float
    """The probability that it differs from the leading object at some place."""
    usable_frames: int
    moves_left: int
    """Limited by the budget and by the views not yet taken."""
    pose_error: float | None
    """Half the width of the pose's interval, in degrees; `None` if the object has no pose."""
    least_pose_error: float
    """What the rig's own errors leave, after any number of views."""
    outlook: Callable[[], Outlook]
    can_plan: bool
    """Whether it is known where the rig stands."""
    has_sides_left: Callable[[], bool]
    """Whether an inspection has more to look at."""
    has_suspect: bool = False
    """Whether a place is worth a second look."""
    is_metric: bool = False
    """Whether the pose is a rotation in the world, and not an azimuth on a rig."""

    dissent: Callable[[], tuple[int, str] | None] = lambda: None
    """A frame that surely shows another object than the leader, and that object's label."""
    is_disputed: bool = False
    """Whether no swap explains the frames."""
    is_unconfirmed: bool = False
    """Whether the belief rests on one frame that contradicts the earlier ones."""
    has_failed: bool = False
    """Whether a likely flaw has had its second looks, so that more views would only put it off."""

    @property
    def separated(self) -> float:
        """The probability of the leading object among those enrolled."""
        row, mass = self.belief.ranking[0]
        if self.unbiased is self.belief:
            return mass
        own = self.belief.owners == self.belief.owners[row]
        return min(mass, float(self.unbiased.face_mass[own].sum()))


@dataclass(frozen=True)
class RiskRule:
    """Stop when the leader is as likely as the user asked, or when it never can be."""

    risk: float
    pose_tolerance: float | None = None

    def __call__(self, now: Situation) -> Verdict:
        if not now.usable_frames:
            return Verdict(Status.UNDECIDED if now.moves_left else Status.AMBIGUOUS, NO_FRAME)
        if now.is_unconfirmed:
            status = Status.UNDECIDED if now.moves_left else Status.AMBIGUOUS
            return Verdict(status, "This view contradicts the earlier ones, and needs another.")
        sure = now.separated * (1 - now.stranger) >= 1 - self.risk
        sure &= now.stranger <= _MOST_STRANGER_RISK
        if (sure or now.is_disputed) and (dissent := now.dissent()):
            views = f"View {dissent[0] + 1} shows {dissent[1]}, and others {_leader(now)}"
            return Verdict(Status.AMBIGUOUS, f"{views}. Reset for each part.")
        if sure:
            if now.moves_left and now.has_suspect:
                return _second_look(now)
            if now.moves_left and now.has_sides_left():
                return Verdict(Status.UNDECIDED, "Some sides are still to be inspected.")
            return self._on_pose(now)
        if now.has_failed or now.stranger >= (_SURE_STRANGER if now.moves_left else 0.5):
            # A stranger differs everywhere, so its flaws are surer still than that it is one.
            if now.belief.unknown < min(now.flawed, _NO_LIKENESS):
                return Verdict(Status.UNKNOWN, f"It differs from {_leader(now)}, the nearest.")
            return Verdict(Status.UNKNOWN, "The views fit no enrolled object.")
        if not now.moves_left:
            doubt = "that it is enrolled"
            if now.separated < 1 - self.risk:
                doubt = f"between {_rivals(now, self.risk)}"
            elif now.flawed > now.belief.unknown:
                doubt = f"about a place that may differ from {_leader(now)}"
            return Verdict(Status.AMBIGUOUS, f"No view is left to take, and doubt remains {doubt}.")
        if now.stranger < 0.1 and now.can_plan and self._stuck(now):
            rivals = _rivals(now, self.risk)
            return Verdict(Status.AMBIGUOUS, f"No reachable view separates {rivals}.")
        if now.flawed > now.belief.unknown:
            return _second_look(now)
        return Verdict(Status.UNDECIDED, "Another view is needed.")

    def _on_pose(self, now: Situation) -> Verdict:
        sure = f"The chance of a mistake is under {self.risk:g}"
        if self.pose_tolerance is None or (now.pose_error or math.inf) <= self.pose_tolerance:
            return Verdict(Status.IDENTIFIED, f"{sure}.")
        if now.pose_error is None:
            lack = "a mesh" if now.is_metric else "angles"
            return Verdict(Status.AMBIGUOUS, f"{sure}, but the object was enrolled without {lack}.")
        pose = "rotation" if now.is_metric else "azimuth"
        known = f"the {pose} is known to ±{now.pose_error:.1f}°, not ±{self.pose_tolerance:g}°"
        if now.pose_error >= 180 and not now.is_metric:
            return Verdict(
                Status.AMBIGUOUS, f"{sure}, but the object looks the same from all sides."
            )
        if now.least_pose_error >= self.pose_tolerance:
            limit = f"motion_noise and view_noise allow no better than ±{now.least_pose_error:.1f}°"
            return Verdict(Status.AMBIGUOUS, f"{sure}, but {known}: {limit}.")
        if now.moves_left:
            return Verdict(Status.UNDECIDED, f"{sure}, but {known}.")
        return Verdict(Status.AMBIGUOUS, f"{sure}, but no view is left and {known}.")

    def _stuck(self, now: Situation) -> bool:
        """Whether all that is left is a rival which no view would rule out."""
        if now.separated >= 1 - self.risk:
            return False
        outlook = now.outlook()
        hypotheses, alike = outlook.hypotheses, outlook.inseparable(now.moves_left)
        rival = hypotheses.owner != hypotheses.owner[0]
        separable = hypotheses.mass[rival & ~alike].sum() + 1 - hypotheses.mass.sum()
        stuck = hypotheses.mass[rival & alike].sum()
        return bool(stuck > 2 * self.risk * (1 - self.risk) and separable < _SETTLED)


def _second_look(now: Situation) -> Verdict:
    differs = f"A place may differ from {_leader(now)}, and needs a second look."
    return Verdict(Status.UNDECIDED, differs)


def _leader(now: Situation) -> str:
    return next(iter(now.belief.probabilities()))


def _rivals(now: Situation, risk: float) -> str:
    unbiased = now.unbiased.probabilities()
    both = ((label, max(p, unbiased[label])) for label, p in now.belief.probabilities().items())
    likely = [label for label, p in both if p > risk / 2]
    if len(likely) < 2:
        return f"{_leader(now)} and the other objects"
    if len(likely) > 5:
        return f"{', '.join(likely[:4])} and {len(likely) - 4} others"
    return f"{', '.join(likely[:-1])} and {likely[-1]}"
