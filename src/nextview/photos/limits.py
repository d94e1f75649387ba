"""How far a part may lie from the good photos, as learned by holding out each of them in turn."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

_EXCUSED = 0.7
"""The share of a place's usual miss that is not held against a part."""
_USUAL_SPREAD, _USUAL_PHOTOS = 0.1, 2
"""Of the log of a good part's worst miss, as if so many more photos had shown it."""


class Scale(NamedTuple):
    """One way to pool a part's misses, which are (good photos, rows, columns)."""

    cells: int
    """The side of the square that they are averaged over."""
    compared: float
    """The share of the good photos, the nearest on the whole, that may explain a place."""
    alarms: float
    """The share of good parts that may fail by it, times the number of good photos."""

    def pooled(
        self, misses: NDArray[np.float32], on_part: NDArray[np.bool_]
    ) -> NDArray[np.float32]:
        nearest = np.argsort(misses[:, on_part].mean(axis=1))
        least = misses[nearest[: max(round(self.compared * len(misses)), 2)]].min(axis=0)
        return cv2.blur(least, (self.cells, self.cells)) * on_part


SCALES = Scale(5, 1.0, 0.7), Scale(2, 0.25, 0.1)
"""For faint and wide faults; and for small ones, and features that belong to another good look."""


class Limit(NamedTuple):
    usual: NDArray[np.float32]
    """The mean miss of good parts at each place."""
    worst: NDArray[np.float64]
    """(photos,): the log of each one's worst excess."""

    @classmethod
    def of(cls, held_out: Sequence[NDArray[np.float32]]) -> Limit:
        """No photo has a say in what is usual for itself."""
        maps = np.array(held_out)
        others = (maps.sum(axis=0) - maps) / (len(maps) - 1)
        worst = [_excess(*each).max() for each in zip(maps, others, strict=True)]
        return cls(maps.mean(axis=0), np.log(worst))

    def ratios(self, misses: NDArray[np.float32], alarms: float) -> NDArray[np.float32]:
        """A map in which 1 is the limit."""
        return _excess(misses, self.usual) / math.exp(_bound(self.worst, alarms / len(self.worst)))

    def outlier(self, chance: float) -> int | None:
        """A photo so far off that good ones alone would hold such a one by only this chance."""
        top = int(self.worst.argmax())
        bound = _bound(np.delete(self.worst, top), chance / len(self.worst))
        return top if self.worst[top] > bound else None


def _excess(misses: NDArray[np.float32], usual: NDArray[np.float32]) -> NDArray[np.float32]:
    typical = np.median(usual[usual > 0]) if usual.any() else 0
    allowed = _EXCUSED * cv2.GaussianBlur(usual, (0, 0), 0.7) - (1 - _EXCUSED) * typical
    return np.maximum(misses - allowed, 1e-3)


def _bound(samples: NDArray[np.float64], chance: float) -> float:
    """What one more sample passes by this chance.

    Only the upper half gives the spread, as photos of one specimen agree all too well.
    """
    middle = np.median(samples)
    above = samples[samples > middle] - middle
    variance = (above @ above + _USUAL_PHOTOS * _USUAL_SPREAD**2) / (len(above) + _USUAL_PHOTOS)
    widened = math.sqrt(variance * (1 + 1 / len(samples)))
    return float(middle + stdtrit(len(samples) - 1, 1 - chance) * widened)
