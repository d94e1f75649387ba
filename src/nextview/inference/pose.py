"""From the belief over azimuths to one answer, its interval and its equivalents.

All of it is read from a mixture of Gaussians on the circle (Borotschnig et al. 2000, equation 14),
so the answer is finer than the belief's cells.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn, wrap
from nextview.kernels import helper, kernel

COVERAGE = 0.95
SIGMAS = 1.96
_MOST_COMPONENTS = 12
_EXPLAINED = 0.995
_FLOOR, _EMPTY = -700.0, 1e-200


class Pose(NamedTuple):
    azimuth: float
    half_width: float
    """The truth, or an equivalent, is this near to `azimuth` with probability `COVERAGE`."""
    equivalents: tuple[float, ...]

    @property
    def interval(self) -> tuple[float, float]:
        return self.azimuth - self.half_width, self.azimuth + self.half_width


def mixture(prob: NDArray[np.float64], most: int = _MOST_COMPONENTS) -> NDArray[np.float64]:
    """Rows of (weight, mean, σ) in degrees, fitted to weights that divide a turn evenly from 0.

    The component at the highest peak comes first.
    """
    step = 360 / len(prob)
    return _fitted(np.array(prob, dtype=np.float64), most) * (1, step, step)


def likeliest_azimuth(prob: NDArray[np.float64]) -> float:
    return float(wrap(mixture(prob, most=2)[0, 1]))


def peak(log_prob: NDArray[np.float64]) -> tuple[float, float]:
    """The mean and σ, in degrees, of the Gaussian through the top of some scores on the circle."""
    step, top = 360 / len(log_prob), int(log_prob.argmax())
    three = (max(float(log_prob[i % len(log_prob)]), _FLOOR) for i in (top - 1, top, top + 1))
    offset, sigma = _through(*three)
    return float(wrap(step * (top + offset))), step * sigma


def summarize(prob: NDArray[np.float64], symmetry: int, noise: float, near: float | None) -> Pose:
    """The pose of one face from its (azimuths,) weights.

    Of equivalent azimuths it names the one nearest to `near`, the last answer, or else the least.
    `noise` is the σ of the errors that `prob` does not hold.
    """
    if symmetry == 0:
        return Pose(0.0, 180.0, ())
    period = 360 / symmetry
    if symmetry > 1:
        # Laid on top of each other, the equivalent arcs make a circle of their own.
        azimuths = np.arange(len(prob)) * (360 / len(prob))
        cells = max(round(len(prob) / symmetry), 3)
        copies = np.arange(cells * symmetry).reshape(symmetry, cells) * (period / cells)
        prob = np.exp(np.interp(copies, azimuths, np.log(prob + 1e-300), period=360)).sum(axis=0)
    components = mixture(prob)
    half_width = _half_width(components, float(noise * symmetry)) / symmetry
    azimuth = float(wrap(components[0, 1])) / symmetry
    if near is not None:
        azimuth = near + turn(near * symmetry, azimuth * symmetry) / symmetry
    equivalents = tuple(float(wrap(azimuth + period * i)) for i in range(symmetry))
    return Pose(equivalents[0], half_width, equivalents)


@kernel
def _through(before: float, at: float, after: float) -> tuple[float, float]:
    """The offset and σ, in cells, of the Gaussian with these logs in three neighboring cells."""
    bend = max(2 * at - before - after, 1e-9)
    return (after - before) / (2 * bend), 1 / math.sqrt(bend)


@kernel
def _fitted(left: NDArray[np.float64], most: int) -> NDArray[np.float64]:
    """Fit the highest peak, take it away, and so on. The last component takes all that is left."""
    cells, total = len(left), 1e-300
    for i in range(cells):
        total += left[i]
    found, count, taken = np.zeros((most, 3)), 0, 0.0
    while count < most - 1 and (count == 0 or taken < _EXPLAINED):
        top = 0
        for i in range(cells):
            top = i if left[i] > left[top] else top
        if left[top] == 0:
            break
        log_height, offset, sigma = _least_squares(left, top)
        weight = 0.0
        reach = min(int(abs(offset) + 5 * sigma) + 1, (cells - 1) // 2)
        for x in range(-reach, reach + 1):
            fit = left[top] * math.exp(log_height - 0.5 * ((x - offset) / sigma) ** 2)
            if x:  # The top goes last, since the others are measured by it.
                share = min(fit, left[(top + x) % cells])
                left[(top + x) % cells] -= share
                weight += share / total
        weight, left[top] = weight + left[top] / total, 0.0
        found[count, 0], found[count, 1], found[count, 2] = weight, top + offset, sigma
        count, taken = count + 1, taken + weight
    if taken < 1 - 1e-9:
        spread = 0.0
        for i in range(cells):
            spread += left[i] / total * ((i - found[0, 1] + cells / 2) % cells - cells / 2) ** 2
        sigma = math.sqrt(spread / (1 - taken)) if count else float(cells)
        found[count, 0], found[count, 1], found[count, 2] = 1 - taken, found[0, 1], sigma + 1e-3
        count += 1
    return found[:count]


@helper
def _least_squares(prob: NDArray[np.float64], top: int) -> tuple[float, float, float]:
    """The Gaussian that minimizes the paper's error E over one peak, relative to its `top`."""
    cells, height = len(prob), prob[top]
    before, after = prob[top - 1] / height, prob[(top + 1) % cells] / height
    # The peak ends where it has died away, or where the next one rises.
    first, last = 0, 0
    while 1e-3 * height < prob[top + first - 1] < 1.2 * prob[top + first] and -first < cells // 3:
        first -= 1
    while (
        1e-3 * height < prob[(top + last + 1) % cells] < 1.2 * prob[(top + last) % cells]
        and last < cells // 3
    ):
        last += 1
    if last - first < 3:
        if min(before, after) < _EMPTY:  # A cell that no particle fell in says nothing of a slope.
            offset, sigma = (after - before) / (1 + before + after), 0.5
        else:  # Three parameters fit three cells exactly.
            offset, sigma = _through(math.log(before), 0.0, math.log(after))
        sigma = min(sigma, 1.0)
        return 0.5 * (offset / sigma) ** 2, offset, sigma

    offset, sigma, scale = 0.0, (last - first) / 6 + 0.3, 1.0
    for _ in range(30):  # Gauss-Newton, a parameter at a time: near the optimum they are apart.
        along, across, wider = 0.0, 0.0, 0.0
        norm_along, norm_across, norm_wider = 1e-12, 1e-12, 1e-12
        for x in range(first - 1, last + 2):
            z = (x - offset) / sigma
            bell = math.exp(-0.5 * z * z)
            error = (prob[(top + x) % cells] / height if first <= x <= last else 0) - scale * bell
            along, norm_along = along + error * bell, norm_along + bell**2
            across, norm_across = across + error * bell * z, norm_across + (bell * z) ** 2
            swell = bell * (z * z - 0.5)
            wider, norm_wider = wider + error * swell, norm_wider + swell**2
        shift = min(max(across / norm_across / scale, -0.5), 0.5)
        growth = min(max(wider / norm_wider / scale, -0.3), 0.3)
        offset = min(max(offset + shift * sigma, first), last)
        sigma = min(max(sigma * (1 + growth), 0.3), cells / 2)
        scale = max(scale * (1 - growth / 2) + along / norm_along, 0.1)
        if abs(shift) + abs(growth) < 1e-4:
            break
    return math.log(scale), offset, sigma


@kernel
def _half_width(components: NDArray[np.float64], noise: float) -> float:
    """The arc about the first mean that holds `COVERAGE` of the mixture, blurred by `noise`."""
    low, high = 0.0, 180.0
    for _ in range(16):
        middle, covered = (low + high) / 2, 0.0
        for m in range(len(components)):
            apart = abs((components[m, 1] - components[0, 1] + 180) % 360 - 180)
            scale = math.sqrt(2 * (components[m, 2] ** 2 + noise**2))
            for away in (apart, 360 - apart):
                inside = math.erf((middle - away) / scale) + math.erf((middle + away) / scale)
                covered += components[m, 0] * inside / 2
        low, high = (middle, high) if covered < COVERAGE else (low, middle)
    return high
