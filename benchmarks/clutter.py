"""The clutter of LM-O, scored as BOP does, beside MegaPose and LINE-2D."""

from __future__ import annotations

import csv
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import showing
from benchmarks.peers import line_2d
from benchmarks.rates import Rate, by_split
from benchmarks.records import Shown
from benchmarks.sets import Setup, Trial
from benchmarks.sets.clutter import data_set
from benchmarks.speed.rows import Timing
from nextview.evaluation.bop import DataSet, Shot, label_of
from nextview.evaluation.poses import Prediction, scored
from nextview.geometry.rigid import inverse, pose_from

_TARGETS = {
    "clutter-1": {"MSSD": 66, "MSPD": 80, "right": 55, "wrong": 1},
    "clutter-4": {"MSSD": 88, "MSPD": 90, "right": 85, "wrong": 1},
}
_MOST_LOST = 3
"""Points, to a catalog with many other objects."""


def measure(name: str, args: Namespace) -> Iterator[Rate]:
    setups = showing.chosen(name, args)
    for rate in _rates(name, showing.shown(name, setups, args)):
        yield replace(rate, target=_TARGETS[name][rate.measure])
    yield from _of_peers(name, setups, args)


def mixed(args: Namespace) -> Iterator[Rate]:
    """Its targets are from `clutter-1`, which is therefore run again on the same frames."""
    name, setups = "clutter-mixed", showing.chosen("clutter-mixed", args)
    (plain,) = showing.chosen("clutter-1", args)
    plain, unrecorded = replace(plain, trials=setups[0].trials), {**vars(args), "record": None}
    bars = {
        (rate.part, rate.measure): 100 * rate.percent.value - _MOST_LOST
        for rate in _rates(name, showing.shown(name, [plain], Namespace(**unrecorded)))
    }
    for rate in _rates(name, showing.shown(name, setups, args)):
        yield replace(rate, target=1 if rate.is_ceiling else bars[rate.part, rate.measure])


def peers(args: Namespace) -> Iterator[Rate | Timing]:
    """Without nextview's own search."""
    for name in _TARGETS:
        yield from _of_peers(name, showing.chosen(name, args), args)
    if args.peers:
        seconds = np.median([each.seconds for each in line_2d.predictions(data_set())])
        yield Timing("LINE-2D on a frame of clutter-1", float(seconds))


def _rates(name: str, shown: Sequence[Shown]) -> Iterator[Rate]:
    for part, own in by_split((each.trial.held_out, each) for each in shown):
        shots = [shot for each in own for shot in _shots(each.trial)]
        ours = scored(data_set(), shots, [p for each in own for p in _predictions(each)])
        for measure, figure in {"MSSD": ours.mssd, "MSPD": ours.mspd, "right": ours.right}.items():
            yield Rate(name, part, measure, _sought(shots), figure)
        if ours.wrong:
            yield Rate(name, part, "wrong", sum(p.named for p in ours.predictions), ours.wrong)


def _predictions(shown: Shown) -> Iterator[Prediction]:
    """For each of the frames. An object that the set lacks is number 0, so its name is wrong."""
    numbers = {label_of(n): n for shot in data_set().shots for n in shot.targets}
    places = shown.trial.poses or [None]
    for shot, place in zip(_shots(shown.trial), places, strict=True):
        for result in shown.results:
            number, pose = numbers.get(result.best_guess, 0), result.world_from_object
            named = bool(result.label)
            if pose is None:
                number, pose = 0, np.eye(4)
            elif place is not None:
                # Another frame may have shown an object that lies beyond this one.
                pose = inverse(place) @ pose
                middle = shot.camera.project(pose[:3, 3])
                named &= bool(
                    pose[2, 3] > 0 and ((middle >= 0) & (middle < shot.camera.size)).all()
                )
            seconds = shown.seconds / len(places)
            yield Prediction(
                shot.scene, shot.image, number, result.probability, pose, seconds, named
            )


def _of_peers(name: str, setups: Sequence[Setup], args: Namespace) -> Iterator[Rate]:
    """Both see one frame at a time."""
    peers = {"MegaPose": _megapose} | ({"LINE-2D": line_2d.predictions} if args.peers else {})
    for part, trials in by_split((t.held_out, t) for setup in setups for t in setup.trials):
        shots = [shot for trial in trials for shot in _shots(trial)]
        for peer, predictions in peers.items():
            found = scored(data_set(), shots, predictions(data_set()))
            yield Rate(name, part, f"MSSD of {peer}", _sought(shots), found.mssd)
            yield Rate(name, part, f"MSPD of {peer}", _sought(shots), found.mspd)


def _shots(trial: Trial) -> list[Shot]:
    return [shot for shot in data_set().shots if shot.path in trial.files]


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
    **{name: partial(measure, name) for name in _TARGETS},
    "clutter-mixed": mixed,
    "clutter-peers": peers,
}
