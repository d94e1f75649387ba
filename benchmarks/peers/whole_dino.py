"""All twelve blocks of DINOv2-small with registers, from nextview's weights and without torch."""

from __future__ import annotations

from functools import cache
from typing import Any

import cv2
import numpy as np
from safetensors.numpy import load

from nextview.features import backbone
from nextview.features.network import session_of
from nextview.features.weights import read_weights


def tokens(rgb: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The class token and the patches' tokens, at unit length, with so many patches."""
    size = columns * backbone.PATCH, rows * backbone.PATCH
    filter_ = cv2.INTER_AREA if rgb.shape[0] > size[1] else cv2.INTER_CUBIC
    patches = backbone.patches_of(cv2.resize(rgb, size, interpolation=filter_))
    session, learned = _network()
    inputs = {"patches": patches, "positions": backbone.positions(learned, rows, columns)}
    found = session.run(None, inputs)[0][:, -backbone.WIDTH :]
    found /= np.linalg.norm(found, axis=1, keepdims=True)
    return found[0], found[-len(patches) :]


@cache
def _network() -> tuple[Any, np.ndarray]:
    weights = load(read_weights())
    session = session_of(*backbone.build_whole(backbone.Graph(weights)))
    return session, weights["embeddings.position_embeddings"]
