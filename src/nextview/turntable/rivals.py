"""What the residuals of look-alikes say against each of them.

A residual counts against a hypothesis only as far as a rival explains that place. So a mark is
found by its presence or its absence, while a highlight, a shadow or a finger counts against no one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.turntable.references import FINE_STEP, LOOSER, SURE_GAP, Comparison, References
from nextview.turntable.residual import ColorResidual, Map, spread
from nextview.turntable.shared_views import GalleryViews
from nextview.turntable.tolerance import tolerances

_MOST_NATS, _SURE_STEP, _FAIR_STEP = 12.0, 10.0, 20.0
_RULED_OUT = 5.0
"""Nats from which a hypothesis is not worth aligning."""


def penalties(
    comparison: Comparison, views: GalleryViews, hypotheses: Sequence[References]
) -> tuple[NDArray[np.float64], list[References]]:
    """The nats against each, and those that had to be aligned with the frame."""
    tolerance, elders = tolerances().among_rivals, dict[References, Map]()
    nats = np.array([_by_elders(comparison, views, each, elders) for each in hypotheses])
    aligned = {i: comparison.glance(each) for i, each in enumerate(hypotheses) if not nats[i]}
    explained = [*aligned.values(), *map(comparison.residual, elders)]
    left = least_left(explained)
    for index, own in aligned.items():
        if tolerance.bound(own) > 0 and tolerance.most(own, left[own.gap]) > 0:
            nats[index] = tolerance.most(comparison.residual(hypotheses[index]), left[own.gap])
    nearest = min(each.gaps[0] for each in hypotheses)
    most = [most_nats(each, nearest) for each in hypotheses]
    return np.minimum(np.maximum(nats, 0), most), [hypotheses[index] for index in aligned]


def _by_elders(
    comparison: Comparison, views: GalleryViews, variant: References, elders: dict[References, Map]
) -> float:
    """Rules a variant out unaligned, if the frame is like an elder's photo where the two differ.

    The photos on both sides of the frame must say so. `elders` keeps the elders' residuals.
    """
    marks, nats = [found for photo in variant.photos if (found := views.marks(photo))], math.inf
    if len(marks) < len(variant.photos) or variant.step > FINE_STEP:
        return 0.0
    for (other, residual, *_), gap in zip(marks, variant.gaps, strict=True):
        if (elder := References((other,), (gap,))) not in elders:
            levels = comparison.residual(elder).levels
            elders[elder] = spread(levels, gap + SURE_GAP, views.rises(elder.face))
        if (
            nats := min(nats, tolerances().among_rivals.most(residual, elders[elder]))
        ) < _RULED_OUT:
            return 0.0
    return nats


def most_nats(references: References, rivals_gap: float) -> float:
    """Between photos that are far apart a mark can hide, and the nearer photo fits better."""
    gap, step = references.gaps[0], references.step
    unfair = max(gap - max(rivals_gap, SURE_GAP), 0) * max(step / _FAIR_STEP - 1, 0)
    return max(_MOST_NATS * min(_SURE_STEP / step, 1) - unfair, 0)


def least_left(rivals: Sequence[ColorResidual]) -> dict[float, Map]:
    """For a hypothesis at the gap of each, the least of all their spread residuals in each cell."""
    least: dict[float, Map] = {}
    for each in rivals:
        left = spread(each.levels)
        least[each.gap] = cv2.min(least[each.gap], left) if each.gap in least else left
    return {
        gap: reduce(
            cv2.min,
            (cv2.add(x, LOOSER * abs(g - gap)) if g != gap else x for g, x in least.items()),
        )
        for gap in least
    }
