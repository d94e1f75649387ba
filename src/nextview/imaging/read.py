"""Photos as people save them, turned into upright 8-bit sRGB."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from nextview.errors import ImageError, is_out_of_memory
from nextview.imaging.color import coded_conversion
from nextview.imaging.profiles import profile_conversion
from nextview.imaging.types import ImageLike

MAX_PIXELS = 150_000_000

_HEIF_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
IMAGE_SUFFIXES = _HEIF_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".gif"),
    *(".webp", ".avif", ".pbm", ".pgm", ".ppm", ".pnm"),
}
"""In lower case."""

# Named so that no file reaches Pillow's rarer decoders, one of which starts Ghostscript.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_UPRIGHT_BY = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SENSOR_BITS = (8, 10, 12, 14, 16)
_DAMAGED = OSError, ValueError, SyntaxError, EOFError, RuntimeError
"""What Pillow's decoders raise."""


@dataclass(frozen=True, eq=False)
class Picture:
    """A decoded image, upright. It may share memory with the array it came from."""

    rgb: NDArray[np.uint8]
    """(height, width, 3)."""
    alpha: NDArray[np.uint8] | None
    """(height, width), or `None` if the image is opaque all over."""
    full_size: tuple[int, int]
    """Width and height before any shrinking."""


def read_image(
    image: ImageLike | Picture, *, longest: int | None = None, name: str = ""
) -> Picture:
    """Read an image, shrunk to at most `longest` pixels a side. Errors call it `name`."""
    picture = decode(image, enough=longest, name=name)
    if longest is None or max(picture.rgb.shape[:2]) <= longest:
        return picture
    size = fitted_size(picture.full_size, longest)
    alpha = None if picture.alpha is None else resized(picture.alpha, size)
    return Picture(resized(picture.rgb, size), alpha, picture.full_size)


def read_background(image: ImageLike | None) -> Picture | None:
    """The photo of the empty rig, decoded once for all the frames that it is compared with."""
    if image is None:
        return None
    picture = read_image(image, longest=1280, name=name_of(image, "background"))
    # A camera's buffer is written over. One that was read here before is ours.
    return picture if picture is image else deepcopy(picture)


def decode(image: ImageLike | Picture, *, enough: int | None = None, name: str = "") -> Picture:
    """Read an image in full, or a JPEG at the cheapest scale that is `enough` pixels long."""
    if isinstance(image, Picture):
        return image
    name = name or name_of(image)
    if isinstance(image, np.ndarray):
        return _from_array(image, name)
    if not isinstance(image, str | os.PathLike | bytes | Image.Image):
        raise ImageError(
            f"{name}: expected a path, a file's bytes, a PIL image or a NumPy array, "
            f"but got {type(image).__name__}."
        )
    try:
        with needing_memory(name):
            if isinstance(image, Image.Image):
                return _from_pillow(image, image.size, name)
            with io.BytesIO(image) if isinstance(image, bytes) else Path(image).open("rb") as file:
                return _from_file(file, enough, name)
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except UnidentifiedImageError:
        raise ImageError(
            f"{name}: this is not an image, or it is damaged. Save it again as JPEG or PNG."
        ) from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise ImageError(f"{name}: {error.strerror}. Give the path of a readable image.") from None
    except _DAMAGED as error:
        raise ImageError(
            f"{name}: the image is truncated or damaged ({str(error).strip()}). "
            "Copy or save it again."
        ) from None


def pixel_count(data: bytes) -> int:
    """Of an encoded image, without decoding it. 0 if its header cannot be read."""
    try:
        return math.prod(_opened(io.BytesIO(data), "image").size)
    except (*_DAMAGED, ImageError, Image.DecompressionBombError):
        return 0


@contextmanager
def needing_memory(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise ImageError(
            f"{name}: there is too little memory for this image. Save a smaller copy, or as JPEG, "
            "or close other programs."
        ) from None


def name_of(image: object, otherwise: str = "image") -> str:
    """What to call an image in a message."""
    return str(os.fspath(image)) if isinstance(image, str | os.PathLike) else otherwise


def fitted_size(size: tuple[float, float], longest: float) -> tuple[int, int]:
    """A width and height in proportion to `size`, at most `longest` and never larger."""
    scale = min(1.0, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize to (width, height) by halving, many times faster than OpenCV's general area filter."""
    width, height = size
    if pixels.shape[:2] == (height, width):
        return pixels
    steps = 0
    while steps < 2 and pixels.shape[1] > width << (steps + 1):
        steps += 1
    pixels = cv2.resize(pixels, (width << steps, height << steps), interpolation=cv2.INTER_LINEAR)
    for step in reversed(range(steps)):
        pixels = cv2.resize(pixels, (width << step, height << step), interpolation=cv2.INTER_AREA)
    return pixels


def _opened(file: io.BufferedIOBase, name: str) -> ImageFile.ImageFile:
    header = file.read(12)
    file.seek(0)
    formats: tuple[str, ...] = FORMATS
    if header[4:8] == b"ftyp" and header[8:] in _HEIF_BRANDS:
        _enable_heif(name)
        formats = ("HEIF", "AVIF")
    return Image.open(file, formats=formats)  # type: ignore[arg-type]


def _from_file(file: io.BufferedIOBase, enough: int | None, name: str) -> Picture:
    opened = _opened(file, name)
    stored_size = opened.size
    if enough is not None:
        opened.draft(None, fitted_size(stored_size, enough))
    is_deep_color = opened.mode == "RGB" and any(";16" in str(tile.args) for tile in opened.tile)
    picture = _from_pillow(opened, stored_size, name)
    if is_deep_color and picture.rgb.max() < 64:
        # Pillow keeps only the upper byte, and a sensor of 10 to 14 bits leaves little there.
        file.seek(0)
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags)
        if deep is not None:
            return _in_srgb(_from_array(deep[..., ::-1], name), opened)
    return picture


def _enable_heif(name: str) -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise ImageError(
            f"{name}: HEIC photos need the `heif` extra. "
            "Install nextview[heif], or export the photo as JPEG."
        ) from None
    register_heif_opener()


def _from_pillow(image: Image.Image, stored_size: tuple[int, int], name: str) -> Picture:
    _check_size(*stored_size, name)
    image.load()
    # Not `exif_transpose`, which writes all tags again and fails on the faulty ones of some phones.
    if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _UPRIGHT_BY:
        image = image.transpose(_UPRIGHT_BY[orientation])
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        pixels = np.asarray(image)
    elif image.mode == "CMYK" and (inks := profile_conversion(_profile_of(image), "CMYK")):
        pixels = inks(np.asarray(image))
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    picture = _in_srgb(_from_array(pixels, name), image)
    short, long = sorted(stored_size)
    full_size = (long, short) if image.width > image.height else (short, long)
    return Picture(picture.rgb, picture.alpha, full_size)


def _in_srgb(picture: Picture, image: Image.Image) -> Picture:
    """By the profile of the `image` that it was decoded from."""
    pixels, codes = picture.rgb, image.info.get("nclx_profile")
    if not (icc := _profile_of(image)):
        keys = "color_primaries", "transfer_characteristics"
        coded = codes and coded_conversion(*(codes[key] for key in keys), 8)
        return replace(picture, rgb=coded(pixels)) if coded else picture
    if convert := profile_conversion(icc, "RGB"):
        return replace(picture, rgb=convert(pixels))
    is_gray = Image.getmodebase(image.mode) == "L" and pixels.max() > 1  # not a mask of 0 and 1
    if is_gray and (convert := profile_conversion(icc, "L")):
        return replace(picture, rgb=convert(pixels[..., 0]))
    return picture


def _profile_of(image: Image.Image) -> bytes:
    profile = image.info.get("icc_profile")
    return profile if isinstance(profile, bytes) else b""


def _from_array(array: np.ndarray, name: str) -> Picture:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or not 1 <= channels <= 4:
        raise ImageError(
            f"{name}: the array's shape is {array.shape}. Give (height, width) for gray, "
            "or (height, width, 3 or 4) for RGB or RGBA."
        )
    height, width = array.shape[:2]
    _check_size(width, height, name)
    pixels = array.reshape(height, width, channels) if array.ndim == 2 else array
    alpha = None
    if channels in (2, 4):
        # Scaled apart from the colors, which may use fewer of the bits.
        pixels, alpha = pixels[..., :-1], np.ascontiguousarray(_to_bytes(pixels[..., -1], name))
        alpha = None if alpha.min() == 255 else alpha
    pixels = _to_bytes(pixels, name)
    if channels < 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    elif channels == 4 and array.dtype == np.uint8:
        pixels = cv2.cvtColor(array, cv2.COLOR_RGBA2RGB)
    return Picture(pixels, alpha, (width, height))


def _to_bytes(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if array.dtype == np.bool_:
        return array * np.uint8(255)
    if array.dtype.kind not in "uif":
        raise ImageError(f"{name}: the pixels are of type {array.dtype}. Give numbers.")
    low, high = float(array.min()), float(array.max())
    if not np.isfinite(low + high):
        raise ImageError(f"{name}: some pixels are NaN or infinite. Replace them with numbers.")
    if array.dtype.kind == "f":
        # Gain, noise and resampling overshoot either range a little.
        white = 1 if high <= 2 else 255
        usable = low >= -white / 4 and high <= 2 * white
    elif array.dtype.kind == "i" and high < 320:
        white, usable = 255, low > -64
    else:
        # Sensors of 10 to 14 bits store their values in 16 unscaled.
        white = next((2**bits - 1 for bits in _SENSOR_BITS if high < 2**bits), 0)
        usable = low >= 0 and white > 0
    if not usable:
        raise ImageError(
            f"{name}: the pixels run from {low:g} to {high:g}. Give floats from 0 to 1 or "
            "0 to 255, or integers from 0 to 65535."
        )
    scaled = np.multiply(array, 255 / white, dtype=np.float32)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(name)
    if width * height == 0:
        raise ImageError(f"{name}: the image has no pixels. Check how it was captured or cropped.")


def _too_large(name: str) -> ImageError:
    return ImageError(
        f"{name}: the image has more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."
    )
