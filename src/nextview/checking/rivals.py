"""What the residuals of look-alikes say against each of them.

A residual counts against a hypothesis only as far as a rival explains that place. So a mark is
found by its presence or its absence, while a highlight, a shadow or a finger counts against no one.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial, reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.checking.fitted import fitted
from nextview.checking.references import SURE_GAP, Comparison, References
from nextview.checking.residual import Map, Residual, spread

_MOST_NATS, _SURE_STEP, _FAIR_STEP = 12.0, 10.0, 20.0
_LOOSER = 1.5
"""Gray levels for each degree by which a rival's gap differs.

Far from its photo, a rival explains more by chance. Right at one, it has no warp to get wrong.
"""


def penalties(comparison: Comparison, hypotheses: Sequence[References]) -> NDArray[np.float64]:
    """The nats against each."""
    tolerance, nats = fitted().among_rivals, np.zeros(len(hypotheses))
    glances = [comparison.glance(each) for each in hypotheses]
    left, nearest = cache(partial(least_left, glances)), min(each.gap for each in glances)
    for index, (own, references) in enumerate(zip(glances, hypotheses, strict=True)):
        if tolerance.bound(own) > 0 and tolerance.most(own, left(own.gap)) > 0:
            found = tolerance.most(comparison.residual(references), left(own.gap))
            nats[index] = min(max(found, 0), most_nats(references, nearest))
    return nats


def most_nats(references: References, rivals_gap: float) -> float:
    """Between photos that are far apart a mark can hide, and the nearer photo fits better."""
    gap, step = references.gaps[0], references.step
    unfair = max(gap - max(rivals_gap, SURE_GAP), 0) * max(step / _FAIR_STEP - 1, 0)
    return max(_MOST_NATS * min(_SURE_STEP / step, 1) - unfair, 0)


def least_left(rivals: Sequence[Residual], gap: float) -> Map:
    """For each cell, the least of the rivals' spread residuals, beside a hypothesis at `gap`."""
    maps = ((spread(each.levels), _LOOSER * abs(each.gap - gap)) for each in rivals)
    return reduce(cv2.min, (cv2.add(left, more) if more else left for left, more in maps))
