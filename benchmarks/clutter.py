"""Real photos of several objects: trays of screws, and the clutter of LM-O."""

from __future__ import annotations

import csv
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import cv2
import numpy as np

import nextview
from benchmarks.peers import line_2d
from benchmarks.photos import set_aside
from benchmarks.rates import Marks, Rate, rates
from benchmarks.scenes.scene import data_folder
from benchmarks.speed.rows import Timing
from nextview.evaluation.bop import DataSet, Shot
from nextview.evaluation.poses import Prediction, predicted, scored
from nextview.geometry.rigid import pose_from
from nextview.imaging.read import read_image

_MARGIN = 40
_VIEWS = {"clutter-1": 1, "clutter-4": 4}


def screws_on(rgb: np.ndarray) -> list[np.ndarray]:
    """The true boxes, by brightness alone: the trays are dark. A screw on the rim is left out."""
    gray = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (0, 0), 3)
    bright = cv2.morphologyEx(
        (gray > np.median(gray) + 35).view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 15))
    )
    stats = cv2.connectedComponentsWithStats(bright)[2][1:]
    boxes = [np.array([x, y, x + w, y + h]) for x, y, w, h, area in stats if area > 1200]
    return [box for box in boxes if box[:2].min() > 0 and (box[2:] < gray.shape[::-1]).all()]


def trays(args: Namespace) -> Iterator[Rate]:
    """Each kind is taught from the left half of its first tray, and all other screws are sought.

    For strangers, each tray is also shown to a model that lacks its kind.
    """
    paths = sorted(data_folder("trays").glob("*/*.jpg"))
    firsts = [next(own) for _, own in groupby(paths, lambda path: path.parent)]
    aside, taught, shown = set_aside([f"{p.parent.name}/{p.name}" for p in paths]), [], []
    for path in paths:
        rgb, label = read_image(path).rgb, path.parent.name
        boxes = sorted(screws_on(rgb), key=lambda box: box[0])
        count = len(boxes) // 2 * (path in firsts)
        for left, top, right, bottom in (
            np.maximum(box + _MARGIN * np.array([-1, -1, 1, 1]), 0) for box in boxes[:count]
        ):
            taught.append(nextview.Photo(rgb[top:bottom, left:right].copy(), label))
        shown.append((path, boxes[:count], boxes[count:], f"{label}/{path.name}" in aside))

    @cache
    def scene(without: str | None) -> nextview.Scene:
        photos = [photo for photo in taught if photo.label != without]
        return nextview.Scene(nextview.enroll(photos, progress=False), risk=args.risk)

    trials: list[tuple[bool, Marks]] = []
    for path, enrolled, boxes, held_out in shown:
        if args.split in (None, "held-out" if held_out else "tune"):
            named = [
                r
                for r in scene(None).observe(path)
                if r.label and not any(_holds(b, r) for b in enrolled)
            ]
            right = [r for r in named if r.label == path.parent.name]
            trials += [(held_out, {"right": any(_holds(box, r) for r in right)}) for box in boxes]
            trials += [
                (held_out, {"wrong": r not in right or not any(_holds(b, r) for b in boxes)})
                for r in named
            ]
            strangers = scene(path.parent.name).observe(path)
            for box in (*enrolled, *boxes):
                own = [r for r in strangers if _holds(box, r)]
                trials.append((held_out, {"named": any(r.label for r in own), "listed": bool(own)}))
    return rates("trays", trials, {"right": 95, "wrong": 1, "named": 5, "listed": None})


def _holds(box: np.ndarray, result: nextview.Result) -> bool:
    middle = np.reshape(result.box, (2, 2)).mean(axis=0)
    return bool(((box[:2] - _MARGIN / 2 < middle) & (middle < box[2:] + _MARGIN / 2)).all())


def _clutter(name: str, targets: Sequence[float], args: Namespace) -> Iterator[Rate]:
    data = DataSet(data_folder("lm-o"))
    model = nextview.enroll(data.folder / "models", units="mm", progress=False)
    for part, groups in _groups(data, name, args):
        shots = [shot for group in groups for shot in group]
        ours = scored(data, shots, [each for group in groups for each in predicted(model, group)])
        figures = {"MSSD": ours.mssd, "MSPD": ours.mspd, "right": ours.right, "wrong": ours.wrong}
        named = sum(each.named for each in ours.predictions)
        for (measure, figure), target in zip(figures.items(), targets, strict=True):
            if figure:
                total = named if measure == "wrong" else _sought(shots)
                yield Rate(name, part, measure, total, figure, target)
        yield from _of_peers(data, name, part, shots, args)


def clutter_peers(args: Namespace) -> Iterator[Rate | Timing]:
    """Without nextview's own search."""
    data = DataSet(data_folder("lm-o"))
    for name in _VIEWS:
        for part, groups in _groups(data, name, args):
            yield from _of_peers(data, name, part, [s for group in groups for s in group], args)
    if args.peers:
        seconds = np.median([each.seconds for each in line_2d.predictions(data)])
        yield Timing("LINE-2D on a frame of clutter-1", float(seconds))


def _groups(data: DataSet, name: str, args: Namespace) -> Iterator[tuple[str, list[list[Shot]]]]:
    """For each part of the set, the frames that are shown together."""
    scenes = {f"{scene:06}": list(own) for scene, own in groupby(data.shots, lambda s: s.scene)}
    aside, views = set_aside(list(scenes)), _VIEWS[name]
    for part in [args.split] if args.split else ["tune", "held-out"]:
        own = [shots for scene, shots in scenes.items() if (scene in aside) == (part == "held-out")]
        groups = (
            [s[:views] for s in own if len(s) >= 3]
            if views > 1
            else [[shot] for s in own for shot in s]
        )
        yield part, groups[:: max(len(groups) // (args.episodes or len(groups)), 1)]


def _of_peers(
    data: DataSet, name: str, part: str, shots: Sequence[Shot], args: Namespace
) -> Iterator[Rate]:
    """Both see one frame at a time."""
    peers = {"MegaPose": _megapose} | ({"LINE-2D": line_2d.predictions} if args.peers else {})
    for peer, predictions in peers.items():
        found = scored(data, shots, predictions(data))
        yield Rate(name, part, f"MSSD of {peer}", _sought(shots), found.mssd)
        yield Rate(name, part, f"MSPD of {peer}", _sought(shots), found.mspd)


def _sought(shots: Sequence[Shot]) -> int:
    return sum(sum(shot.targets.values()) for shot in shots)


def _megapose(data: DataSet) -> list[Prediction]:
    with (data.folder / "megapose.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    return [
        Prediction(
            *map(int, ids),
            float(score),
            pose_from(np.array(r.split(), float).reshape(3, 3), np.array(t.split(), float) / 1000),
            float(seconds),
        )
        for *ids, score, r, t, seconds in rows
    ]


PARTS = {
    "trays": trays,
    "clutter-1": lambda args: _clutter("clutter-1", (55, 70, 55, 1), args),
    "clutter-4": lambda args: _clutter("clutter-4", (88, 90, 85, 1), args),
    "clutter-peers": clutter_peers,
}
