"""What a real trial's results are worth against its truth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.rates import Marks, Tally
from benchmarks.sets.form import Box, Part, Setup, Trial
from nextview import Result

FALSE_NAMES = "wrong names in 100 frames"
_LEAST_OVERLAP = 0.1
"""Of the union. It is low because some true boxes are loose."""


def marks_of(setup: Setup, trial: Trial, results: Sequence[Result]) -> list[Marks]:
    if setup.finds:
        return list(_of_frame(trial, results))
    (part,), (result,) = trial.parts, results
    if setup.options.get("inspect"):
        return [{"caught": not result.label} if part.is_faulty else {"pass": bool(result.label)}]
    marks = _of_part(part, result)
    return [marks if part.is_stranger else {**marks, "wrong": _misnames(result, part)}]


def _of_frame(trial: Trial, results: Sequence[Result]) -> Iterator[Marks]:
    """Wrong names are counted against the true parts, and so can pass 100%."""
    if not trial.parts:
        yield {FALSE_NAMES: Tally(sum(bool(result.label) for result in results), 1)}
        return
    owners = _owners(trial.parts, results)
    own = {part: results[index] for index, part in owners.items()}
    sought, counted = Counter[str](), Counter[str]()
    wrong = unscored = 0
    for number, part in enumerate(trial.parts):
        if part.is_taught:
            continue
        result = own.get(number)
        yield {**_of_part(part, result), "listed": result is not None}
        if not part.is_stranger:
            sought[part.label] += 1
            if result and result.label:
                counted[result.label] += 1
                wrong += _misnames(result, part)
    for index, result in enumerate(results):
        if result.label and index not in owners:
            if trial.has_unboxed and not any(_overlap(p.box, result.box) for p in trial.parts):
                unscored += 1
            else:
                counted[result.label] += 1
                wrong += 1
    miscounted = sum(abs(counted[label] - sought[label]) for label in sought | counted)
    total = sought.total()
    yield {"wrong": Tally(wrong, total), "miscounted": Tally(miscounted, total)}
    yield {"unscored names": Tally(unscored, total)}


def _of_part(part: Part, result: Result | None) -> Marks:
    label, guess = (result.label, result.best_guess) if result else (None, None)
    if part.is_stranger:
        return {"named": label is not None}
    return {"guess": guess == part.label, "right": label == part.label}


def _misnames(result: Result, part: Part) -> bool:
    return result.label not in (None, part.label)


def _owners(parts: Sequence[Part], results: Sequence[Result]) -> dict[int, int]:
    """By result, the part that it lies on. A part takes one: a name first, and its own best."""
    worth = np.zeros((len(results), len(parts)))
    for row, column in np.ndindex(worth.shape):
        result, part = results[row], parts[column]
        if overlap := _overlap(part.box, result.box):
            worth[row, column] = overlap + bool(result.label) + (result.label == part.label)
    pairs = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
    return {int(row): int(column) for row, column in pairs if worth[row, column]}


def _overlap(true: Box | None, found: Box | None) -> float:
    """Intersection over union, or 0 unless each box holds the other's middle."""
    if true is None or found is None:
        return 0.0
    lows, highs = np.reshape([true, found], (2, 2, 2)).transpose(1, 0, 2)
    middles = (lows + highs)[::-1] / 2
    if not ((lows < middles) & (middles < highs)).all():
        return 0.0
    shared = (highs.min(axis=0) - lows.max(axis=0)).prod()
    overlap = float(shared / ((highs - lows).prod(axis=1).sum() - shared))
    return overlap if overlap >= _LEAST_OVERLAP else 0.0
