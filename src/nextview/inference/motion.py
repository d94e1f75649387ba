"""How far the rig may be from where it says it is. Grid and particles share this."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn
from nextview.geometry.lattice import Lattice

_HEIGHT_STEPS = 4


@dataclass(frozen=True)
class Noise:
    """Standard deviations, in degrees."""

    azimuth: float = 0.0
    elevation: float = 0.0

    def after(self, moves: int) -> Noise:
        return Noise(self.azimuth * math.sqrt(moves), self.elevation * math.sqrt(moves))


def heights_for(lattice: Lattice, elevation_known: bool, motion: Noise) -> NDArray[np.float64]:
    """The values that the state's elevation can take."""
    if not elevation_known:
        return lattice.elevations
    if lattice.rows == 1 or motion.elevation < 1:
        return np.zeros(1)
    return np.arange(-_HEIGHT_STEPS, _HEIGHT_STEPS + 1) * 1.5 * motion.elevation


def diffused(
    log_values: NDArray[np.floating], heights: NDArray[np.float64], noise: Noise
) -> NDArray[np.floating]:
    """(faces, heights, azimuths) after Gaussian noise (Deinzer et al. 2001, equations 3 and 7)."""
    columns, rise = log_values.shape[2], float(heights[1] - heights[0]) if len(heights) > 1 else 0.0
    around = _kernel(columns, 360 / columns, noise.azimuth, True)
    up = _kernel(len(heights), rise, noise.elevation, False)
    if around is None and up is None:
        return log_values
    top = tops(log_values)
    values = np.exp(log_values - top, dtype=np.float64)
    values = values if around is None else values @ around
    values = values if up is None else up.T @ values
    with np.errstate(divide="ignore"):
        return np.log(values) + top


@lru_cache(maxsize=64)
def _kernel(count: int, step: float, sigma: float, circular: bool) -> NDArray[np.float64] | None:
    """(from, to) transition chances; `None` if the noise is too small to reach another node."""
    if count < 2 or sigma < step / 4:
        return None
    places = np.arange(count) * step
    apart = turn(places[:, None], places) if circular else places - places[:, None]
    kernel = np.exp(-0.5 * (apart / sigma) ** 2)
    return kernel / kernel.sum(axis=1, keepdims=True)


def tops(log_values: NDArray[np.floating]) -> NDArray[np.floating]:
    """Each face's highest, to be taken off before exponentiation. It is finite."""
    return log_values.max(axis=(1, 2), keepdims=True, initial=-1e30)
