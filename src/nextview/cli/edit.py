"""The commands that build, edit and describe a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import nextview
from nextview.cli import terminal
from nextview.cli.cluster import Scheduler, working_on
from nextview.cli.options import (
    AsJson,
    Background,
    FullTurn,
    ModelPath,
    SourcePaths,
    given,
    numbers,
    option,
)
from nextview.cli.review import Sheet, say_enrolled, sheet_target
from nextview.cli.terminal import counted
from nextview.outputs import MODEL

_SOURCES = {
    "photos": "photos",
    "unordered": "photos without angles",
    "bare": "bare mesh",
    "textured": "textured mesh",
}


def _for_meshes(text: str, metavar: str) -> Any:
    return option(text, panel="Meshes", metavar=metavar)


@dataclass(frozen=True)
class SourceOptions:
    background: Background = None
    full_turn: FullTurn = False
    elevations: Annotated[
        str | None, _for_meshes("The camera heights that are likely.", "DEG,DEG...")
    ] = None
    faces: Annotated[
        str | None, _for_meshes("resting (default), modeled, or the most to keep.", "WHICH")
    ] = None
    units: Annotated[
        str | None, _for_meshes("mm, cm, m, in or ft, for STL, OBJ, PLY and glTF.", "UNIT")
    ] = None
    up: Annotated[str | None, _for_meshes("The axis that points up, such as y.", "AXIS")] = None

    def keywords(self) -> dict[str, Any]:
        options = given(**vars(self))
        if self.elevations is not None:
            wanted = "degrees with commas between them, such as 20,35,50"
            options["elevations"] = numbers("--elevations", self.elevations, range(1, 182), wanted)
        return options


def enroll(
    sources: SourcePaths,
    output: Annotated[Path, option("The model to write.", "--output", "-o", metavar="MODEL")],
    region: SourceOptions,
    features: Annotated[
        str | None, option("dinov2, in place of the built-in features.", metavar="NAME")
    ] = None,
    preset: Annotated[
        str | None, option("Follow a paper: borotschnig2000 or deinzer2001.", metavar="NAME")
    ] = None,
    dimensions: Annotated[int | None, option("Of a preset's eigenspace.", metavar="K")] = None,
    covariance: Annotated[
        str | None, option("Of a preset's Gaussians: isotropic or full.", metavar="KIND")
    ] = None,
    sheet: Sheet = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Build a model from photos, videos or meshes."""
    MODEL.check_target(output.expanduser())
    sheet = sheet_target(sheet, output)
    options = region.keywords() | given(
        features=features, preset=preset, dimensions=dimensions, covariance=covariance
    )
    with working_on(scheduler):
        model = nextview.enroll(anchored(sources, scheduler), **options)
    model.save(output)
    say_enrolled(model, model.labels, output, sheet, as_json)


def add(
    model: ModelPath,
    sources: SourcePaths,
    region: SourceOptions,
    replace: Annotated[bool, option("Replace objects of the same label.", "--replace")] = False,
    extend: Annotated[bool, option("Add to what each label already has.", "--extend")] = False,
    sheet: Sheet = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Enroll more objects into a model. The earlier photos are not needed."""
    with nextview.editing(model) as edited:
        sheet = sheet_target(sheet, model)
        with working_on(scheduler):
            labels = edited.add(
                anchored(sources, scheduler), replace=replace, extend=extend, **region.keywords()
            )
    say_enrolled(edited, labels, model, sheet, as_json)


def remove(
    model: ModelPath,
    labels: Annotated[list[str], typer.Argument(metavar="LABEL")],
    as_json: AsJson = False,
) -> None:
    """Take objects out of a model."""
    removed = list(dict.fromkeys(labels))
    with nextview.editing(model) as edited:
        edited.remove(*removed)
    if as_json:
        terminal.say_json({"model": str(model), "removed": removed, "labels": edited.labels})
    else:
        left = counted(len(edited.labels), "object")
        terminal.say(f"Removed {counted(len(removed), 'object')}. {model} has {left}.")


def rename(
    model: ModelPath,
    label: Annotated[str, typer.Argument(metavar="LABEL")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    as_json: AsJson = False,
) -> None:
    """Give an object another label."""
    with nextview.editing(model) as edited:
        edited.rename(label, new)
    if as_json:
        terminal.say_json({"model": str(model), "labels": edited.labels})
    else:
        terminal.say(f"Renamed {label} to {new}.")


def remove_photos(
    model: ModelPath,
    label: Annotated[str, typer.Argument(metavar="LABEL")],
    names: Annotated[list[str], typer.Argument(metavar="PHOTO", help="As info --photos lists.")],
    as_json: AsJson = False,
) -> None:
    """Take some of an object's photos out of a model."""
    with nextview.editing(model) as edited:
        edited.remove_photos(label, names)
    left = edited.photo_names(label)
    if as_json:
        terminal.say_json({"model": str(model), "label": label, "photos": left})
    else:
        terminal.say(f"{label} now has {counted(len(left), 'photo')}.")


def upgrade(model: ModelPath) -> None:
    """Save a model of an earlier release anew, so that it loads at once."""
    with nextview.editing(model):
        pass
    terminal.say(f"{model} is up to date.")


def info(
    model: ModelPath,
    photos: Annotated[str | None, option("List this object's photos.", metavar="LABEL")] = None,
    as_json: AsJson = False,
) -> None:
    """List a model's objects."""
    loaded = nextview.load(model)
    if photos is not None:
        names = loaded.photo_names(photos)
        if as_json:
            terminal.say_json({"model": str(model), "label": photos, "photos": names})
        else:
            terminal.say_table(("photo",), zip(names))
        return
    objects = loaded.info()
    views = sum(face["views"] for faces in objects.values() for face in faces)
    if as_json:
        facts = {"model": str(model), "labels": loaded.labels, "views": views}
        terminal.say_json({**facts, "objects": objects})
        return
    terminal.say(f"{model}: {counted(len(objects), 'object')}, {counted(views, 'view')}")
    rows = [_row(label, **face) for label, faces in objects.items() for face in faces]
    terminal.say_table(("label", "from", "views", "elevation", "face"), rows)


def _row(
    label: str,
    face: str | None,
    prior: float,
    kind: str,
    views: int,
    elevations: tuple[float, float] | None,
    axes: str | None,
) -> tuple[object, ...]:
    heights = " to ".join(dict.fromkeys(f"{each:g}°" for each in elevations or ()))
    source = _SOURCES[kind] + ", stored with Z up" * (axes == "z-up")
    return label, source, views, heights or "not given", f"{face} ({prior:.0%})" if face else "-"


def anchored(sources: list[str], scheduler: str | None) -> list[str]:
    """A cluster's workers do not start in this folder."""
    return [str(Path(each).absolute()) if scheduler and each else each for each in sources]
