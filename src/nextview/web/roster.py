"""The recognitions or scenes that clients have open, bounded in number and in idle time."""

from __future__ import annotations

import time
from typing import Generic, TypeVar

from nextview.web.limits import Limits, Refusal
from nextview.web.recognitions import Recognition
from nextview.web.scenes import OpenScene

T = TypeVar("T", Recognition, OpenScene)


class Roster(Generic[T]):
    """For the event loop's thread alone."""

    def __init__(self, noun: str, limits: Limits) -> None:
        self._noun, self._limits = noun, limits
        self._open: dict[str, T] = {}
        """The longest idle comes first."""

    def add(self, item: T) -> None:
        self._expire()
        if len(self._open) >= self._limits.recognitions:
            finished = next((each for each in self._open.values() if each.answer.done), None)
            if finished is None:
                raise Refusal(
                    503,
                    f"{len(self._open)} {self._noun}s are unfinished, which is the limit. "
                    "Delete those that you gave up on, or try again later.",
                )
            self.discard(finished.id)
        self._open[item.id] = item

    def get(self, id: str) -> T:
        self._expire()
        if id not in self._open:
            raise Refusal(
                404,
                f"There is no such {self._noun}. It was finished and cleared away, or idle for "
                f"{self._limits.idle_seconds:g} s. Start a new one.",
            )
        item = self._open[id] = self._open.pop(id)
        item.used = time.monotonic()
        return item

    def discard(self, id: str) -> None:
        if item := self._open.pop(id, None):
            item.abandoned = True

    def _expire(self) -> None:
        oldest = time.monotonic() - self._limits.idle_seconds
        while (first := next(iter(self._open.values()), None)) and first.used < oldest:
            self.discard(first.id)
