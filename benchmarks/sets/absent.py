"""Models of one object, and frames of the sets that lack it. Any name is wrong."""

from __future__ import annotations

from collections.abc import Iterable

from benchmarks.sets import bricks, cad, sorting, trays
from benchmarks.sets.form import Setup, Trial, evenly

_FRAMES = 4
"""At most, of each set for each model. No two models meet the same frame."""


def load(others: Iterable[Setup]) -> list[Setup]:
    """The frames are taken from the trials of `others`."""
    frames: dict[str, dict[object, Trial]] = {}
    for trial in (trial for setup in others for trial in setup.trials):
        for file in trial.files:
            frames.setdefault(trial.origin, {})[file] = Trial([file], [], camera=trial.camera)
    screws, boards = trays.screws()[0].sources, sorting.load("circuit-boards")[0].sources
    models = [
        ("mustard", "cad/mustard", cad.load("mustard")[0].sources),
        ("brick 3003", "bricks/three-cameras", bricks.meshes(["3003"])),
        ("screw C", "trays", [photo for photo in screws if photo.label == "C"]),
        (
            "Arduino_Nano",
            "sorting/circuit-boards",
            [p for p in boards if p.label == "Arduino_Nano"],
        ),
    ]
    chosen = {
        origin: evenly([own[file] for file in sorted(own)], _FRAMES * len(models))
        for origin, own in sorted(frames.items())
    }
    setups = []
    for number, (name, home, sources) in enumerate(models):
        lacking = (own for origin, own in chosen.items() if origin != home)
        trials = [trial for own in lacking for trial in own[number :: len(models)]]
        setups.append(Setup(name, sources, trials, finds=True))
    return setups
