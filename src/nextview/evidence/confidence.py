"""What `calibrate` changes for the objects that the networks recognize."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.calibrator import Odds
from nextview.evidence.match import Standings

_MOST_NATS = 9.0
"""What one frame can say for an object over something else."""
_TEMPERATURE_SPREAD, _MOST_FAMILIARITY = 0.3, 2.0


@dataclass(frozen=True)
class Confidence:
    temperature: float = 1.0
    familiarity: float = 0.0
    """Nats that are added for every object against a stranger."""
    motion_noise: Sequence[float] | None = None
    ruler: Sequence[float] | None = None
    """A `Ruler`'s numbers, if the camera is fixed."""

    def weighed(self, standings: Standings) -> tuple[Odds, dict[int, float]]:
        """The leader's odds, and the nats that each object is behind it, the leader first."""
        ranked = sorted(standings.scores.items(), key=lambda each: -each[1])
        leader, best = ranked[0]
        odds = Odds(min(standings.known[leader] + self.familiarity, _MOST_NATS))
        return odds, {each: (score - best) / self.temperature for each, score in ranked}

    @classmethod
    def fit(cls, trials: Sequence[tuple[int, Standings]]) -> Confidence:
        """To labeled frames. Each also stands in for a stranger, with its object left out."""
        temperatures = np.geomspace(0.5, 4, 46)
        surprise = (np.log(temperatures) / _TEMPERATURE_SPREAD) ** 2 / 2
        own, strange = [], []
        for truth, standings in trials:
            scores, known = standings
            if (rival := standings.leader(without=truth)) is not None:
                strange.append(known[rival])
            if truth in scores:
                margins = np.fromiter(scores.values(), float) - scores[truth]
                surprise += np.minimum(
                    np.logaddexp.reduce(margins / temperatures[:, None], axis=1), _MOST_NATS
                )
                own.append(known[truth])
        return cls(float(temperatures[surprise.argmin()]), fitted_offset(own, strange))


def fitted_offset(own: Sequence[float], strange: Sequence[float]) -> float:
    """The nats to add to log odds that were given for enrolled objects and for strangers."""
    # With no stranger to try, nothing vouches for being surer.
    offsets = np.linspace(-_MOST_FAMILIARITY, _MOST_FAMILIARITY * bool(strange), 81)
    surprise: NDArray[np.float64] = np.logaddexp(0, -np.add.outer(offsets, own)).sum(axis=1)
    surprise += np.logaddexp(0, np.add.outer(offsets, strange)).sum(axis=1)
    return float(offsets[(surprise + offsets**2 / 2).argmin()])
