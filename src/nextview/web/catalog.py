"""The model that is served. A change makes a new one, so recognitions keep what they began with."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from nextview import Model, Recognizer, enroll, load
from nextview.errors import ModelError, NextviewError, OptionError
from nextview.outputs import locked, unwritable
from nextview.plots import Illustrator
from nextview.web.lessons import File, gathered_notices, sources_of
from nextview.web.limits import Limits, Refusal
from nextview.web.schemas import Lesson, Part, Taught

Served: TypeAlias = Model | str | os.PathLike[str] | None


class Edition(NamedTuple):
    model: Model
    illustrator: Illustrator
    number: int


class Catalog:
    """`file` is where edits are saved. Without one there are none.

    That file, or else `model` if it is a path, is loaded again when another program changes it.
    """

    def __init__(
        self,
        model: Served,
        file: str | os.PathLike[str] | None,
        defaults: Mapping[str, Any],
        limits: Limits,
    ) -> None:
        self.file = None if file is None else Path(file).expanduser()
        source = Path(model).expanduser() if isinstance(model, str | os.PathLike) else None
        if (followed := self.file or source) is None and model is None:
            raise OptionError("There is no model. Give one, or a file to teach into (edit=).")
        self._followed, self._defaults, self._limits = followed, defaults, limits
        self._edit_lock, self._edition_lock = threading.Lock(), threading.Lock()
        self._numbers = count(1)
        self._latest: Edition | None = None
        self._fault: str | None = None
        """Why the file as it was last seen cannot be served."""
        # Noted before loading, so that a change meanwhile is not missed.
        self._seen = None if model is None else _stamp(followed)
        if model is not None:
            self._latest = self._edition_of(model if isinstance(model, Model) else load(model))

    def latest(self) -> Edition | None:
        """Blocks while a changed file is loaded. If that is gone or unfit, the last one stays."""
        with self._edition_lock:
            if (file := self._followed) and (stamp := _stamp(file)) != self._seen:
                self._seen, self._fault = stamp, None
                if stamp is not None:
                    self._take_up(file)
            return self._latest

    def edition(self) -> Edition:
        if (latest := self.latest()) is None:
            raise Refusal(409, "No object is enrolled yet. Teach one first.")
        return latest

    def teach(
        self, lesson: Lesson, files: Sequence[File], is_given_up: Callable[[], bool] = bool
    ) -> Taught:
        roi = self._defaults.get("roi")
        background = None if roi else self._defaults.get("background")
        options: dict[str, Any] = {
            "background": background,
            "units": lesson.units,
            "progress": False,
        }
        with self._editing() as (file, model):
            label, most = lesson.label, self._limits.upload_pixels
            if model and label in model.labels and not (lesson.replace or lesson.extend):
                words = f"{label} is already enrolled. Give another label, `extend` or `replace`."
                raise Refusal(409, words, "taken")
            had = (
                model.photo_names(label)
                if model and label in model.labels and lesson.extend
                else []
            )
            with (
                gathered_notices() as notices,
                sources_of(label, files, most, roi, notices) as sources,
            ):
                if model is None:
                    model = enroll(sources, **options)
                else:
                    model.add(sources, replace=lesson.replace, extend=lesson.extend, **options)
            if is_given_up():
                raise Refusal(400, "The client has gone, so nothing was taught.")
            self._publish(model, file)
        photos = len(model.photo_names(label)) - len(had)
        return Taught(label=label, photos=photos, notices=notices)

    def part(self, label: str) -> Part:
        model = _with_part(self.edition().model, label)
        mesh = any(face["axes"] for face in model.info()[label])
        return Part(label=label, mesh=mesh, photos=model.photo_names(label))

    def remove(self, label: str) -> None:
        """A model cannot be empty, so its file goes with the last part."""
        with self._editing() as (file, model):
            if model and model.labels == [label]:
                with self._edition_lock:
                    _delete(file)
                    self._latest = self._seen = None
            elif model and label in model.labels:
                model.remove(label)
                self._publish(model, file)

    def rename(self, label: str, new: str) -> None:
        with self._editing() as (file, model):
            model = _with_part(model, label)
            if new != label and new in model.labels:
                raise Refusal(409, f"{new} is already enrolled. Give another label.", "taken")
            model.rename(label, new)
            self._publish(model, file)

    def remove_photos(self, names: Sequence[str], label: str | None = None) -> None:
        """Those that are still there. Without a `label`, from whichever part has them."""
        with self._editing() as (file, model):
            if model := model if label is None else _with_part(model, label):
                for each in model.labels if label is None else [label]:
                    if found := [name for name in model.photo_names(each) if name in names]:
                        model.remove_photos(each, found)
                self._publish(model, file)

    @contextmanager
    def _editing(self) -> Iterator[tuple[Path, Model | None]]:
        if self.file is None:
            raise Refusal(403, "Editing is off. Start the server with --edit (edit=).")
        if not self._edit_lock.acquire(blocking=False):
            raise Refusal(503, "Another edit is in progress. Try again shortly.")
        try:
            with ExitStack() as turn:
                with _saving():
                    turn.enter_context(locked(self.file, ModelError))
                latest = self.latest()
                if self._fault:
                    raise Refusal(409, self._fault, "unsaved")
                yield self.file, copy(latest.model) if latest else None
        finally:
            self._edit_lock.release()

    def _publish(self, model: Model, file: Path) -> None:
        edition = self._edition_of(model)
        try:
            with _saving():
                model.save(file)
        except Refusal:
            self._seen = None  # The file may have been ahead of the model that we were given.
            raise
        with self._edition_lock:
            self._latest, self._seen = edition, _stamp(file)

    def _take_up(self, file: Path) -> None:
        try:
            self._latest = self._edition_of(load(file))
        except NextviewError as error:
            self._fault = str(error)
            logging.getLogger("nextview").warning(
                "%s has changed, but the model before it is still served. %s", file, error
            )

    def _edition_of(self, model: Model) -> Edition:
        Recognizer(model, **self._defaults)  # Finds a bad option now, and not at each request.
        return Edition(model, Illustrator(model), next(self._numbers))


def _with_part(model: Model | None, label: str) -> Model:
    if model is None or label not in model.labels:
        raise Refusal(404, f"{label!r:.200} is not enrolled. See /api/model for the labels.")
    return model


def _delete(file: Path) -> None:
    try:
        file.resolve().unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(409, str(unwritable(file, error, ModelError)), "unsaved") from error


def _stamp(file: Path | None) -> tuple[int, ...] | None:
    """Differs once the file has been replaced or written to."""
    with suppress(OSError):
        if file is not None:
            status = file.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


@contextmanager
def _saving() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise Refusal(409, str(error), "unsaved") from error
