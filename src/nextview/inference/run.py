"""The frames of one object, and the belief that follows from all of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from nextview.geometry.angles import turn
from nextview.geometry.view import View
from nextview.inference.belief import Belief, Hypotheses
from nextview.inference.evidence import (
    ANYWHERE,
    Appearance,
    Evidence,
    Findings,
    FrameQuality,
    Sights,
)
from nextview.inference.fusion import Filter, Fusion, Measurement, log_totals
from nextview.inference.grid import GridFilter
from nextview.inference.motion import Noise, diffused, heights_for
from nextview.inference.prior import ENROLLED_LOG_ODDS, Prior
from nextview.inference.slips import NOTICED, Slip, diagnosis

_NEGLIGIBLE, _SURE = 0.01, math.log(99)
_ROUNDS, _EXAMINED_PER_ROUND, _POSES_EXAMINED = 4, 24, 6
_FLANK = 25.0
_AT_ZERO = View(0)

See: TypeAlias = Callable[[Sequence[Evidence]], Evidence | None]
"""What a frame says beyond some earlier ones; `None` if it shows nothing."""


@dataclass(frozen=True)
class Setup:
    """What stays the same from one object to the next."""

    appearance: Appearance
    fusion: Fusion
    risk: float
    motion_noise: Noise
    view_noise: Noise
    inspect: bool = False
    of_paper: bool = False
    """The papers count every frame in full, and know neither strangers nor failed moves."""

    @property
    def least_mass(self) -> float:
        """A hypothesis with less cannot matter to the risk."""
        return self.risk / 30

    @property
    def moves_can_fail(self) -> bool:
        return self.motion_noise.azimuth > 0 and not self.of_paper


@dataclass(frozen=True, eq=False)
class Taken:
    evidence: Evidence | None
    """`None` for a frame that shows nothing."""
    view: View | None
    """`None` for a frame from an unknown place."""
    picture: int
    """Equal for equal pictures."""
    weight: float = 0.0
    moves: int = 0
    """How many moves the rig had made when it was taken."""
    copy_of: int | None = None
    """The earlier frame that is the same picture."""
    slip: Slip = Slip.NONE
    """What became of the move that led to it."""

    @property
    def quality(self) -> FrameQuality:
        return self.evidence.quality if self.evidence else FrameQuality.EMPTY


class Run:
    """A value: adding a frame gives a new run.

    Frames are kept, so a face that comes to lead late is scored and examined on all of them.
    """

    def __init__(self, setup: Setup, prior: Prior) -> None:
        self.setup, self.prior = setup, prior
        self.frames: list[Taken] = []
        self.first = 0
        """The frames before this one may be of another part, and no longer count."""
        self.counted: list[int] = []
        """The frames from there on that added something."""
        self.is_unconfirmed = False
        """Whether it rests on the frame that broke with the earlier ones, which may be a stray."""
        self._swaps = 0
        self._turns: list[float] = []
        self._faces = list(prior.favored)
        self._log_odds = math.inf if setup.of_paper else ENROLLED_LOG_ODDS
        self._filters: list[Filter] = []
        self.unbiased = self._start()
        """The belief by the frames alone: the prior may rule objects out, but favors none."""
        self.belief = prior.applied(self.unbiased)

    def added(self, see: See, view: View | None, picture: Callable[[], int]) -> Run:
        """`picture` is asked for after the frame has been seen, and so found to be readable."""
        run = copy(self)
        vars(run).update({k: list(v) for k, v in vars(self).items() if isinstance(v, list)})
        for index in self.counted:
            run.frames[index] = replace(
                run.frames[index], evidence=self._evidence(index).continued()
            )
        if run._add(Taken(see(run.evidence), view, picture())) and len(run.counted) > 1:
            run._check_against(self, see)
        return run

    @property
    def views(self) -> list[View]:
        """Of the frames from known places."""
        return [frame.view for frame in self.frames if frame.view]

    @property
    def evidence(self) -> list[Evidence]:
        return [self._evidence(index) for index in self.counted]

    @property
    def located(self) -> list[int]:
        """Those of `counted` that are from known places."""
        return [index for index in self.counted if self.frames[index].view]

    @property
    def blind_moves(self) -> int:
        """The moves since the last frame that counted. The belief does not hold their errors."""
        return len(self._turns) - self.frames[self.located[-1]].moves

    @property
    def open_minded(self) -> Belief:
        """Holds all that is likely with the prior or without it, and so has to be looked into."""
        if self.belief is self.unbiased:
            return self.belief
        one, other = self.belief, self.unbiased
        log_rest = float(np.logaddexp(one.log_rest, other.log_rest))
        return one.with_log_weights(np.logaddexp(one.log_prob, other.log_prob), log_rest)

    @property
    def is_disputed(self) -> bool:
        """A part may be swapped once, and not before cameras that all see it at one time."""
        return self._swaps > self.setup.moves_can_fail

    def dissent(self) -> tuple[int, str] | None:
        """A frame that surely shows another object than the leader, and that object's label."""
        row = self.belief.ranking[0][0]
        for index in self.counted if len(self.counted) > 1 else ():
            evidence = self._evidence(index)
            if evidence.quality is FrameQuality.OK and ENROLLED_LOG_ODDS + evidence.known > _SURE:
                logs = self._by_identity(index)
                if logs.max() - logs[row] > _SURE:
                    return index, self.belief.labels[self.belief.owners[logs.argmax()]]
        return None

    def findings(self) -> dict[int, Findings]:
        """Each frame that shows something, beside the hypothesis that the frames favor."""
        found = {}
        for index, frame in enumerate(self.frames[self.first :], self.first):
            if frame.evidence and frame.copy_of is None:
                sights = self.unbiased.sights(self.unbiased.leader, [frame.view or _AT_ZERO])
                face, azimuth, elevation = (each.item() for each in sights)
                pose = int(face), azimuth, elevation, self._slack(frame)
                if findings := frame.evidence.findings(*pose, self.setup.inspect):
                    found[index] = findings
        return found

    def _add(self, frame: Taken) -> bool:
        """True if the frame counts, and is sound."""
        if frame.view and (views := self.views) and frame.view != views[-1]:
            self._turns.append(float(turn(views[-1].azimuth, frame.view.azimuth)))
        pictures = [each.picture for each in self.frames]
        once = frame.view is None or not self.setup.of_paper
        if frame.evidence and once and frame.picture in pictures:
            frame = replace(frame, copy_of=pictures.index(frame.picture))
        weight = frame.evidence.weight if frame.evidence and frame.copy_of is None else 0.0
        self.frames.append(replace(frame, weight=weight, moves=len(self._turns)))
        if weight < _NEGLIGIBLE:
            return False
        self.counted.append(len(self.frames) - 1)
        self._list_faces()
        self._settle()
        return frame.quality is FrameQuality.OK

    def _list_faces(self) -> None:
        prior, wanted = self.prior, list(self._evidence(-1).shortlist)
        if not self._faces and not prior.chances[wanted].any():
            wanted.append(prior.likeliest)  # The best guess is never one that was ruled out.
        if len(self.located) < len(self.counted):
            # Between frames from unknown places, the object may have been turned over.
            owners = prior.owners[self._faces + wanted].tolist()
            wanted = [face for owner in owners for face in prior.faces_of[owner]]
        faces = list(dict.fromkeys(self._faces + wanted))
        if faces != self._faces or self._elevation_known() != self.belief.elevation_known:
            self._faces, self._filters = faces, []

    def _settle(self) -> None:
        self._fuse()
        for _ in range(_ROUNDS):
            if not self._look_closer():
                break
            self._fuse()

    def _check_against(self, before: Run, see: See) -> None:
        """Start anew from a frame that contradicts the earlier ones: the part may be another.

        That frame only says where to look next. The verdict is up to those that follow it.
        """
        is_other = before._is_contradicted_by(self._by_identity(-1), self._evidence(-1))
        self._swaps += is_other
        if self.is_disputed:
            self.is_unconfirmed = False
            return
        slip = Slip.REPLACED if is_other else self._slip()
        # A fault that came before is the rig's, and gives no cause to start anew.
        again = slip is not Slip.REPLACED and any(frame.slip is slip for frame in self.frames)
        self.frames[-1] = replace(self.frames[-1], slip=slip)
        breaks = slip is not Slip.NONE and not again
        if breaks or self.is_unconfirmed:
            self._start_anew(see)
            self.is_unconfirmed = breaks and not self._names_the_same_as(before)

    def _is_contradicted_by(self, logs: np.ndarray, evidence: Evidence) -> bool:
        """Whether this run and a frame, with `logs` by face, surely show different objects."""
        belief = self.unbiased
        if min(belief.log_odds, ENROLLED_LOG_ODDS + evidence.known) < _SURE:
            return False
        # Faces that only the frame has listed have at most the mass of the rest.
        masses = np.full(len(logs), math.exp(belief.log_rest))
        masses[: len(belief.faces)] = belief.face_mass
        return bool(masses @ np.exp(logs - logs.max()) < math.exp(-_SURE))

    def _names_the_same_as(self, other: Run) -> bool:
        (one, chance), (two, earlier) = (
            next(iter(run.unbiased.probabilities().items())) for run in (self, other)
        )
        return one == two and chance * earlier > 1 - self.setup.risk

    def _slip(self) -> Slip:
        located = self.located
        if len(located) < 2 or located[-1] != self.counted[-1]:
            return Slip.NONE
        if not (last := self._measurement(located[-1], located[-2])).turns:
            return Slip.NONE
        return diagnosis(self._filters[-2].belief, self._filters[0].belief, last, self._strayed())

    def _start_anew(self, see: See) -> None:
        fused = self.unbiased.log_odds
        self.frames[-1] = replace(self.frames[-1], evidence=see([]), weight=1.0)
        self.first, self.counted, self._filters = self.counted[-1], self.counted[-1:], []
        self._list_faces()
        self._settle()
        # What the earlier frames said for a stranger stays, as strangers fit at odd poses.
        if fused < self.unbiased.log_odds:
            self._log_odds += fused - self.unbiased.log_odds
            self._filters = []
            self._fuse()

    def _strayed(self) -> bool:
        """Whether the frames since the last slip speak of another, though no one of them may."""
        located = self.located
        since = max(
            k for k, i in enumerate(located) if not k or self.frames[i].slip is not Slip.NONE
        )
        if since + 2 == len(located):
            return False
        as_told = GridFilter(self._filters[since + 1].belief)
        for previous, index in pairwise(located[since:]):
            as_told = as_told.updated(self._measurement(index, previous)._replace(turns=()))
        return as_told.belief.log_odds < self._filters[-1].belief.log_odds + math.log(NOTICED)

    def _evidence(self, index: int) -> Evidence:
        evidence = self.frames[index].evidence
        assert evidence is not None
        return evidence

    def _slack(self, frame: Taken) -> float:
        """How far the pose in this frame may be from what the present belief implies."""
        later = [each for each in self.frames if each.moves > frame.moves and each.view]
        if frame.view is None or any(each.slip is not Slip.NONE for each in later):
            return ANYWHERE
        drift = self.setup.motion_noise.after(later[-1].moves - frame.moves if later else 0)
        return 2.5 * math.hypot(drift.azimuth, self.setup.view_noise.azimuth)

    def _elevation_known(self) -> bool:
        views = [view for index in self.counted if (view := self.frames[index].view)]
        return bool(views) and all(view.elevation is not None for view in views)

    def _start(self, known: bool | None = None) -> Belief:
        lattice = self.setup.appearance.lattice
        known = self._elevation_known() if known is None else known
        heights = heights_for(lattice, known, self.setup.motion_noise)
        faces = self._faces or [self.prior.likeliest]
        belief = self.prior.even.belief(faces, heights, known, lattice.columns)
        return replace(belief, log_odds=self._log_odds)

    def _measurement(self, index: int, previous: int) -> Measurement:
        setup, lattice, frame = self.setup, self.setup.appearance.lattice, self.frames[index]
        evidence, view = self._evidence(index), frame.view or _AT_ZERO
        logs = diffused(evidence.log_likelihood(self._faces), lattice.elevations, setup.view_noise)
        turns = self._turns[self.frames[previous].moves : frame.moves]
        motion = setup.motion_noise.after(len(turns))
        if view.elevation is None:
            motion = Noise(motion.azimuth)  # Only the table turns.
        weighed = logs * np.float32(frame.weight), frame.weight * evidence.rest
        return Measurement(*weighed, lattice, view, motion, tuple(turns) * setup.moves_can_fail)

    def _fuse(self) -> None:
        """Bring the filters up to date: one for the prior, and one after each located frame."""
        if not self._filters:
            self._filters.append(self.setup.fusion(self._start()))
        located = self.located
        for step in range(len(self._filters) - 1, len(located)):
            measurement = self._measurement(located[step], located[max(step - 1, 0)])
            self._filters.append(self._filters[-1].updated(measurement))
        belief = self._filters[-1].belief
        for index in self.counted:
            if index not in located:
                weight, rest = self.frames[index].weight, self._evidence(index).rest
                belief = belief.times(weight * self._by_identity(index), weight * rest)
        lasting = self._evidence(self.counted[-1]).lasting(self._faces)
        self.unbiased = belief.times(lasting) if isinstance(lasting, np.ndarray) else belief
        self.belief = self.prior.applied(self.unbiased)

    def _by_identity(self, index: int) -> np.ndarray:
        """For each face, the log-likelihood of its object on any face and at any pose."""
        logs = self._evidence(index).log_likelihood(self._faces).astype(np.float64)
        shares = [self.setup.appearance.faces[face].prior for face in self._faces]
        by_face = log_totals(logs) + np.log(np.maximum(shares, 1e-300) / logs[0].size)
        owners = np.unique(self.prior.owners[self._faces], return_inverse=True)[1]
        by_object = np.full(len(owners), -np.inf)
        np.logaddexp.at(by_object, owners, by_face)
        return by_object[owners]

    def _look_closer(self) -> bool:
        """Examine every hypothesis that could matter to the risk. The others keep their mass."""
        belief, located, changed = self.open_minded, self.located, False
        leading = self._leading(belief)
        if len(leading.face) < 2:
            return False
        for index in self.counted:
            frame, evidence = self.frames[index], self._evidence(index)
            slack = self._slack(frame)
            if slack < ANYWHERE and frame.view:
                sights = belief.sights(leading, [frame.view])
            else:
                sights = self._own_sights(index, belief)
            closer = evidence.closer(Sights(sights[0], sights[1][0], sights[2][0]), slack)
            if closer is not evidence:
                self.frames[index], changed = replace(frame, evidence=closer), True
                if index in located:
                    del self._filters[located.index(index) + 1 :]
        return changed

    def _own_sights(self, index: int, belief: Belief) -> Sights:
        """The leading objects, at the poses that this frame alone suggests."""
        alone = self._start(known=False)
        by_object = np.bincount(belief.owners, belief.face_mass)[belief.owners]
        logs = self._evidence(index).log_likelihood(self._faces)
        weights = logs + (np.log(by_object + 1e-300) - self._by_identity(index))[:, None, None]
        alone = alone.with_log_weights(weights, -math.inf)
        return alone.sights(self._leading(alone), [_AT_ZERO])

    def _leading(self, belief: Belief) -> Hypotheses:
        """Of one object's hypotheses, those that are flanks or copies of a likelier one go."""
        leading = belief.leading(self.setup.least_mass / 5, _EXAMINED_PER_ROUND, each_face=True)
        if len(leading.face) < 2 or len(set(leading.owner.tolist())) > 1:
            return leading
        poses = list(zip(leading.face.tolist(), leading.azimuth.tolist(), strict=True))
        peaks = [
            index
            for index, (face, azimuth) in enumerate(poses)
            if not any(f == face and abs(turn(a, azimuth)) < _FLANK for f, a in poses[:index])
        ][:_POSES_EXAMINED]
        face, *others = {poses[index][0] for index in peaks}
        if len(peaks) > 1 and not others and self.setup.appearance.symmetry(face) != 1:
            del peaks[1:]
        return leading.where(np.array(peaks))
