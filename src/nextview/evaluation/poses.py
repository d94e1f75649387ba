"""`evaluate` on a BOP data set: its average recalls, and its results file."""

from __future__ import annotations

import csv
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.errors import SourceError
from nextview.evaluation.bop import DataSet, Pose, Shot, label_of
from nextview.evaluation.scores import Estimate, mean, share
from nextview.geometry.rigid import inverse
from nextview.model import Model
from nextview.outputs import BOP_RESULTS
from nextview.recognition.scene import Scene

_STEPS = np.arange(1, 11)


class Prediction(NamedTuple):
    scene: int
    image: int
    object: int
    score: float
    camera_from_object: Pose
    seconds: float
    named: bool = False


@dataclass(frozen=True)
class PoseEvaluation:
    mssd: Estimate
    mspd: Estimate
    """BOP's average recalls."""
    right: Estimate
    """The share of targets that are named within half a diameter of their place in the picture."""
    wrong: Estimate | None
    """The share of names that are misplaced, or of absent objects."""
    predictions: Sequence[Prediction]

    def to_dict(self) -> dict[str, Any]:
        rates = {name: getattr(self, name) for name in ("mssd", "mspd", "right", "wrong")}
        return {name: rate and asdict(rate) for name, rate in rates.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write BOP's results file."""
        with BOP_RESULTS.writing(Path(path)) as draft, draft.open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(BOP_RESULTS.signature.decode().split(","))
            for *ids, score, pose, seconds, _ in self.predictions:
                numbers = pose[:3, :3].ravel(), 1000 * pose[:3, 3]
                rows.writerow([*ids, score, *(" ".join(map(str, n)) for n in numbers), seconds])


def evaluate_poses(
    model: Model, folder: Path, progress: Callable[[int, int], None] | None, **options: Any
) -> PoseEvaluation:
    """Each image alone; or, with `max_views`, that many at a time with their cameras' poses."""
    data, views = DataSet(folder), options.pop("max_views", 1)
    if missing := {label_of(n) for shot in data.shots for n in shot.targets} - set(model.labels):
        raise SourceError(
            f"{folder}: {min(missing)} is not enrolled. Enroll its models folder, in mm."
        )
    by_scene: dict[int, list[Shot]] = defaultdict(list)
    for shot in data.shots:
        by_scene[shot.scene].append(shot)
    groups = [own[i : i + views] for own in by_scene.values() for i in range(0, len(own), views)]
    predictions: list[Prediction] = []
    for done, group in enumerate(groups, 1):
        predictions += predicted(model, group, **options)
        if progress:
            progress(done, len(groups))
    return scored(data, data.shots, predictions)


def predicted(model: Model, shots: Sequence[Shot], **options: Any) -> list[Prediction]:
    """For each of these images of one unchanged scene, from all of them."""
    places = [shot.world_from_camera if len(shots) > 1 else None for shot in shots]
    if len(shots) > 1 and any(place is None for place in places):
        raise SourceError(f"{shots[0].path}: this set has no cameras' poses. Leave out max_views.")
    scene = Scene(model, intrinsics=shots[0].camera, max_views=len(shots), **options)
    start = time.perf_counter()
    for shot, place in zip(shots, places, strict=True):
        scene.intrinsics = shot.camera
        results = scene.observe(shot.path, at=place)
    seconds = (time.perf_counter() - start) / len(shots)
    predictions = []
    for (shot, place), result in product(zip(shots, places, strict=True), results):
        number = re.fullmatch(r"obj_(\d+)", result.best_guess)
        if (pose := result.world_from_object) is not None and number:
            pose = pose if place is None else inverse(place) @ pose
            # Another image may have shown an object that lies beyond this one.
            named = bool(result.label) and (place is None or _is_in_picture(shot, pose))
            ids = shot.scene, shot.image, int(number[1])
            predictions.append(Prediction(*ids, result.probability, pose, seconds, named))
    return predictions


def _is_in_picture(shot: Shot, pose: Pose) -> bool:
    middle = shot.camera.project(pose[:3, 3])
    return bool(
        pose[2, 3] > 0 and (middle >= 0).all() and (middle < (shot.camera.size or np.inf)).all()
    )


def scored(
    data: DataSet, shots: Iterable[Shot], predictions: Sequence[Prediction]
) -> PoseEvaluation:
    ranked: dict[tuple[int, int], list[Prediction]] = defaultdict(list)
    for each in sorted(predictions, key=lambda each: -each.score):
        ranked[each.scene, each.image].append(each)
    recalls, right, wrong = [], [], []
    for shot in shots:
        own = ranked[shot.scene, shot.image]
        names = [each for each in own if each.named]
        wrong += [
            not any(_is_near(data, shot, p, t) for t in shot.truths.get(p.object, []))
            for p in names
        ]
        for number, count in shot.targets.items():
            truths = shot.truths[number][:count]
            best = [p.camera_from_object for p in own if p.object == number][:count]
            errors = np.reshape(
                [[data.errors(number, p, t, shot.camera) for t in truths] for p in best],
                (-1, count, 2),
            )
            width = shot.camera.size[0] if shot.camera.size else 640
            limits = 0.05 * _STEPS, 5 * _STEPS * width / 640
            found = [
                np.mean([_matched(errors[..., k] / each) for each in limits[k]], axis=0)
                for k in (0, 1)
            ]
            recalls += np.transpose(found).tolist()
            right += [
                any(p.object == number and _is_near(data, shot, p, t) for p in names)
                for t in truths
            ]
    mssd, mspd = (mean(each) for each in zip(*recalls, strict=True))
    return PoseEvaluation(mssd, mspd, share(right), share(wrong) if wrong else None, predictions)


def _matched(errors: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which truths are found, as each prediction in turn takes the nearest under 1."""
    taken = np.zeros(errors.shape[1], bool)
    for row in errors:
        left = np.where(taken, np.inf, row)
        taken[left.argmin()] |= left.min() < 1
    return taken


def _is_near(data: DataSet, shot: Shot, prediction: Prediction, truth: Pose) -> bool:
    seen, true = shot.camera.project([prediction.camera_from_object[:3, 3], truth[:3, 3]])
    radius = shot.camera.fx * data.diameter(prediction.object) / truth[2, 3] / 2
    return bool(np.linalg.norm(seen - true) < radius)
