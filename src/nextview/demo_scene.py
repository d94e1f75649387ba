"""A bench of built-in parts under a wrist camera."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.view import View
from nextview.model import Model, enroll
from nextview.recognition.result import Result
from nextview.recognition.scene import Scene
from nextview.render.mesh import Mesh
from nextview.render.primitives import Color, box, cylinder, drilled_box, facing, lathe, turned
from nextview.render.raster import Camera, render
from nextview.sources.mesh import ELEVATIONS, Laid, Resting
from nextview.sources.subject import Subject

_SIDE, _FOCAL, _DISTANCE, _TABLE = 640, 900.0, 0.42, (206, 200, 188)
CAMERA = Intrinsics(_FOCAL, _FOCAL, (_SIDE - 1) / 2, (_SIDE - 1) / 2)
POSES = [
    View(a, e).to_camera_pose((0, 0, 0), _DISTANCE) for e in (35, 55) for a in range(0, 360, 30)
]
LAYOUT = (
    ("bracket", (70, 146, 226), 20, -0.06, -0.06),
    ("bracket-drilled", (226, 172, 66), 200, 0.06, 0.06),
    ("bushing", (200, 70, 60), 0, 0.07, -0.06),
    ("bracket-drilled", (90, 160, 100), 110, -0.06, 0.065),
)
"""Each part's label, paint, yaw and place."""


class Round(NamedTuple):
    frame: NDArray[np.uint8]
    found: list[Result]
    outlines: list[list[NDArray[np.float64]]]


def part(label: str, paint: Color = (128, 128, 128)) -> Mesh:
    """In meters. The brackets differ by a blind hole, which shows from one side."""
    wall = (
        drilled_box(36, 36, 12, 7, 9, paint)
        if label.endswith("drilled")
        else box(36, 36, 12, paint)
    )
    pieces = [
        box(40, 36, 10, paint).shifted(6),
        facing(wall, 180, 14, 18),
        cylinder(6, 22, paint).shifted(14, 8),
    ]
    if label == "bushing":
        pieces = [lathe([(22, 0), (22, 8), (14, 8), (14, 30), (8, 30), (8, 4)], paint, 48)]
    return Mesh.join(pieces).transformed(np.eye(3) / 1000)


def enroll_parts() -> Model:
    upright = [Resting("-Z down", 1.0, np.eye(3))]
    labels = dict.fromkeys(label for label, *_ in LAYOUT)
    return enroll(
        [
            Subject(name, name, list, partial(Laid, part(name), False, upright, ELEVATIONS))
            for name in labels
        ]
    )


def photograph(mesh: Mesh, world_from_camera: NDArray[np.float64]) -> NDArray[np.uint8]:
    rgba = render(mesh, Camera(world_from_camera, _FOCAL, _SIDE))
    share = rgba[..., 3:] / 255
    return np.rint(rgba[..., :3] * share + _TABLE * (1 - share)).astype(np.uint8)


def bench() -> Mesh:
    return Mesh.join(
        [turned(part(name, paint), yaw).shifted(x, y) for name, paint, yaw, x, y in LAYOUT]
    )


def look_over(model: Model) -> Iterator[Round]:
    scene, mesh, pose = Scene(model, intrinsics=CAMERA, reachable=POSES), bench(), POSES[0]
    for _ in range(scene.max_views):
        frame = photograph(mesh, pose)
        found = scene.observe(frame, at=pose)
        yield Round(frame, found, scene.outlines)
        if all(each.done for each in found):
            return
        pose = scene.next_view()
