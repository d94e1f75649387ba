"""Pictures in and out: a frame as it was uploaded, the copy that is kept of it, and PNG."""

from __future__ import annotations

import base64
import hashlib
import io
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from nextview.imaging.read import pixel_count, read_image
from nextview.web.limits import Refusal
from nextview.web.schemas import Frame

_KEPT_SIDE = 1280


class Sent(NamedTuple):
    image: bytes
    mask: bytes | None
    digest: str


class Kept(NamedTuple):
    frame: Frame
    jpeg: bytes


def checked(image: bytes, mask: bytes | None, most_pixels: int) -> Sent:
    digest = hashlib.sha256()
    for data in filter(None, (image, mask)):
        check_pixels(data, most_pixels)
        digest.update(hashlib.sha256(data).digest())
    return Sent(image, mask, digest.hexdigest()[:32])


def check_pixels(data: bytes, most: int) -> None:
    """Refuse a small file that unpacks into a huge picture. The reader reports other faults."""
    if pixel_count(data) > most:
        raise Refusal(413, f"The image has over {most / 1e6:g} megapixels. Send a smaller one.")


def kept(sent: Sent, **facts: Any) -> Kept:
    """Upright and as JPEG, which every browser shows. `facts` are further fields of `Frame`."""
    picture, file = read_image(sent.image, longest=_KEPT_SIDE), io.BytesIO()
    shown = Image.fromarray(picture.rgb)
    if picture.alpha is not None:
        paper = Image.new("RGB", shown.size, "white")
        shown = Image.composite(shown, paper, Image.fromarray(picture.alpha))
    shown.save(file, "JPEG", quality=88)
    width, height = picture.full_size
    return Kept(Frame(digest=sent.digest, width=width, height=height, **facts), file.getvalue())


def png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def data_url(pixels: np.ndarray) -> str:
    return f"data:image/png;base64,{base64.b64encode(png(pixels)).decode()}"
