"""Where a mesh stands before a camera whose focal length need not be known."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.rigid import into

USUAL_NEARNESS = 0.15


class CropPose(NamedTuple):
    """Of a mesh that is centered and has a diameter of 1, in a square picture of side 1.

    A point p is at q = rotation @ p + (x, y, 0) in the camera's axes, and appears at
    scale × q[:2] / (1 + nearness × q[2]) from the picture's middle.
    """

    rotation: NDArray[np.float64]
    x: float
    y: float
    scale: float
    nearness: float
    """1 over the camera's distance. At 0 there is no perspective."""

    @classmethod
    def seen(
        cls,
        lens: NDArray[np.float64],
        focal: float,
        rotation: NDArray[np.float64],
        center: NDArray[np.float64],
        diameter: float,
    ) -> CropPose:
        """Of a mesh in the world, from a lens with this pose. It is at least a diameter away."""
        x, y, depth = (into(lens, center) / diameter).tolist()
        nearness = 1 / max(depth, 1.0)
        return cls(lens[:3, :3].T @ rotation, x, y, focal * nearness, nearness)

    def packed(self) -> NDArray[np.float64]:
        """The 13 numbers that the kernels take."""
        return np.array([*self.rotation.ravel().tolist(), *self[1:]])

    @classmethod
    def unpacked(cls, numbers: NDArray[np.float64]) -> CropPose:
        return cls(numbers[:9].reshape(3, 3), *numbers[9:].tolist())

    def project(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """(points, 2), from 0 to 1 across the picture."""
        seen = points @ self.rotation.T + (self.x, self.y, 0)
        return 0.5 + self.scale * seen[:, :2] / (1 + self.nearness * seen[:, 2:])


def rolled(radians: float) -> NDArray[np.float64]:
    """The rotation about the line of sight that turns the picture clockwise."""
    cosine, sine = np.cos(radians), np.sin(radians)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def degrees_between(
    rotations: NDArray[np.float64], other: NDArray[np.float64]
) -> NDArray[np.float64]:
    """From each of (..., 3, 3) rotations to the `other`."""
    return np.degrees(np.arccos(np.clip(((rotations * other).sum(axis=(-2, -1)) - 1) / 2, -1, 1)))
