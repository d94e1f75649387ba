"""Figures of the scenes that have no turntable, each beside its target."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchmarks import tables
from nextview.evaluation.scores import Estimate, share

_CEILINGS = ("wrong", "named")


@dataclass(frozen=True)
class Rate:
    scene: str
    part: str
    measure: str
    count: int
    percent: Estimate
    target: float | None = None

    @property
    def is_ceiling(self) -> bool:
        return self.measure.split()[0] in _CEILINGS

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        value = round(100 * self.percent.value, 9)
        return value <= self.target if self.is_ceiling else value >= self.target


Marks = Mapping[str, bool | float]
"""What one trial did by each measure that applies to it."""


def rates(
    scene: str, trials: Iterable[tuple[bool, Marks]], targets: Mapping[str, float | None]
) -> Iterator[Rate]:
    """From whether each trial was held out, and its marks."""
    trials = list(trials)
    for measure, target in targets.items():
        for part, held_out in ("tune", False), ("held-out", True):
            found = [
                marks[measure] for out, marks in trials if out == held_out and measure in marks
            ]
            if found:
                yield Rate(scene, part, measure, len(found), share(found), target)


def rates_table(found: Sequence[Rate]) -> str:
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for rate in found:
        bound = (
            f"{'≤' if rate.is_ceiling else '≥'} {rate.target}" if rate.target else tables.NOTHING
        )
        verdict = "" if rate.met is None else f", {tables.verdict(rate.met)}"
        cell = f"{tables.percent(rate.percent)} of {rate.count}{verdict}"
        cells.setdefault((rate.scene, rate.measure, bound), {})[rate.part] = cell
    return tables.table(
        "Scenes without a turntable (%, with 95% intervals)",
        ["Scene", "Measure", "Target", "Tune", "Held-out"],
        (
            [*key, *(parts.get(part, tables.NOTHING) for part in ("tune", "held-out"))]
            for key, parts in cells.items()
        ),
    )
