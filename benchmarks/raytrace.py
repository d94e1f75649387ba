"""A ray tracer on Embree, to show meshes in pictures that owe nothing to nextview's renderer.

It adds what enrollment renders lack: a table, cast shadows, highlights, smooth shading on scans,
and light that adds up linearly before a camera's gamma.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import trimesh
from embreex import mesh_construction, rtcore_scene

GAMMA = 2.2
_SUBPIXELS = np.array([(-1, -3), (3, -1), (1, 3), (-3, 1)], np.float32) / 8


class Body:
    """A mesh file, centered on its bounding box and scaled to a diameter of one."""

    def __init__(self, path: Path) -> None:
        self.mesh = mesh = trimesh.load_mesh(path, merge_norm=True)
        mesh.apply_translation(-mesh.bounds.mean(axis=0))
        mesh.apply_scale(0.5 / np.linalg.norm(mesh.vertices, axis=1).max())
        self.vertices = np.array(mesh.vertices, np.float32)
        self._faces = np.array(mesh.faces, np.int32)
        self._face_normals = np.array(mesh.face_normals, np.float32)
        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, self.vertices, self._faces)
        self._texture = self.color = None
        if mesh.visual.kind == "texture":
            self._texture = np.asarray(mesh.visual.material.image.convert("RGB"))
            self._normal_and_uv = np.hstack([mesh.vertex_normals, mesh.visual.uv], dtype=np.float32)
            self.color = np.median(mesh.visual.to_color().vertex_colors[:, :3], axis=0)

    def blocks(self, origins: np.ndarray, direction: np.ndarray) -> np.ndarray:
        directions = np.tile(direction, (len(origins), 1))
        return self._scene.run(origins, directions, query="OCCLUDED") >= 0

    def hit(self, eye: np.ndarray, rays: np.ndarray, paint: np.ndarray) -> tuple[np.ndarray, ...]:
        """Which rays hit, and for those the distance, the normal and the color in linear light."""
        found = self._scene.run(np.tile(eye, (len(rays), 1)), rays, output=1)
        hits = np.flatnonzero(found["primID"] >= 0)
        face = found["primID"][hits]
        normals = self._face_normals[face]
        away = np.einsum("ij,ij->i", normals, rays[hits]) > 0
        if self._texture is not None:
            u, v = found["u"][hits], found["v"][hits]
            weights = np.column_stack([1 - u - v, u, v])
            blend = np.einsum("ik,ikj->ij", weights, self._normal_and_uv[self._faces[face]])
            normals = _unit(blend[:, :3])
            height, width = self._texture.shape[:2]
            rows = ((1 - blend[:, 4]) * height).astype(int) % height
            paint = self._texture[rows, (blend[:, 3] * width).astype(int) % width]
        normals[away] *= -1
        return hits, found["tfar"][hits], normals, _linear(paint)


@dataclass(frozen=True, eq=False)
class Studio:
    """A camera, a lamp beside it and a plain table. Lengths are in diameters of the body."""

    elevation: float
    distance: float
    field: float
    """The width of the frame at the table's axis."""
    table: np.ndarray
    """As it comes out in the picture."""
    lamp_azimuth: float
    """From the camera's azimuth."""
    lamp_elevation: float
    lamp_color: np.ndarray
    ambient: float
    """The share of light that comes from all around, and so reaches the shadows."""
    gloss: float
    shininess: float
    size: int = 256

    @classmethod
    def random(cls, rng: np.random.Generator, elevation: float, table: np.ndarray) -> Studio:
        return cls(
            elevation,
            distance=rng.uniform(3, 7),
            field=rng.uniform(1.5, 1.8),
            table=table,
            lamp_azimuth=rng.uniform(0, 360),
            lamp_elevation=rng.uniform(35, 80),
            lamp_color=1 + rng.uniform(-0.08, 0.08) * np.array([1, 0, -1]),
            ambient=rng.uniform(0.3, 0.6),
            gloss=rng.uniform(0.05, 0.35),
            shininess=rng.uniform(15, 80),
        )


class Shot:
    """A body that rests on the table, `offset` from its axis, ready to be photographed."""

    def __init__(
        self,
        body: Body,
        rotation: np.ndarray,
        offset: np.ndarray,
        paint: np.ndarray,
        studio: Studio,
    ) -> None:
        self._body, self._paint, self._studio = body, paint, studio
        self._rotation = rotation.astype(np.float32)
        laid = body.vertices @ self._rotation.T
        low, high = laid.min(axis=0), laid.max(axis=0)
        self._position = np.array([*(offset - (low + high)[:2] / 2), -low[2]], np.float32)
        self._box = np.array(list(itertools.product(*zip(low, high, strict=True)))) + self._position

    def photograph(self, azimuth: float) -> np.ndarray:
        """The RGB frame of a camera at this azimuth about the table's axis."""
        studio, size = self._studio, self._studio.size
        back = _direction(azimuth, studio.elevation)
        right = _direction(azimuth + 90, 0)
        axes = np.array([right, np.cross(right, back), -back])
        eye = studio.distance * back + np.array([0, 0, 0.2], np.float32)
        lamp = _direction(azimuth + studio.lamp_azimuth, studio.lamp_elevation)
        focal, middle = size * studio.distance / studio.field, (size - 1) / 2

        def trace(pixels: np.ndarray) -> np.ndarray:
            rays = _unit((pixels - middle) @ axes[:2] + focal * axes[2])
            return self._radiance(eye, rays, lamp)

        # Beyond the body's box and that box's shadow there is only table.
        shadow = self._box - self._box[:, 2:] / lamp[2] * lamp
        seen = (np.vstack([self._box, shadow]) - eye) @ axes.T
        outline = cv2.convexHull(np.rint(seen[:, :2] / seen[:, 2:] * focal + middle).astype("i4"))
        wanted = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), outline, 1)
        light = np.tile(_linear(studio.table), (size, size, 1))
        rows, columns = np.nonzero(cv2.dilate(wanted, None))
        light[rows, columns] = trace(np.column_stack([columns, rows]).astype(np.float32))

        # Pixels on an edge get four rays.
        contrast = cv2.morphologyEx(np.sqrt(light), cv2.MORPH_GRADIENT, _CROSS)
        rows, columns = np.nonzero(cv2.inRange(contrast, (0, 0, 0), (0.1, 0.1, 0.1)) == 0)
        fine = np.column_stack([columns, rows]).astype(np.float32) + _SUBPIXELS[:, None]
        light[rows, columns] = trace(fine.reshape(-1, 2)).reshape(4, -1, 3).mean(axis=0)
        return cv2.convertScaleAbs(cv2.pow(light, 1 / GAMMA), alpha=255)

    def _radiance(self, eye: np.ndarray, rays: np.ndarray, lamp: np.ndarray) -> np.ndarray:
        """Worked out in the body's axes, so that one search tree serves every pose."""
        studio, turn = self._studio, self._rotation
        table_distance = -eye[2] / np.minimum(rays[:, 2], -1e-3)
        eye, rays, up, lamp = (eye - self._position) @ turn, rays @ turn, turn[2], lamp @ turn
        hits, distance, normals, color = self._body.hit(eye, rays, self._paint)
        table_distance[hits] = distance
        points = eye + rays * table_distance[:, None]
        points[hits] += 0.002 * normals
        lit = ~self._body.blocks(points, lamp)

        direct = (1 - studio.ambient) * studio.lamp_color.astype(np.float32)
        table = _linear(studio.table)
        shade = table * studio.ambient / (studio.ambient + direct * (up @ lamp))
        radiance = np.array([shade, table], np.float32)[lit.view(np.uint8)]
        facing = np.maximum(normals @ lamp, 0) * lit[hits]
        halfway = np.einsum("ij,ij->i", normals, _unit(lamp - rays[hits]))
        glint = studio.gloss * np.maximum(halfway, 0.5) ** studio.shininess * (facing > 0)
        sky = studio.ambient * (0.75 + 0.25 * normals @ up)
        radiance[hits] = color * (sky[:, None] + facing[:, None] * direct) + glint[:, None] * direct
        return radiance


_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def _direction(azimuth: float, elevation: float) -> np.ndarray:
    around, up = np.radians([azimuth, elevation])
    return np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], "f4")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-20)[:, None]


def _linear(color: np.ndarray) -> np.ndarray:
    return (color.astype(np.float32) / 255) ** GAMMA
