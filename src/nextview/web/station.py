"""What the routes share: the model, the open recognitions, the log and the worker threads."""

from __future__ import annotations

import asyncio
import os
import secrets
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from inspect import signature
from typing import Any, TypeVar

import cv2

from nextview import Recognizer
from nextview.imaging.read import read_background
from nextview.web.catalog import Catalog, Served
from nextview.web.limits import Limits
from nextview.web.log import Log
from nextview.web.recognitions import MakeRig, Recognition
from nextview.web.reviews import Reviews
from nextview.web.roster import Roster
from nextview.web.scenes import OpenScene
from nextview.web.schemas import About, Job, Options, SceneOptions
from nextview.web.shelf import Shelf

T = TypeVar("T")

_MOST_WORKERS = 8
_USUAL_VIEWS = signature(Recognizer).parameters["max_views"].default


class Station:
    def __init__(
        self,
        model: Served,
        recognizer_options: Mapping[str, Any],
        limits: Limits,
        rig: MakeRig | None,
        log: str | os.PathLike[str] | None,
        edit: str | os.PathLike[str] | None,
    ) -> None:
        self.defaults = {k: value for k, value in recognizer_options.items() if value is not None}
        if "background" in self.defaults:
            self.defaults["background"] = read_background(self.defaults["background"])
        self.catalog = Catalog(model, edit, self.defaults, limits)
        self.limits, self.rig = limits, rig
        self.recognitions = Roster[Recognition]("recognition", limits)
        self.scenes, self.log = Roster[OpenScene]("scene", limits), Log(log, limits.log_bytes)
        self.reviews = Reviews(self.log, self.catalog)
        self._workers = ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), _MOST_WORKERS), "nextview")
        self._shelf, self._started = Shelf(), secrets.token_hex(8)

    async def on_worker(self, function: Callable[..., T], *arguments: Any) -> T:
        """For whatever touches pixels or the disk, which would stall the event loop."""
        return await asyncio.get_running_loop().run_in_executor(self._workers, function, *arguments)

    def recognition(self, options: Options) -> Recognition:
        model, illustrator, _ = self.catalog.edition()
        return Recognition(model, illustrator, self.log, self._shelf, self.defaults, options)

    def scene(self, options: SceneOptions) -> OpenScene:
        return OpenScene(self.catalog.edition().model, self.log, self.defaults, options)

    def about(self) -> About:
        edition = self.catalog.latest()
        offered: dict[Job, bool] = {
            "identify": not self.defaults.get("inspect"),
            "inspect": not (edition and edition.model.preset),
            "tray": not (self.rig or (edition and edition.model.preset)),
        }
        return About(
            labels=edition.model.labels if edition else [],
            max_views=self.defaults.get("max_views", _USUAL_VIEWS),
            turntable=self.rig is not None,
            jobs=[job for job, is_offered in offered.items() if edition and is_offered],
            editable=self.catalog.file is not None,
            lesson_bytes=self.limits.lesson_bytes,
            edition=edition.number if edition else 0,
            started=self._started,
        )
