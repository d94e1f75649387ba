"""`nextview find`."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import nextview
from nextview.cli import results, terminal
from nextview.cli.options import (
    AsJson,
    ModelPath,
    PoseFiles,
    RecognizerOptions,
    check_one_each,
    option,
    read_pose,
)
from nextview.cli.pictures import DRAWING, check_drawing
from nextview.outputs import FileKind, text_cell

if TYPE_CHECKING:
    from nextview import Result

_POSE = [f"r{row}{column}" for row in "123" for column in "123"]
_COLUMNS = "photo,part,status,label,best_guess,probability,left,top,right,bottom,size_checked,x,y,z"
_PARTS = FileKind("a list of parts", rb"\xef\xbb\xbf" + _COLUMNS.encode())


def find(
    model: ModelPath,
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO", help="Of a tray or a bench.")],
    tuning: RecognizerOptions,
    poses: PoseFiles = None,
    table: Annotated[
        Path | None, option("Save a row for each part.", "--csv", metavar="FILE")
    ] = None,
    draw: Annotated[
        Path | None, option("Save a .png of the outlines and names.", metavar="FILE")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find every object in each photo. With --pose, the photos are views of one scene."""
    check_one_each("--pose", poses, len(photos))
    places = list(map(read_pose, poses)) if poses else [None] * len(photos)
    if draw is not None:
        check_drawing(draw, model, photos)
    if table is not None:
        _PARTS.check_target(table)
    options = tuning.keywords()
    options.setdefault("max_views", len(photos))
    scene = nextview.Scene(nextview.load(model), **options)
    found, outlines = [], []
    for photo, place in zip(photos, places, strict=True):
        found.append(scene.observe(photo, at=place))
        outlines.append(scene.outlines)
    final = list(zip(photos, found, strict=True))[-1 if poses else 0 :]
    for photo, parts in final:
        if as_json:
            terminal.say_json({"photo": str(photo), "parts": [each.to_dict() for each in parts]})
        else:
            say_parts(str(photo), parts)
    if table is not None:
        _save(table, final)
    if draw is not None:
        from nextview.plots import draw_scene

        DRAWING.save(draw_scene(photos, outlines, found), draw)


def say_parts(name: str, parts: Sequence["Result"]) -> None:
    counts = Counter(each.label or str(each.status) for each in parts).most_common()
    terminal.say(
        f"{name}: " + (", ".join(f"{count} × {what}" for what, count in counts) or "nothing found")
    )
    is_metric = any(each.world_from_object is not None for each in parts)
    header = "part", "status", "best guess", "probability", "box", "position, m"
    rows = [
        (
            number,
            each.status,
            each.best_guess,
            results.percent(each.probability),
            ",".join(f"{side:.0f}" for side in each.box or ()) or "-",
            results.position_in_words(each),
        )[: 5 + is_metric]
        for number, each in enumerate(parts, 1)
    ]
    if rows:
        terminal.say_table(header[: 5 + is_metric], rows)


def _save(path: Path, found: Sequence[tuple[Path, Sequence["Result"]]]) -> None:
    with _PARTS.writing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([*_COLUMNS.split(","), *_POSE])
        for photo, parts in found:
            for number, each in enumerate(parts, 1):
                pose, names = each.world_from_object, (each.label or "", each.best_guess)
                box = [round(side) for side in each.box] if each.box else [""] * 4
                place = [""] * 12
                if pose is not None:
                    place = [*pose[:3, 3].round(6), *pose[:3, :3].round(6).flat]
                verdict = each.status, *map(text_cell, names), round(each.probability, 6)
                rows.writerow(
                    [text_cell(str(photo)), number, *verdict, *box, each.size_checked, *place]
                )
