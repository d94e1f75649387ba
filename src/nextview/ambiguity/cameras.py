"""A few fixed cameras that rule out every rival, however the object is turned.

Borotschnig et al. 2000, section 8.2, compare an active camera with such rigs. The object may face
any way, so the cameras at one elevation are spaced evenly, and a layout is a count for each row.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.ambiguity.confusions import Rivals
from nextview.ambiguity.survey import AZIMUTHS
from nextview.ambiguity.views import decisive

MOST_CAMERAS = 12
"""In one ring they stand 30° apart, which is near enough for a second look at a spot."""
_COLUMNS = len(AZIMUTHS)

Counts = NDArray[np.intp]


class Placement(NamedTuple):
    cameras: list[int]
    """Indices of the survey's views."""
    identified: NDArray[np.float64]
    """(faces,): the share of poses identified."""
    unresolved: set[tuple[int, int]]
    suffices: bool
    """Whether only rivals are left that no view rules out."""


def place_cameras(
    rivals: Sequence[Rivals], needed: float, places: NDArray[np.intp], second_looks: bool = False
) -> list[Placement]:
    """One camera, then two, and so on, up to the layout to recommend.

    That has one camera more than the first that will do, as real frames are less telling. Among
    near-duplicates, the recognizer names nothing while a stray spot lacks its `second_looks`.
    """
    contest, room = _Contest(rivals, needed, places), np.ptp(places, axis=1) + 1
    rows, counts, layouts = np.arange(len(room)), np.zeros_like(room), []
    # Of equal layouts the first wins, and the middle elevation is the safest.
    one_more = np.equal.outer(np.argsort(abs(rows - rows.mean())), rows)
    for total in range(1, min(MOST_CAMERAS, room.sum()) + 1):
        options = [
            each for each in (*(total * one_more), *(counts + one_more)) if all(each <= room)
        ]
        counts = min(options, key=contest.shortfall)
        layouts.append(contest.outcome(counts))
        if total > 1 and layouts[-2].suffices and layouts[-1].suffices:
            break
    full = np.maximum(counts, np.minimum(MOST_CAMERAS, room) * (rows == counts.argmax()))
    if second_looks and any(full > counts):
        layouts.append(contest.outcome(full))
    return layouts


class _Contest:
    """Every face against each of its rivals, at every pose."""

    def __init__(self, rivals: Sequence[Rivals], needed: float, places: NDArray[np.intp]) -> None:
        self._own = np.repeat(np.arange(len(rivals)), [len(each.faces) for each in rivals])
        self._other, self._odds, evidence = map(np.concatenate, zip(*rivals, strict=True))
        self._possible, self._limit = decisive(evidence, needed, places), np.exp(-needed)
        # A pose between two steps is only sure of the weaker of them.
        self._evidence = np.minimum(evidence, np.roll(evidence, -1, axis=2)).astype(np.float32)

    def shortfall(self, counts: Counts) -> float:
        """The odds that remain. Those far under the risk are as good as gone."""
        return float(np.maximum(self._left(counts)[self._possible] - self._limit / 1000, 0).sum())

    def outcome(self, counts: Counts) -> Placement:
        own, possible, left = self._own, self._possible[:, None], self._left(counts)
        starts = np.unique(own, return_index=True)[1]
        doubt, curable = (np.add.reduceat(each, starts) for each in (left, left * possible))
        # Blamed is a rival with more than its share of the risk, at a pose that stays in doubt.
        doubted = np.where(possible, curable[own], doubt[own]) > self._limit
        blamed = (doubted & (left > self._limit / np.bincount(own)[own, None])).any(axis=1)
        pairs = np.sort(np.column_stack([own, self._other])[blamed], axis=1).tolist()
        return Placement(
            _cameras(counts),
            (doubt <= self._limit).mean(axis=1),
            {(a, b) for a, b in pairs if a != b},
            bool((curable <= self._limit).all()),
        )

    def _left(self, counts: Counts) -> NDArray[np.float64]:
        """(rivals, poses): the odds that remain after all cameras' frames."""
        nats = np.zeros((len(self._own), _COLUMNS), np.float32)
        for row, column in (divmod(camera, _COLUMNS) for camera in _cameras(counts)):
            nats += np.roll(self._evidence[:, row], -column, axis=1)
        return self._odds[:, None] * np.exp(-nats)


def _cameras(counts: Counts) -> list[int]:
    return [
        row * _COLUMNS + round(camera * _COLUMNS / count)
        for row, count in enumerate(counts.tolist())
        for camera in range(count)
    ]
