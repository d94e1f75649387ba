"""The app: the guard, the error format, the page's files and the routes."""

import os
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from nextview.errors import ImageError, NextviewError
from nextview.web.catalog import Served
from nextview.web.guard import Guard, check_token, error_response
from nextview.web.limits import Limits, Refusal
from nextview.web.recognitions import MakeRig
from nextview.web.routes import log as log_routes
from nextview.web.routes import parts, recognitions, scenes
from nextview.web.schemas import Problem
from nextview.web.station import Station

_PAGE = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused, and changed nothing."},
    "503": {"model": Problem, "description": "The server is at a limit. Try again later."},
}


def create_app(
    model: Served,
    *,
    rig: MakeRig | None = None,
    token: str | None = None,
    limits: Limits | None = None,
    log: str | os.PathLike[str] | None = None,
    edit: str | os.PathLike[str] | None = None,
    **recognizer_options: Any,
) -> FastAPI:
    """The ASGI app. Without a `token` it answers only requests from, and addressed to, loopback.

    `rig` makes a virtual turntable for each recognition, which the page shows in place of a camera.
    `log` is the file for the verdicts; without one they last until the server stops.
    `edit` lets clients teach and remove objects, and is the file that the model is then saved to.
    With it, `model` may be `None`. `model` may also be a path. Changes that other programs make
    to `edit`, or else to that path, are taken up.
    """
    check_token(token)
    station = Station(model, recognizer_options, limits or Limits(), rig, log, edit)
    app = _bare_app(token, station.limits)
    app.state.station = station
    for routes in (recognitions, scenes, parts, log_routes):
        routes.add_to(app, station)
    return app


def _bare_app(token: str | None, limits: Limits) -> FastAPI:
    """The guard, the error format and the page."""
    app = FastAPI(
        title="nextview",
        summary="Start a recognition, then upload a frame from each view it asks for until done.",
        version=version("nextview"),
        docs_url=None,  # Both viewers load from a CDN.
        redoc_url=None,
        responses=_PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
    )
    page = {f"/{file.name}": file for file in _PAGE.iterdir() if file.suffix in _MEDIA_TYPES}
    page["/"] = page.pop("/index.html")
    app.add_middleware(Guard, token=token, limits=limits, public=page)
    for kind in (NextviewError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    for path, file in page.items():
        respond = _constant(file.read_bytes(), _MEDIA_TYPES[file.suffix])
        app.add_route(path, respond, include_in_schema=False)
    if token is not None:
        describe, scheme = app.openapi, {"token": {"type": "http", "scheme": "bearer"}}

        def describe_with_token() -> dict[str, Any]:
            description = describe()
            description["components"]["securitySchemes"] = scheme
            return description | {"security": [{"token": []}]}

        app.openapi = describe_with_token  # type: ignore[method-assign]
    return app


def _constant(content: bytes, media_type: str) -> Callable[[Request], Any]:
    async def respond(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return respond


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error_response(error.status, str(error), error.code)
    if isinstance(error, NextviewError):
        code = "unreadable" if isinstance(error, ImageError) else None
        return error_response(422, str(error), code)
    if isinstance(error, RequestValidationError):
        faults = [f"{'.'.join(map(str, e['loc'])):.80}: {e['msg']}." for e in error.errors()[:5]]
        if isinstance(error.body, bytes):
            faults = ["Send the options with `Content-Type: application/json`."]
        return error_response(422, " ".join(faults))
    if isinstance(error, HTTPException):
        return error_response(error.status_code, f"{error.detail.rstrip('.')}. See /openapi.json.")
    return error_response(500, "nextview failed; its log says why. Start a new recognition.")
