"""Keep what a rig saw, as runs to evaluate and calibrate on."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from nextview.errors import OptionError
from nextview.geometry.view import View
from nextview.imaging.types import ImageLike
from nextview.outputs import check_name
from nextview.rigs.rig import Rig
from nextview.sources.append import PhotoFolder, Row


class RecordingRig:
    """A `Rig` that saves each frame of another. Call `finish` or `discard` after each object."""

    def __init__(self, rig: Rig, folder: str | os.PathLike[str]) -> None:
        self.rig = rig
        self._photos = PhotoFolder(folder)
        self._check_lists_only_runs()
        self._view = View(0)
        self._run: Path | None = None
        self._rows: list[Row] = []

    def move(self, view: View, /) -> None:
        self.rig.move(view)
        self._view = view

    def grab(self) -> ImageLike:
        frame = self.rig.grab()
        self._run = self._run or self._photos.new_folder("run")
        self._rows.append(self._photos.save(frame, self._view, self._run))
        return frame

    def finish(self, label: str, *, face: str | None = None) -> str:
        """List the frames since the last run under the object's true label. Returns the run's name.

        A label copied from the recognizer's answer would only teach it that it is always right.
        """
        check_name("label", label)
        if face is not None:
            check_name("face", face)
        if self._run is None or not self._rows:
            raise OptionError("This run has no frames. Call grab() before finish().")
        run = self._run.name
        with self._photos.editing():
            self._check_lists_only_runs()
            self._photos.add_rows(self._rows, object=label, face=face, run=run)
        self._run, self._rows = None, []
        return run

    def discard(self) -> None:
        """Delete the frames since the last run."""
        if self._run is not None:
            shutil.rmtree(self._run, ignore_errors=True)
        self._run, self._rows = None, []

    def _check_lists_only_runs(self) -> None:
        if any(self._photos.column("file")) and not any(self._photos.column("run")):
            raise OptionError(
                f"{self._photos.table}: lists photos to enroll. Record runs in another folder."
            )
