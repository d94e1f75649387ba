"""One part of one frame beside the enrolled meshes: those aligned with it, and how well they do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.calibrator import calibrator
from nextview.features.surface import Region
from nextview.geometry.crop_pose import CropPose, degrees_between
from nextview.meshes.align import SIDES, Target
from nextview.meshes.cascade import Aligned, proposed, refined
from nextview.meshes.paint import color_evidence
from nextview.meshes.proposals import Proposals, TemplateIndex
from nextview.meshes.solid import Solid
from nextview.meshes.verifier import verified
from nextview.render.shape import Shape

_SAME_POSE, _HELD = 14.0, 2.0
_CLOSE_NATS, _MOST_SPINS = 7.0, 36
_SAME_SCORE = 0.3
"""What two alignments of one picture may differ by."""
_IN_CLUTTER = 2.0
"""The nats that a busy backdrop costs a true fit. The search there has its own odds besides."""
_HOPELESS = 1.8
"""A pose is not followed up if its coarse cost is this many times the best one's."""


class Fit(NamedTuple):
    solid: int
    crop_pose: CropPose
    score: float
    """A log-likelihood among the fits of one frame."""
    cues: Mapping[str, float]
    differs: NDArray[np.float32]
    color: float
    """The nats for a textured mesh's colors over any others."""
    known: float
    """The log odds of its shape over something else."""


def fits_to(region: Region, solids: Sequence[Solid], found: Sequence[Aligned]) -> list[Fit]:
    placed = [(solids[each.shape].shape, each.crop_pose, each.cost) for each in found]
    fits = []
    for (solid, crop_pose, _), each in zip(found, verified(region, placed), strict=True):
        shape = solids[solid].shape
        color = color_evidence(region, shape, crop_pose) if shape.textured else 0.0
        known = calibrator("meshes").odds(each.cues).known + _IN_CLUTTER * region.is_traced
        fits.append(Fit(solid, crop_pose, each.score + color, *each, color, known))
    return fits


class Fitted:
    """A part of a frame, and the meshes that have been fitted to it. This one fits no more."""

    ceiling = np.inf
    """The most that the frame can say for any mesh, if there may be no part there at all."""

    def __init__(
        self,
        solids: Sequence[Solid],
        region: Region,
        fits: Iterable[Fit],
        covariance_of: Callable[[Shape, CropPose], NDArray[np.float64]],
    ) -> None:
        self.solids, self.region, self.fits = solids, region, list(fits)
        self.plain_twins: dict[int, int] = {}
        """For some meshes, a more symmetric one that looks the same while a mark is hidden."""
        self._covariance_of = covariance_of
        self._covariances: dict[int, NDArray[np.float64]] = {}

    @property
    def best(self) -> Fit:
        return max(self.fits, key=lambda fit: fit.score)

    def fits_of(self, solid: int) -> list[Fit]:
        """The best first."""
        return sorted((fit for fit in self.fits if fit.solid == solid), key=lambda fit: -fit.score)

    def search(self, solids: Iterable[int]) -> None:
        """Make sure that each of these has been tried at its likeliest poses."""

    def try_poses(self, poses: Iterable[tuple[int, NDArray[np.float64]]]) -> None:
        """Align each mesh from its rotation, laid over the part."""

    def try_crop_pose(self, solid: int, crop_pose: CropPose) -> None:
        """Unless a rotation near it has been tried."""

    def hold(self, solid: int, crop_pose: CropPose) -> None:
        """Add a fit that keeps this rotation as far as the frame leaves it open."""

    def turns_of(self, fit: Fit) -> NDArray[np.float64]:
        """(turns, 3, 3), in the camera's axes: those that a fit stands for.

        A round part is tried at turns some way apart. If its mark is hidden, those between fit too.
        """
        twin = self.plain_twins.get(fit.solid)
        if twin is None or fit.score > (plain := self.fits_of(twin)[0]).score + _SAME_SCORE:
            return np.eye(3)[None]
        seen, symmetries = plain.crop_pose.rotation, self.solids[twin].symmetries
        return seen @ symmetries[degrees_between(symmetries, np.eye(3)) <= _SAME_POSE] @ seen.T

    def continued(self) -> Self:
        """A copy, to which more can be fitted without changing this one."""
        continued = copy(self)
        continued.fits, continued._covariances = list(self.fits), dict(self._covariances)
        return continued

    def covariance(self, fit: Fit) -> NDArray[np.float64]:
        """6×6, of a turn, a shift and the log scale, were every place's error its own."""
        if id(fit) not in self._covariances:
            shape = self.solids[fit.solid].shape
            self._covariances[id(fit)] = self._covariance_of(shape, fit.crop_pose)
        return self._covariances[id(fit)]


class MeshFitter(Fitted):
    """Fits are only ever added, so what was asked once is not worked out again."""

    def __init__(self, solids: Sequence[Solid], index: TemplateIndex, region: Region) -> None:
        self.target = Target.of(region)
        super().__init__(solids, region, [], self.target.covariance)
        self._proposals = Proposals(index, self.target.levels[1][0])
        self._tried: dict[int, list[NDArray[np.float64]]] = {}
        self._searched: set[int] = set()
        self._add(proposed(self._proposals, self._symmetries))
        # Only a few fits are kept, and a look-alike that is left out would count as refuted.
        self.search(alike := self._look_alikes(index))
        self._spin_rivals(alike)
        self._least_cost = self._coarsely(self.best.solid, self.best.crop_pose, steps=2).cost

    def continued(self) -> Self:
        continued = super().continued()
        continued._tried = {solid: list(tried) for solid, tried in self._tried.items()}
        continued._searched = set(self._searched)
        return continued

    def search(self, solids: Iterable[int]) -> None:
        for solid in set(solids) - self._searched - {fit.solid for fit in self.fits}:
            self._searched.add(solid)
            self._add(proposed(self._proposals, self._symmetries, [solid]), most=2)

    def try_poses(self, poses: Iterable[tuple[int, NDArray[np.float64]]]) -> None:
        for solid, rotation in poses:
            self.try_crop_pose(solid, self._proposals.at(solid, rotation))

    def try_crop_pose(self, solid: int, crop_pose: CropPose) -> None:
        tried = self._tried.setdefault(solid, [])
        copies = crop_pose.rotation @ self._symmetries(solid)
        if all(degrees_between(copies, each).min() > _SAME_POSE for each in tried):
            tried.append(crop_pose.rotation)
            start = self._coarsely(solid, crop_pose, steps=6)
            if start.cost < _HOPELESS * self._least_cost:
                self._add([start], most=1)

    def hold(self, solid: int, crop_pose: CropPose) -> None:
        shape, copies = self.solids[solid].shape, crop_pose.rotation @ self._symmetries(solid)
        if all(
            degrees_between(copies, f.crop_pose.rotation).min() > _HELD for f in self.fits_of(solid)
        ):
            crop_pose = self.target.align(shape, crop_pose, 1, 2)[0]
            self._verify([self._finely(solid, crop_pose, 2)])

    def _look_alikes(self, index: TemplateIndex) -> list[int]:
        """The meshes that can look as the best fit does. A drawing has none of a photo's noise."""
        solid, crop_pose, *_ = self.best
        drawn = self.solids[solid].shape.bare.drawn(crop_pose, SIDES[1])
        alike = Proposals(index, drawn).as_near_as(solid)
        return [solid, *self._proposals.in_its_colors(alike)]

    def _spin_rivals(self, alike: Sequence[int]) -> None:
        """A marked part fits about as well wherever its plain twin would, so verify all those ways.

        The alignment's cost is too noisy to find a small mark. And a way that hides the mark is
        kept too, as only the other frames can rule it out.
        """
        ranked = sorted((f for f in self.fits if f.solid in alike), key=lambda fit: -fit.score)
        close = {f.solid: f for f in reversed(ranked) if f.score > ranked[0].score - _CLOSE_NATS}
        plain = max(close.values(), key=lambda fit: (len(self._symmetries(fit.solid)), fit.score))
        for fit in close.values():
            if len(self._symmetries(fit.solid)) < len(self._symmetries(plain.solid)):
                self._spin(fit, plain)

    def _spin(self, marked: Fit, plain: Fit) -> None:
        start, seen = marked.crop_pose, plain.crop_pose.rotation
        turns = seen @ self._symmetries(plain.solid) @ seen.T
        rotations = _distinct(turns @ start.rotation, self._symmetries(marked.solid))
        spun = (self._finely(marked.solid, start._replace(rotation=r), 1) for r in rotations)
        self._verify([each for each in spun if not self._has(each)])
        best, *others = self.fits_of(marked.solid)
        if any(abs(each.score - plain.score) < _SAME_SCORE for each in others):
            self.plain_twins[marked.solid] = plain.solid
        if best.score > plain.score + _SAME_SCORE:
            # It may lead only for being aligned better, so its twin gets the same chance.
            again = self._finely(marked.solid, best.crop_pose, 4)
            twin = _following(plain.crop_pose, start, again.crop_pose)
            self._verify([again, self._finely(plain.solid, twin, 2)])

    def _finely(self, solid: int, start: CropPose, steps: int) -> Aligned:
        return Aligned(solid, *self.target.align(self.solids[solid].shape, start, 0, steps))

    def _coarsely(self, solid: int, start: CropPose, steps: int) -> Aligned:
        return Aligned(solid, *self.target.align(self.solids[solid].shape, start, -1, steps))

    def _add(self, starts: list[Aligned], **limits: int) -> None:
        found = refined(
            self.target, starts, lambda solid: self.solids[solid].shape, self._symmetries, **limits
        )
        self._verify([each for each in found if not self._has(each)])

    def _verify(self, found: Sequence[Aligned]) -> None:
        self.fits += fits_to(self.region, self.solids, found) if found else []
        for each in found:
            self._tried.setdefault(each.shape, []).append(each.crop_pose.rotation)

    def _has(self, new: Aligned) -> bool:
        copies = new.crop_pose.rotation @ self._symmetries(new.shape)
        own = (fit for fit in self.fits if fit.solid == new.shape)
        return any(
            degrees_between(copies, fit.crop_pose.rotation).min() < _SAME_POSE / 2 for fit in own
        )

    def _symmetries(self, solid: int) -> NDArray[np.float64]:
        return self.solids[solid].symmetries


def _distinct(
    rotations: NDArray[np.float64], symmetries: NDArray[np.float64]
) -> list[NDArray[np.float64]]:
    """Of which no two are near, or the same by symmetry."""
    kept: list[NDArray[np.float64]] = []
    while len(rotations) and len(kept) < _MOST_SPINS:
        kept.append(rotations[0])
        apart = np.min([degrees_between(rotations, each) for each in kept[-1] @ symmetries], axis=0)
        rotations = rotations[apart > _SAME_POSE]
    return kept


def _following(crop_pose: CropPose, before: CropPose, after: CropPose) -> CropPose:
    """Moved as another mesh was."""
    return after._replace(
        rotation=after.rotation @ before.rotation.T @ crop_pose.rotation,
        x=crop_pose.x + after.x - before.x,
        y=crop_pose.y + after.y - before.y,
        scale=crop_pose.scale * after.scale / before.scale,
    )
