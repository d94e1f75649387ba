"""The enrolled meshes, their resting faces, and the places on them that can be checked."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.confidence import Confidence
from nextview.geometry.crop_pose import USUAL_NEARNESS, CropPose, rolled
from nextview.geometry.view import View
from nextview.imaging.face import lattice_for, spans
from nextview.meshes.proposals import TemplateIndex
from nextview.meshes.solid import MeshFace
from nextview.render.shape import Shape, around
from nextview.render.surface import NORMAL

_SIDE, _PLACES = 64, 400
_SQUARELY = np.cos(np.radians(62))
"""A place that is seen more obliquely is not checked."""
_HIDDEN = 0.04


class MeshSet:
    def __init__(self, faces: Sequence[MeshFace], confidence: Confidence) -> None:
        self.faces, self.confidence, self.lattice = faces, confidence, lattice_for(faces)
        groups = [(solid, len(list(own))) for solid, own in groupby(faces, lambda face: face.solid)]
        self.solids = [solid for solid, _ in groups]
        self.spans = [range(span.start, span.stop) for span in spans(count for _, count in groups)]
        self.owners = np.repeat(np.arange(len(groups)), [count for _, count in groups])
        self._priors = np.array([face.prior for face in faces])
        self._even_places = lru_cache(maxsize=64)(_even_places)
        self.places = lru_cache(maxsize=256)(self._places)
        self.visible_at = lru_cache(maxsize=16384)(self._visible_at)

    @cached_property
    def index(self) -> TemplateIndex:
        return TemplateIndex([solid.templates() for solid in self.solids])

    def faces_of(self, solid: int) -> Sequence[MeshFace]:
        return self.faces[self.spans[solid].start : self.spans[solid].stop]

    def priors_of(self, solid: int) -> NDArray[np.float64]:
        return self._priors[self.spans[solid].start : self.spans[solid].stop]

    def rotation(
        self, face: int, azimuth: float, elevation: float, view: View | None
    ) -> NDArray[np.float64]:
        """From the mesh to the camera. The view's own elevation may lie beyond the lattice."""
        if view and view.elevation is not None:
            elevation = view.elevation
        return rolled(-np.radians(view.roll if view else 0)) @ self.faces[face].seen_from(
            azimuth, elevation
        )

    def crop_pose_at(self, face: int, node: int) -> CropPose:
        azimuth, elevation = (angles[node] for angles in self.lattice.nodes)
        return CropPose(self.faces[face].seen_from(azimuth, elevation), 0, 0, 0.98, USUAL_NEARNESS)

    def _visible_at(self, face: int, node: int) -> NDArray[np.bool_]:
        return in_sight(
            self.faces[face].solid.shape, self.crop_pose_at(face, node), self.places(face)
        )

    def _places(self, face: int) -> NDArray[np.float64]:
        """Those of its mesh that its elevations show."""
        shape = self.faces[face].solid.shape
        places = self._even_places(shape)
        rows = {0, self.lattice.rows // 2, self.lattice.rows - 1}
        nodes = [
            row * self.lattice.columns + column
            for row in rows
            for column in range(0, self.lattice.columns, 6)
        ]
        shown = np.any(
            [in_sight(shape, self.crop_pose_at(face, node), places) for node in nodes], axis=0
        )
        return places[shown] if shown.any() else places


def _even_places(shape: Shape) -> NDArray[np.float64]:
    """(places, 2, 3): points all over the outside, and their normals."""
    found = []
    for rotation in around(26):
        crop_pose = CropPose(rotation, 0, 0, 1, 0)
        points = shape.points(crop_pose, _SIDE)
        normals = shape.bare.drawn(crop_pose, _SIDE)[..., NORMAL]
        squarely = np.isfinite(points[..., 0]) & (normals[..., 2] < -0.8)
        found.append(np.stack([points[squarely], normals[squarely] @ rotation], axis=1))
    return np.random.default_rng(0).permutation(np.concatenate(found))[:_PLACES].astype(np.float64)


def in_sight(shape: Shape, crop_pose: CropPose, places: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of (places, 2, 3) points with normals face the camera, with nothing before them."""
    points, normals, ahead = places[:, 0], places[:, 1], crop_pose.rotation[2]
    columns, rows = np.floor(crop_pose.project(points) * _SIDE).astype(int).T
    within = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < _SIDE)
    nearest = shape.points(crop_pose, _SIDE)[rows * within, columns * within]
    hidden = (points - nearest) @ ahead > _HIDDEN
    return within & ~hidden & (normals @ ahead < -_SQUARELY)
