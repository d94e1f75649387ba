"""Does an aligned mesh explain what was read from a frame, and if not, where does it fail?

No distance between the two maps can say: a faint edge may be a logo or a missing rib. So a small
network says, fitted to rendered photos of made-up parts beside their own meshes and near misses.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.evidence.calibrator import calibrator
from nextview.features.network import shipped
from nextview.features.surface import MAP_SIDE, Region
from nextview.geometry.crop_pose import CropPose
from nextview.render.shape import Shape
from nextview.render.surface import EDGE, LAYERS, MASK, points_of, sample, surface_map

_INSIDE = np.ones((5, 5), np.uint8)


class Verification(NamedTuple):
    cues: dict[str, float]
    differs: NDArray[np.float32]
    """A coarse map of the log odds of a difference at each place."""

    @property
    def score(self) -> float:
        """A log-likelihood, which ranks the meshes aligned with one frame."""
        return calibrator("mesh-ranks").odds(self.cues).known


def verified(region: Region, fits: Sequence[tuple[Shape, CropPose, float]]) -> list[Verification]:
    """Each fit is a mesh, its crop pose, and the cost that its alignment left."""
    seen, drawn = seen_layers(region), np.array([drawn_layers(*fit[:2]) for fit in fits])
    verdicts, maps = shipped("verifier").run(None, {"seen": seen[None], "drawn": drawn})
    edges, found = cv2.GaussianBlur(seen[EDGE], (0, 0), 1), []
    for (*_, cost), layers, verdict, (differs,) in zip(fits, drawn, verdicts, maps, strict=True):
        mask = layers[MASK]
        inside = cv2.erode(np.minimum(mask, region.central), _INSIDE)
        cues = {
            "cost": math.log(cost + 1e-3),
            "verdict": float(verdict[0]),
            "difference": float(np.logaddexp.reduce(differs.ravel())),
            # The surer the prediction, the less of a difference can be put down to it.
            "concentration": region.log_concentration,
            # No difference shows where the mesh is hidden, or in a handful of pixels.
            "hidden": math.log(1.01 - np.vdot(mask, region.central) / (mask.sum() + 1)),
            "smallness": math.log(max(MAP_SIDE / region.window.side, 1)),
            # Many things have a mesh's outline, and few its inner edges.
            "edges": _correlation(edges, cv2.GaussianBlur(layers[EDGE], (0, 0), 1), inside),
        }
        found.append(Verification(cues, differs))
    return found


def _correlation(one: np.ndarray, other: np.ndarray, weights: np.ndarray) -> float:
    """It falls to 0 if either is about even."""
    rows = np.array([one.ravel(), other.ravel()])
    rows -= (rows @ weights.ravel() / (weights.sum() + 1e-6))[:, None]
    (first, product), (_, second) = (rows * weights.ravel() @ rows.T).tolist()
    return product / math.sqrt((first + 1) * (second + 1))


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
