"""A unit vector for each patch, which is about the same for a place in a photo and in a render.

The tokens are projected on the directions in which places differ most, for how much a photo and a
render of one place do (Köstinger et al. 2012).
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from nextview.features.network import FITTED, tokens_of
from nextview.geometry.rigid import unit

DIMENSIONS, FILE = 128, FITTED / "descriptors.npy"


def descriptors_of(rgb: NDArray[np.uint8], *, is_drawn: bool = False) -> NDArray[np.float32]:
    """(rows, columns, DIMENSIONS)."""
    table = _table()
    return unit((tokens_of(rgb, rough=True) - table[:, int(is_drawn)]) @ table[:, 2:])


@cache
def _table() -> NDArray[np.float32]:
    """The mean tokens of photos and of renders, then the basis."""
    return np.load(FILE).astype(np.float32)
