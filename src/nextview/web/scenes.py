"""Several objects in view at once, for one client."""

from __future__ import annotations

import secrets
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nextview import Model, Scene
from nextview.web.frames import Kept, Sent, kept
from nextview.web.limits import Refusal
from nextview.web.log import Log
from nextview.web.schemas import CameraPose, Result, SceneAnswer, SceneOptions

_FOR_TURNTABLES = "reachable", "move_cost"


class _Step(NamedTuple):
    upload: tuple[str, CameraPose]
    answer: SceneAnswer
    kept: Kept | None


class OpenScene:
    """Its methods block, and take turns."""

    def __init__(
        self, model: Model, log: Log, defaults: Mapping[str, Any], options: SceneOptions
    ) -> None:
        settings = {k: value for k, value in defaults.items() if k not in _FOR_TURNTABLES}
        self._scene = Scene(model, **settings | options.keywords())
        self._log, self._options, self._lock = log, options, threading.Lock()
        self._steps: list[_Step] = []
        self.id, self.used, self.abandoned = secrets.token_urlsafe(16), time.monotonic(), False
        if options.reachable and self._scene.intrinsics is None:
            raise Refusal(422, "`reachable` needs `intrinsics`. Give both, or neither.")
        first = options.reachable[0] if options.reachable else None
        self.answer = SceneAnswer(id=self.id, done=False, results=[], counts={}, next_pose=first)

    def observe(self, sent: Sent, camera: CameraPose) -> SceneAnswer:
        """Count a frame once. One without a pose starts afresh, as does the one after it."""
        upload, pose = (sent.digest, camera), camera.pose()
        with self._lock:
            for step in self._steps:
                if step.upload == upload:
                    return step.answer
            earlier = [s for s in self._steps if pose is not None and s.upload[1].world_from_camera]
            if earlier and self.answer.done:
                raise Refusal(409, "This scene has had all its views. Start a new one.")
            results = self._scene.observe(sent.image, pose)
            poses = [*(step.upload[1].pose() for step in earlier), pose]
            done = pose is None or len(poses) >= self._scene.max_views
            plan = self._scene.next_view() if self._options.reachable and not done else None
            if plan is not None and np.isclose(plan, np.array(poses)).all(axis=(1, 2)).any():
                done, plan = True, None  # Every reachable pose has been taken.
            answer = SceneAnswer(
                id=self.id,
                done=done,
                results=[Result.of(each) for each in results],
                counts=Counter(each.label for each in results if each.label is not None),
                next_pose=None if plan is None else plan.tolist(),
            )
            latest = kept(sent) if self._options.explain or self._options.log else None
            self._steps, self.answer = [*earlier, _Step(upload, answer, latest)], answer
            answer.frames = [step.kept.frame for step in self._steps if step.kept]
            if latest and results and self._options.log and not self.abandoned:
                entry = self._log.add("tray", results, [latest])
                answer.log_entry = entry.number if entry else None
            if done:
                self._scene.reset()  # Its beliefs take far more room than the answers.
            return answer

    def picture(self, number: int) -> bytes:
        frames = [step.kept for step in self._steps if step.kept]
        if number > len(frames):
            raise Refusal(404, f"There is no view {number}. See `frames` in the latest answer.")
        return frames[number - 1].jpeg
