"""The scenes of real photos that are scored by their names: their targets and their peers."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from benchmarks import showing
from benchmarks.marking import FALSE_NAMES
from benchmarks.peers import anomaly_dino, regression
from benchmarks.rates import Rate, rates

_EVERYWHERE = {"wrong": 1, "named": 5}
_TRAY = {"guess": None, "right": 85, **_EVERYWHERE, "miscounted": 3, "listed": None}
_TARGETS: dict[str, dict[str, float | None]] = {
    "three-cameras": {"guess": 97, "right": 85, **_EVERYWHERE},
    "belt": {"guess": 95, "right": 75, **_EVERYWHERE},
    "overhead": {"guess": 95, "right": 75, **_EVERYWHERE},
    "unordered": {"guess": None, "right": 90, **_EVERYWHERE},
    "bricks-from-photos": {"guess": 95, "right": 70, **_EVERYWHERE},
    "sorting/cartons": {"guess": 85, "right": 50, **_EVERYWHERE},
    "sorting/circuit-boards": {"guess": 97, "right": 80, **_EVERYWHERE},
    "sorting/household": {"guess": 96, "right": 70, **_EVERYWHERE},
    "screws": {"pass": 95, "caught": 90},
    "screws-8": {"pass": 85, "caught": 88},
    "inspection/toothbrush": {"pass": 95, "caught": 95},
    "inspection/cookie": {"pass": 95, "caught": 95},
    "inspection/juice-bottle": {"pass": 95, "caught": 88},
    "inspection/hex-nut": {"pass": 95},
    "trays": {"right": 95, **_EVERYWHERE, "listed": None},
    "trays/bolts-washers": {**_TRAY, "unscored names": None},
    "trays/tabletop": _TRAY,
    "cad/mustard": {"guess": None, "right": 85, **_EVERYWHERE},
    "cad/t-less": {"guess": 70, "right": 45, **_EVERYWHERE, "unscored names": None},
    "absent": {FALSE_NAMES: 1},
}
_PEERS = {
    "bricks-from-photos": regression.marks,
    **{name: regression.marks for name in _TARGETS if name.startswith("sorting/")},
    "screws": anomaly_dino.marks,
    "screws-8": partial(anomaly_dino.marks, turns=8),  # A screw lies at any turn.
    **{name: anomaly_dino.marks for name in _TARGETS if name.startswith("inspection/")},
}


def measure(name: str, args: Namespace) -> Iterator[Rate]:
    shown = showing.shown(name, showing.chosen(name, args), args)
    trials = [(each.trial.held_out, marks) for each in shown for marks in each.marks]
    yield from rates(name, trials, _TARGETS[name])
    if args.peers and name in _PEERS:
        yield from of_peer(name, args)


def of_peer(name: str, args: Namespace) -> Iterator[Rate]:
    (setup,) = showing.chosen(name, args)
    marks = _PEERS[name](setup)
    trials = zip((trial.held_out for trial in setup.trials), marks, strict=True)
    return rates(name, trials, dict.fromkeys(measure for own in marks for measure in own))


PARTS = {
    **{name: partial(measure, name) for name in _TARGETS},
    "photo-peers": lambda args: (rate for name in _PEERS for rate in of_peer(name, args)),
}
