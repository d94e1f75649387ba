"""A detection in clutter, as fits to a region of its place. The mask follows from the match."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from nextview.features.surface import MAP_SIDE, Region
from nextview.inference.prior import ENROLLED_LOG_ODDS
from nextview.meshes.align import Target
from nextview.meshes.cascade import Aligned
from nextview.meshes.clutter.contours import Crop
from nextview.meshes.clutter.detections import Detection
from nextview.meshes.clutter.hypotheses import Hypothesis, Shot
from nextview.meshes.fitting import Fitted, MeshFitter, fits_to
from nextview.meshes.mesh_set import MeshSet
from nextview.meshes.solid import Solid
from nextview.render.surface import MASK

_MARGIN, _SURE = 1.22, 8.0
_AGREEMENT_WEIGHT = 0.8


def look_at(detection: Detection, shot: Shot, meshes: MeshSet) -> Fitted:
    """The trace cannot tell look-alikes apart, so where there may be one, all are aligned anew."""
    leader = detection.leader
    window = shot.window(leader.solid, leader.pose, _MARGIN) or leader.supports[shot].crop.window
    region, crop = shot.region(window)
    region = _masked(region, leader, crop)
    rivals = [each for each in detection.hypotheses if each.solid is not leader.solid]
    is_distinct = leader.solid.textured and all(each.nats < min(leader.nats, 0) for each in rivals)
    fitted: Fitted
    if is_distinct or detection.presence() < 0:
        fitted = _as_traced(
            meshes.solids, region, crop, [g for g in detection.hypotheses if shot in g.supports]
        )
    else:
        fitted = MeshFitter(meshes.solids, meshes.index, region)
        fitted.try_crop_pose(
            meshes.solids.index(leader.solid), crop.crop_pose(leader.solid.shape, leader.pose)
        )
    fitted.ceiling = (detection.presence(fitted.best.known) - ENROLLED_LOG_ODDS) / len(
        leader.supports
    )
    return fitted


def _as_traced(
    solids: Sequence[Solid], region: Region, crop: Crop, hypotheses: Sequence[Hypothesis]
) -> Fitted:
    target, found = Target.of(region), []
    for each in hypotheses:
        shape = each.solid.shape
        unmoved = target.align(shape, crop.crop_pose(shape, each.pose), 0, 0)
        found.append(Aligned(solids.index(each.solid), *unmoved))
    frames = len(hypotheses[0].supports)
    fits = (
        fit._replace(score=each.nats / frames + _AGREEMENT_WEIGHT * fit.known)
        for each, fit in zip(hypotheses, fits_to(region, solids, found), strict=True)
    )
    return Fitted(solids, region, fits, crop.covariance)


def _masked(region: Region, hypothesis: Hypothesis, crop: Crop) -> Region:
    """The central part is what has the hypothesis's colors, on or just beside its mesh."""
    shape = hypothesis.solid.shape
    covered = shape.bare.drawn(crop.crop_pose(shape, hypothesis.pose), MAP_SIDE)[..., MASK]
    chances = cv2.GaussianBlur(crop.lines(shape, hypothesis.pose, MAP_SIDE).chances, (0, 0), 1.5)
    chances /= cv2.GaussianBlur(covered, (0, 0), 1.5) + 1e-3
    near = cv2.dilate(covered, np.ones((5, 5), np.uint8))
    layers = region.layers.copy()
    layers[6] = _SURE * (2 * near * (4 * chances - 0.6).clip(0, 1) - 1)
    layers[0] = np.maximum(layers[0], _SURE * (2 * covered * (3 * chances - 1).clip(0, 1) - 1))
    return replace(region, layers=layers, is_traced=True)
