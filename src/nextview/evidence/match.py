"""The objects that a backend has compared with one region, and how they stand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Match(NamedTuple):
    owner: int
    """The object's number in its backend."""
    score: float
    """Which object it is: a log-likelihood among the matches of one region."""
    known: float
    """Whether it is that object: a calibrator's log odds, from cues that depend on no other."""


class Standings(NamedTuple):
    """By the objects' numbers."""

    scores: Mapping[int, float]
    known: Mapping[int, float]
    """The log odds that each would have over something else, if it led."""

    @classmethod
    def of(cls, matches: Iterable[Match]) -> Standings:
        ranked = sorted(matches, key=lambda match: -match.score)
        known = {each.owner: each.known for each in ranked}
        return cls({each.owner: each.score for each in ranked}, known)

    def leader(self, without: int | None = None) -> int | None:
        others = (each for each in self.scores if each != without)
        return max(others, key=self.scores.__getitem__, default=None)
