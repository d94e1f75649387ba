"""The bodies that are not JSON: uploads and pictures, and how /openapi.json describes them."""

from typing import Annotated, Any

from fastapi import Path, Request, Response
from starlette.datastructures import UploadFile

from nextview.web.lessons import File
from nextview.web.limits import Refusal

Number = Annotated[int, Path(ge=1, lt=2**63)]

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"image": _FILE, "mask": _FILE}, "required": ["image"]}
_UPLOAD = {"image/*": {"schema": _FILE}, "multipart/form-data": {"schema": _FORM}}
TAKES_FRAME = {"requestBody": {"required": True, "content": _UPLOAD}}
_FILES = {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}
_LESSON = {"multipart/form-data": {"schema": _FILES | {"required": ["file"]}}}
TAKES_FILES = {"requestBody": {"required": True, "content": _LESSON}}
_MOST_FILES = 500


class Png(Response):
    media_type = "image/png"


class Jpeg(Response):
    media_type = "image/jpeg"


class Csv(Response):
    media_type = "text/csv"


def gives(kind: type[Response]) -> dict[str, Any]:
    content = {kind.media_type: {"schema": _FILE}}
    return {"response_class": Response, "responses": {200: {"content": content}}}


async def image_and_mask(request: Request) -> tuple[bytes, bytes | None]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/"):
        files = {"image": await request.body()}
    else:
        async with request.form(max_files=2, max_fields=2) as form:
            parts = form.multi_items()
            files = {n: await part.read() for n, part in parts if isinstance(part, UploadFile)}
        if len(files) != len(parts) or not files.keys() <= {"image", "mask"}:
            raise Refusal(422, "The form may hold only one file `image` and one file `mask`.")
    if not files.get("image"):
        how = "Send its file as the body, or in a form as `image`."
        raise Refusal(422, f"There is no image. {how}", "unreadable")
    return files["image"], files.get("mask")


async def files_in(request: Request) -> list[File]:
    async with request.form(max_files=_MOST_FILES, max_fields=0) as form:
        parts = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
        if not parts or len(parts) != len(form.multi_items()):
            raise Refusal(422, "Send a form with each photo, or the CAD file, as `file`.")
        return [File(part.filename or "a photo", await part.read()) for part in parts]
