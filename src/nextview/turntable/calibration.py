"""The few numbers of a model that turn scores into probabilities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MOST_MOTION_NOISE = 25.0
"""Degrees. A fit that gives more has gone wrong."""


@dataclass(frozen=True)
class Calibration:
    noise: Sequence[float]
    """For each channel, the variance that changing conditions add."""
    temperature: float = 1 / 12
    """The margin in score that is worth one nat."""
    familiarity: float = 0.0
    """Nats that the user's rig adds to every frame's log-odds of an enrolled object."""
    motion_noise: Sequence[float] | None = None
    """The σ of the rig's moves in azimuth and elevation, if it was measured."""

    @classmethod
    def restore(cls, values: Mapping[str, Any]) -> Calibration:
        if "sharpness" in values:  # Format 1, whose other numbers served rules that are gone.
            motion = values["motion_noise"]
            sound = motion if motion and max(motion) <= MOST_MOTION_NOISE else None
            return cls(values["noise"], 1 / values["sharpness"], 0.0, sound)
        return cls(**values)
