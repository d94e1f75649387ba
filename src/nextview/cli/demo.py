"""`nextview demo`."""

import random
from pathlib import Path
from typing import Annotated

import typer

from nextview.cli import results, terminal
from nextview.cli.find import say_parts
from nextview.cli.options import AsJson, option
from nextview.cli.pictures import DEMO_PICTURE
from nextview.errors import OptionError, choices
from nextview.outputs import MODEL


def demo(
    output: Annotated[
        Path | None,
        option("The picture. Default: nextview-demo.png.", "--output", "-o", metavar="PNG"),
    ] = None,
    part: Annotated[str, option("The part on the table.", metavar="LABEL")] = "valve-hole-pin",
    azimuth: Annotated[float, option("How it is turned.", metavar="DEG")] = 93.0,
    model_path: Annotated[
        Path | None, option("Keep the model, to try other commands.", "--model", metavar="FILE")
    ] = None,
    serve: Annotated[
        bool, option("Open the operator's page on a virtual turntable instead.", "--serve")
    ] = False,
    scene: Annotated[
        bool,
        option("Find several parts with a wrist camera instead. Fetches the network.", "--scene"),
    ] = False,
    port: Annotated[int, option("For --serve. 0 picks a free one.", metavar="N")] = 8000,
    as_json: AsJson = False,
) -> None:
    """The whole job on built-in look-alike parts. Needs no files, camera or network."""
    from nextview import View
    from nextview.cli.demo_run import enroll_parts, put_down, recognize, templates
    from nextview.render.parts import demo_parts

    if scene:
        return _scene(DEMO_PICTURE.target(output, Path("nextview-demo.png"), None), as_json)
    parts, azimuth = demo_parts(), View(azimuth).azimuth
    if part not in parts:
        raise OptionError(f"--part is {part!r}. {choices(part, list(parts))}")
    target = None if serve else DEMO_PICTURE.target(output, Path("nextview-demo.png"), model_path)
    if model_path is not None:
        MODEL.check_target(model_path.expanduser())
    terminal.note(f"Photographing and enrolling {len(parts)} valves: {', '.join(parts)}.")
    model = enroll_parts(parts)
    if model_path is not None:
        model.save(model_path)
    if target is None:
        from nextview import Rig, web

        def any_part() -> tuple[Rig, str]:
            label = random.choice(list(parts))
            return put_down(parts[label], random.uniform(0, 360)), label

        web.serve(model, rig=any_part, port=port)
        return

    tell = terminal.note if as_json else terminal.say
    tell(f"On the table, unknown to the recognizer: {part} at azimuth {azimuth:g}°.")
    moments = []
    for moment in recognize(model, put_down(parts[part], azimuth)):
        tell(results.step_in_words(moment.view, moment.result))
        moments.append(moment)
    result = moments[-1].result
    if not as_json:
        results.say_result(result)

    from nextview.cli.demo_picture import draw_run

    line_up = {label: templates(mesh) for label, mesh in parts.items()}
    DEMO_PICTURE.save(draw_run(moments, line_up, part, azimuth), target)
    tell(f"Saved a picture of the run as {target}.")
    if as_json:
        truth = {"label": part, "azimuth": azimuth}
        terminal.say_json({**result.to_dict(), "truth": truth, "picture": str(target)})
    raise typer.Exit(results.EXIT_STATUS[result.status])


def _scene(target: Path, as_json: bool) -> None:
    from nextview import demo_scene
    from nextview.plots import draw_scene

    tell = terminal.note if as_json else terminal.say
    places = (f"{label} at {x:g}, {y:g}" for label, _, _, x, y in demo_scene.LAYOUT)
    tell(f"On the bench, unknown to the recognizer: {'; '.join(places)}.")
    frames, found, outlines = zip(*demo_scene.look_over(demo_scene.enroll_parts()), strict=True)
    if as_json:
        terminal.say_json({"parts": [each.to_dict() for each in found[-1]], "picture": str(target)})
    else:
        say_parts(f"After {terminal.counted(len(frames), 'view')}", found[-1])
    DEMO_PICTURE.save(draw_scene(frames, outlines, found), target)
    tell(f"Saved a picture of the views as {target}.")
