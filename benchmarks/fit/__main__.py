"""Fit the tolerances and the network again. Needed whenever a measurement changes."""

from __future__ import annotations

import json

import numpy as np

from benchmarks.fit import familiarity, tolerance
from benchmarks.speed.timing import one_thread
from nextview.turntable.tolerance import FILE, Network, Tolerance

MARKED_FRAMES, MODELS, FRAMES = 20, 98, 300


def write(alone: Tolerance, among_rivals: Tolerance, network: Network) -> None:
    names, *arrays = network
    rounded = [names, *(np.round(array, 4).tolist() for array in arrays)]
    values = {
        "alone": alone._asdict(),
        "among_rivals": among_rivals._asdict(),
        "network": dict(zip(Network._fields, rounded, strict=True)),
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with one_thread():
        marks = list(tolerance.trials(MARKED_FRAMES))
        staged = (familiarity.staged(number, FRAMES) for number in range(MODELS))
        network = familiarity.fit([trial for each in staged for trial in familiarity.trials(*each)])
        write(
            tolerance.fit(marks, among_rivals=False),
            tolerance.fit(marks, among_rivals=True),
            network,
        )
