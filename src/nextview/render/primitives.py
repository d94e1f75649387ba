"""Simple solids to build parts from. Each stands on the XY plane, centered on the Z axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.geometry.angles import camera_axes
from nextview.render.mesh import Mesh

Color = tuple[int, int, int]


def loft(rings: ArrayLike, color: ArrayLike, *, capped: bool = True) -> Mesh:
    """The skin over (rings, points, 3) closed outlines. A capped end must be convex."""
    outlines = np.asarray(rings, dtype=np.float64)
    count, points = outlines.shape[:2]
    index = np.arange(count * points).reshape(count, points)
    after = index[:, (np.arange(points) + 1) % points]
    corners = [(index[:-1], after[:-1], after[1:]), (index[:-1], after[1:], index[1:])]
    if capped:
        for end in (index[0, ::-1], index[-1]):
            corners.append((np.full(points - 2, end[0]), end[1:-1], end[2:]))
    triangles = np.concatenate([np.array(each).reshape(3, -1).T for each in corners])
    return Mesh.build(outlines.reshape(-1, 3), triangles, color)


def lathe(
    profile: Sequence[tuple[float, float]], color: Color, sides: int = 48, *, capped: bool = True
) -> Mesh:
    """The solid swept by a profile of (radius, height) about the Z axis."""
    radius, height = np.array(profile, dtype=np.float64).T[:, :, None, None]
    return loft(radius * _circle(sides) + height * (0, 0, 1), color, capped=capped)


def cylinder(radius: float, height: float, color: Color, sides: int = 48) -> Mesh:
    return lathe([(radius, 0), (radius, height)], color, sides)


def ball(radius: float, color: Color, sides: int = 32) -> Mesh:
    angles = np.linspace(0, np.pi, sides // 2 + 1)
    return lathe([(radius * np.sin(a), radius * (1 - np.cos(a))) for a in angles], color, sides)


def box(x: float, y: float, z: float, color: Color, bevel: float = 0.0) -> Mesh:
    """A box with these sides, whose top edges may be beveled."""
    square = np.array([(1, -1, 0), (1, 1, 0), (-1, 1, 0), (-1, -1, 0)])
    levels = [(0, 0), (0, z - bevel), (bevel, z)] if bevel else [(0, 0), (0, z)]
    return loft([square * (x / 2 - i, y / 2 - i, 0) + (0, 0, h) for i, h in levels], color)


def drilled_box(x: float, y: float, z: float, radius: float, depth: float, color: Color) -> Mesh:
    """A box with a blind hole in the middle of its top. The bore is dark, as if in shadow."""
    circle = _circle(32)
    square = circle / np.abs(circle).max(axis=1, keepdims=True) * (x / 2, y / 2, 0)
    top = np.array([0, 0, z])
    shell = loft([0 * square, square, square + top, radius * circle + top], color, capped=False)
    dark = (color[0] // 5, color[1] // 5, color[2] // 5)
    bore = lathe([(radius, z), (radius, z - depth), (0, z - depth)], dark, 32, capped=False)
    return Mesh.join([shell, bore])


def facing(solid: Mesh, azimuth: float, radius: float, height: float) -> Mesh:
    """A solid laid on its side, its Z axis pointing at `azimuth`, its foot `radius` out."""
    right, down, forward = camera_axes(azimuth, 0).T
    laid = solid.transformed(np.column_stack([right, -down, -forward]))
    return laid.shifted(*-radius * forward).shifted(z=height)


def turned(solid: Mesh, yaw: float) -> Mesh:
    """A solid turned counter-clockwise about the Z axis, seen from above."""
    right, down, forward = camera_axes(yaw, 0).T
    return solid.transformed(np.column_stack([-forward, right, -down]))


def _circle(sides: int) -> NDArray[np.float64]:
    angles = np.arange(sides) * (2 * np.pi / sides)
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])
