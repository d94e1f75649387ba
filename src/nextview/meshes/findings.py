"""Where a frame differs from the mesh that is aligned with it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.evidence.residual import MOST_ALONE, Residual
from nextview.features.surface import MAP_SIDE, Region
from nextview.geometry.rigid import degrees_apart
from nextview.inference.evidence import Box, Flaw, HeatMap
from nextview.meshes.fitting import Fit
from nextview.meshes.mesh_set import MeshSet, in_sight
from nextview.render.shape import Shape
from nextview.render.surface import MASK, NORMAL

_MOST_AGAIN, _OTHER_COLOR = 5.0, -3.0
_LIMIT, _STEEPNESS = 5.0, 4.0
"""In the verifier's map. Real parts stray from their CAD, so one frame seldom settles it."""
_NOTICED, _USUAL_ELSEWHERE = -4.0, -2.0
"""Nats, under that limit."""
_NATS_AGAIN, _SURE, _VAGUE_WEIGHT = 2.0, 2.15, 4.0
_STILL_SHOWS = 70.0
"""The degrees aside at which a flaw has one chance in e to show again."""


@dataclass(frozen=True, eq=False)
class MeshFindings:
    meshes: MeshSet
    region: Region
    face: int
    fit: Fit
    side_is_known: bool
    """A frame from an unknown place may show any of a symmetric part's equal sides."""
    is_placed: bool
    """Whether it is known where the frame was taken, which confirms its pose."""
    limit: float

    @property
    def box(self) -> Box:
        return self.region.box

    @cached_property
    def outline(self) -> list[NDArray[np.float64]]:
        coverage = self._shape.bare.drawn(self.fit.crop_pose, 3 * MAP_SIDE)[..., MASK]
        return self.region.outline_of(coverage, holes=True)

    @cached_property
    def checked(self) -> NDArray[np.bool_] | None:
        return self._shows(self.meshes.places(self.face)) if self.side_is_known else None

    @property
    def anomaly(self) -> float:
        return max(self._residual.anomaly, self._other_color)

    @property
    def heat_map(self) -> HeatMap:
        return self._residual.heat_map

    @cached_property
    def flaws(self) -> list[Flaw]:
        flaws = [Flaw(self.box, MOST_ALONE, telling=True)] if self._other_color > 1 else []
        for each in self._residual.places(_NOTICED):
            place = self._place(np.argwhere(each.cells & (self._residual.nats == each.nats))[0])
            aside = np.degrees(np.arcsin((self.fit.crop_pose.rotation @ place[1])[0].clip(-1, 1)))
            where = place, self.side_is_known, self.is_placed
            flaws.append(Flaw(each.box, each.log_odds, True, float(aside), where, suspect=True))
        return flaws

    def second_look(self, flaw: Flaw) -> float:
        if not isinstance(flaw.place, tuple):
            return float(np.clip(_OTHER_COLOR * (1 - self._other_color), -_MOST_AGAIN, _MOST_AGAIN))
        place, side_was_known, was_placed = flaw.place
        sure_of_side = side_was_known and self.side_is_known
        symmetries = self.meshes.solids[self.fit.solid].symmetries[: 1 if sure_of_side else None]
        copies = place @ symmetries.swapaxes(1, 2)
        if not (shown := self._shows(copies)).any():
            return 0.0
        differs = cv2.dilate(self._residual.nats, np.ones((5, 5), np.uint8))
        columns, rows = (self.fit.crop_pose.project(copies[shown, 0]) * len(differs)).astype(int).T
        usual = _NOTICED if was_placed and self.is_placed else _USUAL_ELSEWHERE
        nats = _NATS_AGAIN * (float(differs[rows, columns].max()) - usual)
        if nats > 0:
            return min(nats, _MOST_AGAIN)
        # From elsewhere, a hole may be seen edge-on, and a missing tip against the part itself.
        apart = degrees_apart(self.fit.crop_pose.rotation[2], copies[:, 2])
        would_show = np.mean(shown * np.exp(-((apart / _STILL_SHOWS) ** 2)))
        return float(np.log1p(would_show * np.expm1(max(nats, -_MOST_AGAIN))))

    @cached_property
    def _residual(self) -> Residual:
        """The verifier's map, less what a vague region, print or the user's rig would explain."""
        vague = _VAGUE_WEIGHT * max(_SURE - self.region.log_concentration, 0)
        excused = vague + max(self.fit.color, 0) + self.meshes.confidence.familiarity
        nats, window = self.fit.differs - np.float32(excused + _LIMIT), self.region.window
        residual = Residual(nats, _STEEPNESS, lambda cells: window.in_frame(cells / len(nats)))
        return residual.with_limit(self.limit)

    @property
    def _other_color(self) -> float:
        """In units of the limit."""
        return self.fit.color / _OTHER_COLOR / self.limit

    @property
    def _shape(self) -> Shape:
        return self.meshes.solids[self.fit.solid].shape

    def _shows(self, places: NDArray[np.float64]) -> NDArray[np.bool_]:
        region, crop_pose = self.region, self.fit.crop_pose
        columns, rows = (
            (crop_pose.project(places[:, 0]) * MAP_SIDE).astype(int).clip(0, MAP_SIDE - 1).T
        )
        free = region.inside - (region.parts - region.central)
        return in_sight(self._shape, crop_pose, places) & (free[rows, columns] > 0.5)

    def _place(self, cell: NDArray[np.intp]) -> NDArray[np.float64]:
        """The mesh's point that is nearest to a cell, a normal there, and the line of sight."""
        crop_pose, side = self.fit.crop_pose, len(self.fit.differs)
        points = self._shape.points(crop_pose, side)
        on_mesh = np.argwhere(np.isfinite(points[..., 0]))
        if not len(on_mesh):
            return np.array([np.zeros(3), -crop_pose.rotation[2], crop_pose.rotation[2]])
        nearest = tuple(on_mesh[np.square(on_mesh - cell).sum(axis=1).argmin()])
        # Halfway to the camera, since a mark shows from about where it was seen.
        normals = cv2.blur(self._shape.bare.drawn(crop_pose, side)[..., NORMAL], (3, 3))
        normal = normals[nearest] - (0, 0, 1)
        normal = normal @ crop_pose.rotation / np.linalg.norm(normal)
        return np.array([points[nearest], normal, crop_pose.rotation[2]])
