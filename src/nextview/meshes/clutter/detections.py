"""The objects in clutter: each hypothesis is tried in all frames, and those at a place compete."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nextview.geometry.crop_pose import degrees_between
from nextview.meshes.clutter.contours import SizedPose, traced
from nextview.meshes.clutter.hypotheses import CLOSE, FINE, Hypothesis, Shot, Support, weights
from nextview.meshes.clutter.patch_templates import patch_templates_of
from nextview.meshes.clutter.search import hypotheses_in
from nextview.meshes.clutter.table import Rests, Table
from nextview.meshes.mesh_set import MeshSet
from nextview.meshes.solid import Solid

_HIDDEN, _UNSOUGHT = 0.3, 3.5
"""The chance that a frame hides a part; and how much rarer a fit is where none was searched for."""
_FRESH = 0.6
"""What resembles a mesh in one frame does so in the next too."""
_WORTH_TRYING, _MOST_HYPOTHESES = -6.5, 4
_SIZES, _USUAL_SIZE, _SIZE_WEIGHT = np.geomspace(0.6, 1.6, 99), 0.05, 0.015
_NEAR, _SAME_DEGREES = 0.5, 25.0
_OVERLAP, _BEFORE = 0.5, 0.3


class Detection(NamedTuple):
    hypotheses: list[Hypothesis]
    """The best first."""

    @property
    def leader(self) -> Hypothesis:
        return self.hypotheses[0]

    def presence(self, known: float = 1.0) -> float:
        """The log odds that the leader's mesh is there, however turned."""
        fitted, leader = weights(), self.leader
        linear = float(np.dot(fitted.presence, (leader.evidence, leader.resting, known, 1)))
        return linear + fitted.bend * max(linear, 0)


class Detections(NamedTuple):
    rests: Mapping[Solid, Rests]
    shots: tuple[Shot, ...] = ()
    found: Sequence[Detection] = ()
    """The likeliest first."""

    @classmethod
    def none_of(cls, meshes: MeshSet) -> Detections:
        return cls({solid: Rests.of(meshes.faces_of(i)) for i, solid in enumerate(meshes.solids)})

    def after(self, shot: Shot) -> Detections:
        shots = *self.shots, shot
        hypotheses = hypotheses_in(
            shot, self.shots, self.rests, [each.leader for each in self.found]
        )
        if self.shots:
            hypotheses = _in_all(
                [*(g for each in self.found for g in each.hypotheses), *hypotheses], shots
            )
        table = Table([each.leader for each in _grouped(hypotheses)], self.rests, shot.eye)
        hypotheses = [
            each._replace(resting=table.nats(each.solid, each.pose)) for each in hypotheses
        ]
        return Detections(self.rests, shots, _grouped(hypotheses))


def _in_all(hypotheses: Sequence[Hypothesis], shots: Sequence[Shot]) -> list[Hypothesis]:
    joined: list[Hypothesis] = []
    for hypothesis in sorted(hypotheses, key=lambda each: -each.nats):
        if hypothesis.nats > _WORTH_TRYING and not any(
            all(s in each.supports and hypothesis.is_like(each, s.eye) for s in hypothesis.supports)
            for each in joined
        ):
            joined.append(_joined(hypothesis, _start(hypothesis, hypotheses, shots), shots))
    return joined


def _joined(hypothesis: Hypothesis, pose: SizedPose, shots: Sequence[Shot]) -> Hypothesis:
    """Traced in all the frames that show it."""
    solid, supports = hypothesis.solid, hypothesis.supports
    windows = {shot: shot.window(solid, pose) for shot in shots}
    crops = {shot: shot.crop(window) for shot, window in windows.items() if window}
    in_view = len(crops)
    for schedule in ((40, 2), *CLOSE), FINE:
        if len(crops) < 2:
            break
        pose = traced(solid.shape, pose, list(crops.values()), schedule)
        supports = {shot: Support.of(solid, pose, crop) for shot, crop in crops.items()}
        crops = {
            shot: crops[shot] for shot in crops if _worth(supports[shot]) > math.log(1.3 * _HIDDEN)
        }
    alone = max(each.nats for each in hypothesis.supports.values())
    alone += max(in_view - 1, 0) * math.log(_HIDDEN)
    if len(crops) < 2:
        return hypothesis._replace(evidence=alone) if len(hypothesis.supports) == 1 else hypothesis
    best, *others = sorted((supports[shot] for shot in crops), key=lambda each: -each.nats)
    evidence = (
        best.nats + _FRESH * sum(map(_worth, others)) + (in_view - len(crops)) * math.log(_HIDDEN)
    )
    if evidence < alone and len(hypothesis.supports) == 1:
        return hypothesis._replace(evidence=alone)
    # A sure match at another size is a larger or smaller copy, and stays a detection.
    evidence = max(
        evidence - 2 * math.log1p((math.log(pose.size) / _USUAL_SIZE) ** 2),
        min(supports[s].nats for s in crops),
    )
    return Hypothesis(solid, pose, {shot: supports[shot] for shot in crops}, evidence)


def _worth(support: Support) -> float:
    """The nats from a frame in which a hypothesis from another one was tried."""
    return float(np.logaddexp(math.log(_HIDDEN), math.log(1 - _HIDDEN) + support.nats + _UNSOUGHT))


def _start(
    hypothesis: Hypothesis, others: Sequence[Hypothesis], shots: Sequence[Shot]
) -> SizedPose:
    """One frame cannot tell a far part from a large one, so the others choose among those."""
    if len(hypothesis.supports) > 1:
        return hypothesis.pose
    eye, (rotation, center, _) = hypothesis.eye, hypothesis.pose
    meetings = (
        _meeting(hypothesis, each)
        for each in others
        if each.solid is hypothesis.solid and each.nats > 0
    )
    size = next(filter(None, meetings), None) or _likeliest_size(hypothesis, shots)
    return SizedPose(rotation, eye + size * (center - eye), size)


def _meeting(one: Hypothesis, other: Hypothesis) -> float | None:
    """The size at which hypotheses from two places would be the same, if there is one."""
    baseline, diameter = other.eye - one.eye, one.solid.shape.diameter
    closing = one.pose.center - one.eye - (other.pose.center - other.eye) / other.pose.size
    size = float(baseline @ closing / (closing @ closing + 1e-12))
    turns = degrees_between(one.pose.rotation @ one.solid.symmetries, other.pose.rotation)
    is_near = np.linalg.norm(size * closing - baseline) < _NEAR * diameter * size
    has_parallax = np.linalg.norm(closing) > diameter
    return size if is_near and has_parallax and turns.min() < _SAME_DEGREES else None


def _likeliest_size(hypothesis: Hypothesis, shots: Sequence[Shot]) -> float:
    (own,), (rotation, center, _) = hypothesis.supports, hypothesis.pose
    templates, eye = patch_templates_of(hypothesis.solid), own.eye
    scores = -_SIZE_WEIGHT * np.log1p((np.log(_SIZES) / _USUAL_SIZE) ** 2)
    for shot in shots:
        if shot is not own:
            (patches,) = templates.nearest(shot.camera_pose[:3, :3].T @ rotation, 1)
            points = (
                center + hypothesis.solid.shape.diameter * templates.points[patches] @ rotation.T
            )
            pixels = shot.pixels_of(eye + _SIZES[:, None, None] * (points - eye))
            scores += shot.survey.likeness(templates, patches, pixels)
    return float(_SIZES[np.convolve(scores - scores.min(), (1, 2, 1), "same").argmax()])


def _grouped(hypotheses: Sequence[Hypothesis]) -> list[Detection]:
    detections: list[Detection] = []
    for hypothesis in sorted(hypotheses, key=lambda each: -each.nats):
        if rival := next((each for each in detections if _compete(hypothesis, each.leader)), None):
            is_new = not any(hypothesis.is_like(each, hypothesis.eye) for each in rival.hypotheses)
            if is_new and len(rival.hypotheses) < _MOST_HYPOTHESES:
                rival.hypotheses.append(hypothesis)
        else:
            detections.append(Detection([hypothesis]))
    return detections


def _compete(hypothesis: Hypothesis, better: Hypothesis) -> bool:
    """Whether both claim the same room, or the same pixels with neither surely before the other."""
    lengths = [each.solid.shape.diameter * each.pose.size for each in (hypothesis, better)]
    apart = float(np.linalg.norm(hypothesis.pose.center - better.pose.center))
    if apart < _BEFORE * min(lengths) / 2:
        return True
    if (
        hypothesis.nats > 0
        and apart > _BEFORE * sum(lengths)
        and hypothesis.solid is not better.solid
    ):
        return False
    shares = [
        max(_share(hypothesis, better, shot), _share(better, hypothesis, shot))
        if shot in better.supports
        else 0
        for shot in hypothesis.supports
    ]
    return bool(np.mean(shares) > _OVERLAP)


def _share(one: Hypothesis, other: Hypothesis, shot: Shot) -> float:
    """Of what a frame shows of one, how much is also claimed by the other."""
    (first, _, own), (second, _, claimed) = one.supports[shot], other.supports[shot]
    if not first.window.meets(second.window):
        return 0.0
    side = len(own)
    places = (np.argwhere(own[::3, ::3])[:, ::-1] * 3 + 0.5) / side - 0.5
    rays = np.column_stack([places, np.full(len(places), first.focal)])
    rays = rays @ first.lens[:3, :3].T @ second.lens[:3, :3]
    cells = np.floor((rays[:, :2] / rays[:, 2:] * second.focal + 0.5) * side).astype(int)
    columns, rows = cells[((cells >= 0) & (cells < side)).all(axis=1)].T
    return claimed[rows, columns].sum() / (len(places) + 1)
