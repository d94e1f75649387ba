"""The ways that an object comes to rest on a table, and how likely each is.

The object is set down in a uniformly random orientation, and topples without bouncing from one
triangle of its convex hull to the next, until its center of mass is above the one it lies on.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from nextview.errors import SourceError
from nextview.geometry.view import View
from nextview.render.mesh import Mesh
from nextview.render.raster import SOFT_LIGHT, Camera, render, render_normals
from nextview.render.shape import thinned

DOWN = np.array([0.0, 0.0, -1.0])

_LEVEL, _SAME_TILT, _NEAR_TILT = np.cos(np.radians([2, 4, 8]))
_RARE = 0.04
"""Landings near a face join it if together they are rarer than this."""
_COVERAGE = 0.99
_EXAMINED = 64
_LEAST_MODELED = 0.05
"""People stand a part up as it was drawn, however rarely it would fall that way."""


@dataclass(eq=False)
class Face:
    down: NDArray[np.float64]
    """The unit vector, in the mesh's axes, that points at the table."""
    chance: float


def resting_faces(mesh: Mesh, most: int | None = None, name: str = "mesh") -> list[Face]:
    """The faces that look different and make up 99% of all landings, the likeliest first.

    The face as modeled is among them if it is stable. Their chances add up to one.
    """
    hull = ConvexHull(thinned(mesh)[0])
    mass_center = _center_of_mass(mesh, hull)
    faces = _merge_neighbors(*_landings(hull, mass_center))
    modeled = max(faces, key=lambda face: face.down @ DOWN)
    stands = modeled.down @ DOWN > _NEAR_TILT
    if modeled.down @ DOWN > _LEVEL:
        modeled.down = DOWN
    faces.sort(key=lambda face: (not (stands and face is modeled), -round(face.chance, 6)))
    faces = _merge_look_alikes(mesh.shifted(*-mass_center), faces[: max(_EXAMINED, most or 0)])
    # A ball has hundreds of landings. If most of those examined look alike, so will the rest.
    if most is None and len(faces) > _EXAMINED / 2 and sum(face.chance for face in faces) < 0.9:
        raise SourceError(
            f"{name}: it rolls like a ball, to more than {_EXAMINED} different faces. "
            'Use faces="modeled" and place it as drawn, or give the number of faces to render.'
        )

    kept = [modeled] if stands else []
    for face in sorted(faces[len(kept) :], key=lambda face: -round(face.chance, 6)):
        if len(kept) == most or sum(each.chance for each in kept) >= _COVERAGE:
            break
        kept.append(face)
    if stands:
        modeled.chance = max(modeled.chance, _LEAST_MODELED)
    total = sum(face.chance for face in kept)
    kept.sort(key=lambda face: -round(face.chance, 6))
    return [Face(face.down, face.chance / total) for face in kept]


def laid_on(down: NDArray[np.float64]) -> NDArray[np.float64]:
    """The shortest rotation that points `down` at -Z; from +Z, half a turn about X."""
    cosine = down @ DOWN
    if cosine < 1e-9 - 1:
        return np.diag([1.0, -1.0, -1.0])
    skew = np.outer(DOWN, down) - np.outer(down, DOWN)
    return np.eye(3) + skew + skew @ skew / (1 + cosine)


def _center_of_mass(mesh: Mesh, hull: ConvexHull) -> NDArray[np.float64]:
    """Of the solid if the surface encloses one, or else of the surface as a thin shell."""
    a, b, c = (mesh.vertices - mesh.center)[mesh.triangles.T]
    normals = np.cross(b - a, c - a)
    areas, volumes = np.linalg.norm(normals, axis=1), np.einsum("ij,ij->i", a, normals)
    closed = np.linalg.norm(normals.sum(axis=0)) < 0.01 * areas.sum()
    if closed and abs(volumes.sum()) / 6 > 0.001 * hull.volume:
        solid = mesh.center + volumes @ (a + b + c) / (4 * volumes.sum())
        if (hull.equations @ (*solid, 1) < 0).all():
            return solid
    return mesh.center + areas @ (a + b + c) / (3 * areas.sum())


def _landings(hull: ConvexHull, mass_center: NDArray[np.float64]) -> tuple[np.ndarray, np.ndarray]:
    """The normals of the stable hull triangles, and the chance of ending on each."""
    corners, normals = hull.points[hull.simplices] - mass_center, hull.equations[:, :3]
    rays = corners / np.linalg.norm(corners, axis=2, keepdims=True)
    # Column k is the plane through the center of mass and the edge that is opposite corner k.
    walls = np.cross(np.roll(rays, -1, axis=1), np.roll(rays, -2, axis=1))
    triple = np.einsum("ij,ij->i", walls[:, 0], rays[:, 0])
    dots = np.einsum("ikj,ikj->i", rays, np.roll(rays, 1, axis=1))
    first_contact = np.arctan2(np.abs(triple), 1 + dots) / (2 * np.pi)  # its share of the sphere

    # Barycentric weights of the point below the center of mass, up to a positive factor. The
    # line to it from the triangle's middle leaves by the edge whose weight is most negative.
    weights = np.einsum("ikj,ij->ik", walls, normals) / np.linalg.norm(corners, axis=2)
    weights *= np.where(triple < 0, -1, 1)[:, None]
    own = np.arange(len(corners))
    stable = weights.min(axis=1) >= -1e-9 * np.abs(weights).max(axis=1)
    end = np.where(stable, own, hull.neighbors[own, weights.argmin(axis=1)])
    for _ in range(len(end).bit_length()):
        end = end[end]
    ends, index = np.unique(end, return_inverse=True)
    return normals[ends], np.bincount(index, first_contact)


def _merge_neighbors(downs: np.ndarray, chances: np.ndarray) -> list[Face]:
    """Each likely landing takes in those that tilt a little from it, as on a bumpy base."""
    faces = []
    while len(chances):
        likeliest = downs[chances.round(6).argmax()]
        near = downs @ likeliest > _SAME_TILT
        fringe = (downs @ likeliest > _NEAR_TILT) & ~near
        near[fringe] = chances[fringe].sum() < _RARE
        faces.append(Face(likeliest, float(chances[near].sum())))
        downs, chances = downs[~near], chances[~near]
    return faces


def _merge_look_alikes(centered: Mesh, faces: list[Face]) -> list[Face]:
    """Each face takes in the later ones that are the same by symmetry."""
    field = 2.1 * float(np.linalg.norm(centered.vertices, axis=1).max())
    distinct: list[tuple[Face, _Looks]] = []
    for face in faces:
        looks = _Looks(centered, face.down, field)
        twin = next((other for other, seen in distinct if seen.same_as(looks)), None)
        if twin is None:
            distinct.append((face, looks))
        else:
            twin.chance += face.chance
    return [face for face, _ in distinct]


class _Looks:
    """What can be seen of one face. Symmetry is judged by pictures, so that tessellation and
    hidden differences do not count, and colors and shallow marks do."""

    _SIDE = 160

    def __init__(self, centered: Mesh, down: NDArray[np.float64], field: float) -> None:
        self._mesh, self._field = centered, field
        self._mesh_from_table = np.eye(4)
        self._mesh_from_table[:3, :3] = laid_on(down).T
        depths = centered.vertices @ down
        self._span = np.array([depths.min(), depths.max()]) / field

    def same_as(self, other: _Looks) -> bool:
        if np.abs(self._span - other._span).max() > 0.005:
            return False
        return any(
            all(
                _alike(self._picture(View(around, 35)), other._picture(View(around + turn, 35)))
                for around in (20, 110, 200, 290)
            )
            for turn in self._turns_that_fit(other)
        )

    def _turns_that_fit(self, other: _Looks) -> list[int]:
        """The few whole degrees at which the two match best from overhead."""
        mine, theirs = self._overhead, other._overhead
        spectrum = (np.fft.rfft(mine, axis=0) * np.fft.rfft(theirs, axis=0).conj()).sum(axis=1)
        misfit = ((mine**2).sum() + (theirs**2).sum() - 2 * np.fft.irfft(spectrum)) / mine.size
        dips = (misfit <= np.roll(misfit, 1)) & (misfit <= np.roll(misfit, -1)) & (misfit < 10**2)
        return sorted(np.flatnonzero(dips).tolist(), key=lambda turn: misfit[turn])[:8]

    @cached_property
    def _overhead(self) -> np.ndarray:
        """One row a degree, of the channels that a turn moves but does not change."""
        picture = cv2.GaussianBlur(self._picture(View(0, 90))[..., 3:], (0, 0), 1.5)
        middle = (self._SIDE - 1) / 2
        polar = cv2.warpPolar(picture, (24, 360), (middle, middle), middle - 1, cv2.INTER_LINEAR)
        return polar.reshape(360, -1).astype(np.float64)

    def _picture(self, view: View) -> NDArray[np.uint8]:
        """Normal and color, as seven channels."""
        camera = Camera.framing(view, (0, 0, 0), self._field, 10 * self._field, self._SIDE)
        camera = Camera(self._mesh_from_table @ camera.world_from_camera, camera.focal, camera.size)
        normals = render_normals(self._mesh, camera)[..., :3]
        return np.dstack([normals, render(self._mesh, camera, SOFT_LIGHT)])


def _alike(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    """Whether a shift of one pixel explains nearly every difference."""
    window = np.ones((3, 3), np.uint8)
    for a, b in ((one, other), (other, one)):
        wide = a.astype(np.int16)
        excess = np.maximum(wide - cv2.dilate(b, window), cv2.erode(b, window) - wide)
        # A pixel that an outline barely covers takes a full color, so there coverage alone counts.
        solid = np.minimum(a[..., 6], b[..., 6]) == 255
        if np.count_nonzero(np.where(solid, excess.max(axis=2), excess[..., 6] // 2) > 40) > 2:
            return False
    return True
