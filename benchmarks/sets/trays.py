"""Many parts in one frame, taught from crops."""

from __future__ import annotations

import json
from dataclasses import replace

import cv2
import numpy as np

import nextview
from benchmarks.scenes.scene import data_folder
from benchmarks.sets.form import Box, Part, Setup, Trial, labeled, set_aside
from nextview.imaging.read import read_image

_MARGIN = 40


def load(name: str, *, has_unboxed: bool = False) -> list[Setup]:
    folder = data_folder(f"sets/trays/{name}")
    trials = [
        Trial(
            [folder / "test" / file],
            [Part(each["label"], tuple(each["box"])) for each in parts],
            has_unboxed=has_unboxed,
        )
        for file, parts in sorted(json.loads((folder / "truth.json").read_text()).items())
    ]
    return [Setup("crops", labeled(folder.glob("enroll/*/*.jpg")), trials, finds=True)]


def screws() -> list[Setup]:
    """Each kind is taught from the left half of its first tray, and all other screws are sought.

    For strangers, each tray is also shown to a model that lacks its kind.
    """
    paths = sorted(data_folder("trays").glob("*/*.jpg"))
    names = [f"{path.parent.name}/{path.name}" for path in paths]
    taught: list[nextview.Photo] = []
    by_kind: dict[str, list[Trial]] = {}
    for path, name in zip(paths, names, strict=True):
        rgb, label = read_image(path).rgb, path.parent.name
        boxes = _screws_on(rgb)
        count = 0 if label in by_kind else len(boxes) // 2
        taught += [nextview.Photo(_crop(rgb, box), label) for box in boxes[:count]]
        parts = [Part(label, box, is_taught=n < count) for n, box in enumerate(boxes)]
        by_kind.setdefault(label, []).append(Trial([path], parts, name in set_aside(names)))
    setups = [Setup("crops", taught, [t for own in by_kind.values() for t in own], finds=True)]
    for label, own in by_kind.items():
        others = [photo for photo in taught if photo.label != label]
        trials = [
            replace(trial, parts=[Part(label, part.box, is_stranger=True) for part in trial.parts])
            for trial in own
        ]
        setups.append(Setup(f"without {label}", others, trials, finds=True))
    return setups


def _crop(rgb: np.ndarray, box: Box) -> np.ndarray:
    left, top, right, bottom = np.maximum(box + _MARGIN * np.array([-1, -1, 1, 1]), 0)
    return rgb[top:bottom, left:right].copy()


def _screws_on(rgb: np.ndarray) -> list[Box]:
    """From the left, by brightness alone: the trays are dark. A screw on the rim is left out."""
    gray = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (0, 0), 3)
    bright = cv2.morphologyEx(
        (gray > np.median(gray) + 35).view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 15))
    )
    height, width = gray.shape
    boxes = [
        (x, y, x + w, y + h)
        for x, y, w, h, area in cv2.connectedComponentsWithStats(bright)[2][1:].tolist()
        if area > 1200 and min(x, y) > 0 and x + w < width and y + h < height
    ]
    return sorted(boxes, key=lambda box: box[0])
