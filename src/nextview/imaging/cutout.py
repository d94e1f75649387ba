"""From a frame to the object alone, by a mask, an alpha channel or the backdrop around it."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.errors import ImageError, OptionError
from nextview.imaging.backdrop import Backdrop, fit_backdrop, match_empty_rig, padding
from nextview.imaging.normalize import resampled, shrunk, without_holes
from nextview.imaging.read import Picture, decode, fitted_size, name_of, resized
from nextview.imaging.segment import separate
from nextview.imaging.types import CUTOUT_SIDE, Cutout, ImageLike

Box = tuple[float, float, float, float]
"""Left, top, right and bottom in the full frame's pixels."""

_DECODED_SIDE = 960  # a 12-megapixel JPEG then decodes at a quarter of its size
_ENOUGH_DETAIL = 96  # an object that is shorter than this there is decoded again, finer
_SEARCH_SIDE = 320  # in a larger frame the object is found first, then cut from a closer look


def cut_out(
    image: ImageLike | Picture,
    *,
    mask: ImageLike | None = None,
    background: ImageLike | Picture | None = None,
    roi: tuple[int, int, int, int] | None = None,
    roll: float = 0.0,
    name: str = "",
) -> Cutout | None:
    """The object in a frame, or `None` if nothing stands out.

    The outline comes from `mask`, else the alpha channel, else the difference from `background`
    (a photo of the empty rig), else the plain backdrop. Only `roi` (left, top, right, bottom) is
    searched. The frame is turned upright about its center by `roll`, a `View.roll` in degrees.
    """
    name = name or name_of(image)
    picture = decode(image, enough=_DECODED_SIDE, name=name)
    region = checked_region(roi, picture.full_size, name)
    picture = detailed(picture, image, region, CUTOUT_SIDE, name)
    if (outline := given_outline(picture, mask, name)) is not None:
        found, has_company = _cut_by_outline(picture, image, outline, region, name), False
    else:
        empty = None if background is None else read_beside(background, "background", picture, name)
        found, has_company = _cut_from_backdrop(picture, image, empty, region, name)
    if found is None:
        return None
    found = _tight(*found)
    return None if found is None else upright(Cutout(*found, picture.full_size, has_company), roll)


def upright(cutout: Cutout, roll: float) -> Cutout | None:
    if not roll % 360:
        return cutout
    found = _tight(*_turned(cutout.rgba, cutout.box, roll, cutout.frame_size))
    return None if found is None else Cutout(*found, cutout.frame_size, cutout.has_company)


def given_outline(picture: Picture, mask: ImageLike | None, name: str) -> NDArray[np.uint8] | None:
    """The mask, or else an alpha channel that outlines something."""
    if mask is not None:
        return _read_mask(mask, picture, name)
    return picture.alpha if _outlines_something(picture.alpha) else None


def _cut_by_outline(
    picture: Picture, image: ImageLike | Picture, outline: np.ndarray, region: Box, name: str
) -> tuple[np.ndarray, Box] | None:
    outline, region = window_of(outline, region, picture.full_size)
    found = _trimmed(outline, outline, region)
    if found is None:
        return None
    outline, box = found
    picture = detailed(picture, image, box, _ENOUGH_DETAIL, name)
    rgb, _ = window_of(picture.rgb, box, picture.full_size)
    size = fitted_size(_size_of(rgb), 4 * CUTOUT_SIDE)
    rgba = cv2.cvtColor(resized(rgb, size), cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = resized(outline, size)
    # What surrounds the object stays hidden. A hole may be the mask's mistake, and keeps its color.
    return cv2.copyTo(rgba, without_holes(np.asarray(rgba, np.uint8))), box


def _cut_from_backdrop(
    picture: Picture, image: ImageLike | Picture, empty: Picture | None, region: Box, name: str
) -> tuple[tuple[np.ndarray, Box] | None, bool]:
    """Also whether there is a second object."""
    pixels, region = window_of(picture.rgb, region, picture.full_size)
    rgb = resized(pixels, fitted_size(_size_of(pixels), _SEARCH_SIDE))
    in_full = rgb is pixels
    if empty is None:
        left, top, right, bottom = padding(rgb)
        rgb, region = _cropped(rgb, region, left, top, rgb.shape[1] - right, rgb.shape[0] - bottom)
        backdrop = fit_backdrop(rgb)
    else:
        backdrop = match_empty_rig(rgb, window_of(empty.rgb, region, empty.full_size)[0])
    if backdrop is None or (separated := separate(rgb, backdrop)) is None:
        return None, False
    rgba, has_company = separated
    if in_full:
        return (rgba, region), has_company
    found = _trimmed(rgba, rgba[..., 3], region)
    if found is None or max(found[0].shape[:2]) >= 0.75 * CUTOUT_SIDE:
        return found, has_company
    picture = detailed(picture, image, found[1], _ENOUGH_DETAIL, name)
    return _look_closer(picture, backdrop, region, found[1]) or found, has_company


def _look_closer(
    picture: Picture, backdrop: Backdrop, region: Box, box: Box
) -> tuple[np.ndarray, Box] | None:
    # The margin takes in thin limbs that were too fine to see in the whole frame.
    margin = 0.15 * _length(box) + 2 * _length(region) / _SEARCH_SIDE
    around = (
        *(max(box[side] - margin, region[side]) for side in (0, 1)),
        *(min(box[side] + margin, region[side]) for side in (2, 3)),
    )
    pixels, box = window_of(picture.rgb, around, picture.full_size)
    rgb = resized(pixels, fitted_size(_size_of(pixels), _SEARCH_SIDE))
    left, top, width, height = *region[:2], region[2] - region[0], region[3] - region[1]
    across = [(box[side] - left) / width for side in (0, 2)]
    down = [(box[side] - top) / height for side in (1, 3)]
    separated = separate(rgb, backdrop.part(across[0], down[0], across[1], down[1]))
    return None if separated is None else (separated[0], box)


def detailed(
    picture: Picture, image: ImageLike | Picture, box: Box, side: int, name: str
) -> Picture:
    """`picture`, decoded again if `box` is under `side` pixels long and the file holds more."""
    decoded, full = max(picture.rgb.shape[:2]), max(picture.full_size)
    needed = math.ceil(side * full / _length(box))
    return picture if decoded >= min(needed, full) else decode(image, enough=needed, name=name)


def checked_region(roi: object, size: tuple[int, int], name: str) -> Box:
    width, height = size
    if roi is None:
        return 0.0, 0.0, float(width), float(height)
    try:
        left, top, right, bottom = (float(side) for side in roi)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        left = top = right = bottom = math.nan
    if not (0 <= left <= right - 1 < width and 0 <= top <= bottom - 1 < height):
        raise OptionError(
            f"{name}: roi is {roi!r}, but the frame is {width}×{height}. "
            "Give (left, top, right, bottom) in pixels, inside the frame."
        )
    return left, top, min(right, width), min(bottom, height)


def read_beside(other: ImageLike | Picture, role: str, frame: Picture, name: str) -> Picture:
    """Read a mask or background, which must be of the frame's size."""
    other_name = name_of(other, role)
    picture = decode(other, enough=max(frame.rgb.shape[:2]), name=other_name)
    if picture.full_size != frame.full_size:
        found, wanted = ("{}×{}".format(*each.full_size) for each in (picture, frame))
        raise ImageError(
            f"{other_name}: the {role} is {found}, but {name} is {wanted}. "
            f"Give a {role} of the same size and orientation."
        )
    return picture


def _read_mask(mask: ImageLike, frame: Picture, name: str) -> NDArray[np.uint8]:
    picture = read_beside(mask, "mask", frame, name)
    levels: np.ndarray | None = picture.alpha
    if levels is None:
        red, green, blue = cv2.split(picture.rgb)
        levels = cv2.max(cv2.max(red, green), blue)
    # Scaled by its own peak, with the ends of the range cut off: JPEG rings around an outline.
    peak = max(int(levels.max()), 1)
    ramp = (np.arange(256) / peak - 0.125) / 0.75
    return np.asarray(cv2.LUT(levels, np.rint(255 * ramp.clip(0, 1)).astype(np.uint8)), np.uint8)


def _outlines_something(alpha: np.ndarray | None) -> bool:
    """Whether alpha is a cut-out, and not stray pixels, round corners or an unused channel."""
    return alpha is not None and bool(0.02 < np.count_nonzero(alpha < 16) / alpha.size < 1)


def window_of(
    pixels: np.ndarray, box: tuple[float, ...], full_size: tuple[int, int]
) -> tuple[np.ndarray, Box]:
    """The whole pixels nearest to `box` in a frame of any scale, and the box that they cover."""
    height, width = pixels.shape[:2]
    step_x, step_y = full_size[0] / width, full_size[1] / height
    left, top = min(round(box[0] / step_x), width - 1), min(round(box[1] / step_y), height - 1)
    right, bottom = max(round(box[2] / step_x), left + 1), max(round(box[3] / step_y), top + 1)
    return _cropped(pixels, (0, 0, *full_size), left, top, right, bottom)


def _trimmed(pixels: np.ndarray, alpha: np.ndarray, box: Box) -> tuple[np.ndarray, Box] | None:
    """`pixels` and their `box` without the margin in which `alpha` is 0."""
    x, y, width, height = cv2.boundingRect(alpha)
    return _cropped(pixels, box, x, y, x + width, y + height) if width else None


def _cropped(
    pixels: np.ndarray, box: Box, left: int, top: int, right: int, bottom: int
) -> tuple[np.ndarray, Box]:
    """A part of `pixels`, which cover `box`, and the box that it covers."""
    x, y = box[:2]
    step_x, step_y = (box[2] - x) / pixels.shape[1], (box[3] - y) / pixels.shape[0]
    covered = x + left * step_x, y + top * step_y, x + right * step_x, y + bottom * step_y
    return pixels[top:bottom, left:right], covered


def _tight(rgba: np.ndarray, box: Box) -> tuple[np.ndarray, Box] | None:
    found = _trimmed(rgba, cv2.extractChannel(rgba, 3), box)
    if found is None:
        return None
    rgba, box = found
    if max(_size_of(rgba)) <= CUTOUT_SIDE:
        return np.ascontiguousarray(rgba), box
    return _tight(shrunk(rgba, CUTOUT_SIDE), box)


def _turned(
    rgba: np.ndarray, box: Box, roll: float, frame_size: tuple[int, int]
) -> tuple[np.ndarray, Box]:
    """The cut-out as an upright camera would have seen it."""
    size = np.array(_size_of(rgba))
    step = _length(box) / size.max()
    turn = cv2.getRotationMatrix2D((0, 0), -roll, 1)[:, :2]
    canvas = np.ceil(np.abs(turn) @ size - 1e-6).astype(int) + 2
    shift = (canvas - 1) / 2 - turn @ (size - 1) / 2
    crop_pose = np.column_stack([turn, shift])
    turned = resampled(rgba, lambda image: cv2.warpAffine(image, crop_pose, canvas.tolist()))
    pivot = np.array(frame_size) / 2
    center = pivot + turn @ (np.add(box[:2], box[2:]) / 2 - pivot)
    left, top, right, bottom = np.r_[
        center - step * canvas / 2, center + step * canvas / 2
    ].tolist()
    return turned, (left, top, right, bottom)


def _size_of(pixels: np.ndarray) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def _length(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])
