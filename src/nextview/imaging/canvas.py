"""A frame from which squares are taken at any place, turn and scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.geometry.intrinsics import Intrinsics
from nextview.geometry.rigid import turned_to
from nextview.imaging.cutout import Box, checked_region, detailed, given_outline, window_of
from nextview.imaging.read import decode, name_of, resized
from nextview.imaging.types import ImageLike

_DECODED_SIDE = 960
_RAYS, _SWAY = 16, 1.4


@dataclass(frozen=True, eq=False)
class Window:
    """A square in a frame, in its pixels. It may reach past the frame.

    With a `camera`, it is seen as by a perfect lens that is turned to its middle.
    """

    left: float
    top: float
    side: float
    camera: Intrinsics | None = None

    @property
    def box(self) -> Box:
        return self.left, self.top, self.left + self.side, self.top + self.side

    def meets(self, other: Window, other_share: float = 1.0) -> bool:
        """Whether it reaches the other, or that share of it around its middle."""
        shift = (self.side - other.side) / 2
        apart = max(abs(self.left - other.left + shift), abs(self.top - other.top + shift))
        return apart < (self.side + other_share * other.side) / 2

    @cached_property
    def lens(self) -> tuple[NDArray[np.float64], float]:
        """The rotation from that lens's axes to the camera's, and its focal length in sides."""
        assert self.camera is not None
        places = np.array([(0.5, 0.5), (0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)])
        ahead, *rims = self.camera.rays(places * self.side + (self.left, self.top))
        reach = np.tan(np.arccos((rims @ ahead).clip(0.3, 1))).reshape(2, 2).mean(axis=1).max()
        return turned_to(ahead), float(0.5 / reach)

    def in_frame(self, points: np.ndarray) -> NDArray[np.float64]:
        """From (..., 2) places that run from 0 to 1 across the window."""
        if self.camera is None:
            return points * self.side + (self.left, self.top)
        rotation, focal = self.lens
        return self.camera.project((points - 0.5) @ rotation[:, :2].T + focal * rotation[:, 2])

    def matrix(self, pixels: int) -> NDArray[np.float64]:
        """The 2×3 map to the frame from a plain crop of the window with this side."""
        return np.column_stack([np.eye(2) * self.side / pixels, (self.left, self.top)])


class Canvas:
    """Only `roi` can be seen, and of that only what a mask or an alpha channel leaves."""

    def __init__(
        self,
        image: ImageLike,
        mask: ImageLike | None = None,
        roi: object = None,
        name: str = "",
        camera: Intrinsics | None = None,
    ) -> None:
        self._image, self._name = image, name or name_of(image)
        self._picture = picture = decode(image, enough=_DECODED_SIDE, name=self._name)
        self.size, self.camera = picture.full_size, camera
        if camera:
            camera.check_frame(self.size, self._name)
        self.region = self.content = checked_region(roi, self.size, self._name)
        self._outline = given_outline(picture, mask, self._name)
        self.is_outlined = self._outline is not None
        if self._outline is not None:
            within, (left, top, right, _) = window_of(self._outline, self.region, self.size)
            x, y, width, height = np.multiply(
                cv2.boundingRect(within), (right - left) / within.shape[1]
            ).tolist()
            if width:
                self.content = left + x, top + y, left + x + width, top + y + height

    def window(self, box: Box, margin: float) -> Window:
        left, top, right, bottom = box
        side = max(right - left, bottom - top) * margin
        return Window((left + right - side) / 2, (top + bottom - side) / 2, side, self.camera)

    def square(self, window: Window, side: int) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The picture of a window, and which of it is inside the frame."""
        if window.camera is None:
            return self.warped(window.matrix(side), (side, side))
        # The lens bends slowly, so a few rays give all. They reach half a cell past the picture.
        cells = (np.arange(_RAYS + 2) - 0.5) / _RAYS
        places = window.in_frame(np.dstack(np.meshgrid(cells, cells))).astype(np.float32)
        wide, rim = self.window(window.box, _SWAY), side // _RAYS
        places = cv2.resize(places, (side + 2 * rim,) * 2)[rim:-rim, rim:-rim]
        pixels = round(1.2 * _SWAY * side)
        rgb, inside = self.warped(wide.matrix(pixels), (pixels, pixels))
        places = ((places - (wide.left, wide.top)) * (pixels / wide.side) - 0.5).astype(np.float32)
        seen = cv2.remap(rgb, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return seen, cv2.remap(inside.view(np.uint8), places, None, cv2.INTER_NEAREST).view(
            np.bool_
        )

    def warped(
        self, matrix: NDArray[np.float64], size: tuple[int, int]
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The picture whose places a 2×3 matrix takes to the frame's, and which of it is inside.

        Both count from the corner of the first pixel. The outside is filled with the rim's color.
        """
        corners = np.array([(x, y, 1) for x in (0, size[0]) for y in (0, size[1])]) @ matrix.T
        low, high = (
            each(corners, axis=0).clip(self.region[:2], self.region[2:])
            for each in (np.min, np.max)
        )
        step, box = float(np.linalg.norm(matrix[:, 0])), (*low, *np.maximum(high, low + 1))
        self._picture = detailed(self._picture, self._image, (0, 0, step, step), 1, self._name)
        part, covered = window_of(self._picture.rgb, box, self.size)
        span = np.subtract(covered[2:], covered[:2])
        part = resized(
            part, tuple(np.minimum(np.ceil(span / step), part.shape[1::-1]).astype(int).tolist())
        )
        if self._outline is not None:
            part = _on_plain(
                part, resized(window_of(self._outline, covered, self.size)[0], part.shape[1::-1])
            )
        within = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - covered[:2]])
        within = within * (part.shape[1::-1] / span)[:, None] - [(0, 0, 0.5)]
        rgb = cv2.warpAffine(
            part, within, size, None, cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        )
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        inside = cv2.warpAffine(np.ones(part.shape[:2], np.uint8), within, size, None, flags)
        if np.allclose((*low, *high), (*corners.min(axis=0), *corners.max(axis=0))):
            inside[:] = 1  # The crop was rounded to whole pixels, which hides nothing.
        if not inside.all():
            rim = np.vstack([part[0], part[-1], part[:, 0], part[:, -1]])
            rgb[inside == 0] = np.median(rim, axis=0)
        return rgb, inside.view(np.bool_)


def _on_plain(rgb: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """On black or white, whichever the part stands out from."""
    backdrop, share = (
        255 * (np.mean(cv2.mean(rgb, alpha)[:3]) < 170),
        alpha[..., None] / np.float32(255),
    )
    return np.rint(rgb * share + backdrop * (1 - share)).astype(np.uint8)
