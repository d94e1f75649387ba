"""The parts of the speed section. Each yields its rows as they are measured."""

from __future__ import annotations

import io
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

import nextview
from benchmarks import accuracy, scenes, speed_particles
from benchmarks.peers import dino
from benchmarks.peers.common import square
from benchmarks.peers.paper import PaperModel, PaperRecognizer
from benchmarks.photos import drops, from_cad
from benchmarks.scenes import coil, procedural
from benchmarks.scenes.disturb import disturb
from benchmarks.scenes.scene import data_folder
from benchmarks.speed import scale
from benchmarks.speed.rows import Limit, Race, Timing
from benchmarks.speed.timing import best_of, in_fresh_process, timed, view_times
from nextview.evaluation.bop import DataSet
from nextview.evaluation.poses import predicted
from nextview.imaging.cutout import cut_out
from nextview.rigs.virtual import VirtualRig

EPISODES = 1000
_DINO = "DINO, its network alone"


class _SegmentingPaper(PaperRecognizer):
    def observe(self, image: np.ndarray, /, *, at: nextview.View) -> nextview.Result:
        return super().observe(cut_out(image).rgba, at=at)


def ring(args: Namespace) -> Iterator[Race | Timing]:
    scene = scenes.get("ring-30")
    photos, episodes = scene.sources(), _episodes(scene, args)
    model, work = nextview.enroll(photos, progress=False), "One view of `ring-30`"
    ours = view_times(accuracy.product(model, scene), episodes).total
    plain = PaperModel(photos, framed=True)
    theirs = view_times(lambda e, _: PaperRecognizer(plain, e.reachable), episodes).total
    yield Race(work, ours, "Paper, which does not segment", theirs, 2)
    cut = PaperModel([replace(p, image=cut_out(p.image).rgba) for p in photos], framed=True)
    theirs = view_times(lambda e, _: _SegmentingPaper(cut, e.reachable), episodes).total
    yield Race(work, ours, "Paper behind nextview's `cut_out`", theirs, None)
    yield Race(work, ours, _DINO, _dino_view(), 100)

    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "ring.nextview"))
        photo = data_folder("coil-100") / "obj14__45.png"
        ours = _process_time(folder, "-m", "nextview", "identify", path, photo)
        theirs = _process_time(folder, "-c", "import numpy, cv2")
    yield Race("`nextview identify`, whole process", ours, "`import numpy, cv2`", theirs, 1 / 8)

    tests = [
        nextview.Photo(coil.photo(label, azimuth), label, nextview.View(azimuth))
        for label in coil.LABELS
        for azimuth in range(5, 360, 10)
    ]
    yield Timing(
        "`evaluate`, 500 episodes of 100 objects", timed(nextview.evaluate, model, tests)[1]
    )
    yield Timing("`analyze` for the report, 100 objects", timed(nextview.analyze, model)[1])


def twins(args: Namespace) -> Iterator[Race]:
    scene = scenes.get("twins")
    photos = scene.sources()
    nextview.enroll(photos[:72], progress=False)  # Loads compiled code.
    model, ours = timed(nextview.enroll, photos, progress=False)
    PaperModel(photos[:72], framed=True)  # Imports scikit-learn.
    theirs = timed(PaperModel, photos, framed=True)[1]
    yield Race(f"Enrolling {len(photos):,} photos", ours, "Paper with scikit-learn", theirs, 3)
    ours = view_times(accuracy.product(model, scene), _episodes(scene, args)).total
    yield Race("One view of `twins`, from a fresh model", ours, _DINO, _dino_view(), 30)


def particles(_: Namespace) -> Iterator[Race]:
    ours, theirs = speed_particles.measure()
    yield Race(
        "One fusion step, 43,400 particles", ours / 1000, "`particles` 0.4", theirs / 1000, 4
    )


def large_frames(_: Namespace) -> Iterator[Race | Timing]:
    model = nextview.enroll(procedural.scene(10, size=256).sources(), progress=False)
    rig = VirtualRig(procedural.solid(3), azimuth=44, size=1000, field=procedural.FIELD, noise=0)
    wide = np.pad(cv2.resize(rig.grab(), (3000, 3000)), ((0, 0), (500, 500), (0, 0)), "edge")
    frame, jpeg = disturb(wide, np.random.default_rng(0)), io.BytesIO()
    Image.fromarray(frame).save(jpeg, "JPEG", quality=92)

    def view(image: np.ndarray | bytes) -> None:
        recognizer = nextview.Recognizer(model)
        if recognizer.observe(image, at=rig.view).best_guess != "solid-3":
            raise AssertionError("The large frame was not recognized, so its time means nothing.")
        recognizer.next_view()

    ours, theirs = best_of(9, view, jpeg.getvalue()), best_of(9, lambda: Image.open(jpeg).load())
    yield Race("One view from a 12-megapixel JPEG", ours, "Decoding it with Pillow", theirs, 1)
    yield Timing("One view from a 12-megapixel array", best_of(9, view, frame))


def sources(_: Namespace) -> Iterator[Timing]:
    import trimesh

    mesh = procedural.solid(3)
    with TemporaryDirectory() as folder:
        video, stl = Path(folder, "turn.mp4"), Path(folder, "part.stl")
        trimesh.Trimesh(mesh.vertices, mesh.triangles).export(stl)
        rig = VirtualRig(mesh, size=480, field=procedural.FIELD)
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 30, (480, 480))
        for azimuth in np.linspace(0, 400, 300):
            rig.move(nextview.View(azimuth))
            writer.write(rig.grab())
        writer.release()
        yield Timing("Enrolling a video of 300 frames, 480 px", timed(nextview.enroll, video)[1])
        model, seconds = timed(nextview.enroll, stl)
        yield Timing(f"Enrolling an STL part with {len(model.faces)} resting faces", seconds)


def meshes(_: Namespace) -> Iterator[Race]:
    showings = drops()
    labels, one_pass = {drop.label for drop in showings}, "One pass of DINO"
    from_cad(sorted(labels)[:1])  # Loads compiled code.
    model, seconds = timed(from_cad, labels)
    yield Race("Enrolling one mesh", seconds / len(labels), one_pass, _dino_view(), 1 / 60)
    shown = [path for drop in showings[::10] for path in drop.photos]
    nextview.Recognizer(model).observe(shown[0])
    seconds = timed(lambda: [nextview.Recognizer(model).observe(path) for path in shown])[1]
    yield Race("One photo of `three-cameras`", seconds / len(shown), one_pass, _dino_view(), 1 / 3)
    data = DataSet(data_folder("lm-o"))
    model = nextview.enroll(data.folder / "models", units="mm", progress=False)
    first, *shots = data.shots[::30]
    predicted(model, [first])
    seconds = timed(lambda: [predicted(model, [shot]) for shot in shots])[1]
    yield Race("One frame of `clutter-1`", seconds / len(shots), one_pass, _dino_view(), 1 / 20)


def growth(args: Namespace) -> Iterator[Race | Limit | Timing | scale.Recognition]:
    most = min(args.objects, 1000)
    few, found = most // 10, {}
    with TemporaryDirectory() as folder:
        for count in dict.fromkeys((10, few, most + 1)):
            path = Path(folder, f"{count}.nextview")
            found[count] = in_fresh_process(scale.enrollment, count, path)
            yield Timing(f"Enrolling {count:,} objects × 36 views", found[count].enroll)
            if count != few:
                yield _recognition(path, args)
    small, large = found[few], found[most + 1]
    yield Race(f"Adding one object to {most:,}", large.add, "Enrolling all", large.enroll, 50)
    yield Limit(
        f"Enrollment time, {most + 1:,} objects over {few}", large.enroll / small.enroll, 12
    )
    yield Limit(f"Peak MB, enrolling {few} objects", small.peak, None)
    yield Limit(f"Peak MB, enrolling {most + 1:,} objects", large.peak, None)
    pixels = (most + 1) * 36 * 3 * procedural.SIZE**2 / 1e6
    yield Limit(f"MB of pixels read for those {most + 1:,}", pixels, None)


def many_objects(args: Namespace) -> Iterator[Race | Limit | scale.Recognition]:
    found = _recognition(in_fresh_process(scale.kept_model, args.objects), args)
    yield found
    yield Race(f"One view with {args.objects:,} objects", found.view.total, _DINO, _dino_view(), 10)
    yield Limit(f"Peak MB, recognizing among {args.objects:,} objects", found.peak, 2000)


PARTS: dict[str, Callable[[Namespace], Iterator[object]]] = {
    "speed-ring": ring,
    "speed-twins": twins,
    "speed-particles": particles,
    "speed-frames": large_frames,
    "speed-sources": sources,
    "speed-meshes": meshes,
    "speed-growth": growth,
    "speed-many": many_objects,
}


def _episodes(scene: scenes.Scene, args: Namespace) -> list[scenes.Episode]:
    return scene.episodes(1 + (args.episodes or EPISODES), args.seed)


def _recognition(path: Path, args: Namespace) -> scale.Recognition:
    count, copy = max(args.episodes or EPISODES, 2), path.with_suffix(".copy")
    return in_fresh_process(scale.recognition, path, count, args.seed, copy)


@cache
def _dino_view() -> float | None:
    """Its search would come on top, and grow with the model."""
    frame = np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8)
    if not dino.is_installed():
        return None
    return best_of(12, lambda: dino.embed(square(frame, dino.SIDE, framed=True)[None]))


def _process_time(folder: str, *arguments: object) -> float:
    """The best of some runs, of which the first writes the bytecode, as an installer would."""
    import resource  # Windows lacks it, and runs the other parts.

    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
    totals = []
    for run in range(6):
        if run:
            done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True)
            if done.returncode not in (0, 3):  # 3 asks for another view.
                raise RuntimeError(done.stderr.decode() or done.stdout.decode())
        totals.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    return float(np.diff(totals).min())
