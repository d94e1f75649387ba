"""A mesh at some place in a cluttered frame, and how well the frame bears that out."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.features.surface import Region, read
from nextview.geometry.crop_pose import degrees_between
from nextview.geometry.rigid import into
from nextview.imaging.canvas import Canvas, Window
from nextview.meshes.clutter.contours import Crop, Schedule, SizedPose, traced
from nextview.meshes.clutter.survey import Survey
from nextview.meshes.solid import Solid

ROUGH: Schedule = ((40, 3),)
CLOSE: Schedule = (60, 3), (90, 2)
FINE: Schedule = ((112, 3),)
MARGIN, WEIGHTS = 1.5, Path(__file__).with_name("hypotheses.json")
"""A crop's side over its part's length."""
_SAME_CROP, _SAME_REGION = 0.17, 0.04
_VERIFIED_AT, _OWN_COLOR = 60, 0.3
_SAME_DEGREES, _SAME_PLACE = 15.0, 0.2


class Shot:
    """A frame, where its camera stood, and the crops and regions that have been taken of it."""

    def __init__(self, canvas: Canvas, camera_pose: NDArray[np.float64]) -> None:
        assert canvas.camera is not None
        self.canvas, self.camera = canvas, canvas.camera
        self.camera_pose, self.eye = camera_pose, camera_pose[:3, 3]
        self.survey = Survey(canvas)
        self._crops: list[Crop] = []
        self._regions: list[tuple[Region, Crop]] = []

    def crop(self, window: Window) -> Crop:
        """An earlier one, if that is about the same."""
        for each in self._crops:
            if _miss(each.window, window) < _SAME_CROP:
                return each
        self._crops.append(Crop(self.canvas, window, self.camera_pose))
        return self._crops[-1]

    def region(self, window: Window) -> tuple[Region, Crop]:
        """With its crop. An earlier one mostly serves, as later frames move a detection little."""
        for region, crop in self._regions:
            if _miss(crop.window, window) < _SAME_REGION:
                return region, crop
        region = read(self.canvas, window, is_alone=False)
        self._regions.append((region, Crop(self.canvas, window, self.camera_pose)))
        return self._regions[-1]

    def pixels_of(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of (..., 3) in the world. Those that are not before the camera land far outside."""
        ahead = into(self.camera_pose, points)
        is_before = ahead[..., 2:] > np.abs(ahead[..., :2]).max(axis=-1, keepdims=True) / 2
        return np.where(is_before, self.camera.project(np.where(is_before, ahead, 1)), -1e6)

    def window(self, solid: Solid, pose: SizedPose, margin: float = MARGIN) -> Window | None:
        """Around a mesh; `None` unless its middle is near the frame."""
        shape = solid.shape.coarse
        points = pose.center + shape.diameter * pose.size * shape.vertices @ pose.rotation.T
        if (corners := self.camera.corners(into(self.camera_pose, points))) is None:
            return None
        low, high = corners
        rim, region = (high - low) / 4, self.canvas.region
        if (high - rim < region[:2]).any() or (low + rim > region[2:]).any():
            return None
        return self.canvas.window((*low, *high), margin)


def _miss(one: Window, other: Window) -> float:
    """Of the side that differs most, in lengths of the other."""
    return max(abs(a - b) for a, b in zip(one.box, other.box, strict=True)) / other.side


class Support(NamedTuple):
    """How one frame bears out a hypothesis."""

    crop: Crop
    cues: NDArray[np.float64]
    shown: NDArray[np.bool_]
    """The places of the crop that are under the mesh, and have the part's colors."""

    @classmethod
    def of(cls, solid: Solid, pose: SizedPose, crop: Crop) -> Support:
        lines = crop.lines(solid.shape, pose, _VERIFIED_AT)
        cues = crop.overlay(solid).cues(crop.crop_pose(solid.shape, pose))
        return cls(crop, np.r_[lines.cues, cues], lines.chances > _OWN_COLOR)

    @property
    def nats(self) -> float:
        """The log odds that the pose is right, among those that a search ends at."""
        return float(self.cues @ weights().cues + weights().offset)


class Hypothesis(NamedTuple):
    solid: Solid
    pose: SizedPose
    supports: dict[Shot, Support]
    """In the frames that show it."""
    evidence: float
    """The log odds from those frames."""
    resting: float = 0.0
    """The nats for how it stands on the table."""

    @property
    def nats(self) -> float:
        return self.evidence + self.resting

    @property
    def eye(self) -> NDArray[np.float64]:
        """Where the first frame that shows it was taken."""
        return next(iter(self.supports)).eye

    @classmethod
    def traced(
        cls, solid: Solid, start: SizedPose, shot: Shot, crop: Crop, schedule: Schedule
    ) -> Hypothesis:
        pose = traced(solid.shape, start, [crop], schedule)
        support = Support.of(solid, pose, crop)
        return cls(solid, pose, {shot: support}, support.nats)

    def is_like(self, other: Hypothesis, seen_from: NDArray[np.float64]) -> bool:
        """Whether the two would look about the same from there."""
        if self.solid is not other.solid:
            return False
        one, two = self.pose.center - seen_from, other.pose.center - seen_from
        squared_miss = one @ one - (one @ two) ** 2 / (two @ two)
        if squared_miss > (_SAME_PLACE * self.solid.shape.diameter) ** 2:
            return False
        turns = degrees_between(self.pose.rotation @ self.solid.symmetries, other.pose.rotation)
        return bool(turns.min() < _SAME_DEGREES)


def distinct(hypotheses: Sequence[Hypothesis], seen_from: NDArray[np.float64]) -> list[Hypothesis]:
    """The best first."""
    kept: list[Hypothesis] = []
    for hypothesis in sorted(hypotheses, key=lambda each: -each.nats):
        if not any(hypothesis.is_like(each, seen_from) for each in kept):
            kept.append(hypothesis)
    return kept


class Weights(NamedTuple):
    """What `benchmarks.fit.clutter` fits to real photos."""

    cues: Sequence[float]
    offset: float
    presence: Sequence[float]
    bend: float


@cache
def weights() -> Weights:
    return Weights(**json.loads(WEIGHTS.read_bytes()))
