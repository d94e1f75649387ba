"""What inspecting good and faulty parts found."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from nextview.evaluation.scores import Estimate


@dataclass(frozen=True)
class Inspected:
    """One part: a photo, or a recorded run."""

    name: str
    score: float | None
    """`None` if it was not compared."""
    passed: bool
    is_enrolled: bool
    """Whether the model was taught from this photo."""


@dataclass(frozen=True)
class BestLimit:
    """That with the greatest sum of both shares, on these very parts."""

    limit: float
    passed: Estimate
    caught: Estimate


@dataclass(frozen=True)
class FaultFindings:
    limit: float
    passed: Estimate
    """Of the good parts."""
    caught: Estimate
    """Of the faulty parts, those that were not passed."""
    auroc: float
    """The chance that a faulty part scores over a good one. No score counts as the highest."""
    best: BestLimit | None
    """`None` if no limit does better than passing all or none."""
    good: tuple[Inspected, ...]
    faulty: tuple[Inspected, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return asdict(self)
