"""The model that is served. An edit makes a new one, so recognitions keep what they began with."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

from nextview import Model, Recognizer, enroll
from nextview.errors import ModelError, OptionError
from nextview.plots import Illustrator
from nextview.web.lessons import File, sources_of
from nextview.web.limits import Limits, Refusal
from nextview.web.schemas import Lesson, Taught


class Edition(NamedTuple):
    model: Model
    illustrator: Illustrator
    number: int


class Catalog:
    """`file` is where edits are saved. Without one there are none."""

    def __init__(
        self,
        model: Model | None,
        file: str | os.PathLike[str] | None,
        defaults: Mapping[str, Any],
        limits: Limits,
    ) -> None:
        if model is None and file is None:
            raise OptionError("There is no model. Give one, or a file to teach into (edit=).")
        self.file = None if file is None else Path(file).expanduser()
        self._defaults, self._limits, self._lock = defaults, limits, threading.Lock()
        self.latest: Edition | None = None
        if model is not None:
            self.latest = self._edition_of(model)

    @property
    def edition(self) -> Edition:
        if self.latest is None:
            raise Refusal(409, "No object is enrolled yet. Teach one first.")
        return self.latest

    def teach(self, lesson: Lesson, files: Sequence[File]) -> Taught:
        roi = self._defaults.get("roi")
        background = None if roi else self._defaults.get("background")
        options: dict[str, Any] = {
            "background": background,
            "units": lesson.units,
            "progress": False,
        }
        with self._editing() as (file, model):
            if model and lesson.label in model.labels and not lesson.replace:
                words = f"{lesson.label} is already enrolled. Give another label, or `replace`."
                raise Refusal(409, words, "taken")
            with sources_of(lesson.label, files, self._limits.upload_pixels, roi) as sources:
                if model is None:
                    model = enroll(sources, **options)
                else:
                    model.add(sources, replace=lesson.replace, **options)
            self._publish(model, file)
        is_mesh = isinstance(sources, Path)
        photos = 0 if is_mesh else sum(face["views"] for face in model.info()[lesson.label])
        return Taught(label=lesson.label, photos=photos)

    def remove(self, label: str) -> None:
        with self._editing() as (file, model):
            if model and label in model.labels:
                model.remove(label)
                self._publish(model, file)

    @contextmanager
    def _editing(self) -> Iterator[tuple[Path, Model | None]]:
        if self.file is None:
            raise Refusal(403, "Editing is off. Start the server with --edit (edit=).")
        if not self._lock.acquire(blocking=False):
            raise Refusal(503, "Another edit is in progress. Try again shortly.")
        try:
            yield self.file, copy(self.latest.model) if self.latest else None
        finally:
            self._lock.release()

    def _publish(self, model: Model, file: Path) -> None:
        edition = self._edition_of(model)
        try:
            if self.latest is None and file.exists():
                raise ModelError(f"{file}: another program has made it. Restart the server.")
            model.save(file)
        except ModelError as error:
            raise Refusal(409, str(error), "unsaved") from error
        self.latest = edition

    def _edition_of(self, model: Model) -> Edition:
        Recognizer(model, **self._defaults)  # Finds a bad option now, and not at each request.
        return Edition(model, Illustrator(model), self.latest.number + 1 if self.latest else 1)
