"""The form that every real set is loaded into: what to enroll, and what to show."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import nextview
from benchmarks.scenes.scene import DATA, pick

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class Part:
    """A true object in a trial."""

    label: str
    box: Box | None = None
    """In the last photo. `None` if the photos are of this part alone."""
    is_stranger: bool = False
    is_faulty: bool = False
    is_taught: bool = False
    """Whether its crop from this very photo was enrolled, so that it is no test."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Photos that are shown together, for one verdict on each part."""

    files: Sequence[Path]
    parts: Sequence[Part]
    """Empty if the photos show nothing that is enrolled."""
    held_out: bool | None = None
    """`None` in a set that is held out whole or not at all."""
    camera: nextview.Intrinsics | None = None
    poses: Sequence[np.ndarray] | None = None
    """Each photo's world_from_camera."""
    has_unboxed: bool = False
    """Whether the photo may show enrolled parts besides `parts`."""

    @property
    def names(self) -> list[str]:
        """The files, alike on every machine."""
        return [file.relative_to(DATA).as_posix() for file in self.files]

    @property
    def origin(self) -> str:
        """The photos' data set, such as `sorting/cartons` or `lm-o`. Scenes may share one."""
        top, *rest = self.names[0].split("/")
        return "/".join({"sets": rest[:2], "bricks": [top, rest[0]]}.get(top, [top]))


@dataclass(frozen=True, eq=False)
class Setup:
    """One model, and the trials that it meets."""

    name: str
    """Tells it from its scene's other models."""
    sources: Sequence[Path | nextview.Photo]
    trials: Sequence[Trial]
    finds: bool = False
    """Whether frames go to a `Scene`, and not to a `Recognizer`."""
    options: Mapping[str, Any] = field(default_factory=dict)

    def enroll(self) -> nextview.Model:
        return nextview.enroll(list(self.sources), progress=False)

    def show(self, model: nextview.Model, trial: Trial, **options: Any) -> list[nextview.Result]:
        """The results after all of the trial's photos, as with fixed cameras."""
        kind = nextview.Scene if self.finds else nextview.Recognizer
        views = len(trial.files)
        observer = kind(model, intrinsics=trial.camera, max_views=views, **self.options, **options)
        for file, pose in zip(trial.files, trial.poses or [None] * views, strict=True):
            found = observer.observe(file, at=pose)
        return found if self.finds else [found]


def set_aside(names: Sequence[str]) -> frozenset[str]:
    return pick(names, len(names) // 3, "set-aside")


def evenly(items: Sequence[Item], count: int) -> list[Item]:
    """The middles of `count` equal stretches, or all items if there are no more."""
    count = min(count, len(items))
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]


def labeled(files: Iterable[Path]) -> list[nextview.Photo]:
    """Each is of the object that its folder is named after."""
    return [nextview.Photo(file, file.parent.name) for file in sorted(files)]


def one_by_one(folder: Path, part: Part, *, is_split: bool = False) -> list[Trial]:
    """A trial for each photo. With `is_split`, a third of them are held out."""
    names = sorted(path.name for path in folder.iterdir())
    aside = set_aside(names)
    return [Trial([folder / name], [part], name in aside if is_split else None) for name in names]
