"""Fitting a calibrator to recorded cues: on all sets, and without each set in turn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from nextview.evidence import calibrator
from nextview.evidence.calibrator import Calibrator

WITHOUT = Path(__file__).with_name("without")
_SAME_SOURCE = {"trays/tabletop": "sorting/household"}
_USUAL_ROWS = 300
"""A set with fewer rows of a kind counts less than the others; one with more, no more."""


class FromSet(Protocol):
    origin: str


Item = TypeVar("Item", bound=FromSet)


class Row(NamedTuple):
    origin: str
    """The photo's data set, as `Trial.origin` gives it."""
    cues: Mapping[str, float]
    is_right: bool
    kind: str = ""
    """Of negative. Each kind has its share of the weight, by default an even one."""


def logistic(
    rows: Sequence[Row], decay: float = 1.0, shares: Mapping[str, float] | None = None
) -> Calibrator:
    """Right and wrong rows weigh the same in all, so its log odds are likelihood ratios."""
    names = list(rows[0].cues)
    values = np.array([[row.cues[name] for name in names] for row in rows])
    truths, weights = np.array([row.is_right for row in rows]), _weights(rows, shares or {})
    bounds = np.quantile(values, (0.002, 0.998), axis=0)
    values = values.clip(*bounds)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-9
    signed = np.column_stack([(values - mean) / spread, np.ones(len(rows))])
    signed[truths] *= -1

    def surprise(x: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = signed @ x, decay * np.r_[x[:-1], 0]
        slopes = weights * (1 + np.tanh(odds / 2)) / 2
        return weights @ np.logaddexp(0, odds) + pull @ x / 2, slopes @ signed + pull

    *slopes, offset = minimize(surprise, np.zeros(len(names) + 1), jac=True).x
    layer = np.r_[slopes / spread, offset - slopes / spread @ mean]
    return Calibrator(names, bounds, [layer[:, None]])


def _weights(rows: Sequence[Row], shares: Mapping[str, float]) -> np.ndarray:
    groups = [(row.is_right, row.kind, row.origin) for row in rows]
    counts = Counter(groups)
    weights = np.array([min(_USUAL_ROWS / counts[group], 1.0) for group in groups])
    truths, kinds = np.array([g[0] for g in groups]), np.array([g[1] for g in groups])
    total, negatives = weights[truths].sum(), set(kinds[~truths])
    for kind in negatives:
        own = ~truths & (kinds == kind)
        weights[own] *= total * shares.get(kind, 1 / len(negatives)) / weights[own].sum()
    return weights


def write(name: str, rows: Sequence[Item], fit: Callable[[Sequence[Item]], Calibrator]) -> None:
    """The shipped file, and those with which the benchmarks score each of the rows' sets."""
    fit(rows).save(calibrator.FOLDER / f"{name}.json")
    for folder in {_folder(row.origin) for row in rows}:
        folder.mkdir(parents=True, exist_ok=True)
        fit([row for row in rows if _folder(row.origin) != folder]).save(folder / f"{name}.json")
    calibrator.calibrator.cache_clear()


@contextmanager
def without(origin: str) -> Iterator[None]:
    """Meanwhile, nextview has the coefficients that were fitted without this set."""
    load = Calibrator.load

    def held_out(path: Path) -> Calibrator:
        return load(own if (own := _folder(origin) / path.name).exists() else path)

    calibrator.calibrator.cache_clear()
    try:
        with patch.object(Calibrator, "load", held_out):
            yield
    finally:
        calibrator.calibrator.cache_clear()


def _folder(origin: str) -> Path:
    return WITHOUT / _SAME_SOURCE.get(origin, origin).replace("/", "-")
