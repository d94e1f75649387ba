"""Borotschnig et al. 2000, section 7: is the pose known as well as the recognizer says?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import nextview
from benchmarks import accuracy, scenes
from benchmarks.papers.page import Page
from benchmarks.papers.studio import percent
from nextview.evaluation.scores import Outcome

_CASES: Sequence[tuple[str, int, dict[str, Any]]] = (
    ("ring-30", 200, {"pose_tolerance": 3.0}),
    ("ring-30", 200, {"pose_tolerance": 1.0}),
    ("ring-30", 200, {"pose_tolerance": 1.0, "motion_noise": 0, "view_noise": 0}),
    ("ring-30", 200, {"pose_tolerance": 3.0, "fusion": "particles"}),
    ("ring-30-by-hand", 200, {"pose_tolerance": 5.0}),
    ("variants-color", 60, {"pose_tolerance": 1.0}),
)


def tolerance(page: Page) -> None:
    rows, models = [], {}
    for name, count, options in _CASES:
        scene, enrolled = scenes.get(name), name.removesuffix("-by-hand")
        if enrolled not in models:
            models[enrolled] = nextview.enroll(scene.sources())
        system = accuracy.product(models[enrolled], scene, **options)
        outcomes = accuracy.run(system, scene.episodes(count), at_least=1).outcomes
        text = ", ".join(f"{key}={value!r}" for key, value in options.items())
        rows.append([name, f"`{text}`", count, *_cells(outcomes, options["pose_tolerance"])])
    header = ["Scene", "Options", "Runs", "Views", "Identified", "Of these, within the tolerance"]
    page.table("pose-tolerance", [*header, "Interval holds the truth"], rows)


def _cells(outcomes: Sequence[Outcome], degrees: float) -> list[str]:
    named = [outcome for outcome in outcomes if outcome.verdict.status == "identified"]
    within = [o.right and o.pose_error(o.views, up_to_symmetry=True) <= degrees for o in named]
    return [
        f"{np.mean([outcome.views for outcome in outcomes]):.1f}",
        f"{100 * len(named) / len(outcomes):.0f}%",
        percent(within) if named else "–",
        percent([outcome.pose_is_covered(outcome.views) for outcome in outcomes]),
    ]


EXPERIMENTS = {"tolerance": tolerance}
