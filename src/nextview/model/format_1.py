"""The meshes of a format 1 file, which kept renders of each face in place of its rotation."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from nextview.geometry.angles import camera_axes
from nextview.geometry.crop_pose import CropPose
from nextview.imaging.face import Face
from nextview.model.blobs import Blobs, BlobTable
from nextview.model.intake import mesh_faces, moved_to_table
from nextview.model.rebuild import mesh_in
from nextview.render.mesh import Mesh
from nextview.render.shape import Shape
from nextview.render.surface import MASK, NORMAL
from nextview.sources.mesh import AXES, Laid, Resting
from nextview.sources.resting import DOWN, laid_on

_SIDE, _NEARNESS = 96, 0.25
_ROUNDED = np.cos(np.radians(2.2))
"""A face's name gives its direction to within this."""


def with_mesh_faces(faces: Sequence[Face], meshes: Mapping[str, Blobs]) -> list[Face]:
    table, found = BlobTable(), []
    for label, group in groupby(faces, lambda face: face.label):
        own = list(group)
        if label in meshes:
            own = moved_to_table(
                mesh_faces(label, _laid(meshes[label], own), turned_upright=True), table
            )
        found += own
    return found


def _laid(glb: Blobs, faces: Sequence[Face]) -> Laid:
    """The names are in the axes of the original file, and the renders tell which of them was up."""
    mesh = mesh_in(glb.unpacked(0))
    textured = faces[0].kind == "textured"
    shape, sides = Shape.of(mesh, textured=textured), _sides(mesh)
    choices = [
        [laid_on(_snapped(laid_on(-AXES[up]) @ _down(str(face.name)), sides)) for face in faces]
        for up in ("+z", "+y", "+x", "-z", "-y", "-x")
    ]

    def mean_misfit(rotations: Sequence[NDArray[np.float64]]) -> float:
        misfits = (_misfit(shape, *each) for each in zip(faces, rotations, strict=True))
        return round(sum(misfits) / len(faces), 3)

    rotations = min(choices, key=mean_misfit)
    resting = [Resting(str(f.name), f.prior, r) for f, r in zip(faces, rotations, strict=True)]
    return Laid(mesh, textured, resting, np.unique(faces[0].views[:, 1]).tolist())


def _down(name: str) -> NDArray[np.float64]:
    down = AXES[name[:2].lower()].copy()
    for tilt, axis in re.findall(r"(\d+)° toward (..)", name):
        down += np.tan(np.radians(int(tilt))) * AXES[axis.lower()]
    return down / np.linalg.norm(down)


def _sides(mesh: Mesh) -> NDArray[np.float64]:
    """The normals of the hull's triangles, the largest first."""
    hull = ConvexHull(np.vstack([mesh.vertices, mesh.vertices[:1]]), qhull_options="QJ")
    a, b, c = hull.points[hull.simplices.T]
    return hull.equations[np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1)), :3]


def _snapped(down: NDArray[np.float64], sides: NDArray[np.float64]) -> NDArray[np.float64]:
    if abs(down @ DOWN) > 1 - 1e-9:
        return down
    return next(iter(sides[sides @ down > _ROUNDED]), down)


def _misfit(shape: Shape, face: Face, rotation: NDArray[np.float64]) -> float:
    misfits = []
    for photo in range(1, len(face.views), len(face.views) // 5):
        crop_pose = CropPose(camera_axes(*face.views[photo]).T @ rotation, 0, 0, 0.9, _NEARNESS)
        maps = shape.drawn(crop_pose, _SIDE)
        rgb = shape.colors(crop_pose, _SIDE) if shape.textured else 127.5 * (maps[..., NORMAL] + 1)
        left, top, width, height = cv2.boundingRect((maps[..., MASK] > 0).view(np.uint8))
        drawn = np.dstack([rgb, 255 * maps[..., MASK]])[
            top : top + max(height, 1), left : left + max(width, 1)
        ]
        small = [
            cv2.resize(each.astype(np.float32), (24, 24), interpolation=cv2.INTER_AREA) / 255
            for each in (drawn, face.crops[photo])
        ]
        misfits.append(np.abs(small[0] * small[0][..., 3:] - small[1] * small[1][..., 3:]).mean())
    return float(np.mean(misfits))
