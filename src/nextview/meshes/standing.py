"""How a mesh that was aligned with a frame may stand on a table: on which face, and how turned."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import turn
from nextview.geometry.crop_pose import rolled
from nextview.geometry.lattice import Lattice
from nextview.geometry.view import View
from nextview.meshes.solid import MeshFace

_TILT, _HEIGHT, _AZIMUTH = 6.0, 5.0, 2.0
"""In degrees, the σ of the camera's lean, and of the elevation and the azimuth that a fit gives."""
_ROUGH_SHARE, _ROUGHER = 0.05, 3.0
_FIELD = 25.0
"""Degrees. A part at the side of a frame is seen from the side, by how much is not known."""
_RESTING = 20.0
"""How much likelier a pose is for being one at rest before an upright camera."""


class Stances(NamedTuple):
    """Of (faces, equal rotations): what a fit would mean if the mesh lay on that face."""

    azimuth: NDArray[np.float64]
    elevation: NDArray[np.float64]
    chance: NDArray[np.float64]
    """From 0 to 1: how well the camera would then be upright, and where it is said to be."""
    slant: float
    """The σ that the part's place in the frame adds to both angles."""

    @classmethod
    def of(
        cls,
        rotations: NDArray[np.float64],
        faces: Sequence[MeshFace],
        view: View | None,
        off_center: float,
    ) -> Stances:
        """`rotations` are from the mesh to the camera. `off_center` is in lengths of the frame."""
        copies = (rotations[:, None] @ faces[0].solid.symmetries).reshape(-1, 3, 3)
        upright = rolled(np.radians(view.roll if view else 0)) @ copies
        from_table = upright @ np.array([face.rotation.T for face in faces])[:, None]
        right, (x, y, z) = from_table[..., 0, :], np.moveaxis(from_table[..., 2], -1, 0)
        elevation, slant = np.degrees(np.arctan2(-z, -y)), _FIELD * off_center
        if view and view.elevation is not None:
            missed = turn(elevation, view.elevation)
        else:  # From anywhere above the table, or from straight below through glass.
            missed = np.minimum(
                np.abs(elevation - elevation.clip(0, 90)), np.abs(elevation + 90) + _HEIGHT
            )
        chance = _bell(np.degrees(np.arcsin(x.clip(-1, 1))), np.hypot(_TILT, slant))
        chance *= _bell(missed, np.hypot(_HEIGHT, slant))
        return cls(np.degrees(np.arctan2(-right[..., 0], right[..., 1])), elevation, chance, slant)

    def pose_weight(self, priors: NDArray[np.float64]) -> float:
        """The prior of the fit's pose, against that of one at no rest."""
        return float(1 + _RESTING * priors @ self.chance.max(axis=1))

    def on(self, lattice: Lattice) -> NDArray[np.float64]:
        """(faces, rows, columns): a bell at each stance, as high as its chance."""
        heights = (
            self.elevation.clip(lattice.lowest, lattice.highest)[..., None] - lattice.elevations
        )
        up = _bell(heights, np.hypot(_HEIGHT, self.slant)) * self.chance[..., None]
        around = _bell(
            turn(self.azimuth[..., None], lattice.azimuths), np.hypot(_AZIMUTH, self.slant)
        )
        return (up[..., None] * around[..., None, :]).max(axis=1)


def _bell(degrees: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """With the heavy tails of a fit that went a little astray."""
    squared = (degrees / sigma) ** 2 / 2
    return (1 - _ROUGH_SHARE) * np.exp(-squared) + _ROUGH_SHARE * np.exp(-squared / _ROUGHER**2)
