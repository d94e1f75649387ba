"""The enrolled objects, and edits to them."""

import asyncio
from typing import Annotated

from fastapi import FastAPI, Query, Request
from pydantic import FiniteFloat, NonNegativeInt

from nextview import View
from nextview.errors import OptionError
from nextview.web.frames import png
from nextview.web.limits import Refusal
from nextview.web.routes.bodies import TAKES_FILES, Png, files_in, gives
from nextview.web.schemas import About, Lesson, Taught
from nextview.web.station import Station


def add_to(app: FastAPI, station: Station) -> None:
    catalog = station.catalog

    @app.get("/api/model")
    async def get_model() -> About:
        return await asyncio.to_thread(station.about)  # The heartbeat waits for no worker.

    @app.get("/api/thumbnail", **gives(Png))
    async def get_thumbnail(
        label: str,
        face: str | None = None,
        azimuth: FiniteFloat = 0,
        photo: NonNegativeInt | None = None,
    ) -> Png:
        """The enrolled photo nearest to an azimuth, or the one of index `photo`."""
        edition = await station.on_worker(catalog.edition)
        draw, at = edition.illustrator.photo, View(azimuth) if photo is None else photo
        try:
            return Png(await station.on_worker(lambda: png(draw(label, face, at))))
        except OptionError as error:
            raise Refusal(404, str(error)) from error

    # An edit takes long, so it gets a thread of its own and leaves the workers to the frames.
    @app.post("/api/parts", status_code=201, openapi_extra=TAKES_FILES)
    async def teach_part(lesson: Annotated[Lesson, Query()], request: Request) -> Taught:
        """Enroll an object from photos of any sides, or from a CAD file, and save the model."""
        return await asyncio.to_thread(catalog.teach, lesson, await files_in(request))

    @app.delete("/api/parts", status_code=204)
    async def remove_part(label: str) -> None:
        """Take an object out, and save the model. Safe to repeat."""
        await asyncio.to_thread(catalog.remove, label)
