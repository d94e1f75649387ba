"""A mesh at some place in a cluttered frame, and how well the frame bears that out."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.checking.tracing import Crop, Lie, Plan, traced
from nextview.geometry.placing import degrees_between
from nextview.geometry.rigid import into
from nextview.imaging.canvas import Canvas, Window
from nextview.matching.solid import Solid
from nextview.matching.spotting import Survey

ROUGH: Plan = ((40, 3),)
CLOSE: Plan = (60, 3), (90, 2)
FINE: Plan = ((112, 3),)
MARGIN, WEIGHTS = 1.5, Path(__file__).with_name("guesses.json")
"""A crop's side over its part's length."""
_SAME_WINDOW, _JUDGED_AT, _OWN_COLOR = 0.17, 60, 0.3
_SAME_DEGREES, _SAME_PLACE = 15.0, 0.2


class Shot:
    """A frame, where its camera stood, and the crops that have been taken of it."""

    def __init__(self, canvas: Canvas, pose: NDArray[np.float64]) -> None:
        assert canvas.camera is not None
        self.canvas, self.pose, self.camera = canvas, pose, canvas.camera
        self.survey = Survey(canvas)
        self._crops: list[Crop] = []

    def crop(self, window: Window) -> Crop:
        """An earlier one, if that is about the same."""
        for each in self._crops:
            misses = (abs(a - b) for a, b in zip(each.window.box, window.box, strict=True))
            if max(misses) < _SAME_WINDOW * window.side:
                return each
        self._crops.append(Crop(self.canvas, window, self.pose))
        return self._crops[-1]

    def pixels_of(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of (..., 3) in the world. Those that are not before the camera land far outside."""
        ahead = into(self.pose, points)
        is_before = ahead[..., 2:] > np.abs(ahead[..., :2]).max(axis=-1, keepdims=True) / 2
        return np.where(is_before, self.camera.project(np.where(is_before, ahead, 1)), -1e6)

    def window(self, solid: Solid, lie: Lie, margin: float = MARGIN) -> Window | None:
        """Around a mesh; `None` unless its middle is near the frame."""
        shape = solid.shape.coarse
        points = into(
            self.pose, lie.center + shape.diameter * lie.size * shape.vertices @ lie.rotation.T
        )
        if (points[:, 2] < 0.5 * np.linalg.norm(points, axis=1)).any():
            return None
        pixels = self.camera.project(points)
        low, high = pixels.min(axis=0), pixels.max(axis=0)
        rim, region = (high - low) / 4, self.canvas.region
        if (high - rim < region[:2]).any() or (low + rim > region[2:]).any():
            return None
        return self.canvas.window((*low, *high), margin)


class Sight(NamedTuple):
    """Of a guess, in one frame."""

    crop: Crop
    signs: NDArray[np.float64]
    shown: NDArray[np.bool_]
    """The places of the crop that are under the mesh, and have the part's colors."""

    @classmethod
    def of(cls, solid: Solid, lie: Lie, crop: Crop) -> Sight:
        lines = crop.lines(solid.shape, lie, _JUDGED_AT)
        signs = crop.likeness(solid).signs(crop.placing(solid.shape, lie))
        return cls(crop, np.r_[lines.signs, signs], lines.chances > _OWN_COLOR)

    @property
    def nats(self) -> float:
        """The log odds that the pose is right, among those that a search ends at."""
        return float(self.signs @ weights().signs + weights().offset)


class Guess(NamedTuple):
    solid: Solid
    lie: Lie
    sights: dict[Shot, Sight]
    """In the frames that show it."""
    evidence: float
    """The log odds from those frames."""
    resting: float = 0.0
    """The nats for how it stands on the table."""

    @property
    def nats(self) -> float:
        return self.evidence + self.resting

    @classmethod
    def traced(cls, solid: Solid, start: Lie, shot: Shot, crop: Crop, plan: Plan) -> Guess:
        lie = traced(solid.shape, start, [crop], plan)
        sight = Sight.of(solid, lie, crop)
        return cls(solid, lie, {shot: sight}, sight.nats)

    def is_like(self, other: Guess, seen_from: NDArray[np.float64]) -> bool:
        """Whether the two would look about the same from there."""
        if self.solid is not other.solid:
            return False
        one, two = self.lie.center - seen_from, other.lie.center - seen_from
        if (
            one @ one - (one @ two) ** 2 / (two @ two)
            > (_SAME_PLACE * self.solid.shape.diameter) ** 2
        ):
            return False
        turns = degrees_between(self.lie.rotation @ self.solid.symmetries, other.lie.rotation)
        return bool(turns.min() < _SAME_DEGREES)


def distinct(guesses: Sequence[Guess], seen_from: NDArray[np.float64]) -> list[Guess]:
    """The best first."""
    kept: list[Guess] = []
    for guess in sorted(guesses, key=lambda each: -each.nats):
        if not any(guess.is_like(each, seen_from) for each in kept):
            kept.append(guess)
    return kept


class Weights(NamedTuple):
    """What `benchmarks.fit.clutter` fits to real photos."""

    signs: Sequence[float]
    offset: float
    presence: Sequence[float]
    bend: float


@cache
def weights() -> Weights:
    return Weights(**json.loads(WEIGHTS.read_bytes()))
