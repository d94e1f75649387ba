"""The speed of models from meshes, and of reading sources."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

import nextview
from benchmarks.scenes import procedural
from benchmarks.sets import bricks, clutter
from benchmarks.speed.rows import Limit, Race, Timing
from benchmarks.speed.timing import (
    PASS,
    in_fresh_process,
    one_pass,
    peak_megabytes,
    timed,
)
from nextview.evaluation.poses import predicted
from nextview.render.mesh import Mesh
from nextview.render.primitives import turned
from nextview.rigs.virtual import VirtualRig

_TRAY = 8, 5


def real_photos(_: Namespace) -> Iterator[Race]:
    drops = bricks.three_cameras()[0]
    nextview.enroll(drops.sources[0], progress=False)  # Loads compiled code.
    model, seconds = timed(drops.enroll)
    yield Race("Enrolling one mesh", seconds / len(drops.sources), PASS, one_pass(), 1 / 60)
    shown = [path for drop in drops.trials[::10] for path in drop.files]
    nextview.Recognizer(model).observe(shown[0])
    seconds = timed(lambda: [nextview.Recognizer(model).observe(path) for path in shown])[1]
    yield Race("One photo of `three-cameras`", seconds / len(shown), PASS, one_pass(), 1 / 3)
    model = clutter.load(1)[0].enroll()
    first, *shots = clutter.data_set().shots[::30]
    predicted(model, [first])
    seconds = timed(lambda: [predicted(model, [shot]) for shot in shots])[1]
    yield Race("One frame of `clutter-1`", seconds / len(shots), PASS, one_pass(), 1 / 20)


def sources(_: Namespace) -> Iterator[Timing]:
    mesh = procedural.solid(3)
    with TemporaryDirectory() as folder:
        video, stl = Path(folder, "turn.mp4"), _saved(mesh, Path(folder, "part.stl"))
        rig = VirtualRig(mesh, size=480, field=procedural.FIELD)
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 30, (480, 480))
        for azimuth in np.linspace(0, 400, 300):
            rig.move(nextview.View(azimuth))
            writer.write(rig.grab())
        writer.release()
        yield Timing("Enrolling a video of 300 frames, 480 px", timed(nextview.enroll, video)[1])
        model, seconds = timed(nextview.enroll, stl)
        yield Timing(f"Enrolling an STL part with {len(model.faces)} resting faces", seconds)
        _saved(_knobbly_ring(1000, 500), stl)
        yield Timing("Enrolling an STL of a million triangles", timed(nextview.enroll, stl)[1])


def many_meshes(args: Namespace) -> Iterator[Limit | Timing]:
    """The bricks of `three-cameras`, alone and among made-up parts."""
    model, count = bricks.three_cameras()[0].enroll(), min(args.objects, 1000)
    labels = list(model.labels)
    with TemporaryDirectory() as folder:
        few, many = Path(folder, "few"), Path(folder, "many")
        model.save(few)
        numbers = range(count - len(labels))
        model.add([_saved(procedural.solid(n), Path(folder, f"s{n}.stl")) for n in numbers])
        model.save(many)
        (small, _), (large, peak) = (in_fresh_process(_one_photo, path) for path in (few, many))
    yield Timing(f"One photo among {count:,} meshes", large)
    yield Limit(f"One photo among {count:,} meshes, over one among {len(labels)}", large / small, 2)
    yield Limit(f"Peak MB, recognizing among {count:,} meshes", peak, 2000)


def tray(_: Namespace) -> Iterator[Timing]:
    kinds, rng = [procedural.solid(n) for n in range(4)], np.random.default_rng(0)
    places = (np.indices(_TRAY).reshape(2, -1).T - np.subtract(_TRAY, 1) / 2) * procedural.FIELD
    parts = [
        turned(kinds[n % 4], rng.uniform(0, 360)).shifted(y, x) for n, (x, y) in enumerate(places)
    ]
    rig = VirtualRig(Mesh.join(parts), size=1600, field=1.1 * _TRAY[0] * procedural.FIELD)
    rig.move(nextview.View(0, 65))
    with TemporaryDirectory() as folder:
        files = [_saved(mesh, Path(folder, f"s{n}.stl")) for n, mesh in enumerate(kinds)]
        model = nextview.enroll(files, progress=False)
    nextview.Recognizer(model).observe(VirtualRig(kinds[0], field=procedural.FIELD).grab())
    found, seconds = timed(nextview.Scene(model).observe, rig.grab())
    named = sum(result.label is not None for result in found)
    yield Timing(f"A frame of {len(parts)} parts ({len(found)} found, {named} named)", seconds)


def _one_photo(path: Path) -> tuple[float, float]:
    """The mean seconds, and the peak megabytes."""
    model = nextview.load(path)
    first, *shown = (
        photo for drop in bricks.three_cameras()[0].trials[::10] for photo in drop.files
    )
    nextview.Recognizer(model).observe(first)
    seconds = timed(lambda: [nextview.Recognizer(model).observe(photo) for photo in shown])[1]
    return seconds / len(shown), peak_megabytes()


def _saved(mesh: Any, path: Path) -> Path:
    import trimesh

    faces = mesh.triangles if isinstance(mesh, Mesh) else mesh.faces
    trimesh.Trimesh(mesh.vertices, faces, process=False).export(path)
    return path


def _knobbly_ring(around: int, across: int) -> Any:
    """Like a scan, it has no flat part."""
    import trimesh

    ring = trimesh.creation.torus(30, 12, major_sections=around, minor_sections=across)
    ring.vertices += 2 * np.sin(ring.vertices[:, [1, 2, 0]] / (3, 4, 5) + 1)
    return ring
