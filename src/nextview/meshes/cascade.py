"""From many rough proposals to a few aligned meshes, on ever finer maps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.crop_pose import CropPose, degrees_between
from nextview.meshes.align import Target
from nextview.meshes.proposals import Proposals
from nextview.render.shape import Shape

_PROPOSALS, _MOST_SHAPES, _MOST_OF_ONE = 110, 32, 16
_STAGES = (2, 8, 2.6, 5), (1, 6, 1, 3), (0, 4, 1, 3)
"""The level of detail, the steps taken there, and how many go on: for each one wanted, and
of one shape."""
_SAME_POSE = 8.0


class Aligned(NamedTuple):
    shape: int
    crop_pose: CropPose
    cost: float = 0.0


Symmetries = Callable[[int], NDArray[np.float64]]


def proposed(
    proposals: Proposals, symmetries: Symmetries, shapes: Sequence[int] = ()
) -> list[Aligned]:
    """For `shapes`, or the nearest. The nearer a shape, the more of its poses are tried."""
    ranked = list(shapes) or proposals.nearest(_MOST_SHAPES)
    shares = 1 / (np.arange(len(ranked)) + 4)
    counts = np.minimum(np.ceil(_PROPOSALS * shares / shares.sum()), _MOST_OF_ONE).astype(int)
    return [
        Aligned(shape, crop_pose)
        for shape, count in zip(ranked, counts.tolist(), strict=True)
        for crop_pose in proposals.of(shape, count, symmetries(shape))
    ]


def refined(
    target: Target,
    starts: Iterable[Aligned],
    shape_of: Callable[[int], Shape],
    symmetries: Symmetries,
    most: int = 14,
) -> list[Aligned]:
    """The best first."""
    fits = list(starts)
    for level, steps, share, most_of_one in _STAGES:
        moved = (
            Aligned(fit.shape, *target.align(shape_of(fit.shape), fit.crop_pose, level, steps))
            for fit in fits
        )
        kept: dict[int, list[Aligned]] = defaultdict(list)
        fits = []
        for fit in sorted(moved, key=lambda fit: fit.cost):
            own = kept[fit.shape]
            if len(fits) < share * most and len(own) < most_of_one:
                copies = fit.crop_pose.rotation @ symmetries(fit.shape)
                if all(
                    degrees_between(copies, each.crop_pose.rotation).min() > _SAME_POSE
                    for each in own
                ):
                    own.append(fit)
                    fits.append(fit)
    return fits
