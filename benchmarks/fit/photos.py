"""The calibrators of photos without angles: which object a part is, and whether it is that one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.fit import photo_sets
from benchmarks.fit.calibrators import Row, logistic, write
from benchmarks.fit.photo_sets import PhotoSet
from benchmarks.sets.form import evenly
from nextview.evidence.calibrator import Calibrator
from nextview.photos.cues import cues_among
from nextview.photos.description import Description
from nextview.photos.examples import Examples

_FEW = 1, 2, 4
_ELSEWHERE = 25
"""Of each set, the photos that are shown to the objects of the others."""
_ONE_SOURCE = {"sorting/household", "trays/tabletop"}
_NAMED, _LOOK_ALIKES_NAMED = 3.0, 1 / 8
"""The log odds from which one frame gives a name, at the default risk."""
_OF_SHAPE = "unusual proportions", "unusual outline", "unusual edges", "mirrored"


class Choice(NamedTuple):
    """The cues of all of a set's objects for one photo."""

    origin: str
    cues: Sequence[dict[str, float]]
    truth: int


class Verdict(NamedTuple):
    """The cues of one object for one photo."""

    origin: str
    """The object's set."""
    row: Row
    visitor: str | None = None
    """The photo's, if that is another of those that are left out in turn."""


def main() -> None:
    sets = [*map(photo_sets.described, photo_sets.SCENES), photo_sets.overhead_bricks()]
    choices, rows = recorded(sets, list(photo_sets.scraps()))
    write("photos-which", choices, which)
    write("photos", rows, whether)
    write("photos-altered", rows, unaltered)


def recorded(
    sets: Sequence[PhotoSet], scraps: Sequence[tuple[str, Description]]
) -> tuple[list[Choice], list[Verdict]]:
    taught = [{label: Examples.of(own) for label, own in each.taught.items()} for each in sets]
    found = [item for pair in zip(sets, taught, strict=True) for item in _within(*pair)]
    choices = [each for each in found if isinstance(each, Choice)]
    rows = [each for each in found if isinstance(each, Verdict)]
    homes = [(s.origin, one) for s, own in zip(sets, taught, strict=True) for one in own.values()]
    shown = [(each.origin, part) for each in sets for _, part in evenly(each.shown, _ELSEWHERE)]
    for origin, part in (*shown, *scraps):
        foreign = (h for h in homes if h[0] != origin and {h[0], origin} != _ONE_SOURCE)
        home, nearest = max(foreign, key=lambda each: (each[1].gists @ part.gist).max())
        visitor = origin if origin in dict(homes) else None
        rows.append(_row(home, part, nearest, "other")._replace(visitor=visitor))
    return choices, rows


def _within(photos: PhotoSet, taught: dict[str, Examples]) -> Iterator[Choice | Verdict]:
    """Each photo is also a stranger to the other object that it resembles most."""
    origin, labels = photos.origin, list(taught)
    few = {
        (label, n): Examples.of(evenly(own, n))
        for label, own in photos.taught.items()
        for n in _FEW
    }
    for number, (label, part) in enumerate(photos.shown):
        cues = [each.which for each in cues_among(part, list(taught.values()))]
        if label in taught and len(taught) > 1:
            yield Choice(origin, cues, labels.index(label))
        votes = {other: own["regression"] for other, own in zip(labels, cues, strict=True)}
        rivals = sorted(votes.keys() - {label}, key=votes.__getitem__)[-1:]
        for other in [label] * (label in taught) + rivals:
            kind = "" if other == label else "alike"
            yield _row(origin, part, taught[other], kind)
            # Few photos mean doubt, so a stranger is more often shown to such an object.
            if number % 3 == 0 or kind:
                yield _row(origin, part, few[other, _FEW[number // 3 % len(_FEW)]], kind)
    yield from (_row(origin, part, taught[label], "altered") for label, part in photos.altered)


def _row(origin: str, part: Description, examples: Examples, kind: str) -> Verdict:
    return Verdict(origin, Row(origin, cues_among(part, [examples])[0].whether, not kind, kind))


def which(choices: Sequence[Choice]) -> Calibrator:
    """A conditional logit, in which each set counts the same."""
    names, counts = list(choices[0].cues[0]), Counter(each.origin for each in choices)
    tables = [np.array([list(own.values()) for own in each.cues]) for each in choices]

    def surprise(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.0, np.zeros(len(names))
        for choice, table in zip(choices, tables, strict=True):
            logs, weight = log_softmax(table @ slopes), 1 / counts[choice.origin]
            total -= weight * logs[choice.truth]
            gradient = gradient + weight * (np.exp(logs) @ table - table[choice.truth])
        return total, gradient

    slopes, values = minimize(surprise, np.zeros(len(names)), jac=True).x, np.vstack(tables)
    bounds = np.array([values.min(axis=0), values.max(axis=0)])
    return Calibrator(names, bounds, [np.r_[slopes, 0][:, None]])


def whether(rows: Sequence[Verdict]) -> Calibrator:
    """Steepened about even odds, until a fixed share of the nearest look-alikes would be named.

    Not every stranger is the most similar thing that its set holds, as these rows have it.
    """
    origins = {each.origin for each in rows} | {None}
    own = (each.row for each in rows if each.visitor in origins and each.row.kind != "altered")
    kept = [_only(row, row.cues.keys() - {"unusual edges", "mirrored"}) for row in own]
    fitted = logistic(kept)
    alike = [fitted.odds(row.cues).known for row in kept if row.kind == "alike"]
    scale = _NAMED / np.quantile(alike, 1 - _LOOK_ALIKES_NAMED)
    return fitted._replace(layers=[fitted.layers[0] * scale])


def unaltered(rows: Sequence[Verdict]) -> Calibrator:
    own = (each.row for each in rows if each.row.kind in ("", "altered"))
    return logistic([_only(row, _OF_SHAPE) for row in own])


def _only(row: Row, names: Container[str]) -> Row:
    return row._replace(cues={name: cue for name, cue in row.cues.items() if name in names})
