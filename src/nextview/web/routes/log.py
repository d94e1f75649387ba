"""The log of verdicts."""

from typing import Annotated

from fastapi import FastAPI, Query

from nextview.web.routes.bodies import Csv, Jpeg, Number, gives
from nextview.web.schemas import Entry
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

    @app.get("/api/log/{number}/views/{view}", **gives(Jpeg))
    async def get_logged_view(number: Number, view: Number) -> Jpeg:
        return Jpeg(await on_worker(log.picture, number, view))
