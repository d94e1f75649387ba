"""Does an aligned mesh explain what was read from a frame, and if not, where does it fail?

No distance between the two maps can say: a faint edge may be a logo or a missing rib. So a small
network says, fitted to rendered photos of made-up parts beside their own meshes and near misses.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.network import shipped
from nextview.features.surface import MAP_SIDE, Region
from nextview.geometry.crop_pose import CropPose
from nextview.render.shape import Shape
from nextview.render.surface import LAYERS, MASK, points_of, sample, surface_map

_VERIFIER_WEIGHT, _COST_WEIGHT = 0.25, 7.4
_DIFFERENCE_WEIGHT, _CONCENTRATION_WEIGHT, _USUAL = 1.2, 1.2, 10.8
"""Logistic fits to real photos: the tuning parts of the benchmarks' bricks."""
_USUALLY_SHOWN, _HIDDEN_WEIGHT, _ENOUGH_PIXELS, _TINY_WEIGHT = 0.85, 14.0, 48.0, 5.0


class Verification(NamedTuple):
    score: float
    """A log-likelihood, which ranks the meshes aligned with one frame."""
    agrees: float
    """The nats for this shape over any that would look different."""
    differs: NDArray[np.float32]
    """A coarse map of the log odds of a difference at each place."""


def verified(region: Region, fits: Sequence[tuple[Shape, CropPose, float]]) -> list[Verification]:
    """Each fit is a mesh, its crop pose, and the cost that its alignment left."""
    drawn = np.array([drawn_layers(shape, crop_pose) for shape, crop_pose, _ in fits])
    inputs = {"seen": seen_layers(region)[None], "drawn": drawn}
    verdicts, maps = shipped("verifier").run(None, inputs)
    against = _DIFFERENCE_WEIGHT * np.logaddexp.reduce(maps.reshape(len(maps), -1), axis=1)
    costs = np.log([cost + 1e-3 for *_, cost in fits])
    scores = _VERIFIER_WEIGHT * verdicts[:, 0] - _COST_WEIGHT * costs - against
    # The surer the region, the less of a difference can be put down to it.
    agrees = _USUAL - against - _CONCENTRATION_WEIGHT * region.log_concentration
    # No difference shows where the mesh is hidden, or in a handful of pixels.
    masks = drawn[:, MASK].reshape(len(drawn), -1)
    shown = masks @ region.central.ravel() / (masks.sum(axis=1) + 1)
    agrees -= _HIDDEN_WEIGHT * np.maximum(_USUALLY_SHOWN - shown, 0)
    agrees -= _TINY_WEIGHT * max(np.log(_ENOUGH_PIXELS / region.window.side), 0)
    return list(map(Verification, scores.tolist(), agrees.tolist(), maps[:, 0]))


def seen_layers(region: Region) -> NDArray[np.float32]:
    """Each from -1 to 1. As in a drawn map, the normal's x and y are the second and third."""
    parts = region.parts
    gray = cv2.resize(
        region.rgb.mean(axis=2, dtype=np.float32), (MAP_SIDE,) * 2, interpolation=cv2.INTER_AREA
    )
    shade = np.log((gray + 10) / (np.average(gray, weights=region.central + 1e-6) + 10))
    normals = np.moveaxis(region.normals, 2, 0) * parts
    sure = np.tanh(region.concentration / 20) * parts
    edges = np.sqrt(region.edges)
    return np.array(
        [region.central, *normals, edges, parts, sure, np.tanh(2 * shade), region.inside],
        np.float32,
    )


def drawn_layers(shape: Shape, crop_pose: CropPose) -> NDArray[np.float32]:
    """The surface map, and how far each place lies behind those around it: pockets are dark."""
    packed = crop_pose.packed()
    nearest, planes = sample(shape.vertices, shape.triangles, packed, 2 * MAP_SIDE)
    maps = surface_map(nearest, planes, packed)
    corners = np.ascontiguousarray(nearest[::2, ::2])
    depth = points_of(corners, planes, packed, 0.0) @ crop_pose.rotation[2].astype(np.float32)
    on = np.isfinite(depth).astype(np.float32)
    depth = np.nan_to_num(depth)
    around = cv2.blur(depth, (21, 21)) / (cv2.blur(on, (21, 21)) + 1e-6)
    return np.array([*np.moveaxis(maps[..., :LAYERS], 2, 0), np.tanh(8 * (depth - around)) * on])
