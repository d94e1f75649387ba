"""The loop's two steps, as users call them: observe a frame, and ask where to look next."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.detection.single import cutout_so_far, is_crowded
from nextview.errors import OptionError
from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.view import View, Views
from nextview.imaging.frame import Frame
from nextview.imaging.read import read_background
from nextview.imaging.types import Cutout, ImageLike
from nextview.inference.belief import Belief
from nextview.inference.decision import Situation, Status, Verdict
from nextview.inference.evidence import Findings, HeatMap
from nextview.inference.planning import Outlook
from nextview.inference.pose import SIGMAS, Pose
from nextview.inference.prior import Prior
from nextview.inference.run import Run, Setup
from nextview.inference.search import MoveCost, Planner, choose, unvisited
from nextview.inference.tactics import Tactics
from nextview.model import Model
from nextview.recognition.answer import least_pose_noise, pose_of, result_of
from nextview.recognition.method import RISK, method_for
from nextview.recognition.options import (
    Sigma,
    between,
    checked_camera_error,
    checked_noise,
    checked_numbers,
    checked_place,
    checked_poses,
    checked_views,
    require,
    require_whole,
)
from nextview.recognition.pose_plan import best_pose, less_costs, novelty, unvisited_poses
from nextview.recognition.result import Result
from nextview.recognition.world import World

Places: TypeAlias = Sequence[View] | Sequence[ArrayLike] | np.ndarray
"""Views, or 4×4 poses of the camera."""

_CROWDED = (
    "A frame shows more than one object. Give a roi around one, or use find (nextview.Scene)."
)


@dataclass(eq=False)
class _Step:
    """Where a run stands after some frames."""

    tactics: Tactics
    cutout: Cutout | None = None
    can_plan: bool = True
    result: Result | None = None
    outlook: Outlook | None = None
    poses: tuple[NDArray[np.float64], ...] = ()
    """The cameras' that were given."""
    crowded: bool = False
    on_rig: bool = False

    @cached_property
    def world(self) -> World:
        return World(self.tactics)

    @property
    def stranger(self) -> float:
        return 1 - (1 - self.tactics.stranger) * (1 - self.world.copy_chance)


class Recognizer:
    """Recognizes one object at a time. Any number of recognizers can share a model.

    docs/reference.md explains the options. Left out, they are `risk=0.01`, `planner="entropy"` and
    `fusion="grid"`, or on a preset's model what its paper does (docs/papers.md). An edit to the
    model takes effect at the next `reset`.
    """

    def __init__(
        self,
        model: Model,
        *,
        risk: float | None = None,
        intrinsics: Intrinsics | None = None,
        camera_error: tuple[float, float] | None = None,
        reachable: Places | None = None,
        max_views: int = 8,
        inspect: bool = False,
        anomaly_limit: float = 1.0,
        pose_tolerance: float | None = None,
        planner: str | Planner | None = None,
        move_cost: MoveCost | None = None,
        fusion: str | None = None,
        particles: int | None = None,
        motion_noise: Sigma | None = None,
        view_noise: Sigma | None = None,
        background: ImageLike | None = None,
        roi: tuple[int, int, int, int] | None = None,
        prior: Mapping[str, float] | None = None,
        seed: int = 0,
        stop_entropy: float | None = None,
        stop_score: float | None = None,
        hypotheses: int | None = None,
    ) -> None:
        require(isinstance(model, Model), "model", model, "what nextview.enroll or load returns")
        require_whole("max_views", max_views, 1)
        require_whole("seed", seed, 0)
        priced = move_cost is None or callable(move_cost)
        require(priced, "move_cost", move_cost, "a function of two views")
        self.model, self.max_views = model, max_views
        require(isinstance(inspect, bool), "inspect", inspect, "True or False")
        if inspect and model.preset:
            raise OptionError("The papers check nothing. To inspect, enroll without a preset.")
        require(
            between(anomaly_limit, 0, math.inf), "anomaly_limit", anomaly_limit, "a number over 0"
        )
        self._inspect, self._anomaly_limit = inspect, float(anomaly_limit)
        self._options: dict[str, Any] = {
            "risk": risk,
            "pose_tolerance": pose_tolerance,
            "planner": planner,
            "fusion": fusion,
            "particles": particles,
            "motion_noise": motion_noise,
            "view_noise": view_noise,
            "stop_entropy": stop_entropy,
            "stop_score": stop_score,
            "hypotheses": hypotheses,
        }
        is_camera = isinstance(intrinsics, Intrinsics | None)
        require(is_camera, "intrinsics", intrinsics, "a nextview.Intrinsics")
        self.intrinsics, self._poses = intrinsics, checked_poses(reachable)
        self._camera_error = checked_camera_error(camera_error)
        on_rig = reachable is not None and self._poses is None
        self._reachable = checked_views(reachable) if on_rig else None
        self._move_cost, self._seed = move_cost, seed
        self._background, self._roi = read_background(background), roi
        self.reset(prior)

    def reset(self, prior: Mapping[str, float] | None = None) -> None:
        """Start on the next object. `prior` weighs labels; those left out share 5%."""
        model, method = self.model, method_for(self.model, **self._options)
        setup = Setup(
            model.appearance,
            method.filter(self._seed),
            method.risk or RISK,
            checked_noise("motion_noise", method.motion_noise),
            checked_noise("view_noise", method.view_noise),
            self._inspect,
            method.of_paper,
        )
        run = Run(setup, model.uniform_prior if prior is None else Prior(model.faces, prior))
        self._appearance, self._method = model.appearance, method
        self._steps = [_Step(method.tactics(run))]

    def undo(self) -> Result | None:
        """Forget the last frame. Gives the result before it, if there was one."""
        if len(self._steps) == 1:
            raise OptionError("There is no frame to undo. Observe one first.")
        self._steps.pop()
        return self._steps[-1].result

    @property
    def belief(self) -> Belief:
        return self._steps[-1].tactics.run.belief

    @property
    def stranger_probability(self) -> float:
        """That the frames so far show something that was never enrolled."""
        return self._steps[-1].stranger

    @property
    def cutout(self) -> Cutout | None:
        """The object as it was cut out of the latest frame, if that showed one."""
        return self._steps[-1].cutout

    @property
    def outlines(self) -> list[list[NDArray[np.float64]]]:
        """For each frame, the best guess's fitted outline: closed lines of (points, 2) pixels."""
        return [list(findings.outline) if findings else [] for findings in self._findings]

    @property
    def heat_maps(self) -> list[HeatMap | None]:
        """For each frame that was compared, how far each place lies from the best guess."""
        return [findings.heat_map if findings else None for findings in self._findings]

    @property
    def _findings(self) -> list[Findings | None]:
        tactics = self._steps[-1].tactics
        return list(map(tactics.inspection.findings.get, range(len(tactics.run.frames))))

    @property
    def world(self) -> World:
        """What is known of the part's place and size."""
        return self._steps[-1].world

    def observe(
        self,
        image: ImageLike,
        at: View | ArrayLike | None = None,
        *,
        mask: ImageLike | None = None,
        roi: tuple[int, int, int, int] | None = None,
    ) -> Result:
        """Fuse a frame from a view, a 4×4 pose or an unknown place. An error counts no frame."""
        return self.fuse(self.frame_of(image, at, mask, roi))

    def frame_of(
        self,
        image: ImageLike,
        at: View | ArrayLike | None,
        mask: ImageLike | None,
        roi: tuple[int, int, int, int] | None,
    ) -> Frame:
        """With all that the options say of it."""
        view, pose = checked_place(at, self.intrinsics)
        setting = (
            self._background,
            self._roi if roi is None else roi,
            view,
            "",
            self.intrinsics,
            pose,
        )
        return Frame(image, mask, *setting, self._camera_error, self._anomaly_limit).kept()

    def fuse(self, frame: Frame, *, is_last: bool = False, near: Result | None = None) -> Result:
        """`observe`, for a frame that has been set up. If `is_last`, the verdict is final.

        Of a symmetric part's poses, the first frame gives the one that is nearest to `near`'s.
        """
        last, on_rig = self._steps[-1], frame.view is not None
        run, is_metric = last.tactics.run, frame.pose is not None
        # The first frame that shows something sets the zero, unless an empty one already has.
        if not (on_rig or is_metric or run.counted or set(run.views) - {View(0)}):
            frame = frame.taken_from(View(0))
        see = partial(self._appearance.evidence, frame)
        tactics = self._method.tactics(run.added(see, frame.view, frame.checksum))
        step = _Step(tactics, cutout_so_far(frame), on_rig or not (last.result or is_metric))
        step.poses = last.poses if frame.pose is None else (*last.poses, frame.pose)
        step.crowded = last.crowded or is_crowded(frame)
        step.world.check_cameras()
        step.on_rig = on_rig
        step.result = self._result(step, last.result if run.counted else near, is_last)
        self._steps.append(step)
        return step.result

    def conclude(self) -> Result:
        """The verdict on the frames so far, given that no more will come."""
        return self._result(self._steps[-1], self._steps[-1].result, is_last=True)

    def next_view(self, reachable: Places | None = None) -> Any:
        """Where to look next: a view or a pose that has not been taken, as long as there is one.

        `None` after a frame from an unknown place, unless that was the first.
        """
        step, poses = (
            self._steps[-1],
            self._poses if reachable is None else checked_poses(reachable),
        )
        if poses is None and reachable is None and step.poses:
            poses = checked_poses(step.world.poses_around(step.poses[-1]))
        if poses is not None:
            return self._next_pose(step, poses)
        views = None if reachable is None else checked_views(reachable)
        if not step.can_plan:
            return None
        outlook = self._ahead(step) if views is None else _outlook_on(step, views)
        scores = self._less_costs(self._scores(outlook), outlook.views, step.tactics.run.views)
        return choose(outlook.views, scores, step.tactics.spent)

    def reachable_views(self) -> list[View]:
        """The views that `next_view` would choose from now."""
        return list(self._ahead(self._steps[-1]).views)

    def scores(self, views: Sequence[View]) -> NDArray[np.float64]:
        """The planner's score of each view. `next_view` takes the best, less `move_cost`."""
        return self._scores(_outlook_on(self._steps[-1], checked_views(views, "views")))

    def _result(self, step: _Step, last: Result | None, is_last: bool) -> Result:
        tactics, moves = step.tactics, 0 if is_last else self._moves_left(step)
        pose = pose_of(tactics.run, last)
        verdict = step.world.reviewed(
            tactics.verdict(self._situation(step, pose, moves)), moves > 0
        )
        if verdict.status is Status.IDENTIFIED and self._inspect:
            leader = self._appearance.faces[tactics.run.belief.leader.face[0]]
            if leader.bar_to_inspection:
                verdict = Verdict(Status.AMBIGUOUS, leader.bar_to_inspection)
        result = result_of(tactics, verdict, pose, step.stranger, step.can_plan or bool(step.poses))
        if step.crowded:
            result = replace(result, status=Status.AMBIGUOUS, label=None, reason=_CROWDED)
        if (anomaly := tactics.inspection.anomaly) is not None:
            result = replace(result, anomaly_score=anomaly * self._anomaly_limit)
        return step.world.added_to(result, last)

    def _situation(self, step: _Step, pose: Pose | None, moves: int) -> Situation:
        run, inspection = step.tactics.run, step.tactics.inspection

        def has_sides_left() -> bool:
            can_tell = self._inspect and (step.on_rig or inspection.coverage is not None)
            return can_tell and inspection.has_sides_left(self._ahead(step).views)

        is_metric = bool(step.poses) and not run.located
        errors = pose.half_width if pose else None, SIGMAS * least_pose_noise(run, self.max_views)
        if is_metric:
            errors = step.world.rotation_error if self._method.pose_tolerance else None, 0.0
        return Situation(
            run.belief,
            run.unbiased,
            step.stranger,
            inspection.flawed,
            len(run.counted),
            moves,
            *errors,
            lambda: self._ahead(step),
            step.can_plan,
            has_sides_left,
            inspection.worst is not None and (step.can_plan or bool(step.poses)),
            is_metric,
            run.dissent,
            run.is_disputed,
            run.is_unconfirmed,
            inspection.has_failed,
        )

    def _scores(self, outlook: Outlook) -> NDArray[np.float64]:
        step, views, planner = self._steps[-1], outlook.views, self._method.planner
        if callable(planner):
            return checked_numbers("The planner's answer", planner(self.belief, views), len(views))
        if planner == "random":
            return self._rng(step, "scores").random(len(views))
        return step.tactics.gains(outlook, max(self.max_views - len(step.tactics.run.frames), 1))

    def _next_pose(self, step: _Step, poses: NDArray[np.float64]) -> NDArray[np.float64]:
        planner, scores = self._method.planner, novelty(poses, step.poses)
        if callable(planner):
            answer = planner(self.belief, list(poses))
            scores = checked_numbers("The planner's answer", answer, len(poses))
        elif planner == "random":
            scores = self._rng(step, "scores").random(len(poses))
        elif self.intrinsics and (doubts := step.world.doubts):
            scores += doubts.gains(poses, self.intrinsics, [])
        scores = self._less_costs(scores, list(poses), step.poses)
        return poses[best_pose(poses, scores, step.poses)].copy()

    def _less_costs(
        self, scores: NDArray[np.float64], places: Sequence[Any], visited: Sequence[Any]
    ) -> NDArray[np.float64]:
        if self._move_cost is None or not visited:
            return scores
        own_units = callable(self._method.planner)
        return less_costs(scores, places, visited[-1], self._move_cost, own_units)

    def _moves_left(self, step: _Step) -> int:
        left = self.max_views - len(step.tactics.run.frames)
        if self._reachable is not None and step.can_plan:
            left = min(left, int(unvisited(self._reachable, step.tactics.spent).sum()))
        if self._poses is not None and step.poses:
            left = min(left, int(unvisited_poses(self._poses, step.poses).sum()))
        return max(left, 0)

    def _ahead(self, step: _Step) -> Outlook:
        if step.outlook is None:
            views = self._reachable or step.tactics.usual_views(lambda: self._rng(step, "views"))
            step.outlook = _outlook_on(step, self._reachable or Views(views))
        return step.outlook

    def _rng(self, step: _Step, purpose: str) -> np.random.Generator:
        """Tied to the step, so that asking twice gives the same answer."""
        frames = len(step.tactics.run.frames)
        return np.random.default_rng([self._seed, frames, *purpose.encode()])


def _outlook_on(step: _Step, views: Sequence[View]) -> Outlook:
    run = step.tactics.run
    return Outlook(run.setup.appearance, run.open_minded, views, run.setup.least_mass)
