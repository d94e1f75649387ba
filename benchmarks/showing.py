"""Choosing the trials of a real scene, and showing them to nextview."""

from __future__ import annotations

import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchmarks import sets
from benchmarks.fit.calibrators import without
from benchmarks.records import Shown, recorded
from benchmarks.sets import Setup
from benchmarks.sets.form import evenly

QUICK = {
    "three-cameras": 24,
    "belt": 24,
    "overhead": 16,
    "sorting/cartons": 12,
    "sorting/circuit-boards": 16,
    "screws-8": 16,
    "inspection/toothbrush": 12,
    "inspection/cookie": 12,
    "inspection/juice-bottle": 12,
    "trays": 4,
    "trays/bolts-washers": 2,
    "cad/mustard": 2,
    "cad/t-less": 2,
    "clutter-1": 8,
    "absent": 8,
}
"""The scenes of `--quick`, and their trials. It lacks those that take long to enroll."""
_FEW = 8


def chosen(scene: str, args: Namespace) -> list[Setup]:
    """With the trials that were asked for, spread evenly over all of the scene's models."""
    setups = sets.load(scene)
    pairs = [
        (setup, trial)
        for setup in setups
        for trial in setup.trials
        if args.split is None or trial.held_out in (None, args.split == "held-out")
    ]
    pairs = evenly(pairs, args.episodes or (QUICK.get(scene, _FEW) if args.quick else len(pairs)))
    kept = (replace(s, trials=[trial for own, trial in pairs if own is s]) for s in setups)
    return [setup for setup in kept if setup.trials]


def shown(scene: str, setups: Sequence[Setup], args: Namespace) -> list[Shown]:
    found = _shown(scene, setups, args)
    return list(recorded(scene, found, args.record) if args.record else found)


def _shown(scene: str, setups: Sequence[Setup], args: Namespace) -> Iterator[Shown]:
    for setup in setups:
        start = time.process_time()
        model = setup.enroll()
        enrolled = time.process_time()
        for trial in setup.trials:
            began = time.process_time()
            with without(trial.origin):
                results = setup.show(model, trial, risk=args.risk)
            each = Shown(setup, trial, results, time.process_time() - began)
            if args.failures:
                _list_failure(each)
            yield each
        seconds = (time.process_time() - enrolled) / len(setup.trials)
        note = f"{enrolled - start:.0f} s to enroll, {len(setup.trials)} trials of {seconds:.2f} s"
        print(f"{scene}, {setup.name}: {note}", file=sys.stderr, flush=True)


def _list_failure(each: Shown) -> None:
    due = sorted(p.label for p in each.trial.parts if not (p.is_stranger or p.is_faulty))
    is_misplaced = any(marks.get("right") is False for marks in each.marks)
    if is_misplaced or due != sorted(result.label for result in each.results if result.label):
        print(each.trial.names[0], f"({each.setup.name})")
        for result in each.results:
            print(" ", result.best_guess, f"{result.probability:.4f}", result.box, result.reason)
