"""What a benchmark scene is: what to enroll, how episodes are drawn, and what to reach."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count as forever
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from nextview.geometry.view import View
from nextview.rigs.rig import Rig

DATA = Path(os.environ.get("NEXTVIEW_DATA", Path(__file__).resolve().parents[3] / "shared/data"))
CACHE = Path(os.environ.get("NEXTVIEW_BENCHMARK_CACHE", Path.home() / ".cache/nextview-benchmarks"))

Split = Literal["tune", "held-out"]


class MissingDataError(Exception):
    """A scene's public data set is not on this machine."""


@dataclass(frozen=True)
class Targets:
    """Rates are percentages, errors degrees. `None` sets no target."""

    right: float | None = None
    wrong: float | None = None
    views: float | None = None
    pose_median: float | None = None
    pose_p90: float | None = None
    strangers_named: float | None = None
    strangers_unknown: float | None = None
    strangers_views: float | None = None
    pose_held: float | None = None
    """The share of right answers whose interval holds the true azimuth."""
    planned_ratio: float | None = None
    """Planned views over random views."""


@dataclass(frozen=True, eq=False)
class Episode:
    """One object put on the table once."""

    label: str
    azimuth: float
    """The true `result.azimuth`: the side that faces the rig's zero."""
    first_view: View
    reachable: Sequence[View] | None
    """`None` leaves the recognizer's default."""
    rig: Callable[[], Rig]
    """Makes a fresh rig. The same moves give the same frames, so all systems meet one episode."""
    stranger: bool = False
    face: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """`Recognizer` options for this episode alone."""
    sources: Callable[[], Any] | None = None
    """What to enroll, if not the scene's own."""


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    objects: Sequence[str]
    """The labels of all objects that are shown, strangers too."""
    held_out: frozenset[str]
    """Those of `objects` that nothing is tuned on."""
    sources: Callable[[], Any]
    """Makes the first argument of `nextview.enroll`."""
    place: Callable[[str, np.random.Generator], Episode]
    """Draws an episode of one object. Cheap: frames are made when they are grabbed."""
    targets: Targets
    options: Mapping[str, Any] = field(default_factory=dict)
    """`Recognizer` options that describe the rig."""
    enroll_options: Mapping[str, Any] = field(default_factory=dict)
    framed: bool = False
    """Whether its photos come centered and scaled, so that the peers need not segment them."""
    posed: bool = True
    """Whether the true azimuths are known."""
    count: int | None = None
    """Of episodes, if they cost too much to run as many as the targets call for."""

    def split_of(self, label: str) -> Split:
        return "held-out" if label in self.held_out else "tune"

    def episodes(self, count: int, seed: int = 0, split: Split | None = None) -> list[Episode]:
        """The first `count` of an endless shuffled stream, of which a split takes its share."""
        if split and all(self.split_of(label) != split for label in self.objects):
            raise ValueError(f"{self.name} has no {split} objects.")
        turns = (
            (index, label)
            for index, label in enumerate(self._shuffled(seed))
            if split in (None, self.split_of(label))
        )
        return [
            self.place(label, np.random.default_rng([seed, 1, index]))
            for index, label in islice(turns, count)
        ]

    def showing(self, labels: Sequence[str]) -> Scene:
        return replace(self, objects=labels)

    def only(self, known: Sequence[str], strangers: Sequence[str] = ()) -> Scene:
        """The same set-up with just these objects enrolled, and these shown too."""

        def sources() -> list[Any]:
            return [source for source in self.sources() if source.label in known]

        def place(label: str, rng: np.random.Generator) -> Episode:
            return replace(self.place(label, rng), stranger=label not in known)

        return replace(self, objects=[*known, *strangers], sources=sources, place=place)

    def _shuffled(self, seed: int) -> Iterator[str]:
        for lap in forever():
            for index in np.random.default_rng([seed, 0, lap]).permutation(len(self.objects)):
                yield self.objects[index]


def rng_for(*names: object) -> np.random.Generator:
    """A generator that depends on `names` alone, on every machine."""
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def pick(names: Sequence[str], count: int, purpose: str) -> frozenset[str]:
    """A fixed, arbitrary choice of `count` names."""
    return frozenset(sorted(names, key=lambda name: rng_for(purpose, name).random())[:count])


def held_out_half(names: Sequence[str]) -> frozenset[str]:
    return pick(names, len(names) // 2, "held-out")


def held_out_third(names: Sequence[str]) -> frozenset[str]:
    return pick(names, -(-len(names) // 3), "held-out")


def data_folder(name: str) -> Path:
    if not (DATA / name).is_dir():
        raise MissingDataError(f"{DATA / name} is missing. Set NEXTVIEW_DATA to its parent folder.")
    return DATA / name


def cached_array(name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
    """A read-only array that is made once and then mapped from the cache folder."""
    path = CACHE / f"{name}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.npy")
        np.save(draft, make())
        draft.replace(path)
    return np.asarray(np.load(path, mmap_mode="r"))
