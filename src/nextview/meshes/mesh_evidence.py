"""What one frame says of the enrolled meshes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.confidence import SPOILED, Standings, listed
from nextview.features.surface import Region
from nextview.geometry.crop_pose import degrees_between
from nextview.geometry.rigid import degrees_apart, pose_from
from nextview.geometry.view import View
from nextview.inference.evidence import ANYWHERE, SHARED_DEGREES, FrameQuality, Sights, fresh_share
from nextview.meshes.findings import MeshFindings
from nextview.meshes.fitting import Fit, Fitted
from nextview.meshes.mesh_set import MeshSet
from nextview.meshes.ruler import Ruler
from nextview.meshes.sizing import Shown, Sizing
from nextview.meshes.standing import Stances

_ANY_POSE = 0.02
"""The chance that the pose is none that the rig's angles allow."""
_LEAST_NOVELTY = 0.25
_POSE_SLACK, _POSE_DEPTH = 20.0, 4.0


class Setting(NamedTuple):
    """What is known of a frame besides its picture."""

    size: tuple[int, int]
    view: View | None
    world_from_camera: NDArray[np.float64] | None
    has_intrinsics: bool
    earlier: Sequence[MeshEvidence]


class MeshEvidence:
    def __init__(self, meshes: MeshSet, look: Fitted, setting: Setting) -> None:
        self._meshes, self.look, self._setting = meshes, look, setting
        self.view = view = setting.view
        window = look.region.window
        middle = window.in_frame(np.full(2, 0.5)) - np.divide(setting.size, 2)
        off_center = float(np.linalg.norm(middle)) / max(setting.size)
        if (pose := setting.world_from_camera) is not None:
            lens = pose @ pose_from(window.lens[0], 0)
            view, off_center = View.from_camera_pose(lens, lens[:3, 3] + lens[:3, 2]), 0.0
        self._count = len(look.fits)
        self._fits: dict[int, list[tuple[Fit, Stances]]] = defaultdict(list)
        for fit in look.fits:
            rotations = look.turns_of(fit) @ fit.crop_pose.rotation
            stances = Stances.of(rotations, meshes.faces_of(fit.solid), view, off_center)
            self._fits[fit.solid].append((fit, stances))

        self._weights = {solid: self._weighed(solid) for solid in self._fits}
        scores = {solid: float(each.max()) for solid, each in self._weights.items()}
        self.standings = Standings(
            scores, {solid: self._familiarity(solid, scores) for solid in scores}
        )
        self.levels = meshes.confidence.levels(
            self.standings, 1 if setting.earlier else len(meshes.solids)
        )
        self.familiarity = max(meshes.confidence.levels(self.standings, 1).values())
        """The nats for the leader over a stranger."""
        self.quality = FrameQuality.OK if self.familiarity > SPOILED else FrameQuality.POOR
        self._novelty = 1.0 if self.view else self._novelty_of_side()
        self.rest = SPOILED * self._novelty
        self.shown = Shown(
            look, setting.size, setting.world_from_camera, setting.has_intrinsics, self.levels
        )
        self._tables: dict[int, NDArray[np.float32]] = {}
        self._findings: dict[tuple[int, int, int, bool], MeshFindings] = {}

    @cached_property
    def shortlist(self) -> list[int]:
        return [face for solid in listed(self.levels) for face in self._meshes.spans[solid]]

    @property
    def region(self) -> Region:
        return self.look.region

    def best_fit(self, solid: int) -> Fit:
        return self._fits[solid][self._weights[solid].argmax()][0]

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        owners, spans = self._meshes.owners, self._meshes.spans
        return np.array([self._table(owners[f])[f - spans[owners[f]].start] for f in faces])

    @cached_property
    def sizing(self) -> Sizing:
        ruler = self._meshes.confidence.ruler
        frames = [each.shown for each in (*self._setting.earlier, self)]
        return Sizing(frames, Ruler._make(ruler) if ruler else None)

    def lasting(self, faces: Sequence[int]) -> NDArray[np.float64]:
        solids = self._meshes.owners[list(faces)].tolist()
        nats = {solid: self.sizing.nats(solid) for solid in set(solids)}
        return np.array([nats[solid] for solid in solids])

    def closer(self, sights: Sights, slack: float) -> MeshEvidence:
        if self.quality is FrameQuality.POOR and not self._setting.earlier:
            return self
        meshes = self._meshes
        solids = meshes.owners[sights.face].tolist()
        self.look.search(solids)
        if slack < _POSE_SLACK:
            poses = zip(solids, *(each.tolist() for each in sights), strict=True)
            self.look.try_poses(
                (solid, meshes.rotation(f, a, e, self.view)) for solid, f, a, e in poses
            )
        if len(self.look.fits) == self._count:
            return self
        return MeshEvidence(meshes, self.look, self._setting)

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> MeshFindings | None:
        meshes, solid = self._meshes, int(self._meshes.owners[face])
        if solid not in self._fits:
            return None
        weights, symmetries = self._weights[solid], meshes.solids[solid].symmetries
        wanted = meshes.rotation(face, azimuth, elevation, self.view)
        apart = np.array(
            [
                degrees_between(fit.crop_pose.rotation @ symmetries, wanted)
                for fit, _ in self._fits[solid]
            ]
        )
        # The frame's own best pose serves if none fits where the others put it.
        placed = (apart.min(axis=1) < slack + _POSE_SLACK) & (slack < ANYWHERE)
        index = int((weights + _POSE_DEPTH * placed).argmax())
        copy = int(apart[index].argmin()) if placed[index] else 0
        key = face, index, copy, bool(placed[index])
        if key not in self._findings:
            fit = self._fits[solid][index][0]
            fit = fit._replace(
                crop_pose=fit.crop_pose._replace(rotation=fit.crop_pose.rotation @ symmetries[copy])
            )
            side_is_known = bool(placed[index]) or len(symmetries) == 1
            is_placed = self.view is not None or self.shown.world_from_camera is not None
            self._findings[key] = MeshFindings(
                meshes, self.region, face, fit, side_is_known, is_placed
            )
        return self._findings[key]

    def _weighed(self, solid: int) -> NDArray[np.float64]:
        """Each fit's score, with the prior of its pose."""
        fits, priors = self._fits[solid], self._meshes.priors_of
        weights = np.array([stances.pose_weight(priors(solid)) for _, stances in fits])
        # A mark splits one resting face into many rare ones. That would count in every frame.
        if (twin := self.look.plain_twins.get(solid)) is not None:
            stances = max(self._fits[twin], key=lambda each: each[0].score)[1]
            weights = np.maximum(weights, stances.pose_weight(priors(twin)))
        return np.array([fit.score for fit, _ in fits]) + np.log(weights)

    def _familiarity(self, solid: int, scores: dict[int, float]) -> float:
        lead = scores[solid] - max(
            (s for s in scores.values() if s < scores[solid]), default=-np.inf
        )
        return self.look.familiarity(self.best_fit(solid), lead)

    def _novelty_of_side(self) -> float:
        """Frames that show the same side share their errors, wherever they were taken."""
        best, squared = self.look.best, []
        sides = (best.crop_pose.rotation @ self._meshes.solids[best.solid].symmetries)[:, 2]
        for each in self._setting.earlier:
            if fits := each.look.fits_of(best.solid):
                apart = degrees_apart(fits[0].crop_pose.rotation[2], sides).min()
                squared.append((apart / SHARED_DEGREES) ** 2)
        return max(fresh_share(squared), _LEAST_NOVELTY)

    def _table(self, solid: int) -> NDArray[np.float32]:
        """(the mesh's faces, rows, columns)."""
        if solid not in self._tables:
            priors, lattice = self._meshes.priors_of(solid), self._meshes.lattice
            logs = np.full((len(priors), *lattice.shape), self.levels.get(solid, -np.inf))
            if self.view and solid in self._fits:
                logs += np.log(self._by_pose(solid, priors))
            self._tables[solid] = (self._novelty * np.logaddexp(logs, SPOILED)).astype(np.float32)
        return self._tables[solid]

    def _by_pose(self, solid: int, priors: NDArray[np.float64]) -> NDArray[np.float64]:
        fits = self._fits[solid]
        shares = np.exp(np.array([fit.score for fit, _ in fits]) - self._weights[solid].max())
        lattice = self._meshes.lattice
        bells = np.max(
            [share * stances.on(lattice) for share, (_, stances) in zip(shares, fits, strict=True)],
            axis=0,
        )
        bells /= shares.max()
        resting = bells.max() / (bells.max() + _ANY_POSE)
        if not any(each.view for each in self._setting.earlier):  # No pose can contradict this one.
            mean = priors @ bells.mean(axis=(1, 2))
            return resting * bells / (mean + 1e-300) + 1 - resting
        # A look-alike stranger would follow the moves as well, so doing so earns nothing.
        return (
            resting * (bells / (bells.max() + 1e-300) + _ANY_POSE / lattice.columns) + 1 - resting
        )
