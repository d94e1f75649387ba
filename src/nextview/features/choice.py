"""The choice of features: the default, a pretrained network, or the user's own function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.errors import OptionError
from nextview.features.backbone import WIDTH
from nextview.features.network import tokens_of
from nextview.features.pixels import WEIGHTS, describe

FeatureFunction: TypeAlias = Callable[[NDArray[np.uint8]], ArrayLike]
"""Takes the object on gray, as a (224, 224, 3) RGB array, and gives a vector of fixed length."""

DEFAULT, DINOV2, CUSTOM = "default", "dinov2", "custom"
MOST_NUMBERS = 4096
_SIDE = 224


@dataclass(frozen=True)
class Features:
    name: str
    describe: Callable[[NDArray[np.uint8]], list[NDArray[np.float32]]]
    """From a cut-out to one vector for each channel."""
    weights: tuple[float, ...]
    """How far each channel is relied on."""
    ends_with_color: bool
    """Whether the last channel is color."""
    trials: int
    """How many disturbed copies enrollment can afford to describe."""

    def vector(self, crop: NDArray[np.uint8]) -> NDArray[np.float32]:
        """All channels in one."""
        return np.concatenate(self.describe(crop))

    def stacked(self, vectors: list[NDArray[np.float32]], width: int = 0) -> NDArray[np.float32]:
        """The vectors as rows, after checking that they have one length."""
        if len(lengths := {len(vector) for vector in vectors} | ({width} - {0})) > 1:
            raise OptionError(
                f"The features function gave vectors of {min(lengths)} and {max(lengths)} numbers. "
                "It must give as many for every image."
            )
        return np.array(vectors)


def features_for(choice: str | FeatureFunction) -> Features:
    if callable(choice):
        return Features(CUSTOM, partial(_through, choice), (1,), False, 400)
    if choice == DEFAULT:
        return Features(DEFAULT, describe, WEIGHTS, True, 1200)
    if choice == DINOV2:
        return Features(DINOV2, _dinov2_and_color, (1, 1, 0.7), True, 300)
    raise OptionError(
        f"features is {choice!r}. Choose {DEFAULT!r}, {DINOV2!r} or a function of an image."
    )


def _through(function: FeatureFunction, rgba: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    answer = function(_on_gray(rgba))
    try:
        vector = np.asarray(answer, dtype=np.float32).ravel()
    except (TypeError, ValueError):
        vector = np.empty(0, np.float32)
    if not 0 < vector.size <= MOST_NUMBERS or not np.isfinite(vector).all():
        raise OptionError(
            f"The features function gave {answer!r:.60}. "
            f"It must give 1 to {MOST_NUMBERS} finite numbers, as many for every image."
        )
    return [vector]


def _on_gray(rgba: NDArray[np.uint8]) -> NDArray[np.uint8]:
    scale = 0.9 * _SIDE / max(rgba.shape[:2])
    left, top = (_SIDE - scale * np.array(rgba.shape[1::-1])) / 2
    placing = np.array([[scale, 0, left], [0, scale, top]])
    placed = cv2.warpAffine(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), placing, (_SIDE, _SIDE))
    laying = np.column_stack([np.eye(3), np.full(3, -0.5), np.full(3, 127.5)])
    return cv2.transform(placed, laying)


def _dinov2_and_color(rgba: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    """The network's summary and its coarse layout, which carries the pose, beside plain color."""
    tokens = tokens_of(_on_gray(rgba))[..., -WIDTH:]
    quarters = tokens.reshape(2, 8, 2, 8, -1).mean(axis=(1, 3))
    summary = quarters.mean(axis=(0, 1))
    return [summary, (quarters - summary).ravel(), describe(rgba)[-1]]
