"""What is compared of an upright part: the network's tokens, its colors, edges and outline."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.backbone import WIDTH
from nextview.features.network import FITTED, whole_tokens_of
from nextview.geometry.rigid import unit
from nextview.imaging.tones import tones_of
from nextview.photos.pictures import Silhouette, alone, in_cells

PATCHES, DIMENSIONS = 144, 128
_TONE_STEP = np.array([0.6, 0.2, 0.2], np.float32)
_PALETTE = (np.argwhere(np.ones((4, 9, 9))) + np.array([8, -4, -4])) * _TONE_STEP
_ZONES = np.argwhere(np.ones((5, 3))) - np.array([2, 1])
"""Where edges are pooled, in σ of the part's extent."""


class Description(NamedTuple):
    """Of one picture, or of several along a first axis. The first six are unit vectors."""

    kind: NDArray[np.floating]
    """The class token and the last block's mean: what sort of thing it is."""
    surface: NDArray[np.floating]
    """The mean of a middle block: its print and texture."""
    colors: NDArray[np.floating]
    edges: NDArray[np.floating]
    """Which way they run in each zone. The network hardly tells a part from its mirror image."""
    mirrored_edges: NDArray[np.floating]
    outline: NDArray[np.floating]
    proportions: NDArray[np.floating]
    """The log of its elongation."""
    patches: NDArray[np.int8]
    """(PATCHES, DIMENSIONS), of length 127."""
    cover: NDArray[np.floating]
    """(PATCHES,): how much of each is on the part."""
    places: NDArray[np.floating]
    """(PATCHES, 2), in σ of the part's extent."""
    tones: NDArray[np.floating]
    """(PATCHES, 3)."""

    @classmethod
    def of(cls, silhouette: Silhouette, quarter_turns: int = 0) -> Description:
        rgb, cover = silhouette.framed(PATCHES)
        rgb, cover = np.rot90(rgb, quarter_turns).copy(), np.rot90(cover, quarter_turns).copy()
        summary, tokens = whole_tokens_of(alone(rgb, cover))
        weights, places = in_cells(cover).ravel(), _places(in_cells(cover))
        blocks = tokens.reshape(len(weights), -1, WIDTH)
        _, surface, _, last = unit(np.tensordot(weights, blocks, 1))
        tones = tones_of(rgb.reshape(-1, 3).astype(np.float32)).reshape(rgb.shape)
        mean_tones = in_cells(tones * cover[..., None]).reshape(-1, 3) / (weights[:, None] + 1e-6)
        mean, basis = _eigenspace()
        patches = np.rint(127 * unit((blocks[:, 2] - mean) @ basis)).astype(np.int8)
        kept = np.resize(np.argsort(-weights, kind="stable"), PATCHES)
        # Those that hardly touch the part would only take room in the file.
        on_part = (weights[kept] >= weights.max() / 4) & (np.arange(PATCHES) < len(weights))
        return cls(
            unit(np.r_[unit(summary), last]),
            surface,
            _colors(tones, cover),
            _edges(rgb, cover),
            _edges(rgb[:, ::-1], cover[:, ::-1]),
            _outline(cover),
            np.log([silhouette.elongation], dtype=np.float32),
            *((each[kept].T * on_part).T for each in (patches, weights, places, mean_tones)),
        )

    @classmethod
    def stacked(cls, descriptions: Iterable[Description]) -> Description:
        return cls(*map(np.array, zip(*descriptions, strict=True)))

    def taken(self, rows: int | NDArray[np.intp]) -> Description:
        return Description(*(np.take(each, rows, axis=0) for each in self))

    @property
    def gist(self) -> NDArray[np.floating]:
        """One vector, by which the nearest pictures are found."""
        return np.concatenate([self.kind, self.surface, self.colors / 3], axis=-1)


def at_all_turns(rgba: NDArray[np.uint8]) -> list[Description]:
    """In each way that another picture of the same side may come to stand."""
    silhouette = Silhouette(rgba)
    return [Description.of(silhouette, k) for k in range(0, 4, 1 + silhouette.is_long)]


def _places(cover: NDArray[np.float32]) -> NDArray[np.float32]:
    places, weights = np.argwhere(np.ones(cover.shape)) + 0.0, cover.ravel() / cover.sum()
    places -= weights @ places
    return (places / np.sqrt(weights @ np.square(places) + 1 / 12)).astype(np.float32)


def _colors(tones: NDArray[np.float32], cover: NDArray[np.float32]) -> NDArray[np.float32]:
    """A soft histogram. The part's rim has some of the backdrop's color, and counts less."""
    seen, weights = in_cells(tones, 7).reshape(-1, 3), in_cells(cover, 7).ravel() ** 3
    return unit(weights @ _nearness(seen / _TONE_STEP, _PALETTE / _TONE_STEP))


def _edges(rgb: NDArray[np.uint8], cover: NDArray[np.float32]) -> NDArray[np.float32]:
    gray = cv2.GaussianBlur(rgb.mean(axis=2, dtype=np.float32), (0, 0), 1)
    slopes = cv2.Scharr(gray, -1, 1, 0) + 1j * cv2.Scharr(gray, -1, 0, 1)
    # The angle is doubled, as an edge is the same from either side; and again, for corners.
    lines = np.square(slopes / (np.abs(slopes) + 1e-3))
    strength = np.abs(slopes) * cv2.dilate(np.ascontiguousarray(cover), np.ones((5, 5), np.uint8))
    harmonics = np.dstack([strength * lines, strength * lines * lines]).astype(np.complex64)
    cells = in_cells(harmonics.view(np.float32), 7).reshape(-1, 4)
    return unit((_nearness(_ZONES, _places(in_cells(cover, 7))) @ cells).ravel())


def _outline(cover: NDArray[np.float32]) -> NDArray[np.float32]:
    x, y, width, height = cv2.boundingRect((cover >= cover.max() / 2).view(np.uint8))
    within = cover[y : y + height, x : x + width]
    return unit(cv2.resize(within, (10, 14), interpolation=cv2.INTER_AREA).ravel())


def _nearness(points: NDArray[np.number], others: NDArray[np.number]) -> NDArray[np.float32]:
    """(points, others): a bell of about one step's width."""
    return np.exp(-2 * squared_distances(points, others))


def squared_distances(
    points: NDArray[np.number], others: NDArray[np.number]
) -> NDArray[np.float32]:
    """(points, ..., others), from (points, axes) and (..., others, axes)."""
    products = np.tensordot(points, others, (-1, -1)).T
    return (np.square(points).sum(axis=-1) - 2 * products).T + np.square(others).sum(axis=-1)


@cache
def _eigenspace() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The mean and a whitened basis, fitted once for all to made-up parts."""
    table = np.load(FITTED / "patches.npy").astype(np.float32)
    return table[:, 0], table[:, 1:]
