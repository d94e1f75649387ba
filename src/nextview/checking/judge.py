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
from nextview.features.surface import MAP_SIDE, Reading
from nextview.geometry.placing import Placing
from nextview.render.shape import Shape
from nextview.render.surface import LAYERS, MASK, points_of, sample, surface_map

_JUDGE_WORTH, _COST_WORTH = 0.25, 7.4
_DIFFERENCE_WORTH, _SURENESS_WORTH, _USUAL = 1.2, 1.2, 10.8
"""Logistic fits to real photos: the tuning parts of the benchmarks' bricks."""
_USUALLY_SHOWN, _HIDDEN_WORTH, _ENOUGH_PIXELS, _TINY_WORTH = 0.85, 14.0, 48.0, 5.0


class Judgment(NamedTuple):
    score: float
    """A log-likelihood, which ranks the meshes aligned with one frame."""
    agrees: float
    """The nats for this shape over any that would look different."""
    differs: NDArray[np.float32]
    """A coarse map of the log odds of a difference at each place."""


def judged(reading: Reading, fits: Sequence[tuple[Shape, Placing, float]]) -> list[Judgment]:
    """Each fit is a mesh, its placing, and the cost that its alignment left."""
    drawn = np.array([drawn_layers(shape, placing) for shape, placing, _ in fits])
    inputs = {"seen": seen_layers(reading)[None], "drawn": drawn}
    verdicts, maps = shipped("judge").run(None, inputs)
    against = _DIFFERENCE_WORTH * np.logaddexp.reduce(maps.reshape(len(maps), -1), axis=1)
    costs = np.log([cost + 1e-3 for *_, cost in fits])
    scores = _JUDGE_WORTH * verdicts[:, 0] - _COST_WORTH * costs - against
    # The surer the reading, the less of a difference can be put down to it.
    agrees = _USUAL - against - _SURENESS_WORTH * reading.log_sureness
    # No difference shows where the mesh is hidden, or in a handful of pixels.
    masks = drawn[:, MASK].reshape(len(drawn), -1)
    shown = masks @ reading.central.ravel() / (masks.sum(axis=1) + 1)
    agrees -= _HIDDEN_WORTH * np.maximum(_USUALLY_SHOWN - shown, 0)
    agrees -= _TINY_WORTH * max(np.log(_ENOUGH_PIXELS / reading.window.side), 0)
    return list(map(Judgment, scores.tolist(), agrees.tolist(), maps[:, 0]))


def seen_layers(reading: Reading) -> NDArray[np.float32]:
    """Each from -1 to 1. As in a drawn map, the normal's x and y are the second and third."""
    parts = reading.parts
    gray = cv2.resize(
        reading.rgb.mean(axis=2, dtype=np.float32), (MAP_SIDE,) * 2, interpolation=cv2.INTER_AREA
    )
    shade = np.log((gray + 10) / (np.average(gray, weights=reading.central + 1e-6) + 10))
    normals = np.moveaxis(reading.normals, 2, 0) * parts
    sure = np.tanh(reading.sureness / 20) * parts
    edges = np.sqrt(reading.edges)
    return np.array(
        [reading.central, *normals, edges, parts, sure, np.tanh(2 * shade), reading.inside],
        np.float32,
    )


def drawn_layers(shape: Shape, placing: Placing) -> NDArray[np.float32]:
    """The surface map, and how far each place lies behind those around it: pockets are dark."""
    packed = placing.packed()
    nearest, planes = sample(shape.vertices, shape.triangles, packed, 2 * MAP_SIDE)
    maps = surface_map(nearest, planes, packed)
    corners = np.ascontiguousarray(nearest[::2, ::2])
    depth = points_of(corners, planes, packed, 0.0) @ placing.rotation[2].astype(np.float32)
    on = np.isfinite(depth).astype(np.float32)
    depth = np.nan_to_num(depth)
    around = cv2.blur(depth, (21, 21)) / (cv2.blur(on, (21, 21)) + 1e-6)
    return np.array([*np.moveaxis(maps[..., :LAYERS], 2, 0), np.tanh(8 * (depth - around)) * on])
