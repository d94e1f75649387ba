"""Models of 10 to 10,000 procedural objects, at 36 views each."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import nextview
from benchmarks import accuracy
from benchmarks.scenes import Episode, procedural
from benchmarks.scenes import scene as storage
from benchmarks.speed.timing import ViewTimes, peak_megabytes, timed, view_times
from nextview.evaluation.scores import Estimate, share
from nextview.features.choice import DEFAULT, features_for
from nextview.imaging.cutout import cut_out
from nextview.sources.subject import Photo, Subject


@dataclass(frozen=True)
class Enrollment:
    """In seconds and megabytes. `add` puts the last object back into a model of the others."""

    enroll: float
    peak: float
    add: float


@dataclass(frozen=True)
class Recognition:
    """From a saved file, in seconds and megabytes. `load` includes loading the compiled code."""

    objects: int
    file: float
    load: float
    save: float
    view: ViewTimes
    peak: float
    """Of loading and recognizing, the interpreter and the renderer included."""
    episodes: int
    right: Estimate
    wrong: Estimate
    dropped_at_first: Estimate
    """The truth is not among the listed objects after the first view."""
    dropped_at_verdict: Estimate


def enrollment(count: int, path: Path) -> Enrollment:
    """Photos are rendered as enrollment asks for them, and that time is taken off."""
    rendering: list[float] = []

    def on_the_clock(subject: Subject) -> Subject:
        def photos() -> list[Photo]:
            taken, seconds = timed(lambda: list(subject.photos()))
            rendering.append(seconds)
            return taken

        return replace(subject, photos=photos)

    def net_of_rendering(work: Any, subjects: list[Subject]) -> tuple[Any, float]:
        rendering.clear()
        answer, seconds = timed(work, map(on_the_clock, subjects), progress=False)
        return answer, seconds - sum(rendering)

    subjects = procedural.scene(count).sources()
    nextview.enroll(subjects[:2], progress=False)  # Loads compiled code.
    model, enrolling = net_of_rendering(nextview.enroll, subjects)
    peak = peak_megabytes()
    model.save(path)
    model.remove(subjects[-1].label)
    return Enrollment(enrolling, peak, net_of_rendering(model.add, subjects[-1:])[1])


def recognition(path: Path, episodes: int, seed: int, copy: Path) -> Recognition:
    load = nextview.load  # The import is not part of the time.
    model, loading = timed(load, path)
    scene = procedural.scene(len(model.labels))
    first, last, labels = [], [], []

    def note(episode: Episode, recognizer: Any, result: nextview.Result) -> None:
        dropped = episode.label not in recognizer.belief.probabilities()
        if result.views == 1:
            first.append(dropped)
        if result.done:
            last.append(dropped)
            labels.append((result.label, episode.label))

    view = view_times(accuracy.product(model, scene), scene.episodes(episodes, seed), note)
    peak, saving = peak_megabytes(), timed(model.save, copy)[1]
    copy.unlink()
    return Recognition(
        objects=len(scene.objects),
        file=path.stat().st_size / 1e6,
        load=loading,
        save=saving,
        view=view,
        peak=peak,
        episodes=episodes,
        right=share(named == truth for named, truth in labels),
        wrong=share(named not in (None, truth) for named, truth in labels),
        dropped_at_first=share(first),
        dropped_at_verdict=share(last),
    )


def kept_model(count: int) -> Path:
    """The file of a model too costly to enroll in every run.

    After a change of features, loading the earlier file refits it, which spares the rendering.
    """
    stem = f"procedural-{count}"
    path = storage.CACHE / f"{stem}-{_features_version()}.nextview"
    if not path.exists():
        storage.CACHE.mkdir(parents=True, exist_ok=True)
        earlier = next(storage.CACHE.glob(f"{stem}-*.nextview"), None)
        if earlier:
            nextview.load(earlier).save(path)
            earlier.unlink()
        else:
            nextview.enroll(procedural.scene(count).sources()).save(path)
    return path


def _features_version() -> str:
    photo = next(iter(procedural.subject(0).photos()))
    vector = features_for(DEFAULT).vector(cut_out(photo.image).rgba)
    return hashlib.sha256(np.rint(100 * vector).astype(np.int32)).hexdigest()[:8]
