"""From named cues to the odds that a frame shows its best match, and not something else.

Each backend has a small file of coefficients, which `python -m benchmarks.fit` writes.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).with_name("fitted")


class Odds(NamedTuple):
    """A frame's log-likelihoods, over that of something that was never enrolled."""

    known: float
    """That it shows the best match, or what looks the same from this side."""
    spoiled: float = -math.inf
    """That it shows another enrolled object, which the match has missed."""


class Calibrator(NamedTuple):
    names: list[str]
    bounds: NDArray[np.float64]
    """(2, cues): the range that it was fitted on, beyond which it does not guess."""
    layers: list[NDArray[np.float64]]
    """Each (inputs + 1, outputs), with tanh between. One alone is a logistic regression."""

    def odds(self, cues: Mapping[str, float]) -> Odds:
        return Odds(*self.outputs(np.array([cues[name] for name in self.names])).tolist())

    def outputs(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """From (..., cues) to (..., as many of `Odds` as it gives)."""
        values = np.minimum(np.maximum(values, self.bounds[0]), self.bounds[1])
        for layer in self.layers[:-1]:
            values = np.tanh(values @ layer[:-1] + layer[-1])
        return values @ self.layers[-1][:-1] + self.layers[-1][-1]

    @classmethod
    def load(cls, path: Path) -> Calibrator:
        names, bounds, layers = json.loads(path.read_bytes()).values()
        return cls(names, np.array(bounds), list(map(np.array, layers)))

    def save(self, path: Path) -> None:
        bounds, *layers = (np.round(each, 4).tolist() for each in (self.bounds, *self.layers))
        path.write_text(
            json.dumps({"names": self.names, "bounds": bounds, "layers": layers}) + "\n"
        )


@cache
def calibrator(backend: str) -> Calibrator:
    return Calibrator.load(FOLDER / f"{backend}.json")
