"""Arguments and options that several commands share, each defined once."""

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nextview
from nextview.cli.terminal import counted
from nextview.errors import OptionError

if TYPE_CHECKING:
    from nextview import View


def option(text: str, *names: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar)


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by enroll.")]
SourcePaths = Annotated[
    list[str],
    typer.Argument(metavar="SOURCE", help="Folders of photos, views.csv files, videos, meshes."),
]
AsJson = Annotated[bool, option("Print the result as JSON.", "--json")]
Background = Annotated[Path | None, option("A photo of the empty rig.", metavar="PHOTO")]
PoseFiles = Annotated[
    list[Path] | None,
    option("Each photo's 4×4 world_from_camera, in meters.", "--pose", metavar="FILE"),
]
FullTurn = Annotated[
    bool, option("Spread photos with no angle in their names over one turn.", "--full-turn")
]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each field of a dataclass parameter as an option; `command` gets the dataclass."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    flat = [each for name, each in parameters.items() if name not in groups]
    for group in groups.values():
        flat += inspect.signature(group).parameters.values()

    @wraps(command)
    def grouped(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(
                **{each.name: arguments.pop(each.name) for each in fields(group)}
            )
        command(**arguments)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    grouped.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    grouped.__annotations__ = {each.name: each.annotation for each in flat}
    return grouped


def given(**options: Any) -> dict[str, Any]:
    """Without those left out, so that the library's defaults are the only ones."""
    return {name: value for name, value in options.items() if value is not None}


def numbers(flag: str, text: str, counts: range, example: str) -> tuple[float, ...]:
    try:
        found = tuple(float(part.strip().removesuffix("°")) for part in text.split(","))
    except ValueError:
        found = ()
    if len(found) not in counts or not all(map(math.isfinite, found)):
        raise OptionError(f"{flag} is {text!r}. Give {example}.")
    return found


def parse_view(flag: str, text: str) -> "View":
    from nextview import View

    wanted = "an azimuth in degrees, or azimuth,elevation: 30 or 30,20"
    return View(*numbers(flag, text, range(1, 3), wanted))


def read_pose(path: Path) -> list[list[float]]:
    """From a file that holds the matrix's 16 numbers by rows, as text, CSV or JSON."""
    words = re.findall(r'[^\s,;"\[\]]+', path.read_text("utf-8-sig", "replace"))
    wanted = "Give the 16 numbers of world_from_camera, row by row, with decimal points."
    try:
        found = [float(word.replace("−", "-")) for word in words]
    except ValueError as error:
        raise OptionError(f"{path}: {error!s:.80}. {wanted}") from None
    if len(found) != 16:
        raise OptionError(f"{path}: it holds {len(found)} numbers. {wanted}")
    return [found[row : row + 4] for row in range(0, 16, 4)]


def check_one_each(flag: str, values: list[Any] | None, photos: int) -> None:
    if values and len(values) != photos:
        raise OptionError(
            f"There {'is' if photos == 1 else 'are'} {counted(photos, 'photo')}, but "
            f"{len(values)} {flag}. Give one {flag} for each photo, in their order, or none."
        )


_PANEL = "Recognizer"


def _tuning(text: str, metavar: str) -> Any:
    return option(text, panel=_PANEL, metavar=metavar)


def _paper(text: str, metavar: str) -> Any:
    return option(text, panel="Recognizer, for the preset borotschnig2000", metavar=metavar)


@dataclass(frozen=True)
class RecognizerOptions:
    risk: Annotated[
        float | None, _tuning("The share of answers that may be wrong. Default: 0.01.", "SHARE")
    ] = None
    reachable: Annotated[
        list[str] | None, _tuning("A view that the rig can take. Repeat for each.", "AZ[,EL]")
    ] = None
    max_views: Annotated[int | None, _tuning("The budget for one object. Default: 8.", "N")] = None
    inspect: Annotated[
        bool, option("Check every side; any difference blocks the name.", "--inspect", panel=_PANEL)
    ] = False
    pose_tolerance: Annotated[
        float | None, _tuning("Look on until the pose is known this well.", "DEG")
    ] = None
    prior: Annotated[
        list[str] | None, _tuning("What is likely. Labels left out share 5%.", "LABEL=WEIGHT")
    ] = None
    planner: Annotated[str | None, _tuning("entropy (default) or random.", "NAME")] = None
    move_cost: Annotated[
        float | None, _tuning("The cost of 180°, as a share of the best view's gain.", "SHARE")
    ] = None
    fusion: Annotated[str | None, _tuning("grid (default) or particles.", "NAME")] = None
    particles: Annotated[int | None, _tuning("The number of particles.", "N")] = None
    motion_noise: Annotated[
        str | None, _tuning("The σ of error that adds up with each move.", "DEG[,DEG]")
    ] = None
    view_noise: Annotated[
        str | None, _tuning("The σ of error that does not add up.", "DEG[,DEG]")
    ] = None
    background: Annotated[Path | None, _tuning("A photo of the empty rig.", "PHOTO")] = None
    intrinsics: Annotated[
        Path | None, _tuning("The camera's calibration file, for a metric pose.", "FILE")
    ] = None
    anomaly_limit: Annotated[
        float | None,
        _tuning("Raise it to pass more parts, lower it to catch more. Default: 1.", "N"),
    ] = None
    camera_error: Annotated[
        str | None, _tuning("How far cameras' poses may be off. Default: 1,0.003.", "DEG,METERS")
    ] = None
    roi: Annotated[str | None, _tuning("The part of the frame to look in.", "L,T,R,B")] = None
    seed: Annotated[int | None, _tuning("For random choices. Default: 0.", "N")] = None
    stop_entropy: Annotated[float | None, _paper("Stop below this entropy.", "NATS")] = None
    stop_score: Annotated[float | None, _paper("Stop when no move scores more.", "NATS")] = None
    hypotheses: Annotated[int | None, _paper("How many the planner weighs.", "N")] = None

    def keywords(self) -> dict[str, Any]:
        """For `Recognizer`."""
        parsers: dict[str, Callable[[Any], object]] = {
            "reachable": lambda texts: [parse_view("--reachable", text) for text in texts],
            "prior": _prior,
            "move_cost": _MoveCost,
            "motion_noise": lambda text: _sigma("--motion-noise", text),
            "view_noise": lambda text: _sigma("--view-noise", text),
            "camera_error": lambda text: _sigma("--camera-error", text),
            "roi": _roi,
            "intrinsics": lambda path: nextview.Intrinsics.load(path),
        }
        return {
            name: parsers[name](value) if name in parsers else value
            for name, value in given(**vars(self)).items()
        }


@dataclass(frozen=True)
class _MoveCost:
    half_turn: float

    def __post_init__(self) -> None:
        if not 0 <= self.half_turn < math.inf:
            raise OptionError(f"--move-cost is {self.half_turn}. Give 0 or more, such as 0.1.")

    def __call__(self, start: "View", end: "View") -> float:
        return self.half_turn * start.degrees_to(end) / 180


def _prior(texts: list[str]) -> dict[str, float]:
    weights = {}
    for text in texts:
        label, _, weight = text.rpartition("=")
        if not label or label in weights:
            raise OptionError(f"--prior is {text!r}. Give each label once, such as bracket=3.")
        (weights[label],) = numbers(f"The weight of {label}", weight, range(1, 2), "a number")
    return weights


def _sigma(flag: str, text: str) -> tuple[float, float]:
    sigmas = numbers(flag, text, range(1, 3), "degrees, or a pair for azimuth and elevation")
    return sigmas[0], sigmas[-1]


def _roi(text: str) -> tuple[int, ...]:
    wanted = "left,top,right,bottom in pixels, such as 100,0,540,480"
    return tuple(map(round, numbers("--roi", text, range(4, 5), wanted)))
