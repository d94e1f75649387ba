"""Rendered parts on one fixed camera, and whole runs on them."""

import numpy as np

import nextview
from nextview import Recognizer, View
from nextview.geometry.angles import turn
from nextview.render.mesh import Mesh
from nextview.render.primitives import box, cylinder, facing, turned
from nextview.rigs.loop import steps
from nextview.rigs.virtual import VirtualRig, photographed

CAMERA = {"size": 160, "field": 130}
FIRST = View(0, 25)
POSES = (7.0, 63.5, 118.0, 184.5, 251.0, 303.5, 358.5)
"""Between the enrolled views, and on the seam."""
BLUE, RED, YELLOW = (70, 146, 226), (226, 52, 44), (226, 172, 66)


def shot(meshes, step=10, **camera):
    return [photographed(mesh, label, step, **CAMERA | camera) for label, mesh in meshes.items()]


def enrolled(meshes, step=10, **options):
    return nextview.enroll(shot(meshes, step), **options)


def rig(mesh, azimuth=0.0, **camera):
    """With other sensor noise than at enrollment."""
    return VirtualRig(mesh, azimuth=azimuth, **CAMERA | {"seed": 1 + int(azimuth)} | camera)


def frame(mesh, azimuth=0.0, **camera):
    return rig(mesh, azimuth, **camera).grab()


def results(model, table, first=FIRST, at_least=1, **options):
    recognizer = Recognizer(model, **options)
    return [step.result for step in steps(recognizer, table, first, at_least=at_least)]


def verdict(model, mesh, azimuth=123.4, **options):
    return results(model, rig(mesh, azimuth), **options)[-1]


def verdicts(model, meshes, poses=POSES, put=rig, **options):
    """The last result for each (label, pose)."""
    return {
        (label, pose): results(model, put(mesh, pose), **options)[-1]
        for label, mesh in meshes.items()
        for pose in poses
    }


def wrong(outcomes):
    return {key: got.label for key, got in outcomes.items() if got.label not in (None, key[0])}


def missed(outcomes):
    return {
        key: (str(got.status), got.best_guess, round(got.probability, 3))
        for key, got in outcomes.items()
        if got.label != key[0]
    }


def pose_error(result, azimuth):
    return float(np.abs(turn(np.array(result.equivalent_azimuths), azimuth)).min())


def half_width(result):
    return (result.azimuth_interval[1] - result.azimuth_interval[0]) / 2


def bracket(color=BLUE):
    """No turn makes it its own mirror image."""
    return Mesh.join(
        [
            box(64, 40, 12, color),
            box(14, 40, 46, color).shifted(-25),
            cylinder(8, 30, color).shifted(18, 10),
        ]
    )


def star(order):
    """Looks the same `order` times in a turn, or always if that is 0."""
    hub = [cylinder(24, 30, BLUE, 120), cylinder(12, 48, YELLOW, 120)]
    arm = facing(box(14, 14, 24, RED), 0, 18, 15)
    return Mesh.join(hub + [turned(arm, 360 * i / order) for i in range(order)])


class Altered:
    """A rig whose frames pass through `change(frame, number)`."""

    def __init__(self, table, change):
        self.move, self._grab, self._change, self._taken = table.move, table.grab, change, 0

    def grab(self):
        self._taken += 1
        return self._change(self._grab(), self._taken)


class ByHand:
    """A rig whose every turn misses by a normal error, and the errors add up."""

    def __init__(self, table, sigma, seed):
        self.grab, self._move, self._sigma = table.grab, table.move, sigma
        self._rng, self._slip = np.random.default_rng(seed), None

    def move(self, view):
        self._slip = 0.0 if self._slip is None else self._slip + self._rng.normal(0, self._sigma)
        self._move(View(view.azimuth + self._slip, view.elevation))
