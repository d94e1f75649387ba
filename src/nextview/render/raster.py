"""Pictures of a mesh through a pinhole camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.errors import OptionError
from nextview.geometry.view import View
from nextview.render import kernels
from nextview.render.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera with square pixels, whose axis passes through the middle of the frame."""

    world_from_camera: NDArray[np.float64]
    """4×4, with OpenCV axes: X right, Y down, Z forward."""
    focal: float
    """In pixels."""
    size: int
    """The side of the square frame, in pixels."""

    @classmethod
    def framing(
        cls, view: View, target: ArrayLike, field: float, distance: float, size: int
    ) -> Camera:
        """The camera whose frame spans the length `field` at `target`, from `distance` away."""
        return cls(view.to_camera_pose(target, distance), size * distance / field, size)


@dataclass(frozen=True)
class Lamp:
    """A distant lamp that is fixed to the camera, as on a turntable rig."""

    toward: tuple[float, float, float] = (-0.45, -0.6, -0.66)
    """From the object to the lamp, in camera axes."""
    ambient: float = 0.42
    diffuse: float = 0.62
    gloss: float = 0.12
    """The strength of the white highlight."""


SOFT_LIGHT = Lamp(toward=(0.0, -0.5, -0.87), ambient=0.68, diffuse=0.32, gloss=0.0)
_KEY_LIGHT = Lamp()


def render(mesh: Mesh, camera: Camera, lamp: Lamp = _KEY_LIGHT) -> NDArray[np.uint8]:
    """The lit mesh as RGBA. Alpha is coverage, and colors are not premultiplied by it."""
    length = math.hypot(*lamp.toward)
    light = [*(axis / length for axis in lamp.toward), lamp.ambient, lamp.diffuse, lamp.gloss]
    return _draw(mesh, camera, np.array(light), False)


def render_normals(mesh: Mesh, camera: Camera) -> NDArray[np.uint8]:
    """RGBA whose color is 127.5 × (n + 1), for the normal n that faces the camera, in its axes."""
    return _draw(mesh, camera, np.zeros(6), True)


def _draw(
    mesh: Mesh, camera: Camera, light: NDArray[np.float64], normals: bool
) -> NDArray[np.uint8]:
    pose, side = camera.world_from_camera, camera.size * kernels.SAMPLES
    points, screen = np.empty_like(mesh.vertices), np.empty_like(mesh.vertices)
    focal = float(camera.focal * kernels.SAMPLES)
    if not kernels.project(mesh.vertices, pose, focal, side / 2, points, screen):
        raise OptionError("The mesh reaches behind the camera. Move the camera farther away.")

    # Sample only the pixels that the mesh's bounding box touches.
    left, right = _pixel_span(screen[:, 0], camera.size)
    top, bottom = _pixel_span(screen[:, 1], camera.size)
    screen[:, 0] -= left * kernels.SAMPLES
    screen[:, 1] -= top * kernels.SAMPLES
    shape = ((bottom - top) * kernels.SAMPLES, (right - left) * kernels.SAMPLES)
    nearest = np.full(shape, -1, np.int32)
    kernels.cover(screen, mesh.triangles, np.zeros(shape, np.float32), nearest)

    shades = np.empty((len(mesh.triangles), 4), np.float32)
    kernels.illuminate(points, mesh.triangles, light, normals, shades)
    rgba = np.zeros((camera.size, camera.size, 4), np.uint8)
    surface = (mesh.colors, mesh.uv, mesh.texture_index, *mesh.texels)
    kernels.paint(nearest, screen, mesh.triangles, shades, *surface, normals, top, left, rgba)
    return rgba


def _pixel_span(samples: NDArray[np.float64], size: int) -> tuple[int, int]:
    first = math.floor(samples.min() / kernels.SAMPLES)
    last = math.floor(samples.max() / kernels.SAMPLES) + 1
    return min(max(first, 0), size), min(max(last, 0), size)
