"""The one rule for how much a frame repeats earlier ones, whose errors it then shares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.evidence.observation import Observation
from nextview.geometry.rigid import degrees_apart
from nextview.geometry.view import View
from nextview.imaging.frame import Frame
from nextview.inference.evidence import SHARED_DEGREES, FrameQuality

_GLANCE, _NOISE = (16, 16), 10.0
"""A thumbnail's size, and the gray levels by which noise, and its effect on a box, change it."""


class Seen(NamedTuple):
    """An observation, and where it was made, as far as that is known."""

    observation: Observation
    view: View | None
    ray: NDArray[np.float64] | None
    """From the camera to the part, in the world."""

    @classmethod
    def of(cls, observation: Observation, frame: Frame) -> Seen:
        if frame.pose is None or frame.camera is None:
            return cls(observation, frame.view, None)
        (ray,) = frame.camera.rays([np.reshape(observation.box, (2, 2)).mean(axis=0)])
        return cls(observation, frame.view, frame.pose[:3, :3] @ ray)

    def pictures_apart(self, other: Seen) -> float:
        """Squared; 0 for two frames of a camera before which nothing has moved."""
        one, two = (
            cv2.resize(each.observation.picture, _GLANCE, interpolation=cv2.INTER_AREA)[..., :3]
            for each in (self, other)
        )
        return max(float(cv2.absdiff(one, two).max()) / _NOISE - 1, 0) ** 2

    def degrees_to(self, other: Seen) -> float | None:
        if self.view and other.view:
            return self.view.degrees_to(other.view)
        if self.ray is None or other.ray is None:
            return None
        return float(degrees_apart(self.ray, other.ray))


def freshness(new: Seen, earlier: Sequence[Seen]) -> tuple[float, float]:
    """How far its place is new, which all that it says is weighed by; and how far its look is.

    A round part looks the same from every place, yet each shows that there is no mark. Where the
    place is not known, only the picture can tell that it is another.
    """
    places, alike = [], (FrameQuality.OK, new.observation.quality)
    for each in earlier:
        if each.observation.quality in alike:  # A failed frame may be taken again.
            degrees = new.degrees_to(each)
            places.append(
                new.pictures_apart(each) if degrees is None else (degrees / SHARED_DEGREES) ** 2
            )
    looks = [new.observation.apart(each.observation) for each in earlier]
    return fresh_share(places), fresh_share(looks)


def fresh_share(squared_distances: Sequence[float]) -> float:
    """1 if all are far, and about 0 if one is a repeat. Errors are shared within about 1."""
    return 1 / (1 + sum(1 / math.expm1(min(each, 50) + 1e-3) for each in squared_distances))
