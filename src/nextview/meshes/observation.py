"""What one frame says of the enrolled meshes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import copy

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.calibrator import Odds
from nextview.evidence.match import Match, Standings
from nextview.evidence.observation import Observation
from nextview.geometry.crop_pose import degrees_between
from nextview.geometry.rigid import degrees_apart, pose_from
from nextview.geometry.view import View
from nextview.imaging.frame import Frame
from nextview.inference.evidence import ANYWHERE, SHARED_DEGREES, Sights
from nextview.meshes.findings import MeshFindings
from nextview.meshes.fitting import Fit, Fitted
from nextview.meshes.mesh_set import MeshSet
from nextview.meshes.ruler import Ruler
from nextview.meshes.sizing import Shown, Sizing
from nextview.meshes.standing import Stances

_ANY_POSE = 0.02
"""The chance that the pose is none that the rig's angles allow."""
_POSE_SLACK, _POSE_DEPTH, _OWN_ERRORS, _MOST_BY_COLOR = 20.0, 4.0, 0.3, 3.0


class MeshObservation(Observation):
    def __init__(self, meshes: MeshSet, fitted: Fitted, frame: Frame) -> None:
        self._meshes, self.fitted, self._frame = meshes, fitted, frame
        self.view = view = frame.view
        self.picture = fitted.region.rgb
        self.box, window, size = fitted.region.box, fitted.region.window, frame.canvas.size
        middle = window.in_frame(np.full(2, 0.5)) - np.divide(size, 2)
        off_center = float(np.linalg.norm(middle)) / max(size)
        if frame.pose is not None:
            lens = frame.pose @ pose_from(window.lens[0], 0)
            view, off_center = View.from_camera_pose(lens, lens[:3, 3] + lens[:3, 2]), 0.0
        self._count = len(fitted.fits)
        self._fits: dict[int, list[tuple[Fit, Stances]]] = defaultdict(list)
        for fit in fitted.fits:
            rotations = fitted.turns_of(fit) @ fit.crop_pose.rotation
            stances = Stances.of(rotations, meshes.faces_of(fit.solid), view, off_center)
            self._fits[fit.solid].append((fit, stances))

        self._weights = {solid: self._weighed(solid) for solid in self._fits}
        self.best_fits = {s: self._fits[s][w.argmax()][0] for s, w in self._weights.items()}
        self.standings = Standings.of(
            Match(
                solid, float(self._weights[solid].max()), fit.known + min(fit.color, _MOST_BY_COLOR)
            )
            for solid, fit in self.best_fits.items()
        )
        odds, self._levels = meshes.confidence.weighed(self.standings)
        self.odds = Odds(min(odds.known, fitted.ceiling))
        spans = meshes.spans
        self.behind = {face: nats for solid, nats in self._levels.items() for face in spans[solid]}
        self._tables: dict[tuple[int, bool], NDArray[np.float64]] = {}
        self._findings: dict[tuple[int, int, int, bool], MeshFindings] = {}

    @property
    def shown(self) -> Shown:
        levels = {solid: self.odds.known + nats for solid, nats in self._levels.items()}
        return Shown(self.fitted, self._frame, levels)

    def apart(self, other: MeshObservation) -> float:
        """Another camera's picture of a symmetric part's same side has some errors of its own."""
        best = self.fitted.best
        if not (fits := other.fitted.fits_of(best.solid)):
            return math.inf
        sides = (best.crop_pose.rotation @ self._meshes.solids[best.solid].symmetries)[:, 2]
        degrees = float(degrees_apart(fits[0].crop_pose.rotation[2], sides).min())
        return (degrees / SHARED_DEGREES) ** 2 + _OWN_ERRORS

    def nats(self, faces: Sequence[int], *, again: bool) -> tuple[np.ndarray, np.ndarray]:
        tops, poses = super().nats(faces, again=again)
        if self.view:
            owners, spans = self._meshes.owners.tolist(), self._meshes.spans
            tables = (self._table(owners[f], again)[f - spans[owners[f]].start] for f in faces)
            poses = np.array([table.ravel() for table in tables])
        return tops, poses

    def together_with(self, earlier: Sequence[MeshObservation]) -> Sizing:
        ruler = self._meshes.confidence.ruler
        frames = [each.shown for each in (*earlier, self)]
        return Sizing(frames, self._meshes.owners, Ruler._make(ruler) if ruler else None)

    def closer(self, sights: Sights, slack: float) -> MeshObservation:
        meshes = self._meshes
        solids = meshes.owners[sights.face].tolist()
        self.fitted.search(solids)
        if slack < _POSE_SLACK:
            poses = zip(solids, *(each.tolist() for each in sights), strict=True)
            self.fitted.try_poses(
                (solid, meshes.rotation(f, a, e, self.view)) for solid, f, a, e in poses
            )
        if len(self.fitted.fits) == self._count:
            return self
        return MeshObservation(meshes, self.fitted, self._frame)

    def continued(self) -> MeshObservation:
        continued = copy(self)
        continued.fitted = self.fitted.continued()
        return continued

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
            is_placed = self.view is not None or self._frame.pose is not None
            self._findings[key] = MeshFindings(
                meshes,
                self.fitted.region,
                face,
                fit,
                side_is_known,
                is_placed,
                self._frame.anomaly_limit,
            )
        return self._findings[key]

    def _weighed(self, solid: int) -> NDArray[np.float64]:
        """Each fit's score, with the prior of its pose."""
        fits, priors = self._fits[solid], self._meshes.priors_of
        weights = np.array([stances.pose_weight(priors(solid)) for _, stances in fits])
        # A mark splits one resting face into many rare ones. That would count in every frame.
        if (twin := self.fitted.plain_twins.get(solid)) is not None:
            stances = max(self._fits[twin], key=lambda each: each[0].score)[1]
            weights = np.maximum(weights, stances.pose_weight(priors(twin)))
        return np.array([fit.score for fit, _ in fits]) + np.log(weights)

    def _table(self, solid: int, again: bool) -> NDArray[np.float64]:
        """(the mesh's faces, rows, columns)."""
        if (solid, again) not in self._tables:
            priors, lattice = self._meshes.priors_of(solid), self._meshes.lattice
            by_pose = self._by_pose(solid, priors, again) if solid in self._fits else 1.0
            shape = len(priors), *lattice.shape
            self._tables[solid, again] = np.broadcast_to(np.log(by_pose), shape)
        return self._tables[solid, again]

    def _by_pose(self, solid: int, priors: NDArray[np.float64], again: bool) -> NDArray[np.float64]:
        fits = self._fits[solid]
        shares = np.exp(np.array([fit.score for fit, _ in fits]) - self._weights[solid].max())
        lattice = self._meshes.lattice
        bells = np.max(
            [share * stances.on(lattice) for share, (_, stances) in zip(shares, fits, strict=True)],
            axis=0,
        )
        bells /= shares.max()
        resting = bells.max() / (bells.max() + _ANY_POSE)
        if not again:
            mean = priors @ bells.mean(axis=(1, 2))
            return resting * bells / (mean + 1e-300) + 1 - resting
        return (
            resting * (bells / (bells.max() + 1e-300) + _ANY_POSE / lattice.columns) + 1 - resting
        )
