"""What the residuals of look-alikes say against each of them.

A residual counts against a hypothesis only as far as a rival explains that place. So a mark is
found by its presence or its absence, while a highlight, a shadow or a finger counts against no one.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.checking.fitted import fitted
from nextview.checking.references import SURE_GAP, Comparison, References
from nextview.checking.residual import Map, Residual, spread

_MOST_NATS, _SURE_STEP, _FAIR_STEP = 12.0, 10.0, 20.0
_LOOSER = 1.5
"""Gray levels for each degree by which a rival's gap is wider: it explains more by chance."""


def penalties(comparison: Comparison, hypotheses: Sequence[References]) -> NDArray[np.float64]:
    """The nats against each."""
    tolerance = fitted().among_rivals
    glances = [comparison.glance(each) for each in hypotheses]
    nats, explained = np.zeros(len(hypotheses)), [spread(each.levels) for each in glances]
    for index, own in enumerate(glances):
        if tolerance.bound(own) > 0:
            rival = least_left(own, glances, explained)
            if tolerance.nats(own, rival).max() > 0:
                nats[index] = tolerance.nats(comparison.residual(hypotheses[index]), rival).max()
    nearest = min(each.gaps[0] for each in hypotheses)
    return nats.clip(0, [most_nats(each, nearest) for each in hypotheses])


def most_nats(references: References, rivals_gap: int) -> float:
    """Between photos that are far apart a mark can hide, and the nearer photo fits better."""
    gap, step = references.gaps[0], references.step
    unfair = max(gap - max(rivals_gap, SURE_GAP), 0) * max(step / _FAIR_STEP - 1, 0)
    return max(_MOST_NATS * min(_SURE_STEP / step, 1) - unfair, 0)


def least_left(own: Residual, rivals: Sequence[Residual], maps: Sequence[Map]) -> np.ndarray:
    """For each cell, the least of the rivals' spread residuals."""
    pairs = zip(rivals, maps, strict=True)
    return reduce(cv2.min, (cv2.add(left, _LOOSER * max(r.gap - own.gap, 0)) for r, left in pairs))
