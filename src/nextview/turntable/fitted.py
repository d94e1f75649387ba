"""The small models that turn measurements into nats. `python -m benchmarks.fit` fits them."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.kernels import kernel
from nextview.turntable.residual import MAP_SIDE, Map, Residual

FILE = Path(__file__).with_name("fitted.json")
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

    def nats(self, residual: Residual, left: Map) -> np.ndarray:
        """For each cell, the log-likelihood ratio of a difference to none."""
        tolerance = self._level(residual) + np.float32(self.per_left) * left
        return self.steepness * np.log((residual.levels + np.float32(1)) / tolerance)

    def most(self, residual: Residual, left: Map) -> float:
        """The nats of the worst cell."""
        ratio = _worst_ratio(residual.levels, left, self._level(residual), self.per_left)
        return self.steepness * math.log(ratio)

    def bound(self, residual: Residual) -> float:
        """The most that `nats` can give, which needs no other photos."""
        return self.steepness * math.log((residual.worst + 1) / self._level(residual))

    def exceeded(self, residual: Residual) -> float:
        """The most of the cells, as a share, that can have nats."""
        return np.count_nonzero(residual.levels > int(self._level(residual))) / MAP_SIDE**2

    def _level(self, residual: Residual) -> float:
        usual = min(residual.usual, _MOST_USUAL)
        return self.least + self.per_gap * residual.gap**2 + self.per_usual * usual


@kernel
def _worst_ratio(levels: Map, left: Map, level: float, per_left: float) -> float:
    own, theirs, worst = levels.ravel(), left.ravel(), np.float32(0)
    for at in range(len(own)):
        worst = max(worst, np.float32(own[at] + 1) / np.float32(level + per_left * theirs[at]))
    return float(worst)


class Odds(NamedTuple):
    """A frame's log-likelihoods, over that of a stranger."""

    proposed: float
    """That it shows the best match, or a near-duplicate of that."""
    spoiled: float
    """That it shows another enrolled object, which the match has missed."""


class Network(NamedTuple):
    """One hidden layer, from named measurements to `Odds`."""

    names: list[str]
    bounds: NDArray[np.float64]
    """(2, measurements): the range that it was fitted on, beyond which it does not guess."""
    hidden: NDArray[np.float64]
    """(measurements + 1, units)."""
    output: NDArray[np.float64]
    """(units + 1, 2)."""

    def odds(self, measurements: Mapping[str, float]) -> Odds:
        values = np.array([measurements[name] for name in self.names])
        values = np.minimum(np.maximum(values, self.bounds[0]), self.bounds[1])
        units = np.tanh(values @ self.hidden[:-1] + self.hidden[-1])
        return Odds(*(units @ self.output[:-1] + self.output[-1]).tolist())


class Fitted(NamedTuple):
    alone: Tolerance
    """For a hypothesis by itself."""
    among_rivals: Tolerance
    network: Network


@cache
def fitted() -> Fitted:
    values = json.loads(FILE.read_text())
    names, *arrays = (values["network"][key] for key in Network._fields)
    alone, among_rivals = (Tolerance(**values[key]) for key in Fitted._fields[:2])
    return Fitted(alone, among_rivals, Network(names, *map(np.array, arrays)))
