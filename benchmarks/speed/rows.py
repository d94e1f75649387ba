"""What the speed section finds, and its Markdown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.speed.scale import Recognition
from benchmarks.tables import NOTHING, percent, table, verdict


@dataclass(frozen=True)
class Race:
    """One piece of work beside its peer, in seconds."""

    work: str
    ours: float
    peer: str
    theirs: float | None
    """`None` if the peer is not installed."""
    target: float | None
    """The least ratio of their time to ours."""

    @property
    def met(self) -> bool | None:
        return self.theirs / self.ours >= self.target if self.theirs and self.target else None


@dataclass(frozen=True)
class Limit:
    measure: str
    value: float
    most: float | None


@dataclass(frozen=True)
class Timing:
    work: str
    seconds: float


def races(rows: Sequence[Race]) -> str:
    return table(
        "Speed beside the peers (processor time, one thread)",
        ["Work", "nextview", "Peer", "Peer's time", "Ratio", "Target", "Verdict"],
        (
            [
                row.work,
                _time(row.ours),
                row.peer,
                _time(row.theirs) if row.theirs else "not installed",
                _ratio(row.theirs / row.ours) if row.theirs else NOTHING,
                _ratio(row.target) if row.target else NOTHING,
                verdict(row.met),
            ]
            for row in rows
        ),
    )


def limits(rows: Sequence[Limit]) -> str:
    return table(
        "Growth and memory",
        ["Measure", "Value", "Target", "Verdict"],
        (
            [
                row.measure,
                f"{row.value:,.{1 if row.value < 100 else 0}f}",
                f"≤ {row.most:,g}" if row.most else NOTHING,
                verdict(row.value <= row.most if row.most else None),
            ]
            for row in rows
        ),
    )


def scales(rows: Sequence[Recognition]) -> str:
    costs = table(
        "Costs by model size (procedural objects, 36 views each)",
        ["Objects", "File", "Save", "First load", "Observe", "Plan", "Peak memory"],
        (
            [
                f"{row.objects:,}",
                f"{row.file:,.0f} MB",
                *map(_time, (row.save, row.load, *row.view)),
                f"{row.peak:,.0f} MB",
            ]
            for row in rows
        ),
    )
    return costs + table(
        "The shortlist (%)",
        ["Objects", "Episodes", "Right", "Wrong", "Truth dropped, first view", "At the verdict"],
        (
            [
                f"{row.objects:,}",
                row.episodes,
                *map(percent, (row.right, row.wrong, row.dropped_at_first, row.dropped_at_verdict)),
            ]
            for row in rows
        ),
    )


def timings(rows: Sequence[Timing]) -> str:
    return table("Other timings", ["Work", "Time"], ([r.work, _time(r.seconds)] for r in rows))


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.999 else f"{seconds:.3g} s"


def _ratio(ratio: float) -> str:
    if ratio == 1:
        return "no slower"
    times, way = (ratio, "faster") if ratio > 1 else (1 / ratio, "slower")
    return f"{times:,.0f}× {way}" if times >= 100 else f"{times:.3g}× {way}"
