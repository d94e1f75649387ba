"""What the networks read from a square of a frame: where parts are, their normals and edges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.network import shipped, tokens_of
from nextview.features.shade import hard_shadow
from nextview.imaging.canvas import Canvas, Window
from nextview.imaging.cutout import Box
from nextview.imaging.frame import box_around
from nextview.imaging.types import Cutout

SIDE = 224
MAP_SIDE = SIDE // 2
_SOME, _MOSTLY, _SOLID, _VAGUE = 0.2, 0.55, 0.93, 0.75


@dataclass(frozen=True, eq=False)
class Region:
    """All maps are `MAP_SIDE` square."""

    window: Window
    rgb: NDArray[np.uint8]
    """(SIDE, SIDE, 3)."""
    inside: NDArray[np.float32]
    """How much of each place lies within the frame."""
    layers: NDArray[np.float32]
    """(7, MAP_SIDE, MAP_SIDE): the surface network's output."""
    is_alone: bool = True
    """Whether a thing that stands apart is taken for one part, even if it looks like several."""
    stands_out: bool = False
    """Whether the pixels show it too, with bare tray all round. Thin parts need that."""
    is_traced: bool = False
    """Whether the central part follows a fitted mesh, so that what adjoins it is something else."""

    @cached_property
    def parts(self) -> NDArray[np.float32]:
        """The chance that a place shows any part."""
        chances = _chance(self.layers[0]) * self.inside
        return chances * ~hard_shadow(self.rgb, chances, self.inside > 0)

    @cached_property
    def central(self) -> NDArray[np.float32]:
        """The chance that it shows the part that the window is centered on."""
        own = np.minimum(_chance(self.layers[6]), self.parts)
        if self.is_traced:
            return own
        # The network hedges at the ends of a long part. What stands alone is all one part.
        _, labels = cv2.connectedComponents((self.parts > 0.5).view(np.uint8))
        shares = np.bincount(labels.ravel(), own.ravel())
        shares[0] = 0
        piece = (labels == shares.argmax()).view(np.uint8)
        at_rim = piece[[0, -1]].any() or piece[:, [0, -1]].any()
        if (
            at_rim
            or shares.max() <= (_SOME if self.is_alone else _MOSTLY) * self.parts[piece > 0].sum()
        ):
            return own
        return np.maximum(own, self.parts * cv2.dilate(piece, np.ones((3, 3), np.uint8)))

    @cached_property
    def normals(self) -> NDArray[np.float32]:
        """(MAP_SIDE, MAP_SIDE, 3) unit vectors in camera axes."""
        raw = self.layers[1:4]
        return (raw / (np.linalg.norm(raw, axis=0) + 1e-6)).transpose(1, 2, 0)

    @cached_property
    def concentration(self) -> NDArray[np.float32]:
        """The normal's expected error is about 2 over this, in radians."""
        return 2 * np.logaddexp(0, self.layers[4])

    @cached_property
    def log_concentration(self) -> float:
        """Of the central part as a whole."""
        return float(np.average(np.log(self.concentration), weights=self.central + 1e-9))

    @cached_property
    def edges(self) -> NDArray[np.float32]:
        return _chance(self.layers[5])

    @cached_property
    def box(self) -> Box:
        """Around the central part, in the frame."""
        return self.cutout((0, 0)).box

    @property
    def solidity(self) -> float:
        """How surely the central part is one."""
        return float(self.central[self.central >= self.central.max() / 2].mean())

    @property
    def is_solid(self) -> bool:
        """A stain or a shadow is not."""
        return self.solidity > (_VAGUE if self.stands_out else _SOLID)

    def within(self, cells: NDArray[np.bool_]) -> Region:
        """As if no part lay outside these places."""
        layers = self.layers.copy()
        layers[0, ~cells] = -np.inf
        return replace(self, layers=layers, is_alone=True)

    def outline_of(
        self, coverage: NDArray[np.float32], *, holes: bool
    ) -> list[NDArray[np.float64]]:
        """Closed lines in the frame, around what a map of this window covers."""
        mode = cv2.RETR_LIST if holes else cv2.RETR_EXTERNAL
        lines = cv2.findContours((coverage > 0.5).view(np.uint8), mode, cv2.CHAIN_APPROX_SIMPLE)[0]
        places = ((line[:, 0] + 0.5) / len(coverage) for line in lines if len(line) > 2)
        return [self.window.in_frame(each) for each in places]

    def box_of(self, rect: Sequence[int], side: int) -> Box:
        """In the frame, from the x, y, width and height in a map of this window with this side."""
        x, y, width, height = rect
        return box_around(self.window.in_frame(np.array([(x, y), (x + width, y + height)]) / side))

    def covers(self, box: Box) -> bool:
        """Whether the middle of a box in the frame lies within the central part's."""
        middle = np.add(box[:2], box[2:]) / 2
        return bool((self.box[:2] < middle).all() and (middle < self.box[2:]).all())

    def cutout(self, frame_size: tuple[int, int]) -> Cutout:
        chances = cv2.resize(self.central, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)
        alpha = cv2.convertScaleAbs((2.5 * chances - 0.75).clip(0, 1), alpha=255)
        x, y, width, height = (
            cv2.boundingRect(alpha // 64) if alpha.max() >= 64 else (0, 0, SIDE, SIDE)
        )
        rgba = np.dstack([self.rgb, alpha])[y : y + height, x : x + width].copy()
        return Cutout(rgba, self.box_of((x, y, width, height), SIDE), frame_size)


def read(canvas: Canvas, window: Window, *, is_alone: bool = True) -> Region:
    square, inside = canvas.square(window, SIDE)
    within = (inside[::2, ::2] & inside[1::2, 1::2]).astype(np.float32)
    return Region(window, square, within, layers_of(square, tokens_of(square)), is_alone=is_alone)


def layers_of(square: NDArray[np.uint8], tokens: NDArray[np.float32]) -> NDArray[np.float32]:
    inputs = {"rgb": square.astype(np.float32), "tokens": tokens}
    planes = {name: array.transpose(2, 0, 1)[None] for name, array in inputs.items()}
    return shipped("surface").run(None, planes)[0][0]


def _chance(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.float32(0.5) * (1 + np.tanh(logits * np.float32(0.5)))
