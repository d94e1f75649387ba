"""Size, which tells objects apart only under a camera that has not moved since enrollment.

Nobody says whether it has, so the likelihood is a mixture of three cases: the same fixed camera, a
fixed camera at another distance, and a camera in the hand. Under a fixed camera, a part that stands
off the table's center swings sideways and, a quarter turn later, nearer; one predicts the other.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

FEWEST_VIEWS = 6
"""An offset and a swing fit any three sizes; it takes a few more to expose a camera in the hand."""
_FIXED, _MOVED, _IN_HAND = 0.69, 0.01, 0.3
_JITTER, _SHARED, _SWING = 0.006, 0.007, 0.009
_SWING_PER_SHIFT, _SWING_PER_SHIFT_SPREAD = 0.45, 0.3
_SIDEWAYS_JITTER = 0.02


def log_likelihood(azimuths: NDArray[np.float64], surprises: NDArray[np.float64]) -> float:
    """Of `surprises`, (views, 2): the frames' placements less those enrolled, at rig `azimuths`."""
    size, sideways = surprises.T
    angles = np.radians(azimuths)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    each, all_, turning = np.eye(len(size)), np.ones((len(size),) * 2), circle @ circle.T

    orbit = 0.15**2 * turning + _SIDEWAYS_JITTER**2 * each
    cosine, sine = 0.15**2 * circle.T @ np.linalg.solve(orbit + 0.02**2 * all_, sideways)
    nearer = circle @ (-sine, cosine)
    steady = _JITTER**2 * each + _SWING**2 * turning
    steady += _SWING_PER_SHIFT_SPREAD**2 * np.outer(nearer, nearer)
    swung = size - _SWING_PER_SHIFT * nearer

    cases = (
        math.log(_FIXED)
        + _log_normal(swung, steady + _SHARED**2 * all_)
        + _log_normal(sideways, orbit + 0.02**2 * all_),
        math.log(_MOVED)
        + _log_normal(swung, steady + 0.3**2 * all_)
        + _log_normal(sideways, orbit + 0.1**2 * all_),
        math.log(_IN_HAND)
        + _log_normal(size, 0.04**2 * each + 0.3**2 * all_)
        + _log_normal(sideways, orbit + 0.01**2 * each + 0.04**2 * all_),
    )
    return float(np.logaddexp.reduce(cases))


def _log_normal(values: NDArray[np.float64], covariance: NDArray[np.float64]) -> float:
    return -0.5 * (values @ np.linalg.solve(covariance, values) + np.linalg.slogdet(covariance)[1])
