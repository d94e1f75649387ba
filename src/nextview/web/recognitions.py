"""One object, for one client. Nothing here knows of HTTP but its status codes."""

from __future__ import annotations

import math
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nextview import FrameQuality, Model, Recognizer, Result, Rig, View
from nextview.imaging.read import read_image
from nextview.plots import HeatMap, Illustrator, Shot, draw_heat
from nextview.web.frames import Kept, Sent, data_url, kept, png
from nextview.web.limits import Refusal
from nextview.web.log import Log
from nextview.web.schemas import (
    Answer,
    Comparison,
    Entry,
    Fault,
    Job,
    Options,
    Position,
    Ring,
    Turn,
    Upload,
)
from nextview.web.schemas import Result as JsonResult
from nextview.web.shelf import Shelf

MakeRig: TypeAlias = Callable[[], Rig | tuple[Rig, str]]
"""Gives a virtual turntable, and perhaps the label of what is on it."""

_FAULTS: dict[Fault, str] = {
    "empty": "The frame shows no object. Take it again from the same place.",
    "blurred": "The frame is blurred. Take it again from the same place.",
    "repeated": "This is the same picture as an earlier view. Send a new one.",
}
_SMALLEST_TURN_BY_HAND, _HEAT_SIDE = 30, 640


def _turn(start: View, end: View) -> float:
    """The shorter way, in degrees clockwise."""
    return math.remainder(end.azimuth - start.azimuth, 360)


def _place_of(upload: Upload) -> View | np.ndarray | None:
    return upload.view() or upload.pose()


def _effort(start: View, end: View) -> float:
    """Of two equally good turns the shorter wins. A tiny one would drown in the hand's error."""
    degrees = abs(_turn(start, end))
    tiny = degrees < _SMALLEST_TURN_BY_HAND and start.elevation == end.elevation
    return 1e3 if tiny else 1e-5 * degrees


_BY_HAND: dict[str, Any] = {
    "motion_noise": 10.0,
    "reachable": [View(azimuth) for azimuth in range(0, 360, 10)],
    "move_cost": _effort,
}


class _Pictures(NamedTuple):
    kept: Kept
    shot: Shot | None


class _Step(NamedTuple):
    """A frame that counted, and what came of it."""

    digest: str
    upload: Upload
    answer: Answer
    pictures: Callable[[], _Pictures] | None = None
    """With `explain` or `log`."""
    sent: Callable[[], Sent] | None = None
    """With `explain`."""
    heat_maps: Callable[[], list[HeatMap | None]] = list
    """Of all frames so far, with `explain`."""


def _pictures_of(steps: Sequence[_Step]) -> list[_Pictures]:
    return [step.pictures() for step in steps if step.pictures]


class Recognition:
    """One object's views, on the model that it began with. Its methods block, and take turns."""

    def __init__(
        self,
        model: Model,
        illustrator: Illustrator,
        log: Log,
        shelf: Shelf,
        defaults: Mapping[str, Any],
        options: Options,
    ) -> None:
        settings = (_BY_HAND if options.by_hand else {}) | {**defaults, **options.keywords()}
        self._new_recognizer, self._shelf = partial(Recognizer, model, **settings), shelf
        self._recognizer: Recognizer | None = self._new_recognizer()
        self._illustrator, self._log, self._options = illustrator, log, options
        self._job: Job = "inspect" if settings.get("inspect") else "identify"
        self._lock = threading.Lock()
        self._steps: list[_Step] = []
        self._logged: Entry | None = None
        self._rig: Rig | None = None
        self._on_table: str | None = None
        self.id, self.used, self.abandoned = secrets.token_urlsafe(16), time.monotonic(), False
        self._opening = Answer(id=self.id, done=False, result=None, next_view=None, turn=None)
        if isinstance(first := settings.get("reachable", [View(0)])[0], View):
            self._opening.next_view = Position.of(first)
        else:
            self._opening.next_pose = np.array(first).tolist()
        self.answer = self._opening

    def observe(self, sent: Sent, upload: Upload) -> Answer:
        """Count a frame once: the same bytes from the same view get the answer they got before."""
        at = _place_of(upload)
        with self._lock:
            copies = [step for step in self._steps if step.digest == sent.digest]
            for step in copies:
                if upload.repeats(step.upload):
                    return step.answer
            if (recognizer := self._recognizer) is None:
                raise Refusal(409, "This recognition has its verdict. Start a new one.")
            if upload.number not in (None, due := len(self._steps) + 1):
                raise Refusal(409, f"View {due} is due. Get the latest answer, and follow that.")
            if copies and "repeated" in upload.refuse:
                raise Refusal(422, _FAULTS["repeated"], "repeated")
            result = recognizer.observe(sent.image, at, mask=sent.mask)
            try:
                for fault in upload.refuse:
                    if result.frame == fault:
                        raise Refusal(422, _FAULTS[fault], fault)
                self._steps.append(self._step(recognizer, result, sent, upload))
            except BaseException:
                recognizer.undo()
                raise
            self.answer = self._steps[-1].answer
            if result.done:
                self._recognizer = None  # Its beliefs take far more room than the answers.
            return self.answer

    def take_back(self, number: int) -> Answer:
        """Forget the last view. Naming it makes a repeated request harmless."""
        with self._lock:
            if number > len(self._steps):
                return self.answer
            if number < len(self._steps):
                raise Refusal(409, f"Only the last view, {len(self._steps)}, can be taken back.")
            if self._recognizer is None:
                self._recognizer = self._before_verdict()
            else:
                self._recognizer.undo()
            self._steps.pop()
            self.answer = self._steps[-1].answer if self._steps else self._opening
            return self.answer

    def picture(self, number: int) -> bytes:
        _, steps = self._seen()
        if number > len(steps) or (pictures := steps[number - 1].pictures) is None:
            raise Refusal(404, f"There is no view {number}. See `frames` in the latest answer.")
        return pictures().kept.jpeg

    def heat(self, number: int) -> bytes:
        _, steps = self._seen()
        heat_maps = steps[-1].heat_maps()
        if number > len(heat_maps) or (heat_map := heat_maps[number - 1]) is None:
            raise Refusal(404, f"View {number} has no heat map. See `heated` in the latest answer.")
        frame = steps[-1].answer.frames[number - 1]
        scale = _HEAT_SIDE / max(frame.width, frame.height)
        size = math.ceil(scale * frame.width), math.ceil(scale * frame.height)
        return png(draw_heat(heat_map, size, scale))

    def likeness(self, number: int, label: str) -> bytes:
        result, steps = self._seen()
        candidate = next((each for each in result.candidates if each.label == label), None)
        if candidate is None or number > len(steps):
            raise Refusal(404, "There is no such view or candidate. See the latest answer.")
        if (pictures := steps[number - 1].pictures) and (shot := pictures().shot):
            return png(self._illustrator.likeness(candidate, shot))
        return png(self._illustrator.photo(label, candidate.face, View(candidate.azimuth or 0)))

    def evidence(self) -> list[Comparison]:
        result, steps = self._seen()
        shots = [each.shot for each in _pictures_of(steps) if each.shot]
        return [
            Comparison(
                label=label,
                view=number,
                rings=[Ring(x=x, y=y, radius=radius) for x, y, radius in rings],
                seen=data_url(seen),
                enrolled=data_url(enrolled),
            )
            for label, number, rings, seen, enrolled in self._illustrator.evidence(result, shots)
        ]

    def turntable_frame(self, make_rig: MakeRig, at: View) -> bytes:
        with self._lock:
            if self._rig is None:
                made = make_rig()
                self._rig, self._on_table = made if isinstance(made, tuple) else (made, None)
            self._rig.move(at)
            return png(read_image(self._rig.grab()).rgb)

    def _before_verdict(self) -> Recognizer:
        """Takes the verdict back. The same frames give the same beliefs again."""
        if not self._options.explain:
            raise Refusal(409, 'This verdict is final. Start with {"explain": true}.')
        recognizer = self._new_recognizer()
        for step in self._steps[:-1]:
            assert step.sent is not None
            image, mask, _ = step.sent()
            recognizer.observe(image, _place_of(step.upload), mask=mask)
        if self._logged:
            self._log.take_back(self._logged, [each.kept for each in _pictures_of(self._steps)])
            self._logged = None
        return recognizer

    def _seen(self) -> tuple[Result, list[_Step]]:
        with self._lock:
            if not self._options.explain:
                raise Refusal(409, 'No frames were kept. Start with {"explain": true}.')
            if self.answer.result is None:
                raise Refusal(409, "There is no evidence yet. Upload a view first.")
            return self.answer.result, list(self._steps)

    def _step(self, recognizer: Recognizer, result: Result, sent: Sent, upload: Upload) -> _Step:
        options, is_metric = self._options, upload.world_from_camera is not None
        at = upload.view() or (View(0) if result.views == 1 and not is_metric else None)
        answer = self._answer(recognizer, result, at)
        if not (options.explain or options.log):
            return _Step(sent.digest, upload, answer)
        latest = kept(sent, place=at and Position.of(at), quality=result.frame, box=result.box)
        answer.frames = [*self.answer.frames, latest.frame]
        if result.done and options.log and not self.abandoned:
            frames = [*(each.kept for each in _pictures_of(self._steps)), latest]
            self._logged = self._log.add(self._job, [result], frames)
            answer.log_entry = self._logged.number if self._logged else None
        shot = Shot(result.views, at, recognizer.cutout) if recognizer.cutout else None
        pictures = self._shelf.put(_Pictures(latest, shot))
        again = self._shelf.put(sent) if options.explain else None
        step = _Step(sent.digest, upload, answer, pictures, again)
        if options.explain and (self._job == "inspect" or result.differences):
            heat_maps = recognizer.heat_maps
            answer.heated = [number for number, each in enumerate(heat_maps, 1) if each]
            step = step._replace(heat_maps=self._shelf.put(heat_maps))
        return step

    def _answer(self, recognizer: Recognizer, result: Result, at: View | None) -> Answer:
        answer = Answer(
            id=self.id, done=result.done, result=JsonResult.of(result), next_view=None, turn=None
        )
        if result.done:
            answer.on_table = self._on_table
        elif isinstance(plan := recognizer.next_view(), np.ndarray):
            answer.next_pose = plan.tolist()
        elif at is not None:
            # A person who forgot the part, or covered the lens, just takes the picture again.
            again = self._options.by_hand and result.frame is FrameQuality.EMPTY
            view = at if again else plan or at
            degrees = _turn(at, view)
            answer.next_view = Position.of(view)
            answer.turn = Turn(
                degrees=round(abs(degrees), 3),
                direction="counter-clockwise" if -180 < degrees < 0 else "clockwise",
            )
        return answer
