"""What the frames of a run say together of a mesh's size and pose in the world."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nextview.imaging.frame import Frame
from nextview.meshes.fitting import Fitted
from nextview.meshes.metric import Located, Sighting, copy_nats, located, size_nats
from nextview.meshes.ruler import Apparent, Ruler

_MOST_THOROUGH, _MOST_NATS = 4, 80.0


class Shown(NamedTuple):
    """One frame."""

    fitted: Fitted
    frame: Frame
    levels: dict[int, float]
    """Each mesh's log odds over something else."""

    def apparent(self, solid: int) -> Apparent | None:
        if not (fits := self.fitted.fits_of(solid)):
            return None
        crop_pose, size = fits[0].crop_pose, self.frame.canvas.size
        window, length = self.fitted.region.window, max(size)
        middle = window.in_frame(crop_pose.project(np.zeros((1, 3))))[0]
        x, y = ((middle - np.divide(size, 2)) / length).tolist()
        pixels = crop_pose.scale * window.side / self.fitted.solids[solid].shape.diameter
        return Apparent(pixels, x, y, *size)


class Sizing:
    def __init__(self, frames: Sequence[Shown], owners: np.ndarray, ruler: Ruler | None) -> None:
        """`owners` has each face's mesh."""
        self._frames, self._owners, self._ruler = frames, owners, ruler
        self.sightings = [
            Sighting(each.fitted, each.frame.pose, max(each.levels.values()), each.frame.pose_error)
            for each in frames
            if each.frame.pose is not None
        ]
        self.is_metric = bool(self.sightings)
        if not self.sightings and frames[0].frame.camera:
            self.sightings = [Sighting(frames[0].fitted, np.eye(4), 0.0)]
        solids = {solid for each in frames for solid in each.levels}
        totals = {s: sum(max(each.levels.get(s, 0), 0) for each in frames) for s in solids}
        self._leading = sorted(solids, key=lambda solid: -totals[solid])[:_MOST_THOROUGH]
        self.solids = frames[0].fitted.solids
        self.poses = cache(self._poses)

    def __call__(self, faces: Sequence[int]) -> np.ndarray:
        solids = self._owners[list(faces)].tolist()
        nats = {solid: self._nats(solid) for solid in set(solids)}
        return np.array([nats[solid] for solid in solids])

    def _nats(self, solid: int) -> float:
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

    def copy_nats(self, solid: int) -> float:
        """For a larger or smaller copy. It looks the same, so no look speaks against it."""
        if len(self.sightings) > 1 and (poses := self.poses(solid)) and poses[0].joined > 1:
            return copy_nats(poses[0].size, poses[0].size_sigma)
        size = self._by_ruler(solid)
        return copy_nats(size, self._ruler.sigma) if self._ruler and size else 0.0

    def _poses(self, solid: int) -> list[Located]:
        thorough = solid in self._leading
        return located(self.sightings, solid, thorough=thorough) if self.sightings else []

    def _by_ruler(self, solid: int) -> float | None:
        if self._ruler is None or self.is_metric:
            return None
        seen = filter(None, (each.apparent(solid) for each in self._frames))
        sizes = list(filter(None, map(self._ruler.size, seen)))
        return float(np.median(sizes)) if sizes else None
