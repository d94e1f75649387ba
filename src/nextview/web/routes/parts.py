"""The enrolled objects, and edits to them."""

import asyncio
from typing import Annotated

from fastapi import FastAPI, Query, Request
from pydantic import FiniteFloat, NonNegativeInt

from nextview import View
from nextview.errors import ModelError, OptionError
from nextview.web.frames import png
from nextview.web.limits import Refusal
from nextview.web.routes.bodies import TAKES_FILES, Png, files_in, gives
from nextview.web.schemas import About, Lesson, NewLabel, Part, Taught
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
        name: str | None = None,
    ) -> Png:
        """The enrolled photo nearest to an azimuth, or the one of index `photo` or this `name`."""
        edition = await station.on_worker(catalog.edition)
        draw, at = edition.illustrator.photo, name or (View(azimuth) if photo is None else photo)
        try:
            return Png(await station.on_worker(lambda: png(draw(label, face, at))))
        except (ModelError, OptionError) as error:
            raise Refusal(404, str(error)) from error

    # An edit takes long, so it gets a thread of its own and leaves the workers to the frames.
    @app.post("/api/parts", status_code=201, openapi_extra=TAKES_FILES)
    async def teach_part(lesson: Annotated[Lesson, Query()], request: Request) -> Taught:
        """Enroll an object from photos of any sides, or from a CAD file, and save the model.

        A client that hangs up before the work is done changes nothing.
        """
        files, hung_up = await files_in(request), asyncio.ensure_future(request.receive())
        try:
            return await asyncio.to_thread(catalog.teach, lesson, files, hung_up.done)
        finally:
            hung_up.cancel()

    @app.get("/api/parts")
    async def get_part(label: str) -> Part:
        return await station.on_worker(catalog.part, label)

    @app.patch("/api/parts", status_code=204)
    async def rename_part(label: str, to: Annotated[NewLabel, Query()]) -> None:
        """Give an object another label, and save the model."""
        await asyncio.to_thread(catalog.rename, label, to)

    @app.delete("/api/parts/photos", status_code=204)
    async def remove_photos(label: str, name: Annotated[list[str], Query()]) -> None:
        """Drop an object's photos by their names, and save the model. Safe to repeat."""
        await asyncio.to_thread(catalog.remove_photos, name, label)

    @app.delete("/api/parts", status_code=204)
    async def remove_part(label: str) -> None:
        """Take an object out, and save the model, or delete it with its last. Safe to repeat."""
        await asyncio.to_thread(catalog.remove, label)
