"""A cut-out in a tenth of the bytes: its colors as JPEG, then its mask as PNG of one bit."""

from __future__ import annotations

import struct
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_LENGTH, _QUALITY = struct.Struct("<I"), 92


def encoded(rgba: NDArray[np.uint8]) -> bytes:
    Image.fromarray(rgba[..., :3]).save(colors := BytesIO(), "JPEG", quality=_QUALITY)
    Image.fromarray(rgba[..., 3] > 127).save(mask := BytesIO(), "PNG")
    return _LENGTH.pack(colors.tell()) + colors.getvalue() + mask.getvalue()


def decoded(data: bytes) -> NDArray[np.uint8]:
    (length,), files = _LENGTH.unpack_from(data), data[_LENGTH.size :]
    colors = Image.open(BytesIO(files[:length]), formats=["JPEG"]).convert("RGB")
    mask = Image.open(BytesIO(files[length:]), formats=["PNG"]).convert("L")
    return np.dstack([np.array(colors), np.array(mask)])
