"""Small pictures of a mesh at every rotation, as patches that can be sought in a photo.

They take seconds to make and only clutter needs them, so they are made on first use and cached.
"""

from __future__ import annotations

import hashlib
import logging
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features import descriptors
from nextview.features.backbone import PATCH
from nextview.features.nearest import Codes
from nextview.geometry.crop_pose import USUAL_NEARNESS, CropPose
from nextview.geometry.rigid import unit
from nextview.imaging.tones import tones_of
from nextview.meshes.clutter import array_cache
from nextview.meshes.solid import Solid
from nextview.render.shape import Shape

CELLS, _SPANNED = 10, 8
"""A template's side in patches, and its mesh's."""
_COUNT, _WORDS, _PAINTS = 400, 128, 48
_ON_MESH, _FINE = 0.3, 3
_VERSION = b"1"
"""Of how they are made, which names the cached ones."""

_log = logging.getLogger("nextview")


class PatchTemplate(NamedTuple):
    rgb: NDArray[np.uint8]
    """Cropped to the mesh and one patch around it."""
    on_mesh: NDArray[np.bool_]
    """Which of its patches count. The rest is of these."""
    covers: NDArray[np.float32]
    points: NDArray[np.float32]
    """(patches, 3), in the shape's axes: each one's middle, as deep as its surface."""
    colors: NDArray[np.float32]

    @classmethod
    def of(cls, shape: Shape, rotation: NDArray[np.float64]) -> PatchTemplate:
        seen = CropPose(rotation, 0, 0, 1, USUAL_NEARNESS).project(shape.vertices) - 0.5
        low, high = seen.min(axis=0), seen.max(axis=0)
        scale = _SPANNED / CELLS / float((high - low).max())
        x, y = (-(low + high) / 2).tolist()
        crop_pose = CropPose(rotation, x, y, scale, USUAL_NEARNESS)
        rgba = shape.picture(crop_pose, CELLS * PATCH).astype(np.float32)
        share = rgba[..., 3:] / 255
        paint = rgba[..., :3] * share
        backdrop = 40 if paint.mean() > 110 * share.mean() else 170
        # The network reads a perfectly clean picture otherwise than any photo.
        rgb = cv2.GaussianBlur(0.85 * paint + backdrop * (1 - share), (0, 0), 0.8)
        rgb += np.random.default_rng(0).normal(0, 2, rgb.shape)
        covers = _by_patch(share)
        on_mesh = covers >= min(_ON_MESH, covers.max())
        depths = shape.points(crop_pose, _FINE * CELLS) @ rotation[2]
        depths = _by_patch(np.nan_to_num(depths)) / (_by_patch(1.0 * np.isfinite(depths)) + 1e-9)
        places = ((np.argwhere(on_mesh)[:, ::-1] + 0.5) / CELLS - 0.5) / scale
        places = places * (1 + USUAL_NEARNESS * depths[on_mesh, None]) - crop_pose[1:3]
        left, top, width, height = cv2.boundingRect((covers > 0.02 * covers.max()).view(np.uint8))
        rows, columns = (
            np.array([max(start - 1, 0), start + count + 1])
            for start, count in ((top, height), (left, width))
        )
        return cls(
            rgb[slice(*PATCH * rows), slice(*PATCH * columns)].clip(0, 255).astype(np.uint8),
            on_mesh[slice(*rows), slice(*columns)],
            covers[on_mesh] + np.float32(1e-6),
            (np.column_stack([places, depths[on_mesh]]) @ rotation).astype(np.float32),
            _by_patch(paint)[on_mesh] / (covers[on_mesh, None] + np.float32(1e-6)),
        )


@dataclass(frozen=True, eq=False)
class PatchTemplates:
    """Of one mesh. All their patches follow each other."""

    rotations: NDArray[np.float64]
    starts: NDArray[np.int64]
    """Where each template's patches start, and where the last end."""
    vectors: NDArray[np.float32]
    covers: NDArray[np.float32]
    points: NDArray[np.float32]
    words: NDArray[np.float32]
    """A few vectors that stand for all."""
    paints: NDArray[np.float32]
    """A few tones that stand for all; none if the mesh is bare."""

    @classmethod
    def of(cls, shape: Shape) -> PatchTemplates:
        rotations = even_rotations(_COUNT)
        each = [PatchTemplate.of(shape, rotation) for rotation in rotations]
        vectors = np.concatenate(
            [descriptors.descriptors_of(p.rgb, is_drawn=True)[p.on_mesh] for p in each]
        )
        covers, points, colors = (
            np.concatenate(c) for c in zip(*(p[2:] for p in each), strict=True)
        )
        starts = np.cumsum([0, *(len(p.covers) for p in each)])
        words = unit(typical(vectors[covers >= np.median(covers)], _WORDS))
        paints = typical(tones_of(colors), _PAINTS)[: None if shape.textured else 0]
        return cls(rotations, starts, vectors, covers, points, words, paints)

    @cached_property
    def codes(self) -> Codes:
        return Codes(self.vectors)

    def nearest(self, rotation: NDArray[np.float64], count: int) -> list[slice]:
        """The patches of the templates that are nearest to a rotation."""
        nearness = self.rotations.reshape(-1, 9) @ rotation.ravel()
        return list(map(self.patches_of, np.argpartition(-nearness, count)[:count].tolist()))

    def patches_of(self, template: int) -> slice:
        return slice(self.starts[template], self.starts[template + 1])


@lru_cache(maxsize=64)
def patch_templates_of(solid: Solid) -> PatchTemplates:
    shape, digest = solid.shape, hashlib.sha256(_VERSION + descriptors.FILE.read_bytes())
    for array in shape.vertices, shape.triangles, shape.paint:
        digest.update(array.tobytes())
    key = digest.hexdigest()[:32]
    if arrays := array_cache.recall(key):
        return PatchTemplates(**arrays)
    _log.warning("A mesh is being prepared for clutter. That takes some seconds, once.")
    templates = PatchTemplates.of(shape)
    array_cache.keep(key, vars(templates))
    return templates


def even_rotations(count: int) -> NDArray[np.float64]:
    """A super-Fibonacci spiral (Alexa 2022)."""
    from scipy.spatial.transform import Rotation

    steps = np.arange(count) + 0.5
    turns = np.exp(2j * np.pi * steps[:, None] / (2**0.5, 1.533751168755204))
    halves = turns * np.sqrt([steps / count, 1 - steps / count]).T
    return Rotation.from_quat(np.ascontiguousarray(halves).view(np.float64)).as_matrix()


def typical(rows: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """The means of `count` clusters, the same each time."""
    cv2.setRNGSeed(0)
    steps = cv2.TERM_CRITERIA_MAX_ITER, 6, 0
    return cv2.kmeans(rows, min(count, len(rows)), None, steps, 1, cv2.KMEANS_PP_CENTERS)[2]


def _by_patch(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
