"""Fit how likely a traced mesh is to be right, on the tuning frames of LM-O."""

from __future__ import annotations

import json

import numpy as np
from scipy.optimize import minimize

import nextview
from benchmarks.scenes.scene import data_folder
from benchmarks.sets.form import set_aside
from nextview.evaluation import bop
from nextview.geometry.rigid import pose_from
from nextview.imaging.canvas import Canvas
from nextview.meshes.clutter.detections import Detections
from nextview.meshes.clutter.hypotheses import WEIGHTS, Hypothesis, Shot
from nextview.meshes.clutter.refitting import look_at

_WORTH_VERIFYING, _MOST_BEND = -4.0, 0.7
_RIGHT, _WRONG = 0.22, 0.35
"""The worst vertex's miss in the picture, in diameters. Those between are left out."""


def trials() -> tuple[np.ndarray, np.ndarray]:
    """For each guess: its cues, resting and miss. For each find, with the judge's nats too."""
    data = bop.DataSet(data_folder("lm-o"))
    model = nextview.enroll(data.folder / "models", units="mm", progress=False)
    meshes = model.appearance.meshes
    aside = set_aside(sorted({f"{shot.scene:06}" for shot in data.shots}))

    def misses(hypothesis: Hypothesis, frame: bop.Shot) -> tuple[float, float]:
        """Of the worst vertex, and of the middle."""
        number = int(model.labels[meshes.solids.index(hypothesis.solid)][4:])
        rotation, center, _ = hypothesis.pose
        pose = pose_from(rotation, center - rotation @ hypothesis.solid.shape.center)
        for truth in frame.truths.get(number, []):
            pixels = frame.camera.fx * data.diameter(number) / truth[2, 3]
            middle = np.subtract(*frame.camera.project([pose[:3, 3], truth[:3, 3]]))
            worst = data.errors(number, pose, truth, frame.camera)[1]
            return worst / pixels, float(np.linalg.norm(middle)) / pixels
        return np.inf, np.inf

    hypotheses, detections = [], []
    for frame in (each for each in data.shots if f"{each.scene:06}" not in aside):
        shot = Shot(Canvas(frame.path, camera=frame.camera), np.eye(4))
        for detection in Detections.none_of(meshes).after(shot).found:
            rows = [
                [*g.supports[shot].cues, g.resting, *misses(g, frame)] for g in detection.hypotheses
            ]
            hypotheses += rows
            if detection.leader.nats > _WORTH_VERIFYING:
                detections.append([look_at(detection, shot, meshes).best.known, *rows[0]])
    return np.array(hypotheses), np.array(detections)


def logistic(features: np.ndarray, truths: np.ndarray, known: np.ndarray | float = 0) -> np.ndarray:
    """The weights and the offset of log odds, to which the `known` ones are added."""
    means, spreads = features.mean(axis=0), features.std(axis=0)

    def surprise(x: np.ndarray) -> float:
        odds = (features - means) / spreads @ x[:-1] + x[-1] + known
        return np.logaddexp(0, np.where(truths, -odds, odds)).sum() + x[:-1] @ x[:-1] / 2

    *weights, offset = minimize(surprise, np.zeros(len(means) + 1)).x
    return np.r_[weights / spreads, offset - weights / spreads @ means]


def fitted(hypotheses: np.ndarray, detections: np.ndarray) -> dict[str, object]:
    hypotheses = hypotheses[(hypotheses[:, -2] < _RIGHT) | (hypotheses[:, -2] > _WRONG)]
    pose = logistic(hypotheses[:, :-3], hypotheses[:, -2] < _RIGHT, known=hypotheses[:, -3])
    features = np.column_stack(
        [detections[:, 1:-3] @ pose[:-1] + pose[-1], detections[:, -3], detections[:, 0]]
    )
    presence = logistic(features, is_there := detections[:, -1] < 0.5)
    # Errors thin out faster than a logistic curve has them. So few frames cannot vouch for more.
    linear = features @ presence[:-1] + presence[-1]
    bends = np.linspace(0, _MOST_BEND, 15)
    odds = np.where(is_there, -1, 1) * (linear + bends[:, None] * linear.clip(0))
    return {
        "cues": pose[:-1].round(2).tolist(),
        "offset": round(pose[-1], 2),
        "presence": presence.round(2).tolist(),
        "bend": round(bends[np.logaddexp(0, odds).sum(axis=1).argmin()], 2),
    }


def main() -> None:
    WEIGHTS.write_text(json.dumps(fitted(*trials())) + "\n")
