"""When to stop, and with what verdict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from nextview.inference.belief import Belief
from nextview.inference.planning import Outlook

_MOST_STRANGER_RISK = 0.01
_SURE_STRANGER = 0.995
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
    stranger: float
    """The probability that the object was never enrolled."""
    usable_frames: int
    moves_left: int
    """Limited by the budget and by the views not yet taken."""
    pose_error: float
    """Half the width of the azimuth's interval."""
    outlook: Callable[[], Outlook]
    least_pose_error: float = 0.0
    """What the rig's own errors leave, after any number of views."""

    @property
    def probability(self) -> float:
        return self.belief.ranking[0][1] * (1 - self.stranger)


@dataclass(frozen=True)
class RiskRule:
    """Stop when the leader is as likely as the user asked, or when it never can be."""

    risk: float
    pose_tolerance: float | None = None

    def __call__(self, now: Situation) -> Verdict:
        if not now.usable_frames:
            status = Status.UNDECIDED if now.moves_left else Status.AMBIGUOUS
            return Verdict(status, "Nothing stands out from the backdrop. Check the camera's view.")
        if now.probability >= 1 - self.risk and now.stranger <= _MOST_STRANGER_RISK:
            return self._on_pose(now)
        if now.stranger >= (_SURE_STRANGER if now.moves_left else 0.5):
            return Verdict(Status.UNKNOWN, "The views fit no enrolled object.")
        rivals = _rivals(now.belief, self.risk)
        if not now.moves_left:
            doubt = (
                f"between {rivals}"
                if now.belief.ranking[0][1] < 1 - self.risk
                else "that it is enrolled"
            )
            return Verdict(Status.AMBIGUOUS, f"No view is left to take, and doubt remains {doubt}.")
        if now.stranger < 0.1 and self._stuck(now):
            return Verdict(Status.AMBIGUOUS, f"No reachable view separates {rivals}.")
        return Verdict(Status.UNDECIDED, "Another view is needed.")

    def _on_pose(self, now: Situation) -> Verdict:
        sure = f"The chance of a mistake is under {self.risk:g}"
        if self.pose_tolerance is None or now.pose_error <= self.pose_tolerance:
            return Verdict(Status.IDENTIFIED, f"{sure}.")
        known = f"the azimuth is known to ±{now.pose_error:.1f}°, not ±{self.pose_tolerance:g}°"
        if now.pose_error >= 180:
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
        if now.belief.ranking[0][1] >= 1 - self.risk:
            return False
        outlook = now.outlook()
        hypotheses, alike = outlook.hypotheses, outlook.inseparable(now.moves_left)
        rival = hypotheses.owner != hypotheses.owner[0]
        separable = hypotheses.mass[rival & ~alike].sum() + 1 - hypotheses.mass.sum()
        stuck = hypotheses.mass[rival & alike].sum()
        return bool(stuck > 2 * self.risk * (1 - self.risk) and separable < _SETTLED)


def _rivals(belief: Belief, risk: float) -> str:
    likely = [label for label, p in belief.probabilities().items() if p > risk / 2]
    if len(likely) < 2:
        return f"{next(iter(belief.probabilities()))} and the other objects"
    if len(likely) > 5:
        return f"{', '.join(likely[:4])} and {len(likely) - 4} others"
    return f"{', '.join(likely[:-1])} and {likely[-1]}"
