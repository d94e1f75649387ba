"""The loop's two steps, as users call them: observe a frame, and ask where to look next."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from nextview.appearance.seam import FrameQuality
from nextview.errors import OptionError
from nextview.geometry.angles import turn
from nextview.geometry.view import View
from nextview.imaging.cutout import cut_out
from nextview.imaging.read import read_background
from nextview.imaging.types import ImageLike
from nextview.inference.belief import Belief
from nextview.inference.decision import RiskRule, Situation, Status
from nextview.inference.grid import GridFilter
from nextview.inference.motion import Noise
from nextview.inference.planning import Outlook, visited_mask
from nextview.inference.pose import Pose, peak, summarize
from nextview.inference.prior import Prior
from nextview.inference.run import Run, Setup
from nextview.inference.search import MoveCost, Planner, any_azimuth, choose, unvisited
from nextview.model import Model
from nextview.result import Candidate, Result

Sigma: TypeAlias = float | tuple[float, float]
"""Degrees: one number, or one for the azimuth and one for the elevation."""

_SMALL_NOISE = 0.3
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 5, 50


class Recognizer:
    """Recognizes one object at a time. Any number of recognizers can share a model.

    docs/reference.md explains the options. An edit to the model takes effect at the next `reset`.
    """

    def __init__(
        self,
        model: Model,
        *,
        risk: float = 0.01,
        reachable: Sequence[View] | None = None,
        max_views: int = 8,
        pose_tolerance: float | None = None,
        planner: str | Planner = "entropy",
        move_cost: MoveCost | None = None,
        fusion: str = "grid",
        motion_noise: Sigma | None = None,
        view_noise: Sigma | None = None,
        background: ImageLike | None = None,
        roi: tuple[int, int, int, int] | None = None,
        prior: Mapping[str, float] | None = None,
        seed: int = 0,
    ) -> None:
        _require(isinstance(model, Model), "model", model, "what nextview.enroll or load returns")
        _require(_between(risk, 0, 1), "risk", risk, "a share between 0 and 1, such as 0.01")
        _require(
            isinstance(max_views, Integral) and max_views > 0, "max_views", max_views, "1 or more"
        )
        _require(
            pose_tolerance is None or _between(pose_tolerance, 0, math.inf),
            "pose_tolerance",
            pose_tolerance,
            "a positive number of degrees",
        )
        _require(
            callable(planner) or planner in ("entropy", "random"),
            "planner",
            planner,
            '"entropy", "random" or a function of the belief and the views',
        )
        _require(
            move_cost is None or callable(move_cost),
            "move_cost",
            move_cost,
            "a function of two views",
        )
        _require(fusion in ("grid",), "fusion", fusion, '"grid" or "particles"')
        _require(
            isinstance(seed, Integral) and seed >= 0, "seed", seed, "a whole number, 0 or more"
        )
        self.model, self.max_views = model, max_views
        self._risk, self._rule = risk, RiskRule(risk, pose_tolerance)
        self._reachable = _checked_views(reachable)
        self._planner, self._move_cost, self._seed = planner, move_cost, seed
        if motion_noise is None and (measured := model.appearance.calibration.motion_noise):
            motion_noise = measured[0], measured[1]
        self._motion_noise = _noise("motion_noise", motion_noise)
        self._view_noise = _noise("view_noise", view_noise)
        self._background, self._roi = read_background(background), roi
        self.reset(prior)

    def reset(self, prior: Mapping[str, float] | None = None) -> None:
        """Start on the next object. `prior` weighs labels; those left out share 5%."""
        appearance = self.model.appearance
        setup = Setup(appearance, GridFilter, self._risk, self._motion_noise, self._view_noise)
        self._run = Run(
            setup, self.model.uniform_prior if prior is None else Prior(appearance.faces, prior)
        )
        self._rng = np.random.default_rng(self._seed)
        self._stranger = 0.0
        self._outlook: Outlook | None = None
        self._last_pose: tuple[int, float] | None = None

    @property
    def belief(self) -> Belief:
        return self._run.belief

    def observe(self, image: ImageLike, at: View, *, mask: ImageLike | None = None) -> Result:
        """Fuse a frame taken from `at`. One that raises an error is not counted."""
        _require(isinstance(at, View), "at", at, "a View, such as nextview.View(30)")
        cutout = cut_out(image, mask=mask, background=self._background, roi=self._roi, roll=at.roll)
        run = self._run
        run.add(cutout, at)
        self._outlook, self._stranger = None, run.stranger_probability()
        pose = self._pose()
        moves_left = self.max_views - len(run.views)
        if self._reachable is not None:
            failed = FrameQuality.EMPTY, FrameQuality.BLURRED
            seen = [v for v, q in zip(run.views, run.qualities, strict=True) if q not in failed]
            moves_left = min(moves_left, int(unvisited(self._reachable, seen).sum()))
        now = Situation(
            run.belief,
            self._stranger,
            len(run.frames),
            max(moves_left, 0),
            pose.half_width,
            self._ahead,
        )
        status, reason = self._rule(now)
        candidates = self._candidates(pose)
        best = candidates[0]
        if status is Status.AMBIGUOUS and run.frames and self._has_other_faces(candidates):
            reason += " Turning the part over onto another face may help."
        return Result(
            status=status,
            label=best.label if status is Status.IDENTIFIED else None,
            best_guess=best.label,
            probability=best.probability,
            face=best.face,
            azimuth=pose.azimuth,
            yaw=-float(turn(0.0, pose.azimuth)) + 0.0,
            azimuth_interval=(pose.azimuth - pose.half_width, pose.azimuth + pose.half_width),
            equivalent_azimuths=pose.equivalents,
            candidates=candidates,
            views=len(run.views),
            frame=run.qualities[-1],
            reason=reason,
        )

    def next_view(self, reachable: Sequence[View] | None = None) -> View:
        """Where to look next: a view not yet taken, as long as there is one."""
        outlook = (
            self._ahead() if reachable is None else self._outlook_on(_checked_views(reachable))
        )
        return choose(outlook.views, self._scores(outlook), self._run.views, self._move_cost)

    def reachable_views(self) -> list[View]:
        """The views that `next_view` would choose from now."""
        return list(self._ahead().views)

    def scores(self, views: Sequence[View]) -> np.ndarray:
        """The planner's score of each view. `next_view` takes the best, less `move_cost`."""
        return self._scores(self._outlook_on(_checked_views(views)))

    @property
    def stranger_probability(self) -> float:
        """That the frames so far show something that was never enrolled."""
        return self._stranger

    def _scores(self, outlook: Outlook) -> np.ndarray:
        views, run = outlook.views, self._run
        if callable(self._planner):
            return _checked_scores(self._planner(run.belief, views), views)
        if self._planner == "random":
            return self._rng.random(len(views))
        gains = outlook.scores(self._stranger) if run.frames else 1.0
        return gains * visited_mask(views, run.views)

    def _ahead(self) -> Outlook:
        if self._outlook is None:
            self._outlook = self._outlook_on(self._reachable)
        return self._outlook

    def _outlook_on(self, views: Sequence[View] | None) -> Outlook:
        run, appearance = self._run, self._run.setup.appearance
        if views is None:
            views = any_azimuth(appearance, run.belief, run.views)
        return Outlook(appearance, run.belief, views, self._risk / 30)

    def _pose(self) -> Pose:
        run, belief = self._run, self._run.belief
        row = belief.ranking[0][0]
        face = int(belief.faces[row])
        if not run.frames:
            return Pose(0.0, 180.0, (0.0,))
        near = self._last_pose[1] if self._last_pose and self._last_pose[0] == face else None
        noise = math.hypot(self._motion_noise.azimuth, self._view_noise.azimuth)
        symmetry = run.setup.appearance.symmetry(face)
        pose = summarize(belief.prob[row].sum(axis=0), symmetry, min(noise, 1.0), near)
        self._last_pose = face, pose.azimuth
        return pose

    def _candidates(self, pose: Pose) -> tuple[Candidate, ...]:
        belief, faces = self.belief, self._run.setup.appearance.faces
        candidates: list[Candidate] = []
        for row, mass in belief.ranking[:_MOST_CANDIDATES]:
            if len(candidates) >= _FEWEST_CANDIDATES and mass < self._risk / 2:
                break
            face = faces[belief.faces[row]]
            azimuth = peak(belief.log_prob[row].max(axis=0))[0] if candidates else pose.azimuth
            candidates.append(
                Candidate(face.label, mass * (1 - self._stranger), face.name, azimuth)
            )
        return tuple(candidates)

    def _has_other_faces(self, candidates: Sequence[Candidate]) -> bool:
        rivals = {each.label for each in candidates if each.probability > self._risk}
        faces = self._run.setup.appearance.faces
        return len(rivals) > 1 and any(face.prior < 1 and face.label in rivals for face in faces)


def _require(holds: bool, name: str, value: object, wanted: str) -> None:
    if not holds:
        raise OptionError(f"{name} is {value!r:.80}. Give {wanted}.")


def _between(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high


def _checked_views(views: Sequence[View] | None) -> list[View] | None:
    if views is None:
        return None
    listed = list(views) if np.iterable(views) else []
    valid = bool(listed) and all(isinstance(view, View) for view in listed)
    _require(valid, "reachable", views, "a list of at least one View")
    return listed


def _checked_scores(answer: object, views: Sequence[View]) -> np.ndarray:
    scores = np.asarray(answer)
    valid = (
        scores.shape == (len(views),) and scores.dtype.kind in "biuf" and not np.isnan(scores).any()
    )
    _require(
        valid, "The planner's answer", answer, f"one number for each of the {len(views)} views"
    )
    return scores.astype(np.float64)


def _noise(name: str, sigma: Sigma | None) -> Noise:
    if sigma is None:
        return Noise(_SMALL_NOISE, _SMALL_NOISE)
    both = tuple(sigma) if isinstance(sigma, tuple | list) else (sigma, sigma)
    valid = len(both) == 2 and all(each == 0 or _between(each, 0, 180) for each in both)
    _require(valid, name, sigma, "degrees from 0 to 180, or a pair for azimuth and elevation")
    return Noise(*map(float, both))
