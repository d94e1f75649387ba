"""From uploaded photos, or a CAD file and its companions, to what `enroll` takes."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import gt
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

from nextview import Photo
from nextview.errors import ImageError, SourceError
from nextview.imaging.read import read_image
from nextview.sources.discover import LabeledMesh, is_mesh
from nextview.web.frames import check_pixels, png
from nextview.web.limits import Refusal

Roi: TypeAlias = tuple[int, int, int, int]

_NO_FILE_NAME = re.compile(
    r'[\x00-\x1f/\\:*?"<>|]|^\.|^$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.I
)
_LONGEST_FILE_NAME = 200


class File(NamedTuple):
    name: str
    content: bytes


@contextmanager
def sources_of(
    label: str, files: Sequence[File], most_pixels: int, roi: Roi | None, notices: list[str]
) -> Iterator[list[Photo] | LabeledMesh]:
    """Errors and `notices` from within speak of the files as they were uploaded."""
    meshes = [file for file in files if is_mesh(file.name)]
    if len(meshes) > 1:
        raise Refusal(422, "There are several CAD files. Send one for each part.", "mesh")
    for file in files:
        check_pixels(file.content, most_pixels)
    if not meshes:
        photos = [Photo(_within(file, roi), label, name=file.name) for file in files]
        try:
            yield photos
        except ImageError as error:
            raise Refusal(422, str(error), "empty") from error
        return
    with TemporaryDirectory() as folder:
        for file in files:
            if file is not meshes[0]:
                _write(Path(folder), PureWindowsPath(file.name).name, file.content)
        path = _write(Path(folder), f"part{Path(meshes[0].name).suffix}", meshes[0].content)

        def as_uploaded(words: str) -> str:
            return words.replace(str(path), meshes[0].name).replace(folder, "")

        try:
            yield LabeledMesh(path, label)
        except SourceError as error:
            code = "missing" if "which is missing" in str(error) else "mesh"
            raise Refusal(422, as_uploaded(str(error)), code) from error
        notices[:] = map(as_uploaded, notices)


@contextmanager
def gathered_notices() -> Iterator[list[str]]:
    """What the library warns of meanwhile, in this thread."""
    notices, thread = list[str](), threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            notices.append(record.getMessage())
        return True

    logging.getLogger("nextview").addFilter(note)
    try:
        yield notices
    finally:
        logging.getLogger("nextview").removeFilter(note)


def _within(file: File, roi: Roi | None) -> bytes:
    """Reads the photo in any case, to tell a damaged file from one that shows no object."""
    picture = read_image(file.content, longest=None if roi else 64, name=file.name)
    if roi is None or any(map(gt, roi[2:], picture.full_size)):
        return file.content
    left, top, right, bottom = roi
    return png(picture.rgb[top:bottom, left:right])


def _write(folder: Path, name: str, content: bytes) -> Path:
    if _NO_FILE_NAME.search(name) or len(name.encode()) > _LONGEST_FILE_NAME:
        fix = 'Give the files of a CAD part short names without / \\ : * ? " < > or |.'
        raise Refusal(422, f"{name!r:.80} cannot be a file's name. {fix}", "name")
    (folder / name).write_bytes(content)
    return folder / name
