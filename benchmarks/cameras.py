"""Check the report's predictions by replay: its fixed cameras, and its expected views.

python -m benchmarks.cameras [scene ...]
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

import nextview
from benchmarks import accuracy, scenes
from benchmarks.scenes import Episode
from nextview.geometry.view import View

TARGET = 0.98


def measure(scene: str = "twins", episodes: int = 500, seed: int = 0) -> dict[str, Any]:
    chosen = scenes.get(scene)
    model = nextview.enroll(chosen.sources(), **chosen.enroll_options)
    report, drawn = nextview.analyze(model), chosen.episodes(episodes, seed)
    planned = accuracy.run(accuracy.product(model, chosen), drawn, at_least=1)
    shares = replay(model, report.cameras.cameras, drawn)
    return {
        "scene": scene,
        "episodes": episodes,
        "cameras": [str(camera) for camera in report.cameras.cameras],
        "predicted_right": report.cameras.identified_share,
        **shares,
        "target_met": shares["right"] >= TARGET,
        "predicted_views": report.expected_views,
        "measured_views": float(np.mean([o.verdict.views for o in planned.outcomes])),
    }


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


if __name__ == "__main__":
    for name in sys.argv[1:] or ["twins"]:
        print(json.dumps(measure(name)), flush=True)
