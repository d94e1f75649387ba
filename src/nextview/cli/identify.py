"""`nextview identify`."""

import sys
from pathlib import Path
from typing import Annotated, Any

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
    parse_view,
    read_pose,
)
from nextview.cli.pictures import DRAWING, check_drawing
from nextview.errors import OptionError


def identify(
    model: ModelPath,
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO", help="Of one object.")],
    tuning: RecognizerOptions,
    at: Annotated[
        list[str] | None,
        option("Where each photo was taken, if that is known.", metavar="AZ[,EL]"),
    ] = None,
    poses: PoseFiles = None,
    masks: Annotated[
        list[Path] | None, option("One for each photo, or none.", "--mask", metavar="IMAGE")
    ] = None,
    draw: Annotated[
        Path | None,
        option("Save a .png of the outlines, heat maps and differences.", metavar="FILE"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fuse photos of one object, and print the answer or the view to take next.

    Exit status: 0 identified, 3 undecided, 4 ambiguous, 5 unknown, 2 bad input.
    """
    for flag, values in ("--at", at), ("--mask", masks), ("--pose", poses):
        check_one_each(flag, values, len(photos))
    if at and poses:
        raise OptionError("--at and --pose both say where a photo was taken. Give one of them.")
    views: list[Any] = [parse_view("--at", text) for text in at] if at else [None] * len(photos)
    views = list(map(read_pose, poses)) if poses else views
    if draw is not None:
        check_drawing(draw, model, photos)
    recognizer = nextview.Recognizer(nextview.load(model), **tuning.keywords())
    for number, (photo, view) in enumerate(zip(photos, views, strict=True)):
        result = recognizer.observe(photo, at=view, mask=masks[number] if masks else None)
        results.warn_of_flaw(photo, result)
    if draw is not None:
        from nextview.plots import draw_result

        drawn = draw_result(photos, recognizer.outlines, result, recognizer.heat_maps)
        DRAWING.save(drawn, draw)
    next_view = None if result.done or poses else recognizer.next_view()
    with terminal.if_anyone_reads(sys.stdout):
        if as_json:
            move = next_view and {"azimuth": next_view.azimuth, "elevation": next_view.elevation}
            terminal.say_json({**result.to_dict(), "next_view": move})
        else:
            results.say_result(result, next_view, tuning.inspect)
    raise typer.Exit(results.EXIT_STATUS[result.status])
