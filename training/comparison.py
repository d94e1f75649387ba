"""Measure verifiers on the validation trials, beside the alignment's cost alone."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from scipy.special import logsumexp
from scipy.stats import mannwhitneyu

from nextview.features.network import FITTED, session_of
from training import shards
from training.trials import DIFFERENT, FITS, SUBFOLDER, Scene


def cues_of(file: Path, validation: list[shards.Arrays]) -> shards.Arrays:
    """Each (trials, fits), and higher for a better fit."""
    network, found = session_of(file.read_bytes(), {}), []
    for shard in validation:
        for seen, drawn in zip(shard["seen"], shard["drawn"], strict=True):
            inputs = {"seen": seen[None] / np.float32(127), "drawn": drawn / np.float32(127)}
            verdicts, maps = network.run(None, inputs)
            found.append([*verdicts.T, -logsumexp(maps, axis=(1, 2, 3))])
    return dict(zip(("score", "agrees", "map"), np.swapaxes(found, 0, 1), strict=True))


def figures(cue: np.ndarray, scenes: np.ndarray, pixels: np.ndarray) -> dict[str, float]:
    """How often the true fit comes first, then its AUROC against each kind of wrong one.

    A fit is wrong only if the photo could show the difference.
    """
    is_part, wrong = scenes == Scene.PART, pixels >= DIFFERENT
    true, rivals = cue[is_part, 0], np.where(wrong, cue, -np.inf)
    kinds = {
        kind: cue[wrong & is_part[:, None] & (np.array(FITS) == kind)]
        for kind in dict.fromkeys(FITS[1:])
    }
    for scene in Scene.PAINTED, Scene.BACKDROP:
        kinds[scene.name.lower()] = rivals[scenes == scene].max(axis=1)
    return {"first": float(np.mean(true > rivals[is_part].max(axis=1)))} | {
        f"{kind} ({len(false)})": mannwhitneyu(true, false).statistic / (len(true) * len(false))
        for kind, false in kinds.items()
        if len(false)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the run's")
    run = parser.parse_args().folder
    validation = [shards.read(run / SUBFOLDER, index) for index in shards.split(run / SUBFOLDER)[1]]
    scenes, costs, differs = (
        np.concatenate([shard[name] for shard in validation])
        for name in ("scene", "costs", "differs")
    )
    cues = {"cost": -costs}
    for age, file in (
        ("shipped", FITTED / "verifier.onnx"),
        ("new", shards.output(run, "verifier.onnx")),
    ):
        cues |= {f"{age} {name}": cue for name, cue in cues_of(file, validation).items()}
    pixels = differs.sum(axis=(2, 3), dtype=float)
    columns = {name: figures(cue, scenes, pixels) for name, cue in cues.items()}
    print(f"{(scenes == Scene.PART).sum()} parts".ljust(20), *(f"{name:>14}" for name in columns))
    for row in columns["cost"]:
        print(f"{row:20}", *(f"{column[row]:14.3f}" for column in columns.values()))


if __name__ == "__main__":
    main()
