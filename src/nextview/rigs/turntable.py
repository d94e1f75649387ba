"""A fixed camera and a table that turns the object."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from nextview.errors import RigError
from nextview.geometry.angles import turn
from nextview.geometry.view import View
from nextview.imaging.types import ImageLike


class FrameSource(Protocol):
    def grab(self) -> ImageLike:
        """A frame exposed after this call began."""


class Turntable(Protocol):
    def turn(self, degrees: float, /) -> None:
        """Turn clockwise as seen from above, and return once the table stands still."""


class HandTurntable:
    """A person turns the table. `prompt` shows them a sentence, and returns when they are done."""

    def __init__(self, prompt: Callable[[str], object]) -> None:
        self._prompt = prompt
        self._owed = 0.0

    def turn(self, degrees: float, /) -> None:
        # People get whole degrees; the rest is carried over so that it does not add up.
        whole = round(self._owed + degrees)
        if whole:
            way = "clockwise" if whole > 0 else "counter-clockwise"
            self._prompt(f"Turn the table {abs(whole)}° {way}, as seen from above.")
        self._owed += degrees - whole


class TurntableRig:
    """A `Rig` whose zero is where the table stands now. It takes the shorter way to each view."""

    def __init__(self, camera: FrameSource, table: Turntable) -> None:
        self.camera, self.table = camera, table
        self.reset()

    def reset(self) -> None:
        """Call the present position zero, as when the next object has been put down."""
        self.azimuth = 0.0
        self._elevation: float | None = None

    def move(self, view: View, /) -> None:
        if view.elevation is not None:
            if self._elevation is not None and abs(view.elevation - self._elevation) > 1e-6:
                raise RigError(
                    f"A turntable cannot go from elevation {self._elevation:g}° to "
                    f"{view.elevation:g}°. Start at View(0), or give `reachable` one elevation."
                )
            self._elevation = view.elevation
        degrees = float(turn(self.azimuth, view.azimuth))
        if abs(degrees) > 1e-6:
            self.table.turn(degrees)
        self.azimuth = view.azimuth

    def grab(self) -> ImageLike:
        return self.camera.grab()
