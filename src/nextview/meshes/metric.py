"""One pose and size of a mesh for all frames whose cameras' poses are known.

Each fit measures the pose, well across the line of sight and badly along it. A part that is
larger than its mesh seems nearer to every camera, so two cameras measure the size too. The fits
that agree are fused by a Kalman filter, from each likely start.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.crop_pose import CropPose, degrees_between
from nextview.geometry.rigid import crossing, pose_from, rotation_by, vector_of
from nextview.inference.pose import COVERAGE, SIGMAS
from nextview.meshes.fitting import Fit, Fitted
from nextview.meshes.solid import Solid

_SHARED_PLACES = 12.0
"""How many places of a map have the same error."""
_BIAS = np.array([*np.radians([0.7, 0.7, 0.3]), 0.003, 0.003, 0.008])
"""The σ that no number of places removes: of a turn, a shift in diameters, and the log scale."""
_ANY_SIZE, _SIZE_TOLERANCE, _SIZE_KNOWN = 0.25, 0.012, 0.05
_COPIES = np.exp(np.outer((-1, 1), np.linspace(0.1, 0.7, 61)).ravel())
"""The sizes of other parts that have a mesh's shape."""
_USUAL_CHI2, _CHI2_PER_NAT, _MISFIT = 16.0, 4.0, 6.0
_UNLIKELY, _BETTER = 20.0, 6.0
_STARTS, _FACET, _SAME_POSE = 3, 35.0, 15.0


class Sighting(NamedTuple):
    fitted: Fitted
    world_from_camera: NDArray[np.float64]
    nats: float
    """What the frame says for an enrolled object. It loses that where it cannot be joined."""
    error: tuple[float, float] = (0.0, 0.0)
    """The degrees and meters by which the camera's pose may be off."""

    @property
    def lens(self) -> NDArray[np.float64]:
        """The pose of the lens that the part was read through."""
        return self.world_from_camera @ pose_from(self.fitted.region.window.lens[0], 0)

    def crop_pose(self, solid: Solid, located: Located) -> CropPose | None:
        """`None` unless its middle is in the picture."""
        focal, diameter = self.fitted.region.window.lens[1], solid.shape.diameter * located.size
        crop_pose = CropPose.seen(self.lens, focal, located.rotation, located.center, diameter)
        is_in_sight = (
            crop_pose.nearness < 1 and crop_pose.scale * math.hypot(crop_pose.x, crop_pose.y) <= 0.5
        )
        return crop_pose if is_in_sight else None


class Located(NamedTuple):
    rotation: NDArray[np.float64]
    center: NDArray[np.float64]
    size: float
    """Over the mesh's."""
    covariance: NDArray[np.float64]
    """7×7: of a turn and the center along the world's axes, and of the size."""
    nats: float
    """How far the frames fall short of their own best fits, for being joined."""
    shared: tuple[NDArray[np.float64], ...]
    """For each frame that was joined, the 6×6 covariance that its camera's error gives."""

    @property
    def joined(self) -> int:
        return len(self.shared)

    @property
    def size_sigma(self) -> float:
        return math.sqrt(self.covariance[6, 6])

    @property
    def size_is_known(self) -> bool:
        return self.size_sigma < _SIZE_KNOWN

    @property
    def size_nats(self) -> float:
        return size_nats(self.size, self.size_sigma)

    def at_true_size(self) -> Located:
        gain = self.covariance[:, 6] / self.covariance[6, 6]
        return self._moved(
            gain * (1 - self.size), self.covariance - np.outer(gain, self.covariance[6])
        )

    def as_answer(self, rivals: Sequence[Located], symmetries: NDArray[np.float64]) -> Located:
        """At its true size, with a covariance that holds whichever of these poses is right.

        A hand-eye calibration errs alike in every frame, so more frames do not remove that.
        """
        pose, spread = self.at_true_size(), np.zeros((6, 6))
        shares = np.exp([each.nats - self.nats for each in rivals])
        for rival, share in zip(rivals, shares / (1 + shares.sum()), strict=True):
            miss = pose.miss(rival.rotation, rival.at_true_size().center, symmetries)
            spread += share * np.outer(miss, miss)
        spread += np.mean(self.shared, axis=0) * (1 - 1 / self.joined)
        return pose._replace(covariance=pose.covariance + np.pad(spread, (0, 1)))

    def miss(
        self, rotation: np.ndarray, center: np.ndarray, symmetries: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """The least turn, and the shift, to another pose."""
        copies = rotation @ symmetries
        nearest = copies[degrees_between(copies, self.rotation).argmin()]
        return np.r_[vector_of(nearest @ self.rotation.T), center - self.center]

    def of_origin(self, solid: Solid) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """`world_from_object` and its 6×6 covariance, in the mesh file's own axes."""
        arm, moving = self.rotation @ solid.shape.center, np.eye(6)
        moving[3:, :3] = crossing(arm)
        covariance = moving @ self.covariance[:6, :6] @ moving.T
        return pose_from(self.rotation, self.center - arm), covariance

    def updated(
        self, measured: _Measured, symmetries: NDArray[np.float64]
    ) -> tuple[Located, float]:
        """After one more fit, and the χ² of that."""
        center = measured.center + (self.size - 1) * measured.ray
        surprise = self.miss(measured.rotation, center, symmetries)
        seeing = np.column_stack([np.eye(6), np.r_[0, 0, 0, -measured.ray]])
        trust = np.linalg.inv(seeing @ self.covariance @ seeing.T + measured.covariance)
        gain = self.covariance @ seeing.T @ trust
        moved = self._moved(gain @ surprise, self.covariance - gain @ seeing @ self.covariance)
        return moved._replace(shared=(*self.shared, measured.by_camera)), float(
            surprise @ trust @ surprise
        )

    def _moved(self, step: NDArray[np.float64], covariance: NDArray[np.float64]) -> Located:
        state = rotation_by(step[:3]) @ self.rotation, self.center + step[3:6], self.size + step[6]
        return Located(*state, (covariance + covariance.T) / 2, self.nats, self.shared)


def size_nats(size: float, sigma: float) -> float:
    """Against a mesh, for a part that was measured at `size` times its own."""
    return -max((size - 1) ** 2 / (sigma**2 + _SIZE_TOLERANCE**2) - 4, 0) / 2


def copy_nats(size: float, sigma: float) -> float:
    """For a larger or smaller copy over the mesh itself."""
    nats = -((size - np.r_[1, _COPIES]) ** 2) / (sigma**2 + _SIZE_TOLERANCE**2) / 2
    return float(np.logaddexp.reduce(nats[1:]) - math.log(len(_COPIES)) - nats[0])


def located(sightings: Sequence[Sighting], solid: int, *, thorough: bool) -> list[Located]:
    """The distinct poses, the likeliest first. If `thorough`, each frame is aligned from them."""
    found = _joined(sightings, solid)
    if not thorough or len(sightings) < 2 or not found:
        return found
    for sighting, crop_pose in _crop_poses(sightings, solid, found[:_STARTS]):
        sighting.fitted.try_crop_pose(solid, crop_pose)
    # While a part's mark is hidden, each frame settles on another turn. That is no disagreement.
    found = _joined(sightings, solid)
    behind = [s.fitted.best.score - f.score for s in sightings for f in s.fitted.fits_of(solid)[:1]]
    if found[0].joined == len(sightings) or np.median(behind) >= _MISFIT:
        return found
    apart = [each for each in found[:_STARTS] if each.joined < len(sightings)]
    for sighting, crop_pose in _crop_poses(sightings, solid, apart):
        sighting.fitted.hold(solid, crop_pose)
    return _joined(sightings, solid)


def _crop_poses(
    sightings: Sequence[Sighting], solid: int, poses: Sequence[Located]
) -> Iterator[tuple[Sighting, CropPose]]:
    for sighting, pose in product(sightings, poses):
        if crop_pose := sighting.crop_pose(sighting.fitted.solids[solid], pose):
            yield sighting, crop_pose


def sharpened(poses: Sequence[Located], sightings: Sequence[Sighting], solid: int) -> Located:
    """The first, more exactly if the frames agree as closely as from much better cameras."""
    pose, symmetries = poses[0], sightings[0].fitted.solids[solid].symmetries
    answer = pose.as_answer(rivals_of(poses), symmetries)
    better = [s._replace(error=(s.error[0] / _BETTER, s.error[1] / _BETTER)) for s in sightings]
    fine = _joined(better, solid)[0]
    is_same = degrees_between(fine.rotation @ symmetries, pose.rotation).min() < _SAME_POSE
    if is_same and fine.joined == pose.joined and fine.nats + fine.size_nats > pose.nats - 1:
        return fine.at_true_size()._replace(covariance=answer.covariance)
    return answer


def rivals_of(poses: Sequence[Located]) -> list[Located]:
    """Those after the first that are about as likely."""
    return [each for each in poses[1:] if each.nats - poses[0].nats > math.log(1 - COVERAGE)]


def rotation_error(pose: Located, symmetries: NDArray[np.float64]) -> float:
    """Half the width, in degrees, of its interval about its least certain axis."""
    # A turn about a round part's own axis changes nothing.
    facets = _facet_turns(pose.rotation, symmetries)
    counted = np.eye(3) - np.linalg.pinv(facets, rcond=0.1) @ facets
    variance = np.linalg.eigvalsh(counted @ pose.covariance[:3, :3] @ counted)[-1]
    return SIGMAS * math.degrees(math.sqrt(max(variance, 1e-12)))


def _facet_turns(
    rotation: NDArray[np.float64], symmetries: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(turns, 3), in the world: the small ones that leave a round part's mesh the same."""
    small = symmetries[degrees_between(symmetries, np.eye(3)) < _FACET]
    return np.array([rotation @ vector_of(symmetry) for symmetry in small])


def agree(sightings: Sequence[Sighting], solid: int) -> bool:
    """Whether all frames show one pose of the mesh, at its own size."""
    poses = _joined(sightings, solid)
    return any(each.joined == len(sightings) and each.size_nats > -2 for each in poses)


class _Measured(NamedTuple):
    rotation: NDArray[np.float64]
    center: NDArray[np.float64]
    ray: NDArray[np.float64]
    """From the camera to `center`."""
    covariance: NDArray[np.float64]
    by_camera: NDArray[np.float64]
    """The part of that which is the camera's."""

    @classmethod
    def of(cls, sighting: Sighting, fit: Fit) -> _Measured:
        solid, crop_pose, lens = sighting.fitted.solids[fit.solid], fit.crop_pose, sighting.lens
        axes, depth = lens[:3, :3], sighting.fitted.region.window.lens[1] / crop_pose.scale
        rotation = axes @ crop_pose.rotation
        ray = solid.shape.diameter * axes @ (crop_pose.x, crop_pose.y, depth)
        moving = np.zeros((6, 6))
        moving[:3, :3], moving[3:, 3:] = axes, solid.shape.diameter * axes * (1, 1, -depth)
        own = _SHARED_PLACES * sighting.fitted.covariance(fit) + np.diag(_BIAS**2)
        degrees, meters = sighting.error
        swing = math.radians(degrees) * np.vstack([np.eye(3), -crossing(ray)])
        by_camera = (swing @ swing.T + np.diag(np.repeat([0, meters**2], 3))) / 3  # On each axis.
        covariance = moving @ own @ moving.T + by_camera
        # A round part's mesh has facets, which the part may lack.
        facets = _facet_turns(rotation, solid.symmetries)
        between = np.array([axes @ vector_of(turn) for turn in sighting.fitted.turns_of(fit)])
        covariance[:3, :3] += (facets.T @ facets + between.T @ between / len(between)) / 4
        return cls(rotation, lens[:3, 3] + ray, ray, covariance, by_camera)

    def started(self, nats: float) -> Located:
        growing = _ANY_SIZE * np.r_[0, 0, 0, self.ray, 1]
        covariance = np.pad(self.covariance, (0, 1)) + np.outer(growing, growing)
        return Located(self.rotation, self.center, 1.0, covariance, nats, (self.by_camera,))


def _joined(sightings: Sequence[Sighting], solid: int) -> list[Located]:
    symmetries = sightings[0].fitted.solids[solid].symmetries
    frames = []
    for sighting in sightings:
        fits = sighting.fitted.fits_of(solid)
        likely = (fit for fit in fits if fit.score > fits[0].score - _UNLIKELY)
        if own := [(fit.score - fits[0].score, _Measured.of(sighting, fit)) for fit in likely]:
            frames.append((sighting, own))
    found = []
    for first, own in frames:
        # Where a mark is hidden many turns fit as well, and any may be the one that all share.
        alike = sum(nats > -_MISFIT for nats, _ in own) if first is frames[0][0] else 0
        for nats, measured in own[: max(alike, _STARTS)]:
            pose = measured.started(nats)
            for sighting, others in frames:
                if sighting is not first:
                    pose = _with_best(pose, others, symmetries, max(sighting.nats, 0) + _MISFIT)
            found.append(pose)
    distinct: list[Located] = []
    for pose in sorted(found, key=lambda each: -each.nats - max(each.size_nats, -_MISFIT)):
        copies = pose.rotation @ symmetries
        if all(degrees_between(copies, each.rotation).min() > _SAME_POSE for each in distinct):
            distinct.append(pose)
    return distinct


def _with_best(
    pose: Located,
    fits: Sequence[tuple[float, _Measured]],
    symmetries: NDArray[np.float64],
    miss: float,
) -> Located:
    """After the frame's fit that agrees best, or after losing `miss` nats if none does."""
    best = pose._replace(nats=pose.nats - miss)
    copies = pose.rotation @ symmetries
    for nats, measured in fits:
        if degrees_between(copies, measured.rotation).min() > _FACET:
            continue
        moved, chi2 = pose.updated(measured, symmetries)
        misfit = max(chi2 - _USUAL_CHI2, 0) / _CHI2_PER_NAT
        if misfit < _MISFIT and pose.nats + nats - misfit > best.nats:
            best = moved._replace(nats=pose.nats + nats - misfit)
    return best
