"""One picture from the camera, with what the user says about it."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.view import View
from nextview.imaging.canvas import Canvas
from nextview.imaging.cutout import Box, cut_out
from nextview.imaging.read import MAX_PIXELS, Picture, name_of
from nextview.imaging.types import Cutout, ImageLike

_ROWS_SUMMED, _MOST_BYTES = 256, 8 * MAX_PIXELS

Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Frame:
    """Nothing is decoded until it is asked for, as each kind of features needs another part."""

    image: ImageLike
    mask: ImageLike | None = None
    background: Picture | None = None
    roi: tuple[int, int, int, int] | None = None
    view: View | None = None
    name: str = ""
    """What messages call it; a path names itself."""
    camera: Intrinsics | None = None
    pose: NDArray[np.float64] | None = None
    """`world_from_camera`, if it is known."""
    pose_error: tuple[float, float] = (0.0, 0.0)
    """The degrees and meters by which `pose` may be off."""
    anomaly_limit: float = 1.0
    answers: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def roll(self) -> float:
        return self.view.roll if self.view else 0.0

    @cached_property
    def canvas(self) -> Canvas:
        return Canvas(self.image, self.mask, self.roi, self.name, self.camera)

    @cached_property
    def cutout(self) -> Cutout | None:
        return cut_out(
            self.image,
            mask=self.mask,
            background=self.background,
            roi=self.roi,
            roll=self.roll,
            name=self.name,
        )

    def taken_from(self, view: View) -> Frame:
        """With all that has been worked out, which an upright view does not change."""
        frame = copy(self)
        vars(frame)["view"] = view
        return frame

    def kept(self) -> Frame:
        """With its own copy of the pictures: a camera's buffer or file may be written over."""
        name = self.name or name_of(self.image)
        return replace(self, image=_copy_of(self.image), mask=copy(self.mask), name=name)

    def once(self, question: Callable[[Frame], Answer]) -> Answer:
        """So that several appearances share one search."""
        if question not in self.answers:
            self.answers[question] = question(self)
        return self.answers[question]

    def checksum(self) -> int:
        """Equal for the same picture. Ask for it once the image is known to be readable."""
        return _checksum(self.image) ^ (0 if self.mask is None else _checksum(self.mask))


def _copy_of(image: ImageLike) -> ImageLike:
    with suppress(OSError):  # Decoding will say what is wrong.
        if not isinstance(image, str | os.PathLike):
            return copy(image)
        if Path(image).is_file() and Path(image).stat().st_size < _MOST_BYTES:
            return Path(image).read_bytes()
    return image


def _checksum(image: ImageLike) -> int:
    if isinstance(image, str | os.PathLike):
        # A pipe cannot be read twice, and never holds the same picture twice either.
        image = Path(image).read_bytes() if Path(image).is_file() else os.urandom(8)
    if isinstance(image, bytes):
        return zlib.crc32(image)
    pixels = np.asarray(image)
    return zlib.crc32(np.ascontiguousarray(pixels[:: 1 + len(pixels) // _ROWS_SUMMED]).data)


def in_frame(points: ArrayLike, cutout: Cutout, roll: float) -> NDArray[np.float64]:
    """From (..., 2) pixels of a cut-out, which is upright, to the frame as it was given."""
    left, top, right, _ = cutout.box
    upright = (np.asarray(points) + 0.5) * ((right - left) / cutout.rgba.shape[1]) + (left, top)
    pivot = np.array(cutout.frame_size) / 2
    return pivot + (upright - pivot) @ cv2.getRotationMatrix2D((0, 0), -roll, 1)[:, :2]


def box_of(cutout: Cutout, roll: float) -> Box:
    """Around a cut-out, in the frame as it was given."""
    if not roll % 360:
        return cutout.box
    opaque = cv2.findNonZero(cv2.extractChannel(cutout.rgba, 3)).reshape(-1, 2)
    return box_around(in_frame(opaque, cutout, roll))


def box_around(points: NDArray[np.float64]) -> Box:
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return left, top, right, bottom
