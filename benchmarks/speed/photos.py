"""The speed of models from photos."""

from __future__ import annotations

import io
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from PIL import Image

import nextview
from benchmarks import accuracy, scenes
from benchmarks.peers.paper import PaperModel, PaperRecognizer
from benchmarks.scenes import coil, procedural
from benchmarks.scenes import variants as variant_scenes
from benchmarks.scenes.disturb import disturb
from benchmarks.speed.rows import Limit, Race, Timing
from benchmarks.speed.timing import (
    EPISODES,
    PASS,
    best_of,
    one_pass,
    timed,
    view_times,
)
from nextview.imaging.cutout import cut_out
from nextview.rigs.rig import Rig
from nextview.rigs.virtual import VirtualRig


class _MaskingRig:
    """Gives each frame with its mask, which is made off the clock."""

    def __init__(self, make_rig: Callable[[], Rig]) -> None:
        self._rig = make_rig()
        self.move = self._rig.move

    def grab(self) -> np.ndarray:
        return _with_mask(self._rig.grab())


def ring(args: Namespace) -> Iterator[Race | Timing]:
    scene = scenes.get("ring-30")
    photos, episodes = scene.sources(), _episodes(scene, args)
    model, work = nextview.enroll(photos, progress=False), "One view of `ring-30`"
    ours = view_times(accuracy.product(model, scene), episodes).total
    plain = PaperModel(photos, framed=True)
    theirs = view_times(lambda e, _: PaperRecognizer(plain, e.reachable), episodes).total
    yield Race(work, ours, "Paper, which does not segment", theirs, 2)
    yield Race(work, ours, PASS, one_pass(), 100)

    photos = [replace(photo, image=_with_mask(photo.image)) for photo in photos]
    episodes = [replace(e, rig=partial(_MaskingRig, e.rig)) for e in episodes]
    ours = view_times(
        accuracy.product(nextview.enroll(photos, progress=False), scene), episodes
    ).total
    masked = PaperModel(photos, framed=True)
    theirs = view_times(lambda e, _: PaperRecognizer(masked, e.reachable), episodes).total
    yield Race(f"{work}, given its mask", ours, "Paper, given the same", theirs, None)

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
    yield Race("One view of `twins`, from a fresh model", ours, PASS, one_pass(), 30)


def variants(args: Namespace) -> Iterator[Limit | Timing]:
    seconds = {}
    for count in 4, 40, 50:
        scene = variant_scenes.scene("obj45", count)
        model, labels = accuracy.enroll(scene), []

        def note(
            episode: scenes.Episode, _: object, result: nextview.Result, labels=labels
        ) -> None:
            if result.done:
                labels.append(result.label and result.label == episode.label)

        seconds[count] = view_times(
            accuracy.product(model, scene), _episodes(scene, args), note
        ).total
        named = f"{labels.count(True)} of {len(labels)} right, {labels.count(False)} wrong"
        yield Timing(f"One view among {count} variants ({named})", seconds[count])
    yield Limit("One view among 40 variants, over one among 4", seconds[40] / seconds[4], 3)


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


def _with_mask(frame: np.ndarray) -> np.ndarray:
    alpha, cutout = np.zeros(frame.shape[:2], np.uint8), cut_out(frame)
    left, top, right, bottom = map(round, cutout.box)
    alpha[top:bottom, left:right] = cutout.rgba[..., 3]
    return np.dstack([frame, alpha])


def _episodes(scene: scenes.Scene, args: Namespace) -> list[scenes.Episode]:
    return scene.episodes(1 + (args.episodes or EPISODES), args.seed)
