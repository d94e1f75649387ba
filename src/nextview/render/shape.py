"""A mesh made light enough to be drawn a thousand times for each frame."""

from __future__ import annotations

import threading
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import camera_axes
from nextview.geometry.crop_pose import CropPose
from nextview.render.mesh import Mesh
from nextview.render.raster import Camera, Lamp, render
from nextview.render.surface import (
    MASK,
    NO_PAINT,
    NORMAL,
    PAINT_LIFT,
    colors_of,
    drawn,
    points_of,
    sample,
)

_MOST_TRIANGLES, _COARSE_TRIANGLES = 6000, 900
_DENSE, _CELLS = 100_000, 256
"""A mesh of more triangles is first snapped to this many cells along its diameter."""
_PAINT_SIDE, _PAINTED_FROM = 96, 26
_BARE_GRAY, _TOWARD_LAMP = 225, np.array([-0.45, -0.6, -0.66], np.float32)
_UNLIT = Lamp(ambient=1, diffuse=0, gloss=0)
_SIMPLIFYING = threading.Lock()
"""The library keeps the mesh that it works on in global variables."""


@dataclass(frozen=True, eq=False)
class Shape:
    """In the mesh's own axes, but less `center` and over `diameter`."""

    vertices: NDArray[np.float64]
    triangles: NDArray[np.int32]
    paint: NDArray[np.uint8]
    """(side, side, side, RGB) over the unit cube: the nearest surface's color. Empty if bare."""
    center: NDArray[np.float64]
    """The middle of the convex hull, which every symmetry leaves in its place. In meters."""
    diameter: float

    @classmethod
    def of(cls, mesh: Mesh, *, textured: bool = False) -> Shape:
        vertices, triangles = thinned(mesh)
        center = _hull_center(vertices)
        diameter = 2 * float(np.linalg.norm(mesh.vertices - center, axis=1).max())
        unit = mesh.shifted(*-center).transformed(np.eye(3) / diameter)
        light = _simplified((vertices - center) * (1 / diameter), triangles, _MOST_TRIANGLES)
        return cls(*light, _paint_of(unit) if textured else NO_PAINT, center, diameter)

    @property
    def textured(self) -> bool:
        return self.paint.size > 0

    @cached_property
    def coarse(self) -> Shape:
        """For small maps, whose time goes by the triangles."""
        if len(self.triangles) <= 2 * _COARSE_TRIANGLES:
            return self
        vertices, triangles = _simplified(self.vertices, self.triangles, _COARSE_TRIANGLES)
        return replace(self, vertices=vertices, triangles=triangles)

    @cached_property
    def bare(self) -> Shape:
        """For maps whose colors are not needed."""
        return replace(self, paint=NO_PAINT)

    def drawn(self, crop_pose: CropPose, side: int) -> NDArray[np.float32]:
        """Its surface map, with the layers of color if it has any."""
        return drawn(self.vertices, self.triangles, self.paint, crop_pose.packed(), side)[0]

    def points(self, crop_pose: CropPose, side: int) -> NDArray[np.float32]:
        """(side, side, 3): the point of the shape that each pixel sees, or NaN."""
        packed = crop_pose.packed()
        return points_of(*sample(self.vertices, self.triangles, packed, side), packed, 0.0)

    def colors(self, crop_pose: CropPose, side: int) -> NDArray[np.float32]:
        """(side, side, RGB), unlit."""
        if not self.textured:
            return np.full((side, side, 3), _BARE_GRAY, np.float32)
        packed = crop_pose.packed()
        samples = sample(self.vertices, self.triangles, packed, 2 * side)
        return colors_of(points_of(*samples, packed, PAINT_LIFT), self.paint)

    def picture(self, crop_pose: CropPose, side: int) -> NDArray[np.uint8]:
        """RGBA, lit from the upper left."""
        maps = self.bare.drawn(crop_pose, side)
        facing = maps[..., NORMAL] @ _TOWARD_LAMP / (maps[..., MASK] + 1e-6)
        direct = 0.3 if self.textured else 0.62
        rgb = self.colors(crop_pose, side) * (1 - direct + direct * facing.clip(0, 1))[..., None]
        return np.rint(np.dstack([rgb, 255 * maps[..., MASK]])).astype(np.uint8)


def thinned(mesh: Mesh) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Its vertices and triangles; if it is dense, with the vertices in each small cell as one.

    Hulls and edge collapses take seconds on a million, and the latter stall on flat faces.
    """
    if len(mesh.triangles) <= _DENSE:
        return mesh.vertices, mesh.triangles
    cells = np.rint(((mesh.vertices - mesh.center) / mesh.diameter + 0.5) * _CELLS).astype(int)
    keys = np.ravel_multi_index(tuple(cells.T), (_CELLS + 1,) * 3)
    _, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
    vertices = np.column_stack([np.bincount(index, axis) / counts for axis in mesh.vertices.T])
    triangles = index.astype(np.int32)[mesh.triangles]
    return vertices, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]


def _simplified(
    vertices: np.ndarray, triangles: np.ndarray, most: int
) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    if len(triangles) > most:
        from fast_simplification import simplify

        with _SIMPLIFYING:
            vertices, triangles = simplify(vertices, triangles, target_count=most)
    return np.ascontiguousarray(vertices, np.float64), np.ascontiguousarray(triangles, np.int32)


def around(count: int) -> NDArray[np.float64]:
    """(count, 3, 3) rotations from a shape to cameras evenly all around it, six on its axes."""
    index = np.arange(count - 6) + 0.5
    spiral = zip(137.508 * index, np.degrees(np.arcsin(1 - 2 * index / len(index))), strict=True)
    views = [(0, 90), (0, -90), (0, 0), (90, 0), (180, 0), (270, 0), *spiral]
    return np.array([camera_axes(*view).T for view in views])


def hull_vertices(vertices: NDArray[np.float64]) -> NDArray[np.float64]:
    from scipy.spatial import ConvexHull

    return vertices[ConvexHull(vertices, qhull_options="QJ").vertices]


def _hull_center(vertices: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of the hull's skin, which a flat part has too."""
    from scipy.spatial import ConvexHull

    corners = np.vstack([vertices, vertices[:1]])  # Qhull wants four points.
    a, b, c = corners[ConvexHull(corners, qhull_options="QJ").simplices.T]
    return np.average(
        (a + b + c) / 3, axis=0, weights=np.linalg.norm(np.cross(b - a, c - a), axis=1)
    )


def _paint_of(unit: Mesh) -> NDArray[np.uint8]:
    """From pictures all around, so that only what can be seen leaves its color."""
    from scipy.ndimage import distance_transform_edt

    side, distance = 2 * _PAINT_SIDE, 50.0
    sums = np.zeros((4, _PAINT_SIDE**3))
    for rotation in around(_PAINTED_FROM):
        pose = np.eye(4)
        pose[:3] = np.column_stack([rotation.T, -distance * rotation[2]])
        rgba = render(unit, Camera(pose, side * distance, side), _UNLIT)
        packed = CropPose(rotation, 0, 0, 1, 1 / distance).packed()
        points = points_of(*sample(unit.vertices, unit.triangles, packed, side), packed, PAINT_LIFT)
        seen = (rgba[..., 3] == 255) & np.isfinite(points[..., 0])
        cells = ((points[seen] + 0.5) * _PAINT_SIDE).astype(int).T
        flat = np.ravel_multi_index(tuple(cells), (_PAINT_SIDE,) * 3, mode="clip")
        for channel, values in enumerate(rgba[seen].T):
            np.add.at(sums[channel], flat, values.astype(np.float64))
    colors = (
        np.rint(255 * sums[:3] / (sums[3] + 1e-9))
        .astype(np.uint8)
        .T.reshape(*(_PAINT_SIDE,) * 3, 3)
    )
    gap, nearest = distance_transform_edt(
        sums[3].reshape(colors.shape[:3]) == 0, return_indices=True
    )
    return np.ascontiguousarray(colors[tuple(nearest)] * (gap < 3)[..., None])
