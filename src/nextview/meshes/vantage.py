"""What a camera at some pose would show of a located part, behind whatever hides it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.crop_pose import CropPose
from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.rigid import degrees_apart, into, pose_from, turned_to
from nextview.inference.planning import entropy_loss
from nextview.meshes.forecast import nats_between, template_of
from nextview.meshes.solid import Solid

_SIDE, _STEP_ASIDE = 24, 22.0
_NEW_SIDE, _PARALLAX, _SIZE_NATS = 25.0, 25.0, 6.0
_POSE_WEIGHT, _MOST_COMPARED = 0.01, 24


class Body(NamedTuple):
    """A mesh where it may be, and the probability of that."""

    solid: Solid
    rotation: NDArray[np.float64]
    center: NDArray[np.float64]
    mass: float = 1.0

    def crop_pose(self, lens: NDArray[np.float64], focal: float) -> CropPose:
        return CropPose.seen(lens, focal, self.rotation, self.center, self.solid.shape.diameter)

    def corners(self, pose: NDArray[np.float64], camera: Intrinsics) -> NDArray[np.float64] | None:
        """Of its box in a frame from this pose."""
        shape = self.solid.shape.coarse
        points = self.center + shape.diameter * shape.vertices @ self.rotation.T
        return camera.corners(into(pose, points))

    def depths(self, lens: NDArray[np.float64], focal: float) -> NDArray[np.float64]:
        """A small map, in meters; infinite off the mesh."""
        crop_pose, shape = self.crop_pose(lens, focal), self.solid.shape
        ahead = shape.points(crop_pose, _SIDE) @ crop_pose.rotation[2] + 1 / crop_pose.nearness
        return np.nan_to_num(ahead * shape.diameter, nan=np.inf)


class Doubts(NamedTuple):
    """About one part."""

    bodies: Sequence[Body]
    """The likeliest first."""
    stranger: float
    """Its probability; 1 while the size is still to be measured."""
    cameras: NDArray[np.float64]
    """(frames, 3): where it has been seen from."""
    doubted_from: NDArray[np.float64] | None = None
    """The camera that saw a place which needs a second look."""

    def gains(
        self, poses: NDArray[np.float64], camera: Intrinsics, others: Sequence[Body]
    ) -> NDArray[np.float64]:
        """For each of (poses, 4, 4), in nats."""
        leader = self.bodies[0]
        sides = poses[:, :3, 3] - leader.center
        apart = np.array([degrees_apart(each - leader.center, sides) for each in self.cameras]).min(
            axis=0
        )
        shown = np.array([visible_share(leader, pose, camera, others) for pose in poses])
        worth = shown**2 * -np.expm1(-((apart / _NEW_SIDE) ** 2))
        gains = (
            np.full(len(poses), self.stranger / 2 + _POSE_WEIGHT)
            * (1 + np.sin(np.radians(apart)))
            / 2
        )
        owners = np.arange(len(self.bodies))  # Two poses of one mesh have to be told apart too.
        if owners.any() and worth.any():
            # Drawing takes time, so an even choice of the promising poses is compared.
            promising = np.flatnonzero(worth > worth.max() / 2)
            chosen = promising[:: 1 + len(promising) // _MOST_COMPARED]
            forecast = np.array([self._forecast(poses[each], apart[each]) for each in chosen])
            gains[chosen] += entropy_loss(np.array([b.mass for b in self.bodies]), owners, forecast)
        if self.doubted_from is None:
            return worth * gains
        aside = degrees_apart(self.doubted_from - leader.center, sides)
        return worth * gains + shown * np.exp(-(((aside - _STEP_ASIDE) / _STEP_ASIDE) ** 2))

    def _forecast(self, pose: NDArray[np.float64], parallax: float) -> NDArray[np.float64]:
        lens, focal = _aimed(pose, self.bodies[0])
        crop_poses = (
            body.crop_pose(lens, focal)._replace(x=0, y=0, scale=0.98) for body in self.bodies
        )
        templates = [
            template_of(b.solid.shape, p) for b, p in zip(self.bodies, crop_poses, strict=True)
        ]
        nats = np.zeros((len(templates),) * 2)
        for one, other in combinations(range(len(templates)), 2):
            first, second = self.bodies[one], self.bodies[other]
            elsewhere = np.linalg.norm(first.center - second.center) / first.solid.shape.diameter
            by_size = _SIZE_NATS * min(parallax / _PARALLAX, 1) * (elsewhere > 0.3)
            nats[one, other] = nats_between(templates[one], templates[other]) + by_size
        return -(nats + nats.T)[:, None, :]


def visible_share(
    body: Body, pose: NDArray[np.float64], camera: Intrinsics, others: Sequence[Body]
) -> float:
    if (corners := body.corners(pose, camera)) is None:
        return 0.0
    cut = corners.clip(0, camera.size or (2 * camera.cx, 2 * camera.cy))
    share = float(np.prod((cut[1] - cut[0]) / (corners[1] - corners[0])))
    if not share or not others:
        return share
    lens, focal = _aimed(pose, body)
    own = body.depths(lens, focal)
    free = np.isfinite(own)
    area = max(free.sum(), 1)
    for other in others:
        x, y, depth = into(lens, other.center)
        radius = other.solid.shape.diameter / 2
        if depth > 2 * radius and np.hypot(x, y) < radius + 0.5 * depth / focal:
            free &= own < other.depths(lens, focal)
    return share * free.sum() / area


def _aimed(pose: NDArray[np.float64], body: Body) -> tuple[NDArray[np.float64], float]:
    """The camera turned to the body, and the focal length at which that fills the picture."""
    ahead = into(pose, body.center)
    distance = float(np.linalg.norm(ahead))
    return pose @ pose_from(turned_to(ahead / distance), 0), distance / body.solid.shape.diameter
