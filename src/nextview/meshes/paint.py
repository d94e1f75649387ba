"""Whether a frame shows a textured mesh's colors, under some lamp and exposure."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from nextview.features.surface import MAP_SIDE, Region
from nextview.geometry.crop_pose import CropPose
from nextview.render.shape import Shape
from nextview.render.surface import MASK, NORMAL, color_layers

_SIDE = MAP_SIDE // 2
_MEAN_SIGMAS, _STRAY_SIGMA, _TAIL = (0.06, 0.3, 0.45), 0.09, 6.0
"""By which another lamp and camera change the hue, the vividness and the lightness."""
_MATCHED, _PATTERN_WEIGHT, _FAINT, _BY_CHANCE = 2.5, 8.0, 0.14, 0.45


class ColorMisfit(NamedTuple):
    hue: float
    """The angle between the mean colors, as a distance."""
    vividness: float
    """The log of the frame's saturation over the mesh's. Gloss and haze lower it."""
    lightness: float
    pattern: float
    """The strength of the mesh's pattern."""
    found: float
    """Its correlation with the frame's."""
    stray: float
    """The strength of the hues in the frame that the mesh does not explain."""


def color_misfit(region: Region, shape: Shape, crop_pose: CropPose) -> ColorMisfit | None:
    maps = shape.bare.drawn(crop_pose, _SIDE)
    own = cv2.resize(region.central, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    both = cv2.erode((np.minimum(maps[..., MASK], own) > 0.5).view(np.uint8), np.ones((2, 2))) > 0
    if both.sum() < 12:
        return None
    photo = cv2.resize(region.rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    pictures, mask = (photo, shape.colors(crop_pose, _SIDE)), both.astype(np.float32)
    seen, drawn = (
        (cv2.GaussianBlur(color_layers(rgb, mask), (0, 0), 0.9))[both]
        / cv2.GaussianBlur(mask, (0, 0), 0.9)[both, None]
        for rgb in pictures
    )
    hues = [complex(*each[:, 1:].mean(axis=0)) for each in (seen, drawn)]
    product = hues[0] * hues[1].conjugate()
    # A lamp shades by the normal and falls off across the part.
    lamp = np.column_stack([maps[both][:, NORMAL], *np.nonzero(both), np.ones(len(seen))])
    seen, drawn = (each - lamp @ np.linalg.lstsq(lamp, each)[0] for each in (seen, drawn))
    gain = np.clip(np.vdot(seen, drawn) / (np.vdot(drawn, drawn) + 1e-6), 0, 1.5)
    return ColorMisfit(
        math.sqrt(2 * max(abs(product) - product.real, 0)),
        float(np.log((abs(hues[0]) + 0.15) / (abs(hues[1]) + 0.15))),
        float(np.log((pictures[0][both].mean() + 20) / (pictures[1][both].mean() + 20))),
        float(np.sqrt(np.square(drawn).sum(axis=1).mean())),
        float(np.vdot(seen, drawn) / (np.linalg.norm(seen) * np.linalg.norm(drawn) + 1e-6)),
        float(np.sqrt(np.square(seen - gain * drawn)[:, 1:].sum(axis=1).mean())),
    )


def color_evidence(region: Region, shape: Shape, crop_pose: CropPose) -> float:
    """The nats for the mesh's colors over any others."""
    if (misfit := color_misfit(region, shape, crop_pose)) is None:
        return 0.0
    mean = np.square(np.divide(misfit[:3], _MEAN_SIGMAS)).sum() + (misfit.stray / _STRAY_SIGMA) ** 2
    shown = misfit.pattern**2 / (misfit.pattern**2 + _FAINT**2)
    return float(
        _MATCHED
        - _TAIL * np.log1p(mean / (2 * _TAIL))
        + _PATTERN_WEIGHT * shown * (misfit.found - _BY_CHANCE)
    )
