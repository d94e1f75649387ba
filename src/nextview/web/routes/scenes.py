"""Several objects at once."""

from typing import Annotated

from fastapi import FastAPI, Query, Request

from nextview.web.frames import checked
from nextview.web.limits import Refusal
from nextview.web.routes.bodies import TAKES_FRAME, Jpeg, Number, gives, image_and_mask
from nextview.web.schemas import CameraPose, SceneAnswer, SceneOptions
from nextview.web.station import Station


def add_to(app: FastAPI, station: Station) -> None:
    scenes, on_worker = station.scenes, station.on_worker

    @app.post("/api/scenes", status_code=201)
    async def start_scene(options: SceneOptions | None = None) -> SceneAnswer:
        """Start on a tray, or on any place with several objects."""
        scene = await on_worker(station.scene, options or SceneOptions())
        scenes.add(scene)
        return scene.answer

    @app.post("/api/scenes/{id}/views", openapi_extra=TAKES_FRAME)
    async def add_scene_view(
        id: str, camera: Annotated[CameraPose, Query()], request: Request
    ) -> SceneAnswer:
        """Find every object in a frame. Without a pose the frame stands alone. Safe to retry."""
        scene, most = scenes.get(id), station.limits.upload_pixels
        image, mask = await image_and_mask(request)
        if mask is not None:
            raise Refusal(422, "A scene takes no mask. Send the image alone.")
        return await on_worker(lambda: scene.observe(checked(image, None, most), camera))

    @app.get("/api/scenes/{id}")
    async def get_scene(id: str) -> SceneAnswer:
        """The latest answer. Asking keeps the scene from expiring."""
        return scenes.get(id).answer

    @app.delete("/api/scenes/{id}", status_code=204)
    async def delete_scene(id: str) -> None:
        """Free the scene. Safe to repeat."""
        scenes.discard(id)

    @app.get("/api/scenes/{id}/views/{number}", **gives(Jpeg))
    async def get_scene_view(id: str, number: Number) -> Jpeg:
        """The kept copy of a frame. Needs `explain`."""
        return Jpeg(scenes.get(id).picture(number))
