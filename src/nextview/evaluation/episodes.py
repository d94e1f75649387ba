"""Episodes made of a subject's test photos."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from nextview.errors import OptionError, SourceError
from nextview.evaluation.scores import Outcome
from nextview.geometry.angles import turn, wrap
from nextview.geometry.view import View
from nextview.imaging.read import read_background
from nextview.imaging.types import ImageLike
from nextview.model.intake import frame_of
from nextview.recognition.recognizer import Recognizer
from nextview.recognition.result import Result
from nextview.rigs.loop import steps
from nextview.rigs.replay import ReplayRig
from nextview.sources.subject import Photo, Subject

if TYPE_CHECKING:
    from nextview.model import Model

CURVE_VIEWS = 4
"""Episodes go on to this many views, for the accuracy curve."""


@dataclass
class Played:
    """What some episodes gave."""

    planned: list[Outcome] = field(default_factory=list)
    random: list[Outcome] = field(default_factory=list)
    recorded: list[Outcome] = field(default_factory=list)
    is_enrolled: dict[tuple[str, int], bool] = field(default_factory=dict)
    """For each photo shown, by label and number."""
    short_of_views: set[str] = field(default_factory=set)
    """Labels that lacked a photo for some view that the user called reachable."""

    def extend(self, other: Played) -> None:
        self.planned += other.planned
        self.random += other.random
        self.recorded += other.recorded
        self.is_enrolled |= other.is_enrolled
        self.short_of_views |= other.short_of_views


class Player:
    """Plays episodes by number. An episode depends on its label, its number and the seed alone."""

    def __init__(self, model: Model, subject: Subject, seed: int, options: Mapping[str, Any]):
        self._model, self._label, self._options = model, subject.label, options
        self._seed = [seed, zlib.crc32(subject.label.encode())]
        self._stranger = subject.label not in model.labels
        self._background = read_background(options.get("background"))
        photos = list(subject.photos())
        if not photos:
            raise SourceError(
                f"{subject.origin}: holds no test photos of {subject.label!r}. "
                "Give photos, a video or recorded runs."
            )
        self._numbers = {photo: number for number, photo in enumerate(photos)}
        self._posed = [photo for photo in photos if photo.run is None and photo.view]
        self._unplaced = [photo for photo in photos if photo.view is None]
        self._runs: dict[str, list[Photo]] = defaultdict(list)
        for photo in photos:
            if photo.run is not None:
                self._runs[photo.run].append(photo)
        self._is_enrolled: dict[Photo, bool] = {}

    def play(self, number: int) -> Played:
        """Episode `number`, planned and at random. The first also plays each recorded run."""
        played = Played()
        # A second start from one photo would only narrow the intervals falsely.
        if number < len(self._posed):
            self._play_posed(number, played)
        if number < len(self._unplaced):
            self._play_unplaced(number, played)
        for run in self._runs.values() if number == 0 else ():
            rig = ReplayRig(run)
            order = iter([photo.view for photo in run if photo.view])
            recognizer = _Replaying(Recognizer(self._model, **self._options), rig, order)
            taken = islice(steps(recognizer, rig, next(order)), len(run))
            results = tuple(step.result for step in taken)
            played.recorded.append(Outcome(self._label, results, None, run[0].face, self._stranger))
            self._note_photos(rig.shown, played)
        return played

    def _play_posed(self, number: int, played: Played) -> None:
        order = np.random.default_rng([*self._seed, 0]).permutation(len(self._posed))
        start = self._posed[order[number]]
        rng = np.random.default_rng([*self._seed, 1, number])
        others = [self._posed[index] for index in rng.permutation(len(self._posed))]
        photos = [start, *(p for p in others if p.face == start.face and p is not start)]
        azimuth, reachable = self._place(photos, rng, played)
        options = {**self._options, "reachable": reachable, "seed": int(rng.integers(2**31))}
        arms = [(played.planned, options)]
        if not self._stranger:
            arms.append((played.random, {**options, "planner": "random"}))
        at_least = 1 if self._stranger else min(curve_views(options), len(reachable))
        for outcomes, arm_options in arms:
            rig = ReplayRig(photos, azimuth)
            recognizer = _Replaying(Recognizer(self._model, **arm_options), rig)
            taken = steps(recognizer, rig, reachable[0], at_least=at_least)
            results = tuple(step.result for step in taken)
            truths = (azimuth,) * len(results)
            outcomes.append(Outcome(self._label, results, truths, start.face, self._stranger))
            self._note_photos(rig.shown, played)

    def _play_unplaced(self, number: int, played: Played) -> None:
        """Photos without angles are shown in a random order, until there is a verdict."""
        start = np.random.default_rng([*self._seed, 0]).permutation(len(self._unplaced))[number]
        order = np.random.default_rng([*self._seed, 1, number]).permutation(len(self._unplaced))
        photos = [self._unplaced[index] for index in (start, *order[order != start])]
        recognizer = Recognizer(self._model, **self._options)
        recognizer.max_views = min(recognizer.max_views, len(photos))
        results: list[Result] = []
        while not (results and results[-1].done):
            photo = photos[len(results)]
            results.append(recognizer.observe(photo.image, mask=photo.mask))
        played.planned.append(Outcome(self._label, tuple(results), None, None, self._stranger))
        self._note_photos(photos[: len(results)], played)

    def _place(
        self, photos: Sequence[Photo], rng: np.random.Generator, played: Played
    ) -> tuple[float, list[View]]:
        """The object's azimuth and the reachable views, the one to start from first."""
        if self._options.get("reachable") is None:
            azimuth = rng.uniform(0, 360)
            return azimuth, ReplayRig(photos, azimuth).views
        wanted = list(self._options["reachable"])
        for photo in photos:
            taken_at = ReplayRig([photo]).views[0].azimuth
            for first in rng.permutation(len(wanted)):
                azimuth = float(wrap(turn(wanted[first].azimuth, taken_at)))
                if ReplayRig([photo], azimuth).can_reach(wanted[first]):
                    rig = ReplayRig(photos, azimuth)
                    views = list(filter(rig.can_reach, wanted[first:] + wanted[:first]))
                    if len(views) < len(wanted):
                        played.short_of_views.add(self._label)
                    return azimuth, views
        raise OptionError(
            f"No test photo of {self._label!r} was taken at a reachable elevation. "
            "Leave out reachable, or add such photos."
        )

    def _note_photos(self, shown: Sequence[Photo], played: Played) -> None:
        for photo in shown:
            if photo not in self._is_enrolled:
                self._is_enrolled[photo] = self._model.has_seen(frame_of(photo, self._background))
            played.is_enrolled[self._label, self._numbers[photo]] = self._is_enrolled[photo]


def curve_views(options: Mapping[str, Any]) -> int:
    return min(CURVE_VIEWS, options.get("max_views", CURVE_VIEWS))


@dataclass(frozen=True)
class _Replaying:
    """A recognizer that gets each photo's mask, and follows `order` if there is one."""

    recognizer: Recognizer
    rig: ReplayRig
    order: Iterator[View] | None = None

    def observe(self, image: ImageLike, /, *, at: View) -> Result:
        return self.recognizer.observe(image, at=at, mask=self.rig.shown[-1].mask)

    def next_view(self) -> View | None:
        return self.recognizer.next_view() if self.order is None else next(self.order)
