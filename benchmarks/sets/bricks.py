"""Toy bricks on three rigs, known from their CAD files or from photos."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.scenes.scene import data_folder
from benchmarks.sets.form import Part, Setup, Trial, labeled, one_by_one, set_aside
from benchmarks.sets.sorting import strangers_among

_CAMERAS = ("front", "back", "bottom")
_TAUGHT_DROPS, _FEWEST_DROPS = 3, 5


def meshes(labels: Iterable[str] | None = None) -> list[Path]:
    """Of these bricks, or of all."""
    files = {path.stem: path for path in data_folder("bricks/cad").glob("*.stl")}
    return [files[label] for label in sorted(files if labels is None else set(labels))]


def three_cameras() -> list[Setup]:
    """A third of the parts are held out. To a model of all other bricks, each is a stranger."""
    drops = _drops()
    trials = [
        Trial(files, [Part(label)], label in set_aside(list(drops)))
        for label, own in drops.items()
        for files in own
    ]
    strangers = [replace(t, parts=[replace(t.parts[0], is_stranger=True)]) for t in trials]
    others = [path for path in meshes() if path.stem not in drops]
    return [Setup("meshes", meshes(drops), trials), Setup("other meshes", others, strangers)]


def from_photos() -> list[Setup]:
    """The first drops are taught, and each photo of the later ones is shown alone."""
    drops = {label: own for label, own in _drops().items() if len(own) >= _FEWEST_DROPS}
    strangers, taught, trials = strangers_among(drops), [], []
    for label, own in drops.items():
        part = Part(label, is_stranger=label in strangers)
        if not part.is_stranger:
            taught += labeled(file for files in own[:_TAUGHT_DROPS] for file in files)
        trials += [Trial([file], [part]) for files in own[_TAUGHT_DROPS:] for file in files]
    return [Setup("photos", taught, trials)]


def belt() -> list[Setup]:
    return _from_cad("belt", ["3004", "3022", "3070a", "4070", "6541"])


def overhead() -> list[Setup]:
    return _from_cad("overhead", ["41770"])


def unordered() -> list[Setup]:
    trials = _singles("belt")
    return [Setup("photos", labeled(trial.files[0] for trial in trials[::2]), trials[1::2])]


def _from_cad(rig: str, rivals: Sequence[str]) -> list[Setup]:
    trials = _singles(rig)
    return [Setup("meshes", meshes([*rivals, *(t.parts[0].label for t in trials)]), trials)]


def _singles(rig: str) -> list[Trial]:
    folders = sorted(data_folder(f"bricks/{rig}").iterdir())
    return [each for own in folders for each in one_by_one(own, Part(own.name), is_split=True)]


def _drops() -> dict[str, list[list[Path]]]:
    """By label, the three photos of each drop."""
    return {
        folder.name: [
            [folder / f"{drop}_{camera}.jpg" for camera in _CAMERAS]
            for drop in sorted({path.name.split("_")[0] for path in folder.iterdir()})
        ]
        for folder in sorted(data_folder("bricks/three-cameras").iterdir())
    }
