"""All that a run measured: kept as JSON, and shown as Markdown."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from benchmarks import accuracy, cameras, features, rates, risk, segmentation, tables
from benchmarks.speed import rows as speed
from benchmarks.speed.scale import Recognition

_TABLES: dict[type, Callable[[Sequence[Any]], str]] = {
    rates.Rate: rates.rates_table,
    accuracy.Check: tables.targets,
    accuracy.Row: lambda r: tables.verdicts(r) + tables.strangers(r) + tables.after_three_views(r),
    speed.Race: speed.races,
    speed.Limit: speed.limits,
    Recognition: speed.scales,
    speed.Timing: speed.timings,
    risk.Held: risk.held_table,
    risk.Alone: risk.alone_table,
    risk.Bin: lambda _: "",  # These are plotted.
    features.Compared: features.compared_table,
    segmentation.Overlap: segmentation.overlap_table,
    cameras.Replayed: cameras.replayed_table,
    accuracy.NotRun: tables.not_run,
}


def of_kind(figures: Sequence[object], kind: type) -> list[Any]:
    return [figure for figure in figures if type(figure) is kind]


def markdown(figures: Sequence[object]) -> str:
    return "".join(show(of_kind(figures, kind)) for kind, show in _TABLES.items())


def write(figures: Sequence[object], path: Path) -> None:
    content = {
        kind.__name__: TypeAdapter(list[kind]).dump_python(found, mode="json")
        for kind in _TABLES
        if (found := of_kind(figures, kind))
    }
    path.write_text(json.dumps(content, indent=1))


def read(path: Path) -> list[object]:
    content = json.loads(path.read_text())
    return [
        figure
        for kind in _TABLES
        for figure in TypeAdapter(list[kind]).validate_python(content.get(kind.__name__, []))
    ]
