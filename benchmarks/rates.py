"""Figures of the scenes that have no turntable, each beside its target."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from scipy.stats import gamma

from benchmarks import tables
from nextview.evaluation.scores import Estimate, share

_CEILINGS = ("wrong", "named", "miscounted")
_PARTS = ("all", "tune", "held-out")
Item = TypeVar("Item")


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


class Tally(NamedTuple):
    """Events that no part bounds, such as wrong names, and what they are a percentage of."""

    count: int
    among: int


Marks = Mapping[str, bool | Tally]
"""What one trial did by each measure that applies to it."""


def rates(
    scene: str, trials: Iterable[tuple[bool | None, Marks]], targets: Mapping[str, float | None]
) -> Iterator[Rate]:
    """From whether each trial was held out, if its set is split, and its marks."""
    parts = by_split(trials)
    for measure, target in targets.items():
        for part, own in parts:
            found = [marks[measure] for marks in own if measure in marks]
            if found and isinstance(found[0], Tally):
                count, among = map(sum, zip(*found, strict=True))
                if among:
                    yield Rate(scene, part, measure, among, _frequency(count, among), target)
            elif found:
                yield Rate(scene, part, measure, len(found), share(found), target)


def by_split(trials: Iterable[tuple[bool | None, Item]]) -> list[tuple[str, list[Item]]]:
    """The tuned and the held-out ones, and all of them unless those are the same."""
    trials = list(trials)
    parts = [
        (part, own)
        for part, held_out in (("tune", False), ("held-out", True))
        if (own := [item for out, item in trials if out == held_out])
    ]
    return parts if len(parts) == 1 else [("all", [item for _, item in trials]), *parts]


def _frequency(count: int, among: int) -> Estimate:
    """With the exact interval of a Poisson count (Garwood 1936)."""
    low = gamma.ppf(0.025, count) if count else 0.0
    return Estimate(count / among, float(low) / among, float(gamma.ppf(0.975, count + 1)) / among)


def rates_table(found: Sequence[Rate]) -> str:
    rows: dict[tuple[str, str], dict[str, Rate]] = {}
    for rate in found:
        rows.setdefault((rate.scene, rate.measure), {})[rate.part] = rate
    return tables.table(
        "Scenes without a turntable (%, with 95% intervals)",
        ["Scene", "Measure", "Target", *map(str.capitalize, _PARTS)],
        (
            [*key, _bound(list(own.values())), *(_cell(own.get(part)) for part in _PARTS)]
            for key, own in rows.items()
        ),
    )


def _bound(row: Sequence[Rate]) -> str:
    """A target that follows another scene's figure differs between the columns."""
    targets = dict.fromkeys(f"{rate.target:.3g}" for rate in row if rate.target is not None)
    return (
        f"{'≤' if row[0].is_ceiling else '≥'} {' / '.join(targets)}" if targets else tables.NOTHING
    )


def _cell(rate: Rate | None) -> str:
    if rate is None:
        return tables.NOTHING
    verdict = "" if rate.met is None else f", {tables.verdict(rate.met)}"
    return f"{tables.percent(rate.percent)} of {rate.count}{verdict}"
