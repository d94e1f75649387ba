"""What `calibrate` changes for the objects that the networks recognize."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_NATS, SPOILED = 9.0, -2.5
"""What one frame can say for an object over a stranger; and against, as it may be misread."""
_LISTED, _MOST_CHANCE = 9.0, 4.5
_TEMPERATURE_SPREAD, _MOST_FAMILIARITY = 0.3, 2.0


class Standings(NamedTuple):
    """Of the objects that were compared with one frame, by their numbers."""

    scores: Mapping[int, float]
    """Log-likelihoods, up to a constant."""
    familiarities: Mapping[int, float]
    """The nats that each would have over a stranger, if it led."""

    def leader(self, without: int | None = None) -> int | None:
        others = (each for each in self.scores if each != without)
        return max(others, key=self.scores.__getitem__, default=None)


@dataclass(frozen=True)
class Confidence:
    temperature: float = 1.0
    familiarity: float = 0.0
    """Nats that are added for every object against a stranger."""
    motion_noise: Sequence[float] | None = None
    ruler: Sequence[float] | None = None
    """A `Ruler`'s numbers, if the camera is fixed."""

    def levels(self, standings: Standings, among: int) -> dict[int, float]:
        """Each object's log-likelihood over a stranger's, the leader first.

        A stranger would resemble any one of `among` objects in its first frame, and that one again
        in the next.
        """
        ranked = sorted(standings.scores.items(), key=lambda each: -each[1])
        leader, best = ranked[0]
        top = min(standings.familiarities[leader] + self.familiarity, MOST_NATS)
        top += min(math.log(among), _MOST_CHANCE)
        return {each: top + (score - best) / self.temperature for each, score in ranked}

    @classmethod
    def fit(cls, trials: Sequence[tuple[int, Standings]]) -> Confidence:
        """To labeled frames. Each also stands in for a stranger, with its object left out."""
        temperatures = np.geomspace(0.5, 4, 46)
        surprise = (np.log(temperatures) / _TEMPERATURE_SPREAD) ** 2 / 2
        own, strange = [], []
        for truth, standings in trials:
            scores, familiarities = standings
            if (rival := standings.leader(without=truth)) is not None:
                strange.append(familiarities[rival])
            if truth in scores:
                margins = np.fromiter(scores.values(), float) - scores[truth]
                surprise += np.minimum(
                    np.logaddexp.reduce(margins / temperatures[:, None], axis=1), MOST_NATS
                )
                own.append(familiarities[truth])
        return cls(float(temperatures[surprise.argmin()]), fitted_offset(own, strange))


def fitted_offset(own: Sequence[float], strange: Sequence[float]) -> float:
    """The nats to add to log odds that were given for enrolled objects and for strangers."""
    # With no stranger to try, nothing vouches for being surer.
    offsets = np.linspace(-_MOST_FAMILIARITY, _MOST_FAMILIARITY * bool(strange), 81)
    surprise: NDArray[np.float64] = np.logaddexp(0, -np.add.outer(offsets, own)).sum(axis=1)
    surprise += np.logaddexp(0, np.add.outer(offsets, strange)).sum(axis=1)
    return float(offsets[(surprise + offsets**2 / 2).argmin()])


def listed(levels: Mapping[int, float]) -> list[int]:
    """The objects that stand out from the rest."""
    least = min(max(levels.values()), 0) - _LISTED
    return [each for each, level in levels.items() if level > least]
