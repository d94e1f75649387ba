"""The JSON that goes in and out. /openapi.json is made from these classes."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from nextview import Difference, FrameQuality, Status, View
from nextview import Intrinsics as LibraryIntrinsics
from nextview import Result as LibraryResult
from nextview.errors import OptionError

Box: TypeAlias = tuple[float, float, float, float]
Fault: TypeAlias = Literal["empty", "blurred", "repeated"]
Job: TypeAlias = Literal["identify", "inspect", "tray"]
Row: TypeAlias = Annotated[list[float], Field(min_length=4, max_length=4)]
Pose: TypeAlias = Annotated[list[Row], Field(min_length=4, max_length=4)]
"""4×4, in meters."""

NewLabel: TypeAlias = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(lambda label: unicodedata.normalize("NFC", label)),
]

_SOME = Field(min_length=1, max_length=2000)


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Position(Schema):
    """Where the camera stands relative to the table, in degrees."""

    azimuth: float
    """Counter-clockwise seen from above. It rises as the table turns clockwise."""
    elevation: Annotated[float, Field(ge=-90, le=90)] | None = None
    """0 at the horizon, 90 overhead. Leave it out if it is fixed but not known."""
    roll: float = 0.0
    """The camera's turn about its line of sight: clockwise, seen from behind it."""

    @classmethod
    def of(cls, view: View) -> Position:
        return cls(azimuth=view.azimuth, elevation=view.elevation, roll=view.roll)

    def view(self) -> View:
        return View(self.azimuth, self.elevation, self.roll)


class CameraPose(Schema):
    world_from_camera: str | None = None
    """The 16 numbers of a 4×4 pose, row by row and with commas. It needs `intrinsics`."""

    def pose(self) -> np.ndarray | None:
        if self.world_from_camera is None:
            return None
        try:
            return np.array(self.world_from_camera.split(","), float).reshape(4, 4)
        except ValueError:
            raise OptionError(
                "world_from_camera is no 4×4 matrix. Give 16 numbers with commas, row by row."
            ) from None


class Upload(CameraPose):
    """What is said of a frame. The angles are those of `Position`."""

    azimuth: float | None = None
    """Leave it out if it is not known. The first frame is then at 0."""
    elevation: Annotated[float, Field(ge=-90, le=90)] | None = None
    roll: float = 0.0
    number: Annotated[int, Field(ge=1)] | None = None
    """The view that this is meant to be, from 1. It is refused if another is due."""
    refuse: list[Fault] = []
    """A frame with one of these faults is refused, and uses up no view."""

    def view(self) -> View | None:
        if self.azimuth is not None and self.world_from_camera is not None:
            raise OptionError("azimuth and world_from_camera are both given. Give one of them.")
        if self.azimuth is not None:
            return View(self.azimuth, self.elevation, self.roll)
        if self.elevation is not None or self.roll:
            raise OptionError("elevation and roll need an azimuth. Give it, or leave them out.")
        return None

    def repeats(self, other: Upload) -> bool:
        said = [(each.view(), each.world_from_camera, each.number) for each in (self, other)]
        return said[0] == said[1]


class Intrinsics(Schema):
    """The camera, in pixels and as OpenCV defines it."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: list[float] = []
    size: tuple[int, int] | None = None
    """The width and height of the frames that it was calibrated on."""


class _Options(Schema):
    risk: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The accepted chance of a wrong label."""
    max_views: Annotated[int, Field(ge=1, le=64)] | None = None
    inspect: bool | None = None
    """Check every side; any difference blocks the name."""
    anomaly_limit: float | None = None
    """Raise it from 1 to pass more parts, lower it to catch more."""
    prior: dict[str, float] | None = None
    """Weights by label. Labels left out share 5%."""
    intrinsics: Intrinsics | None = None
    """With it, meshes get a metric pose, and their size is checked."""
    camera_error: tuple[float, float] | None = None
    """The degrees and meters by which the cameras' poses may be off."""
    explain: bool = False
    """Keep the frames, so that they and the evidence can be shown, and a verdict taken back."""
    log: bool = False
    """Put the verdict and its frames in the log."""

    def keywords(self) -> dict[str, Any]:
        """For the library."""
        given = self.model_dump(exclude={"by_hand", "explain", "log"}, exclude_none=True)
        if self.intrinsics:
            given["intrinsics"] = LibraryIntrinsics(**given["intrinsics"])
        if places := given.get("reachable"):
            given["reachable"] = [View(**p) if isinstance(p, dict) else np.array(p) for p in places]
        return given


class Options(_Options):
    """For one recognition. What is left out is as the server was started."""

    pose_tolerance: Annotated[float, Field(gt=0)] | None = None
    """Go on until the azimuth is known to this many degrees."""
    motion_noise: Annotated[float, Field(ge=0, lt=180)] | None = None
    """The standard deviation of one move, in degrees."""
    reachable: Annotated[list[Position], _SOME] | Annotated[list[Pose], _SOME] | None = None
    """The only views, or poses of the camera, that may be asked for."""
    by_hand: bool = False
    """A person turns the part: moves are round numbers, and trusted to about 10°."""


class SceneOptions(_Options):
    """For one scene. What is left out is as the server was started."""

    reachable: Annotated[list[Pose], _SOME] | None = None
    """The poses of the camera that `next_pose` is chosen from."""


@dataclass(frozen=True)
class Result(LibraryResult):
    """The library's `Result`, with its matrices as lists of rows."""

    world_from_object: Pose | None = None  # type: ignore[assignment]
    pose_covariance: list[list[float]] | None = None  # type: ignore[assignment]
    equivalent_poses: list[Pose] | None = None  # type: ignore[assignment]

    @classmethod
    def of(cls, result: LibraryResult) -> Result:
        matrices = {name: np.array(getattr(result, name)).tolist() for name in cls.__annotations__}
        return cls(**vars(result) | matrices)


class Turn(Schema):
    """How to turn the table to reach the next view."""

    degrees: float
    direction: Literal["clockwise", "counter-clockwise"]
    """Seen from above."""


class Frame(Schema):
    """A frame that was kept."""

    digest: str
    """Equal for equal uploads."""
    width: int
    height: int
    """Of the upload once it is turned upright. The kept copy may be smaller."""
    place: Position | None = None
    quality: FrameQuality = FrameQuality.OK
    box: Box | None = None


class Answer(Schema):
    """Where a recognition stands."""

    id: str
    done: bool
    result: Result | None
    """Null before the first view."""
    next_view: Position | None
    """Where to look next. Null once done, and after a later frame without `azimuth`."""
    turn: Turn | None
    """The same move, from the last view. Null before the first view, and with `next_view`."""
    next_pose: Pose | None = None
    """The next `world_from_camera`, in place of `next_view` where poses are given."""
    frames: list[Frame] = []
    """Empty without `explain` or `log`."""
    heated: list[int] = []
    """The views, counted from 1, that have a heat map. Needs `explain`."""
    log_entry: int | None = None
    """The verdict's number in the log, if it is there."""
    on_table: str | None = None
    """What a virtual turntable really holds. Null until the verdict."""


class SceneAnswer(Schema):
    """What has been found in a scene."""

    id: str
    done: bool
    """No more frames will add to it. A frame without a pose is done at once."""
    results: list[Result]
    """One for each object so far, undecided ones included, in a stable order."""
    counts: dict[str, int]
    """Of those identified, by label."""
    next_pose: Pose | None
    """The best of `reachable`."""
    frames: list[Frame] = []
    log_entry: int | None = None


class Ring(Schema):
    """A circle around a difference, in the uploaded frame's pixels once it is turned upright."""

    x: float
    y: float
    radius: float


class Comparison(Schema):
    """The view that speaks most against one candidate."""

    label: str
    view: int
    """Counted from 1."""
    rings: list[Ring]
    """Empty if no view shows a local difference."""
    seen: str
    """A PNG data URL: the part as it was cut out, with the rings drawn."""
    enrolled: str
    """A PNG data URL: the candidate from the same side."""


class Outcome(Schema):
    """What the log keeps of a result."""

    status: Status
    label: str | None
    best_guess: str
    probability: float
    reason: str
    box: Box | None
    differences: tuple[Difference, ...]
    coverage: float | None
    anomaly_score: float | None = None


class Review(Schema):
    """A person's word on a verdict."""

    label: str | None
    """What the part really was. Null for a stranger, or for a faulty part."""
    taught: list[str] = []
    """The names under which its frames were added to that part's photos."""
    notices: list[str] = []


class Entry(Schema):
    """One verdict in the log."""

    number: int
    time: datetime
    job: Job
    results: list[Outcome]
    frames: list[Frame]
    taken_back: bool
    review: Review | None = None


class Lesson(Schema):
    """What is said of the files that teach an object."""

    label: NewLabel
    replace: bool = False
    extend: bool = False
    """Keep what the label has, and add these files."""
    units: Literal["mm", "cm", "m", "in", "ft"] | None = None
    """Of a CAD file that states none."""


class Taught(Schema):
    label: str
    photos: int
    """How many were used; 0 for a CAD file."""
    notices: list[str] = []
    """What the teacher should know, such as a photo that was left out, or a guessed unit."""


class Part(Schema):
    """What an object was taught from."""

    label: str
    mesh: bool
    photos: list[str]
    """Their names."""


class About(Schema):
    labels: list[str]
    max_views: int
    turntable: bool
    """Whether each recognition has a virtual turntable."""
    jobs: list[Job]
    """What the page offers."""
    editable: bool
    lesson_bytes: int
    """The most that the files of one lesson may have together."""
    edition: int
    """Rises with each edit, here or to the file."""
    started: str
    """Differs each time that the server is started."""


class Problem(Schema):
    error: str
    """The cause and the fix."""
    code: str | None = None
    """A word to branch on, for some causes, such as `unreadable` or a fault to be refused."""
