"""A few fixed cameras that rule out every rival, however the object is turned.

Borotschnig et al. 2000, section 8.2, compare an active camera with such rigs. This is a set cover:
evenly spaced rings and the last answer plus one camera are each improved a camera at a time.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.report.confusions import Rivals
from nextview.report.survey import AZIMUTHS
from nextview.report.views import decisive

MOST_CAMERAS = 12
_COLUMNS = len(AZIMUTHS)
_SWEEPS = 3
_MOST_WEIGHED = 1500
"""The search weighs the hardest this many rivals. Its answer is checked against all."""
_MARGIN = 1.0
"""Nats beyond the needed ones that the search still counts, to choose among layouts that work."""


class Placement(NamedTuple):
    cameras: list[int]
    """Indices of the survey's views."""
    identified: NDArray[np.float64]
    """(faces,): the share of poses identified."""
    unresolved: set[tuple[int, int]]


def place_cameras(
    rivals: Mapping[int, Rivals], faces: int, rows: int, needed: float
) -> list[Placement]:
    """One camera, then two, and so on, up to the layout to recommend.

    That has one camera more than the first that will do, as real frames are less telling.
    """
    if not rivals:
        front = rows // 2 * _COLUMNS
        both = [front], [front, front + _COLUMNS // 2]
        return [Placement(cameras, np.ones(faces), set()) for cameras in both]
    own = np.concatenate([np.full(len(each.faces), face) for face, each in rivals.items()])
    other, odds, evidence = (np.concatenate(part) for part in zip(*rivals.values(), strict=True))
    possible = decisive(evidence, needed)
    # A pose between two steps is only sure of the weaker of them.
    evidence = np.minimum(evidence, np.roll(evidence, -1, axis=2)).astype(np.float32)
    # A face's rivals share the risk equally.
    crowd = np.bincount(own, odds)[own]
    need = (needed + np.log(np.maximum(crowd, odds))).astype(np.float32)

    weighed = np.flatnonzero(possible)
    weighed = weighed[
        np.argsort(np.minimum(evidence[weighed], needed).sum(axis=(1, 2)), kind="stable")
    ]
    search = _Search(evidence[weighed[:_MOST_WEIGHED]], need[weighed[:_MOST_WEIGHED]] + _MARGIN)

    layouts: list[Placement] = []
    cameras: list[int] = []
    suffices = False
    while len(cameras) < MOST_CAMERAS:
        cameras = search.grown(cameras)
        left = odds[:, None] * np.exp(-_seen(evidence, cameras))
        doubt, curable = np.zeros((2, faces, _COLUMNS))
        np.add.at(doubt, own, left)
        np.add.at(curable, own[possible], left[possible])
        limit = np.exp(-needed)
        # Blamed is a rival with more than its share of the risk, at a pose that stays in doubt.
        share = limit / np.bincount(own)[own]
        doubted = np.where(possible[:, None], curable[own], doubt[own]) > limit
        blamed = (doubted & (left > share[:, None])).any(axis=1)
        pairs = np.sort(np.column_stack([own, other])[blamed], axis=1).tolist()
        identified = (doubt <= limit).mean(axis=1)
        layouts.append(Placement(cameras, identified, {(a, b) for a, b in pairs}))
        sufficed, suffices = suffices, not (blamed & possible).any()
        if sufficed and suffices:
            return layouts
    best = min(layouts, key=lambda each: (len(each.unresolved), -each.identified.sum()))
    return layouts[: len(best.cameras)]


def _seen(evidence: NDArray[np.float32], cameras: Sequence[int]) -> NDArray[np.float32]:
    """(rivals, poses): the nats from all cameras together."""
    total = np.zeros((len(evidence), _COLUMNS), np.float32)
    for camera in cameras:
        row, column = divmod(camera, _COLUMNS)
        total += np.roll(evidence[:, row], -column, axis=1)
    return total


class _Search:
    def __init__(self, evidence: NDArray[np.float32], need: NDArray[np.float32]) -> None:
        self._evidence, self._need = evidence, need[:, None]
        self._rows = evidence.shape[1]

    def grown(self, cameras: Sequence[int]) -> list[int]:
        """A good layout of one camera more. Its first camera stands at azimuth 0."""
        even = np.arange(len(cameras) + 1) * _COLUMNS / (len(cameras) + 1)
        rings = [(even.round().astype(int) + row * _COLUMNS).tolist() for row in range(self._rows)]
        starts = [min(rings, key=self._shortfall), self._with_best(cameras)]
        best = np.array(min(map(self._improved, starts), key=self._shortfall))
        rows, columns = np.divmod(best, _COLUMNS)
        columns = (columns - columns[0]) % _COLUMNS
        return (rows * _COLUMNS + columns)[np.argsort(columns, kind="stable")].tolist()

    def _shortfall(self, cameras: Sequence[int]) -> float:
        return float(np.square(np.maximum(self._need - _seen(self._evidence, cameras), 0)).sum())

    def _improved(self, cameras: list[int]) -> list[int]:
        for _ in range(_SWEEPS):
            before = cameras
            for index in range(len(cameras)):
                moved = self._with_best(cameras[:index] + cameras[index + 1 :])
                moved.insert(index, moved.pop())
                # A ring is easier to build, so it gives way only to a clear gain.
                if self._shortfall(moved) < 0.98 * self._shortfall(cameras):
                    cameras = moved
            if cameras == before:
                break
        return cameras

    def _with_best(self, cameras: Sequence[int]) -> list[int]:
        missing = self._need - _seen(self._evidence, cameras)
        rival, pose = np.nonzero(missing > 0)
        evidence, missing = self._evidence.transpose(1, 0, 2)[:, rival], missing[rival, pose]
        shortfall = np.zeros((self._rows, _COLUMNS))
        for column in range(_COLUMNS):
            gained = evidence[:, np.arange(len(pose)), (pose + column) % _COLUMNS]
            shortfall[:, column] = np.square(np.maximum(missing - gained, 0)).sum(axis=1)
        for camera in cameras:
            # Cameras one step apart share their errors, so they would not count twice.
            row, column = divmod(camera, _COLUMNS)
            shortfall[row, (column + np.arange(-1, 2)) % _COLUMNS] = np.inf
        return [*cameras, int(shortfall.argmin())]
