"""A mesh's shape as a camera sees it, with no color or light: coverage, normals and edges."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from nextview.kernels import kernel
from nextview.render.kernels import cover

MASK, NORMAL, EDGE, LAYERS = 0, slice(1, 4), 4, 5
"""The last axis of a surface map. The normal is in camera axes, times the coverage."""
COLOR = slice(LAYERS, LAYERS + 3)
"""Further layers for a textured mesh: see `color_layers`."""
NO_PAINT = np.zeros((0, 0, 0, 3), np.uint8)
PAINT_LIFT = 0.01
"""Paint is kept this far above the surface, so that the two sides of a thin wall stay apart."""

_SMOOTH, _CREASE = math.cos(math.radians(26)), math.cos(math.radians(42))
"""Coarse meshes have facets of 22.5° on their round sides."""
_STEP = 0.012
"""The least drop between parallel faces that makes an edge, in diameters."""

_nan_kernel: Callable[..., Any] = njit(
    cache=True, nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy"
)


@kernel
def sample(
    vertices: np.ndarray, triangles: np.ndarray, crop_pose: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """The triangle that each pixel sees, or -1, and (triangles, 4) planes n·q = d of those seen.

    `crop_pose` is a packed `CropPose`.
    """
    x, y, scale, nearness = crop_pose[9], crop_pose[10], crop_pose[11] * side, crop_pose[12]
    points, screen = np.empty((len(vertices), 3)), np.empty((len(vertices), 3))
    for i in range(len(vertices)):
        for axis in range(3):
            points[i, axis] = (
                crop_pose[3 * axis] * vertices[i, 0]
                + crop_pose[3 * axis + 1] * vertices[i, 1]
                + crop_pose[3 * axis + 2] * vertices[i, 2]
            )
        points[i, 0] += x
        points[i, 1] += y
        shrink = 1 / max(1 + nearness * points[i, 2], 0.05)
        screen[i, 0] = scale * points[i, 0] * shrink + (side - 1) / 2
        screen[i, 1] = scale * points[i, 1] * shrink + (side - 1) / 2
        screen[i, 2] = 20 - points[i, 2] * shrink  # Linear on the screen, even with no perspective.
    nearest = np.full((side, side), -1, np.int32)
    cover(screen, triangles, np.zeros((side, side), np.float32), nearest)

    planes, known = np.empty((len(triangles), 4), np.float32), np.zeros(len(triangles), np.bool_)
    for t in nearest.ravel():
        if t >= 0 and not known[t]:
            known[t] = True
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            px, py, pz = points[a, 0], points[a, 1], points[a, 2]
            ux, uy, uz = points[b, 0] - px, points[b, 1] - py, points[b, 2] - pz
            vx, vy, vz = points[c, 0] - px, points[c, 1] - py, points[c, 2] - pz
            nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
            d = nx * px + ny * py + nz * pz
            # Whatever the winding, the side that is seen faces the camera.
            unit = 1 / math.sqrt(nx * nx + ny * ny + nz * nz + 1e-30)
            unit = -unit if nz + nearness * d > 0 else unit
            planes[t, 0], planes[t, 1], planes[t, 2] = nx * unit, ny * unit, nz * unit
            planes[t, 3] = d * unit
    return nearest, planes


@kernel
def depth_at(planes: np.ndarray, t: int, u: float, v: float, nearness: float) -> float:
    """Where the ray q = (u, v, 0) + z × (u × nearness, v × nearness, 1) meets a plane."""
    across = planes[t, 0] * u + planes[t, 1] * v
    return (planes[t, 3] - across) / min(planes[t, 2] + nearness * across, -1e-3)


@kernel
def edge_between(
    planes: np.ndarray, one: int, other: int, u: float, v: float, pixel: float, nearness: float
) -> float:
    """From 0 to 1, how plain an edge two triangles make where they meet in the picture."""
    if one < 0 or other < 0:
        return 1.0
    cosine = (
        planes[one, 0] * planes[other, 0]
        + planes[one, 1] * planes[other, 1]
        + planes[one, 2] * planes[other, 2]
    )
    drop = abs(depth_at(planes, one, u, v, nearness) - depth_at(planes, other, u, v, nearness))
    drop *= -max(planes[one, 2], planes[other, 2])
    crease = (_SMOOTH - cosine) / (_SMOOTH - _CREASE)
    return min(max(crease, (drop - 0.25 * pixel) / _STEP - 0.3, 0.0), 1.0)


@kernel
def surface_map(nearest: np.ndarray, planes: np.ndarray, crop_pose: np.ndarray) -> np.ndarray:
    """(side, side, LAYERS) from samples at twice that side."""
    samples = len(nearest)
    pixel, nearness, middle = 1 / (crop_pose[11] * samples), crop_pose[12], (samples - 1) / 2
    layers = np.zeros((samples // 2, samples // 2, LAYERS), np.float32)
    edges = np.zeros((samples + 2, samples + 2), np.float32)
    for y in range(samples):
        for x in range(samples):
            t = nearest[y, x]
            if t >= 0:
                layers[y >> 1, x >> 1, MASK] += 0.25
                for axis in range(3):
                    layers[y >> 1, x >> 1, 1 + axis] += 0.25 * planes[t, axis]
            for down in range(2):
                y1, x1 = min(y + down, samples - 1), min(x + 1 - down, samples - 1)
                if nearest[y1, x1] != t:
                    u, v = ((x + x1) / 2 - middle) * pixel, ((y + y1) / 2 - middle) * pixel
                    edge = edge_between(planes, t, nearest[y1, x1], u, v, pixel, nearness)
                    edges[y + 1, x + 1] = max(edges[y + 1, x + 1], edge)
                    edges[y1 + 1, x1 + 1] = max(edges[y1 + 1, x1 + 1], edge)
    # Spread by a tent, so that a ridge tells its place to a fraction of a pixel.
    tent = np.array([1, 3, 3, 1], np.float32) / 7
    rows = np.zeros((samples // 2, samples + 2), np.float32)
    for y in range(samples // 2):
        for i in range(4):
            for x in range(samples + 2):
                rows[y, x] += tent[i] * edges[2 * y + i, x]
        for x in range(samples // 2):
            total = np.float32(0)
            for i in range(4):
                total += tent[i] * rows[y, 2 * x + i]
            layers[y, x, EDGE] = np.minimum(total, 1.0)
    return layers


@_nan_kernel
def points_of(
    nearest: np.ndarray, planes: np.ndarray, crop_pose: np.ndarray, lift: float
) -> np.ndarray:
    """(side, side, 3): the point `lift` above what each sample sees, in the mesh's axes, or NaN."""
    side, nearness = len(nearest), crop_pose[12]
    pixel, middle = 1 / (crop_pose[11] * side), (side - 1) / 2
    points = np.full((side, side, 3), np.nan, np.float32)
    for y in range(side):
        for x in range(side):
            if nearest[y, x] >= 0:
                u, v = (x - middle) * pixel, (y - middle) * pixel
                z = min(max(depth_at(planes, nearest[y, x], u, v, nearness), -0.5), 0.5)
                a, b = u * (1 + nearness * z) - crop_pose[9], v * (1 + nearness * z) - crop_pose[10]
                t = nearest[y, x]
                a, b, z = a + lift * planes[t, 0], b + lift * planes[t, 1], z + lift * planes[t, 2]
                for i in range(3):
                    points[y, x, i] = a * crop_pose[i] + b * crop_pose[3 + i] + z * crop_pose[6 + i]
    return points


@kernel
def paint_at(paint: np.ndarray, x: float, y: float, z: float) -> tuple[int, int, int]:
    """The color of a point in the mesh's axes."""
    cells = len(paint)
    i = min(max(int((x + 0.5) * cells), 0), cells - 1)
    j = min(max(int((y + 0.5) * cells), 0), cells - 1)
    k = min(max(int((z + 0.5) * cells), 0), cells - 1)
    return paint[i, j, k, 0], paint[i, j, k, 1], paint[i, j, k, 2]


@_nan_kernel
def colors_of(points: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """RGB at half the side of `points`, the mean of those that are on the mesh."""
    side = len(points) // 2
    sums = np.zeros((side, side, 4), np.float32)
    for y in range(2 * side):
        for x in range(2 * side):
            if not np.isnan(points[y, x, 0]):
                color = paint_at(paint, points[y, x, 0], points[y, x, 1], points[y, x, 2])
                for channel in range(3):
                    sums[y >> 1, x >> 1, channel] += color[channel]
                sums[y >> 1, x >> 1, 3] += 1
    return sums[:, :, :3] / np.maximum(sums[:, :, 3:], np.float32(1))


@kernel
def color_layers(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Lightness against the part's mean, and two axes of hue, which no exposure changes."""
    side, total, area = len(mask), 0.0, 1e-6
    for y in range(side):
        for x in range(side):
            total += mask[y, x] * (rgb[y, x, 0] + rgb[y, x, 1] + rgb[y, x, 2])
            area += mask[y, x]
    mean, layers = total / area + 15, np.empty((side, side, 3), np.float32)
    for y in range(side):
        for x in range(side):
            red, green, blue = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            light = red + green + blue + 15
            layers[y, x, 0] = mask[y, x] * (light - mean) / (light + mean) * 1.5
            layers[y, x, 1] = mask[y, x] * (red - green) / (light + 0.3 * mean) * 2
            layers[y, x, 2] = mask[y, x] * ((red + green) / 2 - blue) / (light + 0.3 * mean) * 2
    return layers


@njit(cache=True, nogil=True)
def drawn(
    vertices: np.ndarray, triangles: np.ndarray, paint: np.ndarray, crop_pose: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The surface map, with color if there is `paint`, and the samples that it was made from."""
    nearest, planes = sample(vertices, triangles, crop_pose, 2 * side)
    maps = surface_map(nearest, planes, crop_pose)
    if len(paint):
        rgb = colors_of(points_of(nearest, planes, crop_pose, PAINT_LIFT), paint)
        maps = np.concatenate((maps, color_layers(rgb, maps[:, :, MASK].copy())), axis=2)
    return maps, nearest, planes
