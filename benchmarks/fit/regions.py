"""Regions of real photos, each with the mesh that it shows, if any."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from benchmarks import sets
from benchmarks.sets.form import Trial, evenly
from nextview.detection.several import all_parts
from nextview.detection.single import MARGIN, parts_in, read_part, showing
from nextview.features.surface import read
from nextview.imaging.frame import Frame

_FULL_FRAMES = {"cad/mustard": 4, "cad/t-less": 8, "trays/tabletop": 2, "trays/bolts-washers": 1}
_ONE_THING = (
    *("sorting/cartons", "sorting/circuit-boards", "sorting/household", "screws"),
    *("inspection/toothbrush", "inspection/cookie", "inspection/juice-bottle"),
    "inspection/hex-nut",
)
_PHOTOS, _REGIONS = 10, 16


class Shown(NamedTuple):
    origin: str
    frame: Frame
    """As if the region were all that is in it."""
    label: str | None


def parts(scene: str) -> Iterator[Shown]:
    """Where the truth has a box, the part is looked for there."""
    for trial in sets.load(scene)[0].trials:
        for frame in _frames(trial):
            for part in trial.parts:
                canvas = frame.canvas
                if part.box is None:
                    region = next(iter(parts_in(frame)), None)
                else:
                    window = canvas.window(part.box, MARGIN)
                    region = read_part(canvas, read(canvas, window, is_alone=False))
                if region:
                    yield Shown(trial.origin, showing(frame, region), part.label)


def other_things() -> Iterator[Shown]:
    """Whatever the search takes for a part: furniture, groceries, screws and bare corners."""
    for scene, count in (_FULL_FRAMES | dict.fromkeys(_ONE_THING, _PHOTOS)).items():
        for trial in evenly(sets.load(scene)[0].trials, count):
            (frame,) = _frames(trial)
            is_full = scene in _FULL_FRAMES
            found = all_parts(frame, lambda _: False) if is_full else parts_in(frame)
            for region in islice(found, _REGIONS):
                if not any(part.box and region.covers(part.box) for part in trial.parts):
                    yield Shown(trial.origin, showing(frame, region), None)


def _frames(trial: Trial) -> list[Frame]:
    return [Frame(file, camera=trial.camera) for file in trial.files]
