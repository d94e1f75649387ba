"""One object, view by view."""

from typing import Annotated

from fastapi import FastAPI, Query, Request

from nextview.web.frames import checked
from nextview.web.routes.bodies import TAKES_FRAME, Jpeg, Number, Png, gives, image_and_mask
from nextview.web.schemas import Answer, Comparison, Options, Position, Upload
from nextview.web.station import Station


def add_to(app: FastAPI, station: Station) -> None:
    recognitions, on_worker = station.recognitions, station.on_worker

    @app.post("/api/recognitions/{id}/views", openapi_extra=TAKES_FRAME)
    async def add_view(id: str, upload: Annotated[Upload, Query()], request: Request) -> Answer:
        """Fuse a frame: the file itself as the body, or a form with `image` and perhaps `mask`.

        Safe to retry: the same bytes from the same view count once, and get the same answer.
        """
        recognition, most = recognitions.get(id), station.limits.upload_pixels
        image, mask = await image_and_mask(request)
        return await on_worker(lambda: recognition.observe(checked(image, mask, most), upload))

    @app.post("/api/recognitions", status_code=201)
    async def start_recognition(options: Options | None = None) -> Answer:
        """Start on one object."""
        recognition = await on_worker(station.recognition, options or Options())
        recognitions.add(recognition)
        return recognition.answer

    @app.get("/api/recognitions/{id}")
    async def get_recognition(id: str) -> Answer:
        """The latest answer. Asking keeps the recognition from expiring."""
        return recognitions.get(id).answer

    @app.delete("/api/recognitions/{id}", status_code=204)
    async def delete_recognition(id: str) -> None:
        """Free the recognition. Safe to repeat."""
        recognitions.discard(id)

    @app.delete("/api/recognitions/{id}/views/{number}")
    async def take_back_view(id: str, number: Number) -> Answer:
        """Forget the last view, counted from 1. Safe to repeat. A verdict needs `explain`."""
        return await on_worker(recognitions.get(id).take_back, number)

    @app.get("/api/recognitions/{id}/views/{number}", **gives(Jpeg))
    async def get_view(id: str, number: Number) -> Jpeg:
        """The kept copy of a frame. Needs `explain`."""
        return Jpeg(await on_worker(recognitions.get(id).picture, number))

    @app.get("/api/recognitions/{id}/views/{number}/heat", **gives(Png))
    async def get_heat(id: str, number: Number) -> Png:
        """A layer to stretch over the frame: orange at the anomaly limit, and red beyond it."""
        return Png(await on_worker(recognitions.get(id).heat, number))

    @app.get("/api/recognitions/{id}/views/{number}/likeness", **gives(Png))
    async def get_likeness(id: str, number: Number, label: str) -> Png:
        """A candidate as enrolled, from the side that is most like this view. Needs `explain`."""
        return Png(await on_worker(recognitions.get(id).likeness, number, label))

    @app.get("/api/recognitions/{id}/evidence")
    async def get_evidence(id: str) -> list[Comparison]:
        """Where the frames differ from the two runners-up. Needs `explain`."""
        return await on_worker(recognitions.get(id).evidence)

    if (rig := station.rig) is not None:

        @app.get("/api/recognitions/{id}/turntable", **gives(Png))
        async def get_turntable(id: str, at: Annotated[Position, Query()]) -> Png:
            """What this recognition's virtual camera sees from a view."""
            return Png(await on_worker(recognitions.get(id).turntable_frame, rig, at.view()))
