"""The parts of the speed section. Each yields its rows as they are measured."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator

from benchmarks import speed_particles
from benchmarks.speed import growth, interfaces, meshes, photos
from benchmarks.speed.rows import Race


def particles(_: Namespace) -> Iterator[Race]:
    ours, theirs = speed_particles.measure()
    yield Race(
        "One fusion step, 43,400 particles", ours / 1000, "`particles` 0.4", theirs / 1000, 4
    )


PARTS: dict[str, Callable[[Namespace], Iterator[object]]] = {
    "speed-ring": photos.ring,
    "speed-twins": photos.twins,
    "speed-variants": photos.variants,
    "speed-frames": photos.large_frames,
    "speed-particles": particles,
    "speed-command": interfaces.command_line,
    "speed-http": interfaces.http,
    "speed-sources": meshes.sources,
    "speed-meshes": meshes.real_photos,
    "speed-many-meshes": meshes.many_meshes,
    "speed-tray": meshes.tray,
    "speed-growth": growth.growth,
    "speed-many": growth.many_objects,
}
