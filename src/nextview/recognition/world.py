"""From a run's belief to what is known of its part in the world: pose, size, and where to look."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from nextview.evidence.frame_evidence import FrameEvidence
from nextview.evidence.mixed import MixedEvidence
from nextview.geometry.angles import turn, wrap
from nextview.geometry.crop_pose import degrees_between
from nextview.geometry.rigid import pose_from
from nextview.geometry.view import View
from nextview.inference.belief import chance
from nextview.inference.decision import Status, Verdict
from nextview.inference.evidence import Evidence
from nextview.inference.pose import SIGMAS
from nextview.inference.tactics import Tactics
from nextview.meshes.conventions import check_convention
from nextview.meshes.metric import Located, rivals_of, rotation_error, sharpened
from nextview.meshes.observation import MeshObservation
from nextview.meshes.sizing import Sizing
from nextview.meshes.solid import MeshFace, Solid
from nextview.meshes.vantage import Body, Doubts
from nextview.recognition.result import Result

_MOST_OBJECTS, _MOST_POSES, _LEAST_MASS = 4, 2, 1e-4
_AT_REST = math.cos(math.radians(10))
_OTHER_SIZE, _COPY_LOG_ODDS, _NO_COPY = 0.04, -4.6, -2.3
_SIZE_IS_DUE = "A view from another side is needed to check its size."
_MAY_BE_TURNED = "Another pose is about as likely, so a view from another side is needed."
_DISAGREE = (
    "The views disagree on where the part is. Check that it lay still, and the cameras' poses and "
    "camera_error."
)
_HEIGHTS, _STEP = (30, 50, 70), 30


class World:
    """Of the meshes among a run's candidates. With none, it knows nothing."""

    def __init__(self, tactics: Tactics) -> None:
        self._tactics, self._run = tactics, (run := tactics.run)
        self._faces = run.setup.appearance.faces
        evidence = next(filter(None, map(_of_meshes, reversed(run.evidence))), None)
        self.sizing = cast(Sizing, evidence.together) if evidence else None
        self._leader = self._solid_of(run.belief.ranking[0][0])

    @property
    def size(self) -> float | None:
        """The part's over the leading mesh's, if it has been measured."""
        if self.sizing is None or self._leader is None:
            return None
        return self.sizing.size(self._leader)

    @cached_property
    def copy_chance(self) -> float:
        """That it is a larger or smaller copy of the leading mesh, as far as frames suggest so."""
        return chance(_COPY_LOG_ODDS + self._copy_nats) if self._copy_nats > 0 else 0.0

    @property
    def size_is_due(self) -> bool:
        """Whether another view would measure the size."""
        if not self._is_metric or self._leader is None:
            return False
        return self.size is None or self._copy_nats > _NO_COPY

    @property
    def set_aside(self) -> int:
        """How many sound frames disagree with the pose that the others give."""
        if not self._is_metric or not self.sizing or not (poses := self._poses(self._leader)):
            return 0
        return max(sum(each.nats > 0 for each in self.sizing.sightings) - poses[0].joined, 0)

    def reviewed(self, verdict: Verdict, can_move: bool) -> Verdict:
        """A name also claims a pose and a size."""
        if verdict.status is not Status.UNKNOWN and self._is_contradicted:
            return Verdict(Status.UNDECIDED if can_move else Status.AMBIGUOUS, _DISAGREE)
        if verdict.status is Status.IDENTIFIED and can_move:
            if self.size_is_due:
                return Verdict(Status.UNDECIDED, _SIZE_IS_DUE)
            if self._is_metric and rivals_of(self._poses(self._leader)):
                return Verdict(Status.UNDECIDED, _MAY_BE_TURNED)
        return verdict

    @property
    def rotation_error(self) -> float | None:
        if self._leader is None or self._answer is None:
            return None
        return rotation_error(self._answer, self._solids[self._leader].symmetries)

    @cached_property
    def bodies(self) -> list[Body]:
        """What the part may be and where, the likeliest first."""
        bodies: list[Body] = []
        for row, mass in self._run.open_minded.ranking[:_MOST_OBJECTS]:
            poses = self._poses(solid := self._solid_of(row))[:_MOST_POSES]
            shares = np.exp([each.nats - poses[0].nats for each in poses])
            for pose, share in zip(poses, (mass * shares / shares.sum()).tolist(), strict=True):
                if solid is not None and (share > _LEAST_MASS or not bodies):
                    at = pose if pose.size_is_known else pose.at_true_size()
                    bodies.append(Body(self._solids[solid], at.rotation, at.center, share))
        return bodies

    @property
    def doubts(self) -> Doubts | None:
        if self.sizing is None or not self.bodies:
            return None
        cameras = [each.world_from_camera[:3, 3] for each in self.sizing.sightings]
        worst = self._tactics.inspection.worst
        stranger = 1.0 if self.size_is_due else self._tactics.stranger
        doubted = _of_meshes(self._run.frames[worst.frame].evidence) if worst else None
        pose = cast(MeshObservation, doubted.observation).shown.frame.pose if doubted else None
        return Doubts(
            self.bodies, stranger, np.array(cameras), None if pose is None else pose[:3, 3]
        )

    def poses_around(self, camera: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """Cameras that look at the part from all round, as far away as this one."""
        if not self.bodies:
            return []
        center = self.bodies[0].center
        distance = float(np.linalg.norm(camera[:3, 3] - center))
        views = (View(azimuth, height) for height in _HEIGHTS for azimuth in range(0, 360, _STEP))
        return [view.to_camera_pose(center, distance) for view in views]

    def check_cameras(self) -> None:
        if self.sizing and self._leader is not None and self._is_contradicted:
            sound = [each for each in self.sizing.sightings if each.nats > 0]
            check_convention([(sound, self._leader)])

    def added_to(self, result: Result, last: Result | None) -> Result:
        size, reason = self.size, result.reason
        if self._leader is not None and size is None and result.status is Status.IDENTIFIED:
            reason += " Its size was not checked."
        elif size and abs(size - 1) > _OTHER_SIZE and result.status is not Status.IDENTIFIED:
            reason += f" It measures {size:.2f} times the size of {result.best_guess}."
        if self.set_aside and not self._is_contradicted:
            reason += f" {self.set_aside} of the views disagreed on its pose, and did not count."
        result = replace(result, reason=reason, size_checked=size is not None)
        if self._leader is None or (pose := self._answer) is None:
            return result
        solid = self._solids[self._leader]
        before = last.world_from_object if last and last.best_guess == result.best_guess else None
        copies = pose.rotation @ solid.symmetries
        # Of equivalent poses, the nearest to the last answer comes first, so that none is a flip.
        apart = degrees_between(copies, np.eye(3) if before is None else before[:3, :3])
        copies = copies[np.argsort(apart, kind="stable")]
        world_from_object, covariance = pose._replace(rotation=copies[0]).of_origin(solid)
        equivalents = tuple(pose_from(r, pose.center - r @ solid.shape.center) for r in copies)
        result = replace(
            result,
            world_from_object=world_from_object,
            pose_covariance=covariance,
            equivalent_poses=equivalents,
        )
        return (
            self._standing(result, solid, copies, covariance[2, 2]) if self._is_metric else result
        )

    def _standing(
        self, result: Result, solid: Solid, copies: NDArray[np.float64], variance: float
    ) -> Result:
        """With the face that it rests on, and its azimuth from the world's X axis."""
        faces = [f for f in self._faces if isinstance(f, MeshFace) and f.solid is solid]
        turns = copies @ np.array([face.rotation.T for face in faces])[:, None]
        level = turns[..., 2, 2] > _AT_REST
        if not level.any():
            return replace(
                result,
                face=None,
                azimuth=None,
                yaw=None,
                azimuth_interval=None,
                equivalent_azimuths=None,
            )
        face = int(level.any(axis=1).argmax())
        own = turns[face, level[face]]
        azimuths: Sequence[float] = wrap(
            -np.degrees(np.arctan2(own[:, 1, 0], own[:, 0, 0]))
        ).tolist()
        first, half_width = azimuths[0], SIGMAS * math.degrees(math.sqrt(variance))
        return replace(
            result,
            face=faces[face].name,
            azimuth=first,
            yaw=-float(turn(0.0, first)) + 0.0,
            azimuth_interval=(first - half_width, first + half_width),
            equivalent_azimuths=tuple(azimuths),
        )

    @cached_property
    def _answer(self) -> Located | None:
        if not self.sizing or self._leader is None or self._is_contradicted:
            return None
        poses = self._poses(self._leader)
        return sharpened(poses, self.sizing.sightings, self._leader) if poses else None

    @property
    def _is_contradicted(self) -> bool:
        return bool(self.set_aside) and self.set_aside >= self._poses(self._leader)[0].joined

    @cached_property
    def _copy_nats(self) -> float:
        return (
            self.sizing.copy_nats(self._leader) if self.sizing and self._leader is not None else 0
        )

    @property
    def _is_metric(self) -> bool:
        return self.sizing is not None and self.sizing.is_metric

    @property
    def _solids(self) -> Sequence[Solid]:
        return self.sizing.solids if self.sizing else []

    def _solid_of(self, row: int) -> int | None:
        face = self._faces[self._run.belief.faces[row]]
        return (
            self._solids.index(face.solid) if isinstance(face, MeshFace) and self._solids else None
        )

    def _poses(self, solid: int | None) -> list[Located]:
        return self.sizing.poses(solid) if self.sizing and solid is not None else []


def _of_meshes(evidence: Evidence | None) -> FrameEvidence | None:
    parts = evidence.parts if isinstance(evidence, MixedEvidence) else [evidence]
    own = (each for each in parts if isinstance(each, FrameEvidence))
    return next((each for each in own if isinstance(each.observation, MeshObservation)), None)
