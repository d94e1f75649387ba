"""Whether an object has its enrolled color. The backdrop shows whether the lamp has changed.

Nobody says what has changed since enrollment, so the likelihood is a mixture of three cases: the
same camera and backdrop, another camera, and another backdrop. In each the lamp may differ too.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from nextview.imaging.alignment import Light
from nextview.imaging.patch import Patch
from nextview.kernels import helper, kernel

SHADE_ACCIDENT = 1.5
"""Nats by which two photos of one shade may differ."""
_CHANCES = (0.75, 0.15, 0.1)
# Standard deviations of log gains, along brightness, saturation and hue.
_LAMP = (0.6, 0.15, 0.15)
_BACKDROP = (1.7, 0.45, 0.45)
_SAME_RIG_ERROR = (0.05, 0.008, 0.008)
_OTHER_CAMERA_ERROR = (0.4, 0.03, 0.03)
_OTHER_CURVE = 0.2
"""The share by which another camera's tone curve changes an object's saturation."""
_NONLINEAR = 0.2
"""The share of a lamp's change by which object and backdrop may follow it differently."""
_GRAY_LEVELS = 1.5
"""By which a mean color is off, whatever the number of pixels."""
_CLIPPED, _CLIPPING_ERROR = 246, 0.05
_TAILS = 10.0
"""The degrees of freedom of each Student's t."""


class ColorFit(NamedTuple):
    """Log-likelihoods, over that of a perfect fit."""

    shade: float
    tint: float
    """The same without brightness, which a lamp's place changes too much to refuse an object by."""


def color_fit(frame: Patch, reference: Patch, light: Light) -> ColorFit:
    backdrops = np.array([frame.backdrop, reference.backdrop]) + _GRAY_LEVELS
    return ColorFit(*_nats(light.gains, light.levels + _GRAY_LEVELS, *backdrops))


@kernel
def _nats(
    gains: np.ndarray, levels: np.ndarray, now: np.ndarray, then: np.ndarray
) -> tuple[float, float]:
    axes, saturation = _axes(np.log(levels + 10))
    own_errors = _errors(levels, levels * np.exp(np.maximum(gains, 0)))
    errors = _errors(np.minimum(now, then), np.maximum(now, then))
    # For each case: its chance given the backdrop, and on each axis how well it fits the object.
    chances, fits, peaks = np.array(_CHANCES), np.empty((3, 3)), np.empty((3, 3))
    for axis in range(3):
        own, backdrop = (axes[axis] * gains).sum(), (axes[axis] * np.log(now / then)).sum()
        own_error, error = (axes[axis] ** 2 * own_errors).sum(), (axes[axis] ** 2 * errors).sum()
        lamp, curve = _LAMP[axis] ** 2, (_OTHER_CURVE * saturation * (axis == 1)) ** 2
        share = lamp / (lamp + error)
        left = own - share * backdrop
        unknown = own_error + share * error + (_NONLINEAR * backdrop) ** 2
        cases = (
            (left, unknown + _SAME_RIG_ERROR[axis] ** 2, lamp),
            (left, unknown + _OTHER_CAMERA_ERROR[axis] ** 2 + curve, lamp),
            (own, own_error + lamp + curve, _BACKDROP[axis] ** 2),
        )
        for case, (miss, variance, spread) in enumerate(cases):
            chances[case] *= _density(backdrop, spread + error)
            fits[axis, case], peaks[axis, case] = _density(miss, variance), _density(0, variance)
    fit, peak = chances * fits[1] * fits[2], chances * peaks[1] * peaks[2]
    return math.log((fit * fits[0]).sum() / (peak * peaks[0]).sum()), math.log(
        fit.sum() / peak.sum()
    )


@helper
def _errors(least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """The variances of log gains between colors in this range."""
    return (_GRAY_LEVELS / least) ** 2 + _CLIPPING_ERROR**2 * (most > _CLIPPED)


@helper
def _axes(log_color: np.ndarray) -> tuple[np.ndarray, float]:
    """Rows of brightness, saturation and hue for this color, and how saturated it is."""
    red, green, blue = log_color - log_color.mean() + np.array([1e-6, 0, -1e-6])
    saturation, third = math.sqrt(red**2 + green**2 + blue**2), math.sqrt(1 / 3)
    hue = third * (blue - green), third * (red - blue), third * (green - red)
    gray = third * saturation
    return np.array(((gray, gray, gray), (red, green, blue), hue)) / saturation, saturation


@helper
def _density(miss: float, variance: float) -> float:
    return (1 + miss**2 / (_TAILS * variance)) ** (-(_TAILS + 1) / 2) / math.sqrt(variance)
