"""A person's word on a logged verdict, and what the model learns from it."""

from __future__ import annotations

import io
import threading

from PIL import Image

from nextview import FrameQuality
from nextview.web.catalog import Catalog
from nextview.web.lessons import File
from nextview.web.limits import Refusal
from nextview.web.log import Log
from nextview.web.schemas import Entry, Frame, Lesson, Review

_USABLE = FrameQuality.OK, FrameQuality.POOR


class Reviews:
    def __init__(self, log: Log, catalog: Catalog) -> None:
        self._log, self._catalog, self._lock = log, catalog, threading.Lock()

    def give(self, number: int, label: str | None) -> Review:
        """It takes the place of an earlier word."""
        with self._lock:
            entry = self._log.entry(number)
            if entry.job == "tray":
                raise Refusal(422, "A tray holds many parts. Show one alone to say what it is.")
            if entry.review and entry.review.label == label:
                return entry.review
            if label is not None:
                self._catalog.part(label)  # Refuses one that is not enrolled.
            self._forget(entry)
            review = Review(label=label)
            if label is not None and self._can_learn and (files := self._files_of(entry)):
                review = self._taught(label, files)
            try:
                self._log.set_review(number, review)
            except Refusal:
                self._unlearn(review)  # Or else it could never be taken back.
                raise
            return review

    def take_back(self, number: int) -> None:
        with self._lock:
            self._forget(self._log.entry(number))

    @property
    def _can_learn(self) -> bool:
        return self._catalog.file is not None and not self._catalog.edition().model.preset

    def _forget(self, entry: Entry) -> None:
        if entry.review:
            self._unlearn(entry.review)
            self._log.set_review(entry.number, None)

    def _unlearn(self, review: Review) -> None:
        if review.taught:  # By name alone, as the part may have been renamed since.
            self._catalog.remove_photos(review.taught)

    def _taught(self, label: str, files: list[File]) -> Review:
        try:
            taught = self._catalog.teach(Lesson.model_construct(label=label, extend=True), files)
        except Refusal as error:
            if error.code != "empty":
                raise
            return Review(label=label, notices=["No part was found in its pictures."])
        photos = self._catalog.part(label).photos
        names = [file.name for file in files if file.name in photos]
        return Review(label=label, taught=names, notices=taught.notices)

    def _files_of(self, entry: Entry) -> list[File]:
        """Their names hold the time, as a new log may count from 1 again."""
        verdict = f"verdict {entry.number} of {entry.time:%Y-%m-%d %H:%M:%S}"
        return [
            File(f"{verdict}, view {view}", _as_sent(self._log.picture(entry.number, view), frame))
            for view, frame in enumerate(entry.frames, 1)
            if frame.quality in _USABLE
        ]


def _as_sent(jpeg: bytes, frame: Frame) -> bytes:
    """At the size that the server's roi and background are meant for."""
    with Image.open(io.BytesIO(jpeg)) as image:
        if image.size == (size := (frame.width, frame.height)):
            return jpeg
        image.resize(size).save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()
