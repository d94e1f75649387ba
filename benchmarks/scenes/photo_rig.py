"""A rig that shows stored photos, each disturbed afresh."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.scenes.disturb import Change, disturb
from nextview.geometry.angles import turn
from nextview.geometry.view import View


class PhotoRig:
    """`photo_at` takes the view in the object's own frame, and `changes` precede the disturbance.

    With `move_error`, each move after the first errs by that sigma, and the errors add up. The
    photo shown is the nearest in steps of `photo_step` degrees.
    """

    def __init__(
        self,
        photo_at: Callable[[View], np.ndarray],
        azimuth: float,
        reachable: Sequence[View],
        seed: int,
        changes: Sequence[Change] = (),
        move_error: float = 0.0,
        photo_step: float = 10.0,
    ) -> None:
        self._photo_at, self._azimuth, self._reachable = photo_at, azimuth, reachable
        self._changes = (*changes, disturb)
        self._move_error, self._photo_step = move_error, photo_step
        self._rng = np.random.default_rng(seed)
        self._view: View | None = None
        self._error = 0.0

    @property
    def drift(self) -> float:
        """How far the true azimuth has slipped since the first frame."""
        return self._photo_step * round(self._error / self._photo_step)

    def move(self, view: View, /) -> None:
        if not any(_same(view, other) for other in self._reachable):
            raise ValueError(f"The rig cannot reach {view}.")
        if self._view is not None:
            self._error += self._move_error * self._rng.standard_normal()
        self._view = view

    def grab(self) -> np.ndarray:
        assert self._view is not None, "move before the first grab"
        azimuth = self._azimuth + self.drift + self._view.azimuth
        frame = self._photo_at(View(azimuth, self._view.elevation))
        for change in self._changes:
            frame = change(frame, self._rng)
        return frame


def _same(a: View, b: View) -> bool:
    return a.elevation == b.elevation and abs(turn(a.azimuth, b.azimuth)) < 1e-6
