"""The enrolled cut-outs side by side, a row for each face, with the suspects marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nextview.geometry.view import View

if TYPE_CHECKING:
    from nextview.imaging.face import Face
    from nextview.model import Model
    from nextview.review import Suspect

MOST_ROWS, MOST_COLUMNS = 100, 18
_TILE, _SPACE, _LINE, _MARGIN = 80, 4, 18, 12
_ROW = _TILE + 2 * _LINE + _SPACE
_INK, _GRAY, _RED = "#1d2733", "#66717e", "#d02000"
_PROBLEMS = {"segmentation": "odd cut-out", "order": "out of order", "gap": "gap"}


def draw_contact_sheet(
    model: Model, suspects: Sequence[Suspect] = (), labels: Collection[str] | None = None
) -> Image.Image:
    """Of these objects, or all. Faces with suspects come first, and its size is bounded."""
    wanted = set(model.labels if labels is None else labels)
    faces = [face for face in model.faces if face.label in wanted]
    by_face: dict[tuple[str, str | None], list[Suspect]] = defaultdict(list)
    for suspect in suspects:
        by_face[suspect.label, suspect.face].append(suspect)
    shown = sorted(faces, key=lambda face: (face.label, face.name) not in by_face)[:MOST_ROWS]
    columns = min(max([8, *(len(face.views) for face in shown)]), MOST_COLUMNS)
    width = 2 * _MARGIN + columns * (_TILE + _SPACE) - _SPACE
    top = _MARGIN + 2 * _LINE
    sheet = Image.new("RGB", (width, top + len(shown) * _ROW + _MARGIN), "white")
    heading = "Each cut-out should show the whole object and nothing else."
    if len(shown) < len(faces):
        heading += f" These are {len(shown)} of {len(faces):,} rows."
    ImageDraw.Draw(sheet).text((_MARGIN, _MARGIN), heading, _GRAY, font_of(13))
    for row, face in enumerate(shown):
        _draw_row(sheet, top + row * _ROW, face, by_face.get((face.label, face.name), []))
    return sheet


def _draw_row(sheet: Image.Image, top: int, face: Face, suspects: Sequence[Suspect]) -> None:
    pen, marked = ImageDraw.Draw(sheet), [s.index for s in suspects if s.index is not None]
    photos = _chosen(face, marked)
    title = " ".join(str(face).split())[:60]
    if len(photos) < len(face.views):
        title += f"  ·  {len(photos)} of {len(face.views)} views"
    problems = ", ".join(dict.fromkeys(_PROBLEMS[suspect.kind] for suspect in suspects))
    title += f"  ·  {problems}" * bool(problems)
    pen.text((_MARGIN, top), title, _RED if suspects else _INK, font_of(13))
    for column, photo in enumerate(photos):
        left, upper = _MARGIN + column * (_TILE + _SPACE), top + _LINE
        sheet.paste(_tile(face, photo), (left, upper))
        if photo in marked:
            pen.rectangle((left, upper, left + _TILE - 1, upper + _TILE - 1), None, _RED, 3)
        color = _RED if photo in marked else _GRAY
        below = left + _TILE / 2, upper + _TILE + 2
        pen.text(below, _caption(face, photo), color, font_of(10), anchor="ma")


def _caption(face: Face, photo: int) -> str:
    azimuth, elevation = face.views[photo]
    if np.isnan(azimuth):
        return Path(face.photo_names[photo]).stem[-12:]
    return str(View(azimuth, None if np.isnan(elevation) else elevation))


def _chosen(face: Face, marked: Sequence[int]) -> list[int]:
    """The marked photos and an even spread of the others, by elevation and then azimuth."""
    order = np.lexsort((face.views[:, 0], np.nan_to_num(face.views[:, 1]).round())).tolist()
    kept = set(marked[:MOST_COLUMNS])
    others = [photo for photo in order if photo not in kept]
    room = min(MOST_COLUMNS - len(kept), len(others))
    kept.update(others[place * len(others) // room] for place in range(room))
    return [photo for photo in order if photo in kept]


def _tile(face: Face, photo: int) -> Image.Image:
    picture = Image.fromarray(face.crops[photo])
    scale = (_TILE - 6) / max(picture.size)
    width, height = (max(1, round(scale * length)) for length in picture.size)
    picture = picture.resize((width, height), Image.Resampling.BILINEAR)
    tile = _checkers().copy()
    tile.paste(picture, ((_TILE - width) // 2, (_TILE - height) // 2), picture)
    return tile


@cache
def _checkers() -> Image.Image:
    """Holes and leftover backdrop both show against it, whatever the object's color."""
    odd = (np.indices((_TILE, _TILE)) // 8).sum(axis=0) % 2
    return Image.fromarray(np.array([(226, 232, 240), (200, 209, 222)], np.uint8)[odd])


@cache
def font_of(size: int) -> ImageFont.FreeTypeFont:
    # Matplotlib's font has far more letters than Pillow's. Finding it is faster than importing it.
    package = find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
