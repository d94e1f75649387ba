"""The ICC color profiles that images embed."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nextview.imaging.color import Conversion, linear_from_srgb

_RAMP = np.arange(256, dtype=np.uint8)
_SAMPLES = np.stack(np.meshgrid(*[_RAMP[::17]] * 3), axis=-1).reshape(1, -1, 3)


@lru_cache(maxsize=8)
def profile_conversion(icc: bytes, mode: str) -> Callable[[np.ndarray], NDArray[np.uint8]] | None:
    """From 8-bit pixels in the Pillow `mode` to sRGB.

    `None` if the profile changes nothing, or is broken or for another mode. Viewers ignore those.
    """
    from PIL import ImageCms  # Most images have no profile, and a short command is spared this.

    srgb = ImageCms.createProfile("sRGB")
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        # Without the cache of the last pixel, threads can share a transform.
        flags = ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOCACHE
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        transform = ImageCms.buildTransform(profile, srgb, mode, "RGB", intent, flags)
    except (OSError, ImageCms.PyCMSError):
        return None

    def exact(pixels: np.ndarray) -> NDArray[np.uint8]:
        image = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
        return np.asarray(transform.apply(image))

    if mode != "RGB":
        return exact
    wanted = exact(_SAMPLES).astype(int)
    if np.abs(wanted - _SAMPLES).max() <= 1:
        return None
    if profile.profile.red_colorant is None:
        return exact
    grays = exact(np.dstack([_RAMP] * 3))[0, :, 1]
    matrix = np.linalg.solve(_colorants(srgb), _colorants(profile.profile))
    quick = Conversion.build(linear_from_srgb(grays / 255), matrix)
    return quick if np.abs(wanted - quick(_SAMPLES)).max() <= 2 else exact


def _colorants(profile: Any) -> np.ndarray:
    return np.array([getattr(profile, f"{n}_colorant")[0] for n in ("red", "green", "blue")]).T
