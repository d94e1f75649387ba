"""The parts of the benchmarks, by name."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial

from benchmarks import (
    cameras,
    clutter,
    features,
    photos,
    risk,
    robot,
    scene_section,
    scenes,
    segmentation,
)
from benchmarks.accuracy import NotRun
from benchmarks.speed import section as speed
from benchmarks.speed.timing import one_thread

PARTS: dict[str, Callable[[argparse.Namespace], Iterable[object]]] = {
    **{name: partial(scene_section.measure, name) for name in scenes.names()},
    **photos.PARTS,
    **clutter.PARTS,
    **robot.PARTS,
    **speed.PARTS,
    "risk": risk.measure,
    "features": features.measure,
    "segmentation": segmentation.measure,
    "cameras": cameras.measure,
}
SECTIONS = {
    "photos": [*photos.PARTS, *clutter.PARTS],
    "robot": list(robot.PARTS),
    "accuracy": scenes.names(),
    "uneven": ["uneven-lamp", "uneven-steps"],
    "speed": list(speed.PARTS),
}


def measure(name: str, args: argparse.Namespace) -> list[object]:
    start = time.perf_counter()
    try:
        with one_thread():
            found = list(PARTS[name](args))
    except scenes.MissingDataError as error:
        found = [NotRun(name, str(error))]
    print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)
    return found
