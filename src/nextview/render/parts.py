"""Built-in objects, in millimeters: a family of look-alikes, and endless distinct ones."""

from __future__ import annotations

import colorsys

import numpy as np

from nextview.render.mesh import Mesh
from nextview.render.primitives import (
    Color,
    ball,
    box,
    cylinder,
    drilled_box,
    facing,
    lathe,
    turned,
)

_PAINT, _STEEL, _BRASS, _RED = (70, 146, 226), (168, 176, 186), (226, 172, 66), (226, 52, 44)


def demo_parts() -> dict[str, Mesh]:
    """Six valves that differ by a hole in front, and by a pin or a red mark behind."""
    body = _valve_body()
    front = {False: box(44, 30, 8, _PAINT), True: drilled_box(44, 30, 8, 4.5, 7, _PAINT)}
    behind = {
        "": [],
        "pin": [lathe([(3.2, 0), (3.2, 3.5), (2.4, 4.5)], _STEEL, 24)],
        "mark": [box(9, 6, 0.3, _RED)],
    }
    parts = {}
    for drilled, wall in front.items():
        for feature, pieces in behind.items():
            name = "-".join(filter(None, ["valve", "hole" if drilled else "", feature]))
            added = [facing(wall, 0, 10, 22), *(facing(piece, 180, 18, 22) for piece in pieces)]
            parts[name] = Mesh.join([body, *added])
    return parts


def _valve_body() -> Mesh:
    """All but the front wall. The one port on its side gives the valve a pose to tell."""
    bolt = Mesh.join([cylinder(4.6, 1, _STEEL, 24), cylinder(3.6, 4, _STEEL, 6)])
    port = [(9, 0), (9, 7), (7, 7), (7, 14), (8, 14), (8, 17), (5, 17)]
    spoke = facing(cylinder(1.5, 17, _RED, 12), 0, 0, 63)
    rim = [(18 + 2.4 * np.cos(a), 63 + 2.4 * np.sin(a)) for a in np.linspace(0, 2 * np.pi, 13)]
    return Mesh.join(
        [
            box(60, 66, 7, _PAINT, bevel=1.5),
            *(bolt.shifted(x, y, 7) for x in (-23, 23) for y in (-26, 26)),
            box(28, 44, 30, _PAINT).shifted(-4, 0, 7),
            box(40, 48, 5, _STEEL, bevel=1.5).shifted(z=37),
            facing(lathe(port, _BRASS, capped=False), 90, 22, 22),
            facing(cylinder(5, 16, (40, 30, 12)), 90, 22, 22),
            facing(cylinder(11, 4, _BRASS, 6), 90, 22, 22),
            cylinder(11, 6, _BRASS, 6).shifted(z=42),
            lathe([(8, 48), (8, 52), (5, 55)], _BRASS),
            cylinder(2.5, 12, _STEEL, 24).shifted(z=55),
            cylinder(4.5, 4, _RED, 24).shifted(z=61),
            lathe(rim, _RED, capped=False),
            *(turned(spoke, yaw) for yaw in range(0, 360, 90)),
        ]
    )


def random_part(seed: int) -> Mesh:
    """A stack of colored solids with a few more on its sides. Each seed gives another."""
    rng = np.random.default_rng(seed)
    pieces, height = [], 0.0
    for _ in range(rng.integers(2, 5)):
        width, rise = rng.uniform(20, 60), rng.uniform(10, 25)
        pieces.append(turned(_random_solid(rng, width, rise), rng.uniform(0, 360)))
        pieces[-1] = pieces[-1].shifted(z=height)
        height += rise
    for _ in range(rng.integers(2, 5)):
        arm = _random_solid(rng, rng.uniform(10, 20), rng.uniform(25, 42))
        pieces.append(facing(arm, rng.uniform(0, 360), 0, rng.uniform(10, height - 5)))
    return Mesh.join(pieces)


def _random_solid(rng: np.random.Generator, width: float, height: float) -> Mesh:
    color, shape = _random_color(rng), rng.integers(4)
    if shape == 0:
        return box(width, width * rng.uniform(0.5, 1), height, color)
    if shape == 1:
        return ball(0.5, color, 16).transformed(np.diag([width, width, height]))
    profile = [(width / 2 * rng.uniform(0.5, 1), z) for z in (0, height)]
    return lathe(profile, color, 20 if shape == 2 else int(rng.integers(3, 7)))


def _random_color(rng: np.random.Generator) -> Color:
    red, green, blue = colorsys.hsv_to_rgb(*rng.uniform((0, 0.45, 120), (1, 1, 250)))
    return int(red), int(green), int(blue)
