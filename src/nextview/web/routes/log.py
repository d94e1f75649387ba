"""The log of verdicts."""

import asyncio
from typing import Annotated

from fastapi import FastAPI, Query

from nextview.web.routes.bodies import Csv, Jpeg, Number, gives
from nextview.web.schemas import Entry, Review
from nextview.web.spreadsheet import as_csv
from nextview.web.station import Station


def add_to(app: FastAPI, station: Station) -> None:
    log, on_worker = station.log, station.on_worker

    @app.get("/api/log")
    async def get_log(
        before: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    ) -> list[Entry]:
        """The newest entries, or those numbered below `before`."""
        return await on_worker(log.entries, before, limit)

    @app.get("/api/log.csv", **gives(Csv))
    async def get_log_as_csv() -> Csv:
        """The whole log, oldest first. Text that would be read as a formula gets an apostrophe."""
        table = await on_worker(lambda: as_csv(reversed(log.entries())))
        return Csv(table, headers={"Content-Disposition": 'attachment; filename="verdicts.csv"'})

    @app.put("/api/log/{number}/review")
    async def review_verdict(number: Number, label: str | None = None) -> Review:
        """Say what the part really was: no `label` for a stranger or a faulty part.

        If editing is on, the label is taught from the verdict's frames. Safe to repeat.
        """
        return await asyncio.to_thread(station.reviews.give, number, label)

    @app.delete("/api/log/{number}/review", status_code=204)
    async def take_back_review(number: Number) -> None:
        """Forget that word, and what it taught. Safe to repeat."""
        await asyncio.to_thread(station.reviews.take_back, number)

    @app.get("/api/log/{number}/views/{view}", **gives(Jpeg))
    async def get_logged_view(number: Number, view: Number) -> Jpeg:
        return Jpeg(await on_worker(log.picture, number, view))
