"""Frames side by side, with the fitted outlines, and the differences or the names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from nextview.imaging.read import name_of, read_image
from nextview.imaging.types import ImageLike
from nextview.plots.contact_sheet import font_of
from nextview.plots.heat import HeatMap, draw_heat
from nextview.recognition.result import Result

_SIDE, _SCENE_SIDE, _WIDEST, _CAPTION, _GAP = 480, 960, 2000, 30, 8
_OUTLINE, _DOUBT, _DIFFERENCE, _PAPER, _INK = "#00d060", "#ffb000", "#ff00aa", "white", "#202020"

Lines = Sequence[np.ndarray]


def draw_result(
    photos: Sequence[ImageLike],
    outlines: Sequence[Lines],
    result: Result,
    heat_maps: Sequence[HeatMap | None] = (),
) -> Image.Image:
    """`outlines` and `heat_maps` are the `Recognizer`'s after the last photo."""
    tiles = []
    for index, (photo, lines) in enumerate(zip(photos, outlines, strict=True)):
        tiles.append(tile := _Tile(photo, _SIDE))
        if heat_maps and (heat_map := heat_maps[index]):
            heat = Image.fromarray(draw_heat(heat_map, tile.image.size, tile.scale))
            tile.image.paste(heat, mask=heat)
        tile.outline(lines, _OUTLINE)
        for box in (each.box for each in result.differences if each.view == index):
            around = (tile.scale * np.array(box) + (-4, -4, 4, 4)).tolist()
            tile.pen.rectangle(around, outline=_PAPER, width=4)
            tile.pen.rectangle(around, outline=_DIFFERENCE, width=3)
    named = result.label or f"the nearest is {result.best_guess}"
    score = "" if result.anomaly_score is None else f"; anomaly score {result.anomaly_score:.2f}"
    return _page(f"{result.status}: {named}{score}", tiles)


def draw_scene(
    photos: Sequence[ImageLike],
    outlines: Sequence[Sequence[Lines]],
    found: Sequence[Sequence[Result]],
) -> Image.Image:
    """For each photo, `Scene.outlines` and the results as they were after it."""
    tiles = [_Tile(photo, _SCENE_SIDE) for photo in photos]
    for tile, parts, lines in zip(tiles, found, outlines, strict=True):
        for part, own in zip(parts, lines, strict=True):
            tile.outline(own, _OUTLINE if part.label else _DOUBT)
        for number, part in enumerate(parts, 1):
            if part.box:
                doubted = "unknown" if part.status == "unknown" else f"{part.best_guess}?"
                color = _OUTLINE if part.label else _DOUBT
                tile.tag(f"{number} {part.label or doubted:.30}", part.box, color)
    return _page("Green: identified. Orange: not identified.", tiles)


class _Tile:
    def __init__(self, photo: ImageLike, side: int) -> None:
        self.name = Path(name_of(photo, "")).name
        picture = read_image(photo, longest=side)
        self.scale = side / max(picture.full_size)
        width, height = (max(round(self.scale * each), 1) for each in picture.full_size)
        self.image = Image.fromarray(picture.rgb).resize((width, height))
        self.pen = ImageDraw.Draw(self.image)

    def outline(self, lines: Lines, color: str) -> None:
        for line in lines:
            self.pen.line((self.scale * np.vstack([line, line[:1]])).ravel().tolist(), color, 2)

    def tag(self, text: str, box: Sequence[float], color: str) -> None:
        text, font = " ".join(text.split()), font_of(13)
        width = self.pen.textlength(text, font) + 6
        left = max(min(self.scale * box[0], self.image.width - width), 0)
        top = max(self.scale * box[1] - 19, 0)
        self.pen.rectangle((left, top, left + width, top + 17), color)
        self.pen.text((left + 3, top + 1), text, _INK, font)


def _page(title: str, tiles: Sequence[_Tile]) -> Image.Image:
    width = max(max(tile.image.size) for tile in tiles) + _GAP
    height = max(tile.image.height for tile in tiles) + _CAPTION
    columns = min(len(tiles), _WIDEST // width)
    size = columns * width + _GAP, math.ceil(len(tiles) / columns) * height + _CAPTION
    page = Image.new("RGB", size, _PAPER)
    pen, font = ImageDraw.Draw(page), font_of(15)
    pen.text((_GAP, 6), title, _INK, font)
    for index, tile in enumerate(tiles):
        left, top = _GAP + index % columns * width, _CAPTION + index // columns * height
        page.paste(tile.image, (left, top))
        pen.text((left, top + tile.image.height + 4), f"{index + 1}  {tile.name:.44}", _INK, font)
    return page
