"""A wrist camera over a cluttered bench, ray traced with Embree. Lengths are meters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

import nextview
from nextview.geometry.rigid import into, pose_from

CAMERA = nextview.Intrinsics(700, 700, 322, 237, (-0.12, 0.05, 0, 0), (640, 480))
_GAMMA = 2.2
_POSE_DEGREES, _POSE_METERS = 0.05, 0.0002
"""The σ of the errors in the poses that the robot reports."""


class Placed(NamedTuple):
    label: str
    mesh: trimesh.Trimesh
    pose: np.ndarray

    @property
    def vertices(self) -> np.ndarray:
        return trimesh.transform_points(self.mesh.vertices, self.pose)


def put_down(label: str, mesh: trimesh.Trimesh, rotation: np.ndarray, place: np.ndarray) -> Placed:
    """With its lowest point on the bench, and its middle over `place`."""
    turned = mesh.vertices @ rotation.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    return Placed(label, mesh, pose_from(rotation, [*(place - (low + high)[:2] / 2), -low[2]]))


def at_rest(mesh: trimesh.Trimesh, rng: np.random.Generator) -> np.ndarray:
    """On one of the three largest sides of its hull."""
    hull = mesh.convex_hull
    down = hull.facets_normal[rng.choice(np.argsort(-hull.facets_area)[:3])]
    tip = trimesh.geometry.align_vectors(down, (0, 0, -1))[:3, :3]
    return Rotation.from_euler("z", rng.uniform(0, 7)).as_matrix() @ tip


def ring(distance: float, elevations: Sequence[float] = (25, 45, 65)) -> list[np.ndarray]:
    views = (nextview.View(azimuth, e) for e in elevations for azimuth in range(0, 360, 30))
    return [view.to_camera_pose((0, 0, 0), distance) for view in views]


class Bench:
    def __init__(
        self,
        parts: Sequence[Placed],
        rng: np.random.Generator,
        *,
        littered: bool = False,
        is_off: bool = False,
    ) -> None:
        """If the camera `is_off`, its hand-eye calibration errs by 1° and 3 mm, or its arm does."""
        from embreex import mesh_construction, rtcore_scene  # Not every platform has it.

        self.parts, self._rng = parts, rng
        self._mounting = _offset(rng) if is_off and rng.random() < 0.5 else None
        self._is_off = is_off
        meshes = [trimesh.Trimesh(part.vertices, part.mesh.faces, process=False) for part in parts]
        self._all = trimesh.util.concatenate(meshes)
        self._owners = np.repeat(np.arange(len(parts)), [len(mesh.faces) for mesh in meshes])
        self._scene = rtcore_scene.EmbreeScene()
        corners = np.array(self._all.vertices, np.float32), np.array(self._all.faces, np.int32)
        mesh_construction.TriangleMesh(self._scene, *corners)
        self._paints = (rng.integers(25, 240, (len(parts), 3)) / 255) ** _GAMMA
        self._lamp = nextview.View(rng.uniform(0, 360), rng.uniform(40, 80)).to_camera_pose(
            (0, 0, 0), 1
        )[:3, 3]
        self._ambient, self._gloss = rng.uniform(0.35, 0.6), rng.uniform(0.05, 0.3)
        layers = (
            rng.normal(0, 0.12, (6, 6)),
            rng.normal(0, 0.1, (200, 12)),
            rng.normal(0, 0.05, (400, 400)),
        )
        grain = sum(
            cv2.resize(each, (1024, 1024), interpolation=cv2.INTER_CUBIC) for each in layers
        )
        tint = rng.choice([(0.5, 0.36, 0.2), (0.4, 0.42, 0.45), (0.12, 0.22, 0.16)])
        self._wood = (np.exp(grain)[..., None] * tint).astype(np.float32)
        for _ in range(2500 * littered):
            ink, (x, y) = (rng.random(3) ** _GAMMA).tolist(), rng.integers(1024, size=2).tolist()
            sides = rng.integers(2, 30, 2).tolist()
            if rng.random() < 0.5:
                cv2.ellipse(self._wood, (x, y), sides, rng.uniform(0, 180), 0, 360, ink, -1)
            else:
                cv2.line(
                    self._wood, (x, y), np.add((x, y), rng.integers(-60, 60, 2)).tolist(), ink, 3
                )

    def photograph(self, told: np.ndarray) -> np.ndarray:
        """From near the pose that the robot was told."""
        turn = Rotation.from_rotvec(self._rng.normal(0, _POSE_DEGREES, 3), degrees=True).as_matrix()
        pose = told @ pose_from(turn, self._rng.normal(0, _POSE_METERS, 3))
        if self._is_off:
            pose = told @ (_offset(self._rng) if self._mounting is None else self._mounting)
        rays = _rays() @ pose[:3, :3].T.astype(np.float32)
        on_bench = pose[:3, 3] + rays * (pose[2, 3] / np.maximum(-rays[..., 2:], 1e-3))
        texels = ((on_bench[..., :2] / np.linalg.norm(told[:3, 3]) * 400 + 512) % 2048).astype(
            np.float32
        )
        light = cv2.remap(self._wood, texels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        near = np.zeros(light.shape[:2], np.uint8)
        for part in self.parts:
            corners = trimesh.bounds.corners([part.vertices.min(axis=0), part.vertices.max(axis=0)])
            both = into(
                pose, np.vstack([corners, corners - corners[:, 2:] / self._lamp[2] * self._lamp])
            )
            pixels = both[:, :2] / both[:, 2:].clip(1e-3) * CAMERA.fx + (CAMERA.cx, CAMERA.cy)
            cv2.fillConvexPoly(near, cv2.convexHull(pixels.clip(-5e3, 5e3).astype(np.int32)), 1)
        near = cv2.dilate(near, np.ones((25, 25), np.uint8)) > 0
        light[near] = self._traced(pose[:3, 3], rays[near], on_bench[near], light[near])
        image = 255 * cv2.GaussianBlur(light, (0, 0), 0.7) ** (1 / _GAMMA)
        return (
            (image + 2 * self._rng.standard_normal(image.shape, np.float32))
            .clip(0, 255)
            .astype(np.uint8)
        )

    def _traced(
        self, eye: np.ndarray, rays: np.ndarray, points: np.ndarray, wood: np.ndarray
    ) -> np.ndarray:
        lamp, ambient = self._lamp.astype(np.float32), self._ambient
        found = self._scene.run(np.tile(eye.astype(np.float32), (len(rays), 1)), rays, output=1)
        hits, faces = found["primID"] >= 0, found["primID"][found["primID"] >= 0]
        normals = self._all.face_normals[faces]
        normals = normals * -np.sign(np.einsum("ij,ij->i", normals, rays[hits]))[:, None]
        points[hits] = eye + rays[hits] * found["tfar"][hits, None] + 5e-5 * normals
        lit = (
            self._scene.run(
                points.astype(np.float32), np.tile(lamp, (len(rays), 1)), query="OCCLUDED"
            )
            < 0
        )
        light = wood * np.where(lit, 1, ambient / (ambient + (1 - ambient) * lamp[2]))[:, None]
        facing, halfway = (
            np.maximum(normals @ lamp, 0) * lit[hits],
            trimesh.unitize(lamp - rays[hits]),
        )
        glint = (
            self._gloss
            * np.maximum(np.einsum("ij,ij->i", normals, halfway), 0) ** 40
            * (facing > 0)
        )
        shade = ambient * (0.75 + 0.25 * normals[:, 2]) + (1 - ambient) * facing
        light[hits] = self._paints[self._owners[faces]] * shade[:, None] + glint[:, None]
        return light


def _offset(rng: np.random.Generator) -> np.ndarray:
    """Of 1° and 3 mm, in any direction."""
    axis, shift = trimesh.unitize(rng.normal(size=(2, 3)))
    return pose_from(Rotation.from_rotvec(axis, degrees=True).as_matrix(), 0.003 * shift)


@cache
def _rays() -> np.ndarray:
    pixels = np.dstack(np.meshgrid(*map(np.arange, CAMERA.size))) + 0.5
    return CAMERA.rays(pixels).reshape(*pixels.shape[:2], 3).astype(np.float32)
