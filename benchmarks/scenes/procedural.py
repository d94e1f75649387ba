"""Any number of distinct objects, each a few random solids drawn from its number."""

from __future__ import annotations

from functools import partial

import numpy as np

from benchmarks.scenes.rendered import virtual_rig
from benchmarks.scenes.scene import Episode, Scene, Targets
from nextview.geometry.view import View
from nextview.render.mesh import Mesh
from nextview.render.primitives import ball, box, cylinder, lathe, turned
from nextview.rigs.virtual import photographed
from nextview.sources.subject import Subject

FIELD = 100
SIZE = 96
"""Of a frame, in pixels. Small, because 10,000 objects take 360,000 of them."""


def solid(number: int) -> Mesh:
    rng = np.random.default_rng([number, 2])

    def color() -> tuple[int, int, int]:
        return tuple(rng.integers(20, 200, 3).tolist())

    base = rng.uniform((35, 35, 8), (60, 60, 22))
    pieces = [box(*base, color())]
    for _ in range(rng.integers(3, 6)):
        radius, height = rng.uniform(5, 13), rng.uniform(12, 40)
        piece = (
            partial(box, 2 * radius, rng.uniform(8, 30), height),
            partial(cylinder, radius, height, sides=12),
            partial(lathe, [(radius, 0), (radius / 4, height)], sides=12),
            partial(ball, radius, sides=10),
        )[rng.integers(4)](color())
        x, y = rng.uniform(-0.4, 0.4, 2) * base[:2]
        pieces.append(turned(piece, rng.uniform(0, 180)).shifted(x, y, base[2] - 1))
    return Mesh.join(pieces)


def subject(number: int, size: int = SIZE) -> Subject:
    """Photographed every 10°. The mesh is made when its photos are asked for."""
    label = f"solid-{number}"

    def photos():
        return photographed(solid(number), label, size=size, field=FIELD, seed=number).photos()

    return Subject(label, "the virtual rig", photos)


def scene(count: int, size: int = SIZE) -> Scene:
    def place(label: str, rng: np.random.Generator) -> Episode:
        azimuth, seed = rng.uniform(0, 360), int(rng.integers(2**32))
        mesh = solid(int(label.removeprefix("solid-")))
        rig = partial(virtual_rig, mesh, seed, azimuth=azimuth, size=size, field=FIELD)
        return Episode(label, azimuth, View(0, 25), None, rig)

    def sources() -> list[Subject]:
        return [subject(number, size) for number in range(count)]

    labels = [f"solid-{number}" for number in range(count)]
    return Scene(f"procedural-{count}", labels, frozenset(labels), sources, place, Targets())
