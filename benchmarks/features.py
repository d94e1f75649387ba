"""The default features beside DINOv2 and a user's own function, on a set small enough for DINO."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks import accuracy, scenes
from benchmarks.scenes import coil
from benchmarks.scenes.scene import pick
from benchmarks.tables import NOTHING, estimate, percent, pose, table
from nextview.evaluation.scores import PoseError, Scores

KNOWN, STRANGERS, EPISODES = 20, 10, 60
SCENES = ("ring-30", "new-conditions")


@dataclass(frozen=True)
class Compared:
    scene: str
    features: str
    known: Scores | None
    strangers: Scores | None
    pose: PoseError | None
    """At the verdict of right episodes, up to symmetry."""
    enroll_seconds: float
    ms_a_view: float


def thumbnail(image: np.ndarray) -> np.ndarray:
    """The simplest function that a user might pass."""
    return cv2.resize(image, (16, 16), interpolation=cv2.INTER_AREA).ravel() / 255


def measure(args: Namespace) -> Iterator[Compared]:
    shown = sorted(pick(coil.LABELS, KNOWN + STRANGERS, "features"))
    strangers = pick(shown, STRANGERS, "strangers")
    choices = {"default": "default", "16 × 16 thumbnail": thumbnail, "dinov2": "dinov2"}
    for name in SCENES:
        scene = scenes.get(name).only([o for o in shown if o not in strangers], sorted(strangers))
        episodes = scene.episodes(args.episodes or EPISODES, args.seed)
        for title, features in choices.items():
            start = time.process_time()
            model = accuracy.enroll(scene, features=features)
            seconds = time.process_time() - start
            run = accuracy.run(accuracy.product(model, scene), episodes, at_least=1)
            known, others = (
                Scores.of([o for o in run.outcomes if o.stranger == stranger])
                for stranger in (False, True)
            )
            errors = [o.pose_error(o.views, up_to_symmetry=True) for o in run.outcomes if o.right]
            yield Compared(name, title, known, others, PoseError.of(errors), seconds, run.ms_a_view)


def compared_table(rows: Sequence[Compared]) -> str:
    def cells(row: Compared) -> list[object]:
        known, strangers = row.known, row.strangers
        return [
            row.scene,
            row.features,
            " + ".join(str(scores.episodes if scores else 0) for scores in (known, strangers)),
            percent(known and known.right),
            percent(known and known.wrong),
            estimate(known.views, 1, 2) if known else NOTHING,
            pose(row.pose),
            percent(strangers and strangers.wrong),
            f"{row.enroll_seconds:.1f}",
            f"{row.ms_a_view:.1f}",
        ]

    header = ["Right", "Wrong", "Views", "Pose", "Strangers named", "s to enroll", "ms a view"]
    title = f"Features, on {KNOWN} objects and {STRANGERS} strangers (%)"
    return table(title, ["Scene", "Features", "Episodes", *header], map(cells, rows))
