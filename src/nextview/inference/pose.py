"""From the belief over azimuths to one answer, its interval and its equivalents."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn, wrap

COVERAGE = 0.95
_SIGMAS = 1.96


class Pose(NamedTuple):
    azimuth: float
    half_width: float
    """The truth, or an equivalent, is this near to `azimuth` with probability `COVERAGE`."""
    equivalents: tuple[float, ...]


def peak(log_prob: NDArray[np.float64]) -> tuple[float, float]:
    """The mean and σ, in degrees, of the Gaussian through the top of a distribution on the circle."""
    step, top = 360 / len(log_prob), int(log_prob.argmax())
    before, at, after = (
        max(float(log_prob[i % len(log_prob)]), -700.0) for i in (top - 1, top, top + 1)
    )
    bend = max(2 * at - before - after, 1e-9)
    return float(wrap(step * (top + (after - before) / (2 * bend)))), step / math.sqrt(bend)


def summarize(prob: NDArray[np.float64], symmetry: int, noise: float, near: float | None) -> Pose:
    """The pose of one face from its (azimuths,) weights.

    Of equivalent azimuths it names the one nearest to `near`, the last answer, or else the least.
    `noise` is the σ of errors that no number of views averages out.
    """
    if symmetry == 0:
        return Pose(0.0, 180.0, ())
    period, azimuths = 360 / symmetry, np.arange(len(prob)) * (360 / len(prob))
    logs = np.log(prob + 1e-300)
    if symmetry > 1:
        copies = azimuths + period * np.arange(symmetry)[:, None]
        logs = np.logaddexp.reduce(np.interp(copies, azimuths, logs, period=360))
    azimuth, sigma = peak(logs)
    azimuth = azimuth % period if near is None else near + _within(near, azimuth, symmetry)

    apart = np.abs(_within(azimuth, azimuths, symmetry))
    order = np.argsort(apart)
    covered = np.cumsum(prob[order])
    reach = float(apart[order][np.searchsorted(covered, COVERAGE * covered[-1])])
    spread = max(reach, _SIGMAS * min(sigma, 360 / len(prob)))
    half_width = min(math.hypot(spread, _SIGMAS * noise), period / 2)
    equivalents = tuple(float(wrap(azimuth + period * i)) for i in range(symmetry))
    return Pose(equivalents[0], half_width, equivalents)


def _within(start: float, end: np.ndarray | float, symmetry: int) -> np.ndarray:
    """The shortest turn from `start` to any equivalent of `end`."""
    return turn(start * symmetry, end * symmetry) / symmetry
