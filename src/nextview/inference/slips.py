"""Moves that fail: not made, made the wrong way, far off, or with the part put down anew.

Each is one more component of the motion model. So a side counts as seen only as far as the frames
show that the rig got there, and on a round or square part the planner goes on until no single
failure could have hidden a mark.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn
from nextview.inference.belief import Belief
from nextview.inference.fusion import Measurement
from nextview.inference.motion import diffused, tops


class Slip(Enum):
    NONE = "as told"
    STALLED = "stalled"
    REVERSED = "reversed"
    FAR_OFF = "far off"
    REPLACED = "replaced"
    """The part, or another one, stands at any turn."""


CHANCES = np.array([0.83, 0.07, 0.06, 0.03, 0.01])
"""Of each `Slip`, for every move."""
_FAR_OFF_DEGREES = 20.0
_SWAPPED = 0.005
NOTICED = 0.25
"""A move with less chance than this of having gone as told has failed."""


def slipped(log_prob: NDArray[np.floating], turns: Sequence[float]) -> NDArray[np.floating]:
    """(faces, heights, azimuths) after moves that may each have failed."""
    if not turns:
        return log_prob
    top = tops(log_prob)
    prob = np.exp(log_prob - top)
    for degrees in turns:
        prob = prob @ _transitions(round(degrees, 1), log_prob.shape[2])
    with np.errstate(divide="ignore"):
        return np.log(prob) + top


def drawn_slips(degrees: float, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Samples of what one move adds to the object's azimuth."""
    kinds = np.searchsorted(CHANCES.cumsum()[:-1], rng.random(count))
    off = rng.normal(0, _FAR_OFF_DEGREES, count)
    return np.choose(kinds, [0.0, -degrees, -2 * degrees, off, rng.uniform(0, 360, count)])


def diagnosis(
    before: Belief, start: Belief, measurement: Measurement, failed: bool = False
) -> Slip:
    """What the last move likely did, or how it `failed` if that is known.

    `start` is the prior, on the same states as `before`.
    """
    log_likelihood, rest, lattice, view, motion, (*earlier, last) = measurement
    logs = lattice.seen_from(
        log_likelihood, view.azimuth, before.seen_elevations(before.heights, view)
    )
    top = max(float(logs.max()), rest)
    seen, others = np.exp(logs - top, dtype=np.float64), np.exp(rest - top)
    moved = np.exp(slipped(diffused(before.log_prob, before.heights, motion), earlier))
    # For each slip, in cells, how well the belief and the frame agree.
    columns = lattice.columns
    pairs = moved.reshape(-1, columns).T @ seen.reshape(-1, columns)
    agreement = np.bincount(_cells_apart(columns).ravel(), pairs.ravel())
    weights = CHANCES * (_slips(round(last, 1), columns) @ agreement)
    weights += CHANCES * others * np.exp(before.log_rest)
    alone = float(np.vdot(start.prob, seen) + others * np.exp(start.log_rest))
    weights[-1] += _SWAPPED * alone
    failed = failed or weights[0] < NOTICED * weights.sum()
    return list(Slip)[1 + weights[1:].argmax() if failed else 0]


@lru_cache(maxsize=256)
def _slips(degrees: float, columns: int) -> NDArray[np.float64]:
    """(slips, cells): under each `Slip`, the chance that the azimuth changes by so many cells."""
    step = 360 / columns
    changes = np.arange(columns) * step
    exact = np.abs(turn(np.array([[0], [-degrees], [-2 * degrees]]), changes))
    far_off = np.exp(-0.5 * (turn(0, changes) / _FAR_OFF_DEGREES) ** 2)
    slips = np.vstack([np.maximum(1 - exact / step, 0), far_off, np.ones(columns)])
    return slips / slips.sum(axis=1, keepdims=True)


@lru_cache(maxsize=128)
def _transitions(degrees: float, columns: int) -> NDArray[np.float64]:
    return (CHANCES @ _slips(degrees, columns))[_cells_apart(columns)]


@lru_cache(maxsize=8)
def _cells_apart(columns: int) -> NDArray[np.intp]:
    return (np.arange(columns) - np.arange(columns)[:, None]) % columns
