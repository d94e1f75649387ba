"""The commands for a live camera and turntable."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import nextview
from nextview.cli import results, terminal
from nextview.cli.options import AsJson, ModelPath, RecognizerOptions, given, option
from nextview.errors import OptionError, RigError
from nextview.outputs import check_name

if TYPE_CHECKING:
    from nextview import Recognizer, Result, Rig
    from nextview.rigs.record import RecordingRig
    from nextview.rigs.turntable import TurntableRig

_HAND_NOISE = 10.0
_RECORDED_VIEWS = 4
"""One view often settles a run, but `calibrate` learns from the moves."""
_camera, _table = partial(option, panel="Camera"), partial(option, panel="Turntable")


@dataclass(frozen=True)
class RigOptions:
    camera: Annotated[str, _camera("A number, device, URL or video file.", metavar="WHICH")] = "0"
    size: Annotated[str | None, _camera("The frame size to ask for.", metavar="WxH")] = None
    mirrored: Annotated[bool, _camera("Flip frames back.", "--mirrored")] = False
    latency: Annotated[float | None, _camera("From exposure to arrival.", metavar="SEC")] = None
    grbl: Annotated[
        str | None, _table("The controller's port. Default: turn by hand.", metavar="PORT")
    ] = None
    axis: Annotated[str | None, _table("The motor's axis. Default: X.", metavar="LETTER")] = None
    units_per_degree: Annotated[
        float | None, _table("Controller units for 1°. Default: 1.", metavar="MM")
    ] = None
    reverse: Annotated[bool, _table("It turns the wrong way round.", "--reverse")] = False
    speed: Annotated[float | None, _table("Degrees a second. Default: 45.", metavar="DEG")] = None
    settle: Annotated[float | None, _table("The wait after a move.", metavar="SEC")] = None
    baud: Annotated[int | None, _table("Default: 115200.", metavar="N")] = None
    unlock: Annotated[bool, _table("Clear an alarm on connecting.", "--unlock")] = False

    @contextmanager
    def opened(self) -> Iterator["TurntableRig"]:
        from nextview.rigs.camera import Camera
        from nextview.rigs.grbl import GrblTurntable
        from nextview.rigs.turntable import HandTurntable, TurntableRig

        motor = given(
            axis=self.axis,
            units_per_degree=self.units_per_degree,
            reverse=self.reverse or None,
            speed=self.speed,
            settle=self.settle,
            baud=self.baud,
            unlock=self.unlock or None,
        )
        if motor and self.grbl is None:
            flag = next(iter(motor)).replace("_", "-")
            raise OptionError(f"--{flag} is for a motor. Name its port with --grbl.")
        with ExitStack() as stack:
            camera = stack.enter_context(
                Camera(self.camera, size=self._size(), mirrored=self.mirrored, latency=self.latency)
            )
            if self.grbl is None:
                yield TurntableRig(camera, HandTurntable(_wait_for))
            else:
                yield TurntableRig(camera, stack.enter_context(GrblTurntable(self.grbl, **motor)))

    def _size(self) -> tuple[int, int] | None:
        if self.size is None:
            return None
        if not (found := re.fullmatch(r"([1-9]\d{1,4})[x×]([1-9]\d{1,4})", self.size)):
            raise OptionError(f"--size is {self.size!r}. Give pixels, such as 1280x720.")
        return int(found[1]), int(found[2])


def capture(
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The object on the table.")],
    folder: Annotated[
        Path, option("Gets photos and a views.csv.", "--output", "-o", metavar="DIR")
    ],
    hardware: RigOptions,
    step: Annotated[
        float | None, option("Between photos. Default: 10, or 30 by hand.", metavar="DEG")
    ] = None,
    elevation: Annotated[float | None, option("The camera's, if known.", metavar="DEG")] = None,
    face: Annotated[str | None, option("The way that the object rests.", metavar="NAME")] = None,
    as_json: AsJson = False,
) -> None:
    """Photograph one object all the way round, ready to enroll."""
    from nextview.rigs.capture import capture, ring_of_views

    if step is None:
        step = 10 if hardware.grbl else 30
    photos = len(ring_of_views(step, elevation))
    bar = terminal.progress_bar("Capturing", shown=bool(hardware.grbl))  # It would hide prompts.
    with hardware.opened() as rig, bar as progress:
        table = capture(rig, label, folder, step, elevation=elevation, face=face, on_photo=progress)
    if as_json:
        terminal.say_json({"label": label, "photos": photos, "table": str(table)})
    else:
        terminal.say(f"Listed {photos} photos of {label} in {table}.")


def run(
    model: ModelPath,
    hardware: RigOptions,
    tuning: RecognizerOptions,
    repeat: Annotated[bool, option("Go on to the next object, until Ctrl-D.", "--repeat")] = False,
    record: Annotated[
        Path | None, option("Save the runs, for evaluate and calibrate.", metavar="DIR")
    ] = None,
    truth: Annotated[
        str | None, option("The true label to record. Default: ask.", "--label", metavar="LABEL")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Recognize the object on the table, turning it as needed.

    The exit status is that of identify, for the last object.
    """
    from nextview.rigs.record import RecordingRig

    if truth is not None:
        check_name("label", truth)
        if record is None:
            raise OptionError("--label names what is recorded. Add --record, or leave it out.")
    loaded, options = nextview.load(model), tuning.keywords()
    if not (hardware.grbl or loaded.preset or loaded.motion_noise):
        options.setdefault("motion_noise", (_HAND_NOISE, 0.3))
    recognizer = nextview.Recognizer(loaded, **options)
    first_view = options.get("reachable", [nextview.View(0)])[0]
    with hardware.opened() as rig:
        recording = None if record is None else RecordingRig(rig, record)
        while True:
            try:
                result = _recognize(recognizer, recording or rig, first_view, bool(recording))
                if as_json:
                    terminal.say_json(result.to_dict())
                else:
                    results.say_result(result)
                if recording:
                    _keep(recording, truth, loaded.labels)
            finally:
                if recording:
                    recording.discard()
            if not repeat or terminal.ask("Put down the next object, then press Enter.") is None:
                break
            rig.reset()
            recognizer.reset(options.get("prior"))
    raise typer.Exit(results.EXIT_STATUS[result.status])


def check_rig(
    hardware: RigOptions,
    model: Annotated[
        Path | None, option("Knows the object, so can see a mirror.", metavar="FILE")
    ] = None,
    label: Annotated[str | None, option("The object's label there.", metavar="NAME")] = None,
    step: Annotated[
        float | None, option("Between frames. Default: 5, or 15 by hand.", metavar="DEG")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find a reversed table, a wrong step size and a mirrored camera.

    Put an asymmetric object with some detail on the table. Exit status 1 means a problem.
    """
    from nextview.rigs.check import check_rig

    recognizer = None if model is None else nextview.Recognizer(nextview.load(model))
    if label is not None and label not in (recognizer.model.labels if recognizer else ()):
        raise OptionError(f"--label is {label!r}. Give a --model that has this object.")
    if step is None:
        step = 5 if hardware.grbl else 15
    terminal.note("Watch which way the table turns, as seen from above.")
    with hardware.opened() as rig:
        check = check_rig(
            rig, recognizer=recognizer, label=label, saw_clockwise=_saw_clockwise, step=step
        )
    if as_json:
        derived = {key: getattr(check, key) for key in ("reversed", "problems", "caveats", "ok")}
        terminal.say_json(asdict(check) | derived)
    else:
        for problem in check.problems:
            terminal.say(problem, style="red")
        if check.ok and check.step_ratio:
            turned = f"Asked for 360°, the table turns {360 * check.step_ratio:.0f}°."
            terminal.say(f"No problem found. {turned}", style="green")
        for caveat in check.caveats:
            terminal.say(caveat)
    raise typer.Exit(0 if check.ok else 1)


def _recognize(
    recognizer: "Recognizer", rig: "Rig", first_view: "nextview.View", recorded: bool
) -> "Result":
    from nextview.rigs.loop import steps

    at_least = min(_RECORDED_VIEWS, recognizer.max_views) if recorded else 1
    for step in steps(recognizer, rig, first_view, at_least=at_least):
        terminal.note(results.step_in_words(step.view, step.result))
        result = step.result
    return result


def _keep(recording: "RecordingRig", truth: str | None, labels: list[str]) -> None:
    label = truth or terminal.ask("What is it really? Type its label, or nothing to drop the run:")
    if not label:
        terminal.warn("This run has no true label, so it was not kept.")
        return
    terminal.note(f"Recorded {recording.finish(label)} as {label}.")
    if label not in labels:
        terminal.warn(f"{label} is not enrolled, so evaluate will count it as a stranger.")


def _wait_for(instruction: str) -> None:
    if terminal.ask(f"{instruction} Then press Enter.") is None:
        raise RigError(
            "The input ended while the table had to be turned by hand. Run this in a terminal, "
            "or name a motor with --grbl."
        )


def _saw_clockwise() -> bool | None:
    answer = terminal.ask("Did the table turn clockwise, as seen from above? [y/n/unsure]")
    return {"y": True, "yes": True, "n": False, "no": False}.get((answer or "").lower())
