"""How large an object is in its frame, and where. Under a fixed camera that tells its size."""

import math

import numpy as np
from numpy.typing import NDArray

from nextview.imaging.face import Face
from nextview.imaging.normalize import extent_of
from nextview.turntable.interpolation import held_out_stencil


def placement(rgba: NDArray[np.uint8], box: NDArray[np.float64]) -> tuple[float, float]:
    """The object's log size and sideways position, in widths of its frame.

    Both are NaN if the object fills the frame, as it does in a cropped photo.
    """
    left, top, right, bottom, width, height = box.tolist()
    if max((right - left) / width, (bottom - top) / height) > 0.93:
        return math.nan, math.nan
    extent, step = extent_of(rgba), (right - left) / rgba.shape[1] / width
    return math.log(extent.radius * step), left / width + extent.x * step


def if_fixed(placements: NDArray[np.float32], face: Face) -> NDArray[np.float32]:
    """The enrolled placements; all NaN unless one fixed camera seems to have taken the photos."""
    stencil = held_out_stencil(face.views)
    misses = placements - np.einsum("nk,nkp->np", stencil.weights, placements[stencil.photos])
    one_camera = (face.boxes[:, 4:] == face.boxes[0, 4:]).all()
    steady = (np.median(np.abs(misses), axis=0) < 0.02).all()
    return placements if one_camera and steady else np.full_like(placements, np.nan)
