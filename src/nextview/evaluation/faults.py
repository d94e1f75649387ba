"""How well inspection parts good parts from faulty ones."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nextview.errors import SourceError
from nextview.evaluation.fault_findings import BestLimit, FaultFindings, Inspected
from nextview.evaluation.scores import share
from nextview.geometry.view import View
from nextview.imaging.read import read_background
from nextview.model.intake import frame_of, photo_name
from nextview.recognition.recognizer import Recognizer
from nextview.sources.discover import Sources, find_subjects
from nextview.sources.subject import Photo

if TYPE_CHECKING:
    from nextview.model import Model


class FaultEvaluation(FaultFindings):
    def plot(self, path: str | os.PathLike[str]) -> None:
        """Save both kinds' scores, beside the limit and the best one."""
        from nextview.evaluation.plot import plot_faults

        plot_faults(self, path)


def evaluate_faults(
    model: Model,
    good: Sources,
    faulty: Sources,
    jobs: int | None,
    progress: Callable[[int, int], None] | None,
    options: Mapping[str, Any],
) -> FaultEvaluation:
    from joblib import Parallel, delayed

    options = {**options, "inspect": True, "background": read_background(options.get("background"))}
    sound, unsound, found = _parts_in(good), _parts_in(faulty), []
    tasks = (delayed(_inspected)(model, photos, options) for photos in sound + unsound)
    for part in Parallel(jobs or -1, prefer="threads", return_as="generator")(tasks):
        found.append(part)
        if progress:
            progress(len(found), len(sound) + len(unsound))
    return summed_up(found[: len(sound)], found[len(sound) :], options.get("anomaly_limit", 1.0))


def summed_up(
    good: Sequence[Inspected], faulty: Sequence[Inspected], limit: float
) -> FaultEvaluation:
    low, high = (
        np.array([np.inf if part.score is None else part.score for part in parts])
        for parts in (good, faulty)
    )
    return FaultEvaluation(
        limit=limit,
        passed=share(part.passed for part in good),
        caught=share(not part.passed for part in faulty),
        auroc=float(np.mean(low[:, None] < high) + np.mean(low[:, None] == high) / 2),
        best=_best_limit(*(np.array([_needs(p, limit) for p in each]) for each in (good, faulty))),
        good=tuple(good),
        faulty=tuple(faulty),
        warnings=tuple(_warnings(good, faulty, limit)),
    )


def _parts_in(sources: Sources) -> list[list[Photo]]:
    parts: dict[object, list[Photo]] = defaultdict(list)
    for subject in find_subjects(sources, angles_matter=False):
        if not (photos := list(subject.photos())):
            raise SourceError(f"{subject.origin}: holds no photos to inspect. Give some.")
        for photo in photos:
            parts[photo if photo.run is None else (photo.label, photo.run)].append(photo)
    return list(parts.values())


def _inspected(model: Model, photos: Sequence[Photo], options: Mapping[str, Any]) -> Inspected:
    recognizer, first = Recognizer(model, **options), photos[0]
    recognizer.max_views = len(photos)
    for photo in photos:
        view = photo.view
        if view and photo.run is None:  # Its azimuth is the object's, which a rig would not know.
            view = View(0, view.elevation, view.roll)
        if (result := recognizer.observe(photo.image, view, mask=photo.mask)).done:
            break
    is_enrolled = model.has_seen(frame_of(first, options["background"]))
    return Inspected(photo_name(first), result.anomaly_score, result.label is not None, is_enrolled)


def _needs(part: Inspected, limit: float) -> float:
    """The limit from which it would pass. None helps a part that fails for another cause."""
    if part.score is None or (not part.passed and part.score <= limit):
        return 0.0 if part.passed else np.inf
    return part.score


def _best_limit(good: np.ndarray, faulty: np.ndarray) -> BestLimit | None:
    scores = np.unique([each for each in (*good, *faulty) if 0 < each < np.inf])
    between = np.sqrt(scores[:-1] * scores[1:])
    limits = np.array([float(f"{each:.3g}") for each in (*between, *(1.1 * scores[-1:]))])
    sums = np.mean(good <= limits[:, None], axis=1) + np.mean(faulty > limits[:, None], axis=1)
    if sums.max(initial=0) <= 1:
        return None
    limit = float(limits[sums.argmax()])
    return BestLimit(limit, share((good <= limit).tolist()), share((faulty > limit).tolist()))


def _warnings(
    good: Sequence[Inspected], faulty: Sequence[Inspected], limit: float
) -> Iterator[str]:
    if count := sum(part.is_enrolled for part in (*good, *faulty)):
        yield f"{count} of the photos are enrolled ones. Test on photos that were taken separately."
    for kind, parts in ("good", good), ("faulty", faulty):
        if count := sum(_needs(part, limit) == np.inf for part in parts):
            yield (
                f"{count} of the {len(parts)} {kind} parts failed for another cause than their "
                "score, such as not being recognized. No limit changes that."
            )
