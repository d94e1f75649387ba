"""What the imaging steps hand to each other."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL import Image

ImageLike: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | np.ndarray"
"""A path, an encoded file's bytes, a PIL image, or an RGB, RGBA or gray array."""

Rgba: TypeAlias = NDArray[np.uint8]

Kind = Literal["photos", "unordered", "textured", "bare"]
"""Photos or video with angles; photos without; a colored mesh; a mesh without color."""

CUTOUT_SIDE = 256


@dataclass(frozen=True, eq=False)
class Cutout:
    """The object as it was seen, before any normalization."""

    rgba: NDArray[np.uint8]
    """(height, width, 4), tight around the object, at most `CUTOUT_SIDE` long and never enlarged.

    Alpha is the mask, soft at the outline. Colors are not premultiplied. Where alpha is 0 they are
    what the camera saw, except that a user's own mask blackens all around the object.
    """
    box: tuple[float, float, float, float]
    """Left, top, right and bottom of `rgba` in the full frame's pixels."""
    frame_size: tuple[int, int]
    """Width and height of the full frame."""
    has_company: bool = False
    """Whether something else of about its size stands apart from it."""
