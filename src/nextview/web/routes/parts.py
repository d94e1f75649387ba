"""The enrolled objects."""

from fastapi import FastAPI
from pydantic import FiniteFloat

from nextview.web.routes.bodies import Png, gives
from nextview.web.schemas import About
from nextview.web.station import Station


def add_to(app: FastAPI, station: Station) -> None:
    @app.get("/api/model")
    async def get_model() -> About:
        return station.about()

    @app.get("/api/thumbnail", **gives(Png))
    async def get_thumbnail(label: str, face: str | None = None, azimuth: FiniteFloat = 0) -> Png:
        """The enrolled photo nearest to an azimuth."""
        return Png(await station.on_worker(station.illustrator.thumbnail, label, face, azimuth))
