"""Moving a mesh until its surface map is the one that was read from a frame.

Each step draws the mesh, and solves for the small motion that best removes the difference, from
the mean of both maps' gradients (Benhimane and Malis 2004). Coarse maps come first.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.surface import MAP_SIDE, Region
from nextview.geometry.crop_pose import USUAL_NEARNESS, CropPose
from nextview.kernels import kernel
from nextview.render import surface
from nextview.render.shape import Shape
from nextview.render.surface import EDGE, MASK, color_layers, depth_at

_NEARNESS_PULL, _MOST_NEARNESS = 0.03, 0.6
_OUTLIER = 0.5
"""The squared difference at one place beyond which it counts less and less."""
_EDGE_ODDS = 3.0
"""Edges are rare, so their chances understate what speaks for one, and would favor plain shapes."""
_HALF_TRUSTED, _TRUST_OUTSIDE = 6.0, 0.3
SIDES = MAP_SIDE, MAP_SIDE // 2, MAP_SIDE // 4


class Target:
    """Surface maps with color, and what each number in them is worth, at each of `SIDES`."""

    def __init__(
        self, maps: NDArray[np.float32], weights: NDArray[np.float32], focal: float = 0.0
    ) -> None:
        """`focal` is in sides of the maps, or 0 if the lens is not known."""
        self._focal = focal
        self.levels = [(maps, weights)]
        for _ in SIDES[1:]:
            maps, weights = _halved(maps), _halved(weights)
            maps[..., EDGE] = np.minimum(1.7 * maps[..., EDGE], 1)  # An edge stays a pixel wide.
            self.levels.append((maps, weights))

    @classmethod
    def of(cls, region: Region) -> Target:
        own = region.central
        edges = _EDGE_ODDS * region.edges / (1 + (_EDGE_ODDS - 1) * region.edges)
        edges *= cv2.dilate(own, np.ones((3, 3), np.uint8))
        colors = color_layers(_halved(region.rgb.astype(np.float32)), own)
        maps = np.dstack([own, region.normals * own[..., None], edges, colors])
        free = region.inside * (1 - (region.parts - own))  # Another part may lie over this one.
        sure = region.concentration**2 / (region.concentration**2 + _HALF_TRUSTED**2)
        trust = free * (own * sure + (1 - own) * _TRUST_OUTSIDE)
        focal = region.window.lens[1] if region.window.camera else 0.0
        return cls(maps, np.dstack([free, trust, trust, trust, free, free, free, free]), focal)

    def align(
        self, shape: Shape, start: CropPose, level: int, steps: int
    ) -> tuple[CropPose, float]:
        """The best crop pose near `start`, and its cost for each place of the part."""
        shape = shape.coarse if SIDES[level] == SIDES[-1] else shape
        mesh = shape.vertices, shape.triangles, shape.paint
        crop_pose, cost = _aligned(*mesh, start.packed(), *self.levels[level], steps, self._focal)
        return CropPose.unpacked(crop_pose), cost

    def covariance(self, shape: Shape, crop_pose: CropPose) -> NDArray[np.float64]:
        """6×6, of a turn, a shift and the log scale, were every place's error its own."""
        packed, (maps, weights) = crop_pose.packed(), self.levels[0]
        drawn = surface.drawn(shape.vertices, shape.triangles, shape.paint, packed, len(maps))
        cost, lower, _ = _linearized(*drawn, packed, maps, weights)
        tied = np.vstack([np.eye(6), crop_pose.nearness * np.eye(6)[5]])
        curvature = tied.T @ (lower + np.tril(lower, -1).T) @ tied
        return cost / _area(maps, weights) * np.linalg.inv(curvature + np.eye(6))


def _halved(maps: NDArray[np.float32]) -> NDArray[np.float32]:
    return (maps[::2, ::2] + maps[1::2, ::2] + maps[::2, 1::2] + maps[1::2, 1::2]) / np.float32(4)


@kernel
def _aligned(
    vertices: np.ndarray,
    triangles: np.ndarray,
    paint: np.ndarray,
    crop_pose: np.ndarray,
    maps: np.ndarray,
    weights: np.ndarray,
    steps: int,
    focal: float,
) -> tuple[np.ndarray, float]:
    best, least, boldness = crop_pose, 1e30, 1.5
    step = np.zeros(7)
    pull = _NEARNESS_PULL * len(maps) ** 2
    for _ in range(steps + 1):
        if focal:
            crop_pose[12] = min(crop_pose[11] / focal, _MOST_NEARNESS)
        drawn, nearest, planes = surface.drawn(vertices, triangles, paint, crop_pose, len(maps))
        cost, curvature, slope = _linearized(drawn, nearest, planes, crop_pose, maps, weights)
        if focal:
            curvature[6, 6] += 1e9
        else:
            curvature[6, 6] += pull
            slope[6] += pull * (USUAL_NEARNESS - crop_pose[12])
            cost += pull * (USUAL_NEARNESS - crop_pose[12]) ** 2
        if cost < least:
            gain, best, least = 1 - cost / least, crop_pose, cost
            if gain < 0.002:
                break
            step = solved(curvature, slope)
        elif boldness < 0.5:
            break
        else:
            boldness *= 0.4
        crop_pose = _moved(best, boldness * step)
    return best, least / _area(maps, weights)


@kernel
def _area(maps: np.ndarray, weights: np.ndarray) -> float:
    total = 1e-6
    for y in range(len(maps)):
        for x in range(len(maps)):
            total += weights[y, x, MASK] * maps[y, x, MASK]
    return total


@kernel
def _linearized(
    drawn: np.ndarray,
    nearest: np.ndarray,
    planes: np.ndarray,
    crop_pose: np.ndarray,
    maps: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The cost, and the normal equations for a turn, a shift, the log scale and the nearness."""
    side, nearness = len(maps), crop_pose[12]
    zoom, middle = crop_pose[11] * side, (side - 1) / 2
    cost, curvature, slope = 0.0, np.zeros((7, 7)), np.zeros(7)
    across, down = np.zeros(7), np.zeros(7)
    for y in range(side):
        above, below = max(y - 1, 0), min(y + 1, side - 1)
        for x in range(side):
            if drawn[y, x, MASK] + drawn[y, x, EDGE] + maps[y, x, MASK] + maps[y, x, EDGE] < 0.03:
                continue
            before, after = max(x - 1, 0), min(x + 1, side - 1)
            squared = xx = xy = yy = xr = yr = np.float32(0)
            for c in range(drawn.shape[2]):
                w, r = weights[y, x, c], maps[y, x, c] - drawn[y, x, c]
                gx = (
                    drawn[y, after, c]
                    - drawn[y, before, c]
                    + maps[y, after, c]
                    - maps[y, before, c]
                ) * np.float32(0.25)
                gy = (
                    drawn[below, x, c] - drawn[above, x, c] + maps[below, x, c] - maps[above, x, c]
                ) * np.float32(0.25)
                squared += w * r * r
                xx, xy, yy = xx + w * gx * gx, xy + w * gx * gy, yy + w * gy * gy
                xr, yr = xr + w * gx * r, yr + w * gy * r
            damping = _OUTLIER / (_OUTLIER + squared)
            cost += float(squared * damping)
            damping *= math.sqrt(damping)

            if min(drawn[y, x, MASK], maps[y, x, MASK]) > 0.9:
                # A turn also swings the normals, by its cross product with them.
                w = damping * weights[y, x, 1]
                for i in range(3):
                    j, k = 1 + (i + 1) % 3, 1 + (i + 2) % 3
                    slope[i] += w * (
                        drawn[y, x, j] * maps[y, x, k] - drawn[y, x, k] * maps[y, x, j]
                    )
                    curvature[i, i] += w
                    for m in range(i + 1):
                        curvature[i, m] -= w * drawn[y, x, 1 + i] * drawn[y, x, 1 + m]
            if xx + yy < 0.002:
                continue

            # An edge moves with the nearest of the surfaces that meet there.
            z = 1.0
            for row in (max(2 * y - 1, 0), min(2 * y + 2, 2 * side - 1)):
                for column in (max(2 * x - 1, 0), min(2 * x + 2, 2 * side - 1)):
                    t = nearest[row, column]
                    if t >= 0:
                        place = (
                            (column / 2 - 0.25 - middle) / zoom,
                            (row / 2 - 0.25 - middle) / zoom,
                        )
                        z = min(z, depth_at(planes, t, place[0], place[1], nearness))
            z = 0.0 if z == 1.0 else max(z, -0.5)
            u, v, far = (x - middle) / zoom, (y - middle) / zoom, 1 + nearness * z
            px, py, pixels = u * far - crop_pose[9], v * far - crop_pose[10], zoom / far
            ku, kv = nearness * u, nearness * v
            across[0], across[1], across[2], across[3] = -ku * py, z + ku * px, -py, 1.0
            down[0], down[1], down[2], down[4] = -z - kv * py, kv * px, px, 1.0
            across[5], across[6], down[5], down[6] = u * far, -u * z, v * far, -v * z
            for i in range(7):
                slope[i] -= damping * pixels * (xr * across[i] + yr * down[i])
                a = damping * pixels * pixels * (xx * across[i] + xy * down[i])
                b = damping * pixels * pixels * (xy * across[i] + yy * down[i])
                for j in range(i + 1):
                    curvature[i, j] += a * across[j] + b * down[j]
    return cost, curvature, slope


@kernel
def solved(lower: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """By Cholesky's method, a little damped. Calling LAPACK from here would load all of SciPy."""
    step = slope.copy()
    for i in range(len(step)):
        lower[i, i] = lower[i, i] * 1.01 + 1.0
        for j in range(i + 1):
            for k in range(j):
                lower[i, j] -= lower[i, k] * lower[j, k]
            lower[i, j] = math.sqrt(max(lower[i, i], 1e-6)) if i == j else lower[i, j] / lower[j, j]
        for k in range(i):
            step[i] -= lower[i, k] * step[k]
        step[i] /= lower[i, i]
    for i in range(len(step) - 1, -1, -1):
        for k in range(i + 1, len(step)):
            step[i] -= lower[k, i] * step[k]
        step[i] /= lower[i, i]
    return step


@kernel
def _moved(crop_pose: np.ndarray, step: np.ndarray) -> np.ndarray:
    moved = crop_pose.copy()
    angle = math.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2) + 1e-12
    sine, cosine = math.sin(angle), math.cos(angle)
    for column in range(3):  # Rodrigues' formula.
        along = (
            step[0] * crop_pose[column]
            + step[1] * crop_pose[3 + column]
            + step[2] * crop_pose[6 + column]
        ) / angle
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            cross = step[j] * crop_pose[3 * k + column] - step[k] * crop_pose[3 * j + column]
            moved[3 * i + column] = (
                cosine * crop_pose[3 * i + column]
                + (sine * cross + (1 - cosine) * along * step[i]) / angle
            )
    moved[9], moved[10] = crop_pose[9] + step[3], crop_pose[10] + step[4]
    moved[11] = crop_pose[11] * math.exp(min(max(step[5], -0.3), 0.3))
    moved[12] = min(max(crop_pose[12] + step[6], 0.0), _MOST_NEARNESS)
    return moved
