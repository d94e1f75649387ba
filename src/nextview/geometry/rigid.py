"""Poses as 4×4 matrices, and small rotations as vectors."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.errors import OptionError

_FARTHEST = 50.0
"""Meters from the world's origin. No cell is larger, and no camera is this near in millimeters."""


def as_numbers(values: ArrayLike) -> NDArray[np.float64]:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        return np.array(math.nan)


def rigid_pose(world_from_camera: ArrayLike) -> NDArray[np.float64]:
    pose = as_numbers(world_from_camera)
    if (
        pose.shape != (4, 4)
        or not np.isfinite(pose).all()
        or not np.allclose(pose[3], (0, 0, 0, 1))
        or not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-2)
        or np.linalg.det(pose[:3, :3]) < 0
    ):
        raise OptionError(
            "world_from_camera is not a rigid pose. Give a 4×4 matrix with a right-handed "
            "rotation at the top left and the position in the last column."
        )
    return pose


def metric_pose(world_from_camera: ArrayLike) -> NDArray[np.float64]:
    """A checked copy, whose rotation is exact."""
    pose = rigid_pose(world_from_camera)
    if (distance := np.linalg.norm(pose[:3, 3])) > _FARTHEST:
        raise OptionError(
            f"world_from_camera puts the camera {distance:,.0f} m from the origin, so it seems to "
            "be in millimeters. Give meters."
        )
    left, _, right = np.linalg.svd(pose[:3, :3])
    return pose_from(left @ right, pose[:3, 3])


def pose_from(rotation: ArrayLike, position: ArrayLike) -> NDArray[np.float64]:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


def inverse(pose: NDArray[np.float64]) -> NDArray[np.float64]:
    return pose_from(pose[:3, :3].T, into(pose, np.zeros(3)))


def into(pose: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]:
    """From (..., 3) in the world to the axes of whatever has this pose."""
    return (points - pose[:3, 3]) @ pose[:3, :3]


def rotation_by(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return cv2.Rodrigues(np.ascontiguousarray(vector, np.float64))[0]


def vector_of(rotation: NDArray[np.float64]) -> NDArray[np.float64]:
    return cv2.Rodrigues(np.ascontiguousarray(rotation, np.float64))[0].ravel()


def crossing(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    """The matrix that takes v to `vector` × v."""
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], np.float64)


def turned_to(ahead: NDArray[np.float64]) -> NDArray[np.float64]:
    """The axes of a camera that is turned to this unit vector in its own, without rolling."""
    right = np.array([ahead[2], 0, -ahead[0]]) / np.hypot(ahead[0], ahead[2])
    return np.column_stack([right, np.cross(ahead, right), ahead])


def degrees_apart(one: NDArray[np.float64], others: NDArray[np.float64]) -> NDArray[np.float64]:
    """Between a vector and each of (..., 3) others."""
    lengths = np.linalg.norm(one) * np.linalg.norm(others, axis=-1) + 1e-300
    return np.degrees(np.arccos(np.clip(others @ one / lengths, -1, 1)))


def unit(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    return (vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)).astype(np.float32)
