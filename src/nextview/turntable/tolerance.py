"""How large a residual good photos leave. `python -m benchmarks.fit tolerance` fits it."""

from __future__ import annotations

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nextview.kernels import kernel
from nextview.turntable.residual import MAP_SIDE, ColorResidual, Map

FILE = Path(__file__).with_name("tolerance.json")
_MOST_USUAL = 30.0
"""The most that another real camera has left. Beyond it, a large difference would excuse itself."""


class Tolerance(NamedTuple):
    """The residual at which a place is as likely to differ as not, as a sum of its causes."""

    steepness: float
    """Nats for each factor of e over the tolerance."""
    least: float
    per_gap: float
    """Of the square of the degrees to the nearest reference view."""
    per_usual: float
    """Of the frame's usual level."""
    per_left: float
    """Of what good photos leave at that place: the reference's held-out neighbors, or a rival's."""

    def nats(self, residual: ColorResidual, left: Map) -> np.ndarray:
        """For each cell, the log-likelihood ratio of a difference to none."""
        tolerance = self._level(residual) + np.float32(self.per_left) * left
        return self.steepness * np.log((residual.levels + np.float32(1)) / tolerance)

    def most(self, residual: ColorResidual, left: Map) -> float:
        """The nats of the worst cell."""
        ratio = _worst_ratio(residual.levels, left, self._level(residual), self.per_left)
        return self.steepness * math.log(ratio)

    def bound(self, residual: ColorResidual) -> float:
        """The most that `nats` can give, which needs no other photos."""
        return self.steepness * math.log((residual.worst + 1) / self._level(residual))

    def exceeded(self, residual: ColorResidual) -> float:
        """The most of the cells, as a share, that can have nats."""
        return np.count_nonzero(residual.levels > int(self._level(residual))) / MAP_SIDE**2

    def _level(self, residual: ColorResidual) -> float:
        usual = min(residual.usual, _MOST_USUAL)
        return self.least + self.per_gap * residual.gap**2 + self.per_usual * usual


@kernel
def _worst_ratio(levels: Map, left: Map, level: float, per_left: float) -> float:
    own, theirs, worst = levels.ravel(), left.ravel(), np.float32(0)
    for at in range(len(own)):
        worst = max(worst, np.float32(own[at] + 1) / np.float32(level + per_left * theirs[at]))
    return float(worst)


class Tolerances(NamedTuple):
    alone: Tolerance
    """For a hypothesis by itself."""
    among_rivals: Tolerance


@cache
def tolerances() -> Tolerances:
    values = json.loads(FILE.read_text())
    return Tolerances(**{name: Tolerance(**each) for name, each in values.items()})
