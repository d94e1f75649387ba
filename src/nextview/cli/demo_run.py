"""The whole job on built-in parts: no files, camera or network."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextview import Model, Recognizer, Result, View, enroll
from nextview.render.mesh import Mesh
from nextview.rigs.loop import steps
from nextview.rigs.virtual import VirtualRig, photographed

_STEP = 10.0
_FIELD = 125.0
"""Millimeters across the frame: one camera sees all parts."""
_OFF_CENTER = (3.0, -2.0)


@dataclass(frozen=True, eq=False)
class Moment:
    """What the recognizer saw and thought at one view."""

    view: View
    frame: NDArray[np.uint8]
    result: Result
    pose: NDArray[np.float64]
    """The belief over azimuths, which divide a turn evenly from 0."""
    scores: dict[View, float]
    """The planner's score of each move. Empty once the result is done."""


def enroll_parts(parts: dict[str, Mesh], *, progress: bool = True) -> Model:
    """From one turn of photos each, taken on the virtual rig."""
    subjects = [photographed(mesh, label, _STEP, field=_FIELD) for label, mesh in parts.items()]
    return enroll(subjects, progress=progress)


def put_down(part: Mesh, azimuth: float) -> VirtualRig:
    """The rig with this part on it, a little off center and with new sensor noise."""
    return VirtualRig(part, azimuth=azimuth, field=_FIELD, offset=_OFF_CENTER, seed=1)


def recognize(model: Model, rig: VirtualRig) -> Iterator[Moment]:
    recognizer = Recognizer(model)
    for step in steps(recognizer, rig, View(0)):
        views = [] if step.result.done else recognizer.reachable_views()
        scores = dict(zip(views, recognizer.scores(views).tolist(), strict=True)) if views else {}
        pose = recognizer.belief.prob.sum(axis=(0, 1))
        yield Moment(step.view, np.asarray(step.frame), step.result, pose, scores)


def templates(part: Mesh) -> list[NDArray[np.uint8]]:
    """The part from the front and from behind, where the built-in ones differ."""
    return [
        VirtualRig(part, azimuth=side, backdrop=(255,) * 3, noise=0).grab() for side in (15, 195)
    ]
