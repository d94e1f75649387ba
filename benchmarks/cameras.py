"""Check the report's predictions by replay: its fixed cameras, and its expected views."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import nextview
from benchmarks import accuracy, scenes
from benchmarks.scenes import Episode
from benchmarks.tables import table, verdict
from nextview.geometry.view import View

TARGET = 0.98
SCENES = ("twins", "ring-30", "demo-parts")


@dataclass(frozen=True)
class Replayed:
    scene: str
    episodes: int
    cameras: int
    predicted_right: float
    predicted_views: float
    measured_views: float
    right: float
    wrong: float
    unnamed: float


def measure(args: Namespace) -> Iterator[Replayed]:
    for scene in map(scenes.get, SCENES):
        model = accuracy.enroll(scene)
        report, drawn = nextview.analyze(model), scene.episodes(args.episodes or 500, args.seed)
        planned = accuracy.run(accuracy.product(model, scene), drawn, at_least=1)
        yield Replayed(
            scene=scene.name,
            episodes=len(drawn),
            cameras=len(report.cameras.cameras),
            predicted_right=report.cameras.identified_share,
            predicted_views=report.expected_views,
            measured_views=float(np.mean([o.verdict.views for o in planned.outcomes])),
            **replay(model, report.cameras.cameras, drawn),
        )


def replay(model: Any, cameras: Sequence[View], episodes: Sequence[Episode]) -> dict[str, float]:
    """Every camera's frame is fused, and only the result after the last one counts."""
    ends: Counter[str] = Counter()
    for episode in episodes:
        views = [View(episode.first_view.azimuth + c.azimuth, c.elevation) for c in cameras]
        rig = episode.rig()
        recognizer = nextview.Recognizer(model, reachable=views, max_views=len(views))
        for view in views:
            rig.move(view)
            result = recognizer.observe(rig.grab(), at=view)
        named = "right" if result.label == episode.label else "wrong"
        ends["unnamed" if result.label is None else named] += 1
    return {end: ends[end] / len(episodes) for end in ("right", "wrong", "unnamed")}


def replayed_table(rows: Sequence[Replayed]) -> str:
    shares = ["Predicted right", "Right", "Wrong", "Unnamed", f"Right ≥ {100 * TARGET:g}"]
    return table(
        "The report's predictions, replayed (%)",
        ["Scene", "Episodes", "Fixed cameras", *shares, "Views: predicted", "Measured"],
        (
            [
                row.scene,
                row.episodes,
                row.cameras,
                *(
                    f"{100 * x:.1f}"
                    for x in (row.predicted_right, row.right, row.wrong, row.unnamed)
                ),
                verdict(row.right >= TARGET),
                *(f"{views:.2f}" for views in (row.predicted_views, row.measured_views)),
            ]
            for row in rows
        ),
    )
