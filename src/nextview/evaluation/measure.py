"""`evaluate`: spread episodes over the cores, and sum them up."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nextview.evaluation.bop import is_bop
from nextview.evaluation.episodes import Played, Player, curve_views
from nextview.evaluation.faults import FaultEvaluation, evaluate_faults
from nextview.evaluation.findings import Findings, accuracy_curve, confusions, reliability
from nextview.evaluation.poses import PoseEvaluation, evaluate_poses
from nextview.evaluation.scores import PoseError, Scores
from nextview.recognition.options import require_whole
from nextview.recognition.recognizer import Recognizer
from nextview.sources.discover import Sources, find_subjects
from nextview.sources.subject import Subject

if TYPE_CHECKING:
    from nextview.model import Model

MAX_EPISODES = 1_000_000
_WORKER_START_SECONDS = 3.0
_BATCHES_PER_WORKER = 4

_Episode = tuple[Subject, int]


class Evaluation(Findings):
    def plot(self, path: str | os.PathLike[str]) -> None:
        """Save accuracy by views, the verdicts, the confused pairs and the reliability."""
        from nextview.evaluation.plot import plot_evaluation

        plot_evaluation(self, path)


def evaluate(
    model: Model,
    source: Sources,
    *,
    faulty: Sources | None = None,
    episodes: int = 500,
    full_turn: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **recognizer_options: Any,
) -> Evaluation | PoseEvaluation | FaultEvaluation:
    """Replay test photos as a rig with a random zero, and count how the model does.

    `source` is anything that `enroll` takes. Labels that the model lacks count as strangers.
    `episodes` is shared evenly among the objects, rounding up, but no photo starts more than one.
    Each recorded run is played once.
    `jobs` is the number of workers: by default all cores, unless the work is small. It never
    changes the result. `progress` is called with the episodes done and their total.
    A folder in BOP's format gives a `PoseEvaluation` instead.
    With `faulty`, `source` holds good parts, all of both are inspected, and that gives a
    `FaultEvaluation`.
    """
    require_whole("episodes", episodes, 1, MAX_EPISODES)
    require_whole("seed", seed, 0, 2**63)
    if jobs is not None:
        require_whole("jobs", jobs, 1, 4096)
    Recognizer(model, **recognizer_options)  # Refuse a bad option before any work.
    if faulty is not None:
        return evaluate_faults(model, source, faulty, jobs, progress, recognizer_options)
    if isinstance(source, str | os.PathLike) and is_bop(source):
        return evaluate_poses(model, Path(source).expanduser(), progress, **recognizer_options)
    subjects = find_subjects(source, full_turn=full_turn)
    each = math.ceil(episodes / len(subjects))
    queue = [(subject, number) for subject in subjects for number in range(each)]
    played = Played()
    for done, part in enumerate(_play_all(model, queue, seed, recognizer_options, jobs), 1):
        played.extend(part)
        if progress:
            progress(done, len(queue))
    return _sum_up(played, model.labels, curve_views(recognizer_options))


def _play_all(
    model: Model, queue: list[_Episode], seed: int, options: Mapping[str, Any], jobs: int | None
) -> Iterator[Played]:
    """In order. Left to itself it starts here, and calls workers once they would repay it."""
    from joblib import Parallel, delayed, effective_n_jobs

    workers = jobs or effective_n_jobs(-1)
    if jobs is None or workers == 1:
        for done, played in enumerate(_play(model, queue, seed, options), 1):
            yield played
            if done == 1:
                # The first episode also loads compiled code, so it says nothing of the pace.
                start = time.perf_counter()
                continue
            spent = time.perf_counter() - start
            left = spent / (done - 1) * (len(queue) - done)
            if spent > 0.5 and left * (1 - 1 / workers) > _WORKER_START_SECONDS:
                break
        queue = queue[done:]
    if queue:
        size = math.ceil(len(queue) / (workers * _BATCHES_PER_WORKER))
        batches = (queue[first : first + size] for first in range(0, len(queue), size))
        tasks = (delayed(_play_batch)(model, batch, seed, options) for batch in batches)
        for batch in Parallel(workers, return_as="generator")(tasks):
            yield from batch


def _play_batch(
    model: Model, queue: Sequence[_Episode], seed: int, options: Mapping[str, Any]
) -> list[Played]:
    return list(_play(model, queue, seed, options))


def _play(
    model: Model, queue: Sequence[_Episode], seed: int, options: Mapping[str, Any]
) -> Iterator[Played]:
    from threadpoolctl import ThreadpoolController

    threads = ThreadpoolController()
    for subject, group in groupby(queue, key=lambda episode: episode[0]):
        player = Player(model, subject, seed, options)
        for _, number in group:
            # Sums round differently on other thread counts, and workers have their own.
            with threads.limit(limits=1):
                played = player.play(number)
            yield played


def _sum_up(played: Played, labels: Sequence[str], curve_length: int) -> Evaluation:
    everything = played.planned + played.recorded
    known = [outcome for outcome in everything if not outcome.stranger]
    strangers = [outcome for outcome in everything if outcome.stranger]
    planned = [outcome for outcome in played.planned if not outcome.stranger]
    pose_errors = [
        outcome.pose_error(outcome.views, up_to_symmetry=True)
        for outcome in planned
        if outcome.right
        and outcome.azimuths
        and outcome.verdict.azimuth is not None
        and outcome.face in (None, outcome.verdict.face)
    ]
    curve_length = min(curve_length, max((len(outcome.results) for outcome in planned), default=0))
    stranger_labels = tuple(dict.fromkeys(outcome.label for outcome in strangers))
    return Evaluation(
        planned=Scores.of(planned),
        random=Scores.of(played.random),
        recorded=Scores.of([outcome for outcome in played.recorded if not outcome.stranger]),
        strangers=Scores.of(strangers),
        pose=PoseError.of(pose_errors),
        planned_accuracy=accuracy_curve(planned, curve_length),
        random_accuracy=accuracy_curve(played.random, curve_length),
        confusions=confusions(everything),
        reliability=reliability(known),
        stranger_labels=stranger_labels,
        photos_shown=len(played.is_enrolled),
        enrolled_photos_shown=sum(played.is_enrolled.values()),
        warnings=tuple(_warnings(played, labels, stranger_labels)),
    )


def _warnings(played: Played, labels: Sequence[str], strangers: Sequence[str]) -> Iterator[str]:
    shown = len(played.is_enrolled)
    if enrolled := sum(played.is_enrolled.values()):
        yield (
            f"{enrolled} of the {shown} test photos shown are enrolled ones, so these figures are "
            "too good. Test on photos that were taken separately."
        )
    if strangers:
        yield f"Not in the model, so measured as strangers: {_some(strangers)}."
    tested = {label for label, _ in played.is_enrolled}
    if untested := [label for label in labels if label not in tested]:
        yield f"Not measured, for lack of test photos: {_some(untested)}."
    if played.short_of_views:
        yield (
            "Reachable views without a test photo were left out for: "
            f"{_some(sorted(played.short_of_views))}."
        )


def _some(labels: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(labels[:most]) + rest
