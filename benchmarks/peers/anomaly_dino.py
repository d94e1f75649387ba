"""AnomalyDINO (Damm et al. 2025): how far a photo's oddest patches are from all good ones.

The method sets no limit. Here a part passes unless it scores above every taught photo, each
against the others. Beside that is the catch at the limit that passes 95% of the good test photos,
which no user could know.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers.whole_dino import tokens
from benchmarks.rates import Marks
from benchmarks.scenes.scene import cached_array
from benchmarks.sets import Setup
from nextview.imaging.read import read_image

VERSION = 1
"""Raise it when the peer changes, so that its kept scores are found again."""
_PATCHES = 32
"""The side of a square photo, so 448 px. Other shapes get the same area."""
_ODDEST = 0.01


def marks(setup: Setup, turns: int = 1) -> list[Marks]:
    """For each trial. Each taught photo is used at this many turns."""
    good, shown = [p.image for p in setup.sources], [trial.files[0] for trial in setup.trials]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in [*good, *shown])).hexdigest()
    name = f"peers/anomaly-dino-{VERSION}-{len(good)}-{turns}-{digest[:12]}"
    taught, scores = np.split(cached_array(name, lambda: _scores(good, shown, turns)), [len(good)])
    faulty = np.array([trial.parts[0].is_faulty for trial in setup.trials])
    limit = taught.max()
    best = np.inf if faulty.all() else np.quantile(scores[~faulty], 0.95, method="inverted_cdf")
    return [
        {"caught of AnomalyDINO": score > limit, "caught of AnomalyDINO, if 95% pass": score > best}
        if is_faulty
        else {"pass of AnomalyDINO": score <= limit}
        for score, is_faulty in zip(scores, faulty, strict=True)
    ]


def _scores(good: Sequence[Path], shown: Sequence[Path], turns: int) -> np.ndarray:
    """Of each good photo against the others, and then of those shown."""
    banks = [[_patches(file, 360 * n / turns) for n in range(turns)] for file in good]
    taught = [_score(own[0], [bank for bank in banks if bank is not own]) for own in banks]
    return np.array([*taught, *(_score(_patches(file), banks) for file in shown)])


def _score(patches: np.ndarray, banks: Sequence[Sequence[np.ndarray]]) -> float:
    nearest = np.max([(patches @ each.T).max(axis=1) for bank in banks for each in bank], axis=0)
    return float(1 - np.sort(nearest)[: round(_ODDEST * len(nearest))].mean())


def _patches(file: Path, degrees: float = 0) -> np.ndarray:
    rgb = read_image(file).rgb
    height, width = rgb.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    rgb = cv2.warpAffine(rgb, turn, (width, height), borderMode=cv2.BORDER_REFLECT)
    stretch = (height / width) ** 0.5
    return tokens(rgb, round(_PATCHES * stretch), round(_PATCHES / stretch))[1]
