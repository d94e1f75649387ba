"""The report as one HTML page. This chooses what is shown; the templates lay it out."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import jinja2

from nextview.ambiguity import Gap, Pair, Part, Prediction
from nextview.geometry.view import View
from nextview.plots import Illustrator
from nextview.report.pictures import Pictures

MOST = {"cards": 12, "rows": 300, "names": 6}
"""How much of each list of pairs is shown. The page says what it leaves out."""


class Row(NamedTuple):
    """All that the page says of one object."""

    part: Part
    symmetries: Sequence[int]
    gaps: Sequence[Gap]


def render(report: Prediction, illustrator: Illustrator, title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nextview.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=_counted,
        angles=_angles,
        percent=_percent,
        degrees=_degrees,
        by_elevation=_by_elevation,
    )
    rows = _rows(report)
    environment.globals.update(
        report=report,
        most=MOST,
        pictures=Pictures(report, illustrator),
        arcs=telling_arcs,
        anchors={row.part.label: f"object-{number}" for number, row in enumerate(rows, 1)},
    )
    return environment.get_template("report.html").render(title=title, rows=rows)


def telling_arcs(report: Prediction, pair: Pair) -> list[tuple[float, float]]:
    """The runs of azimuths, first and last, that settle a pair at its best elevation."""
    if pair.best_view is None:
        return []
    row = pair.evidence[report.elevations.index(pair.best_view.elevation)]
    telling = [nats >= report.needed_evidence for nats in row]
    start = telling.index(False) if False in telling else 0
    around = [(start + step) % len(row) for step in range(len(row))]
    runs = [list(run) for tells, run in groupby(around, telling.__getitem__) if tells]
    return sorted((report.azimuths[run[0]], report.azimuths[run[-1]]) for run in runs)


def _rows(report: Prediction) -> list[Row]:
    """First the objects that need photos, then those with look-alikes."""
    symmetries, gaps = defaultdict(list), defaultdict(list)
    for each in report.objects:
        symmetries[each.side.label].append(each.symmetry)
    for gap in report.gaps:
        gaps[gap.side.label].append(gap)
    rows = (Row(p, symmetries[p.label], gaps[p.label]) for p in report.parts)
    return sorted(rows, key=lambda row: (not row.gaps, -len(row.part.look_alikes)))


def _by_elevation(views: Iterable[View]) -> list[tuple[float | None, list[View]]]:
    return [(height, list(run)) for height, run in groupby(views, attrgetter("elevation"))]


def _counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _degrees(angle: float) -> str:
    return f"{round(angle, 1) + 0.0:g}°"


def _angles(view: View) -> str:
    azimuth = _degrees(view.azimuth)
    return azimuth if view.elevation is None else f"{azimuth}, {_degrees(view.elevation)} up"


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(share * 1000 + 1e-6) / 10:g}%"
