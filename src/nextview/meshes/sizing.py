"""What the frames of a run say together of a mesh's size and pose in the world."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nextview.meshes.fitting import Fitted
from nextview.meshes.metric import Located, Sighting, located, size_nats
from nextview.meshes.ruler import Apparent, Ruler

_MOST_THOROUGH, _MOST_NATS = 4, 80.0


class Shown(NamedTuple):
    """One frame."""

    look: Fitted
    frame_size: tuple[int, int]
    world_from_camera: np.ndarray | None
    has_intrinsics: bool
    levels: dict[int, float]

    def apparent(self, solid: int) -> Apparent | None:
        if not (fits := self.look.fits_of(solid)):
            return None
        crop_pose = fits[0].crop_pose
        window, length = self.look.region.window, max(self.frame_size)
        middle = window.in_frame(crop_pose.project(np.zeros((1, 3))))[0]
        x, y = ((middle - np.divide(self.frame_size, 2)) / length).tolist()
        pixels = crop_pose.scale * window.side / self.look.solids[solid].shape.diameter
        return Apparent(pixels, x, y, *self.frame_size)


class Sizing:
    def __init__(self, frames: Sequence[Shown], ruler: Ruler | None) -> None:
        self._frames, self._ruler = frames, ruler
        self.sightings = [
            Sighting(each.look, each.world_from_camera, max(each.levels.values()))
            for each in frames
            if each.world_from_camera is not None
        ]
        self.is_metric = bool(self.sightings)
        if not self.sightings and frames[0].has_intrinsics:
            self.sightings = [Sighting(frames[0].look, np.eye(4), 0.0)]
        solids = {solid for each in frames for solid in each.levels}
        totals = {s: sum(max(each.levels.get(s, 0), 0) for each in frames) for s in solids}
        self._leading = sorted(solids, key=lambda solid: -totals[solid])[:_MOST_THOROUGH]
        self.poses = cache(self._poses)

    def nats(self, solid: int) -> float:
        nats = 0.0
        if len(self.sightings) > 1 and (poses := self.poses(solid)):
            nats = poses[0].nats + poses[0].size_nats
        elif self._ruler and (size := self._by_ruler(solid)):
            nats = size_nats(size, self._ruler.sigma)
        # Far beyond doubt it grows slowly, but the nearest size still leads.
        return -_MOST_NATS * float(np.log1p(-nats / _MOST_NATS))

    def size(self, solid: int) -> float | None:
        """The part's over the mesh's, if it has been measured."""
        if len(self.sightings) > 1:
            return next((each.size for each in self.poses(solid)[:1] if each.size_is_known), None)
        return self._by_ruler(solid)

    def _poses(self, solid: int) -> list[Located]:
        thorough = solid in self._leading
        return located(self.sightings, solid, thorough=thorough) if self.sightings else []

    def _by_ruler(self, solid: int) -> float | None:
        if self._ruler is None or self.is_metric:
            return None
        seen = filter(None, (each.apparent(solid) for each in self._frames))
        sizes = list(filter(None, map(self._ruler.size, seen)))
        return float(np.median(sizes)) if sizes else None
