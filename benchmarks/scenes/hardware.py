"""The machined parts of the wrist camera's scenes, in meters."""

from __future__ import annotations

import numpy as np
import trimesh
from manifold3d import Manifold


def screw(diameter: float) -> trimesh.Trimesh:
    """With a socket head, and a shank of four diameters."""
    socket = Manifold.cylinder(0.7, 0.45, 0.45, 6).translate((0, 0, 4.4))
    head = _rod(1.75, 1).translate((0, 0, 4)) - socket
    return _mesh(_rod(1, 4) + head, diameter)


def brackets() -> dict[str, trimesh.Trimesh]:
    """One that is good, and the ways in which it may come out wrong."""
    good = _bracket(holes=4)
    solids = {
        "good": good,
        "one-hole-missing": _bracket(holes=3),
        "no-holes": _bracket(holes=0),
        "mirrored": good.mirror((0, 1, 0)),
        "stopped-short": good.trim_by_plane((0, 0, -1), -0.75 * good.bounding_box()[5]),
    }
    return {label: _mesh(solid, 0.001) for label, solid in solids.items()}


def look_alikes() -> dict[str, trimesh.Trimesh]:
    block = Manifold.cube((44, 26, 14)) + Manifold.cube((14, 26, 30))
    bushing = _bushing()
    solids = {
        "bracket-left": _bracket(holes=4).scale((0.8,) * 3),
        "bracket-right": _bracket(holes=4).scale((0.8,) * 3).mirror((0, 1, 0)),
        "step": block,
        "step-drilled": block - _rod(10, 14).translate((30, 13, 0)),
        "bushing": bushing,
        "bushing-slotted": bushing - Manifold.cube((40, 7, 10)).translate((-20, -3.5, 22)),
    }
    return {label: _mesh(solid, 0.001) for label, solid in solids.items()}


def marked() -> dict[str, trimesh.Trimesh]:
    """Round and regular parts, each with a twin that has a small mark on one side."""
    across, bushing = _across(6), _bushing()
    pulley = _rod(40, 5) + _rod(30, 20) + _rod(40, 5).translate((0, 0, 15)) - _rod(8, 20)
    spacer = Manifold.cylinder(34, 13, 13, 6) - _rod(10, 34)
    solids = {
        "bushing": bushing,
        "bushing-drilled": bushing - across.translate((5, 0, 19)),
        "pulley": pulley,
        "pulley-pinned": (pulley + across.translate((-7, 0, 10))).rotate((90, 0, 20)),
        "spacer": spacer,
        "spacer-drilled": spacer - across.rotate((0, 0, 30)).translate((0, 0, 22)),
    }
    return {label: _mesh(solid, 0.001) for label, solid in solids.items()}


def drilled_bushings() -> dict[str, trimesh.Trimesh]:
    """A plain one, and six with a hole of some width at some height."""
    solids = {
        f"bushing-{width}-{height}": _bushing() - _across(width).translate((5, 0, height))
        for width in (5, 8)
        for height in (13, 19, 25)
    }
    return {
        label: _mesh(solid, 0.001) for label, solid in {"bushing": _bushing(), **solids}.items()
    }


def _bushing() -> Manifold:
    return _rod(36, 8) + _rod(24, 30) - _rod(14, 30)


def _across(diameter: float) -> Manifold:
    return _rod(diameter, 30).rotate((0, 90, 0))


def _bracket(holes: int) -> Manifold:
    """An angle with a rib on one side, which gives it a hand."""
    rib = Manifold.hull_points([(x, y, z) for y in (0, 5) for x, z in ((5, 5), (24, 5), (5, 30))])
    solid = Manifold.cube((60, 40, 5)) + Manifold.cube((5, 40, 36)) + rib
    for x, y in [(30, 12), (52, 12), (30, 32), (52, 32)][:holes]:
        solid -= _rod(6, 5).translate((x, y, 0))
    return solid


def _rod(diameter: float, length: float) -> Manifold:
    return Manifold.cylinder(length, diameter / 2, diameter / 2, 48)


def _mesh(solid: Manifold, scale: float) -> trimesh.Trimesh:
    mesh = solid.to_mesh()
    return trimesh.Trimesh(np.array(mesh.vert_properties[:, :3], float) * scale, mesh.tri_verts)
