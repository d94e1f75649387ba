"""A logistic regression on DINOv2's class token of the whole photo. It never abstains."""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np

from benchmarks.peers.whole_dino import tokens
from benchmarks.rates import Marks
from benchmarks.scenes.scene import cached_array
from benchmarks.sets import Setup
from nextview.imaging.read import read_image

VERSION = 1
"""Raise it when the tokens change, so that the kept ones are found again."""
_PATCHES, _TURNS = 16, 4


def marks(setup: Setup) -> list[Marks]:
    """For each trial. Each taught photo is used at every quarter turn."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    taught = [(photo, turn) for photo in setup.sources for turn in range(_TURNS)]
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(
        [_token(photo.image, turn) for photo, turn in taught], [photo.label for photo, _ in taught]
    )
    return [
        {}
        if (part := trial.parts[0]).is_stranger
        else {
            "guess of the regression": classifier.predict([_token(trial.files[0])])[0] == part.label
        }
        for trial in setup.trials
    ]


def _token(file: Path, turn: int = 0) -> np.ndarray:
    name = f"class-tokens/{VERSION}-{hashlib.sha256(file.read_bytes()).hexdigest()[:20]}-{turn}"

    def found() -> np.ndarray:
        return tokens(np.rot90(read_image(file).rgb, turn).copy(), _PATCHES, _PATCHES)[0]

    return cached_array(name, found).copy()
