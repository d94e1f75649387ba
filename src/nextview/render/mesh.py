"""A plain triangle mesh."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

UNTEXTURED = -1


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles with Z up. Their winding does not matter.

    A point's color is the blend of its triangle's corner colors, times its texture if it has one.
    """

    vertices: NDArray[np.float64]
    """(vertices, 3)."""
    triangles: NDArray[np.int32]
    """(triangles, 3) indices of vertices."""
    colors: NDArray[np.uint8]
    """(triangles, 3 corners, RGB)."""
    uv: NDArray[np.float32]
    """(triangles, 3 corners, 2). (0, 0) is a texture's bottom left, and textures repeat."""
    texture_index: NDArray[np.int32]
    """(triangles,) indices of `textures`, or `UNTEXTURED`."""
    textures: tuple[NDArray[np.uint8], ...] = ()
    """RGB images."""

    @classmethod
    def build(
        cls,
        vertices: ArrayLike,
        triangles: ArrayLike,
        colors: ArrayLike = (255, 255, 255),
        uv: ArrayLike = 0.0,
        texture: NDArray[np.uint8] | None = None,
    ) -> Mesh:
        """A mesh of one material. `colors` and `uv` are broadcast to the triangles' corners."""
        indices = np.array(triangles, dtype=np.int32, order="C")
        corner_colors = np.empty((len(indices), 3, 3), np.uint8)
        corner_uv = np.empty((len(indices), 3, 2), np.float32)
        corner_colors[...], corner_uv[...] = colors, uv
        return cls(
            np.array(vertices, dtype=np.float64, order="C"),
            indices,
            corner_colors,
            corner_uv,
            np.full(len(indices), UNTEXTURED if texture is None else 0, np.int32),
            () if texture is None else (texture,),
        )

    @classmethod
    def join(cls, pieces: Iterable[Mesh]) -> Mesh:
        """One mesh of all the pieces, which may overlap."""
        pieces = list(pieces)
        textures = {id(image): image for piece in pieces for image in piece.textures}
        slots = {key: slot for slot, key in enumerate(textures)}
        triangles, texture_index, first = [], [], 0
        for piece in pieces:
            triangles.append(piece.triangles + first)
            first += len(piece.vertices)
            new_slots = [*(slots[id(image)] for image in piece.textures), UNTEXTURED]
            texture_index.append(np.array(new_slots, np.int32)[piece.texture_index])
        return cls(
            np.concatenate([piece.vertices for piece in pieces]),
            np.concatenate(triangles),
            np.concatenate([piece.colors for piece in pieces]),
            np.concatenate([piece.uv for piece in pieces]),
            np.concatenate(texture_index),
            tuple(textures.values()),
        )

    def transformed(self, matrix: ArrayLike) -> Mesh:
        """This mesh turned, scaled or mirrored about the origin by a 3×3 matrix."""
        return replace(self, vertices=self.vertices @ np.asarray(matrix, dtype=np.float64).T)

    def shifted(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Mesh:
        return replace(self, vertices=self.vertices + np.array([x, y, z]))

    def placed(self, pose: NDArray[np.float64]) -> Mesh:
        """By a 4×4 matrix."""
        return self.transformed(pose[:3, :3]).shifted(*pose[:3, 3])

    def welded(self) -> Mesh:
        """Each position once, and none that no triangle uses."""
        vertices, index = unique_rows(self.vertices[self.triangles.ravel()])
        return replace(self, vertices=vertices, triangles=index.reshape(-1, 3).astype(np.int32))

    @cached_property
    def center(self) -> NDArray[np.float64]:
        """The middle of the bounding box."""
        return (self.vertices.min(axis=0) + self.vertices.max(axis=0)) / 2

    @cached_property
    def diameter(self) -> float:
        """Of the smallest sphere about `center` that holds the mesh."""
        return 2 * float(np.linalg.norm(self.vertices - self.center, axis=1).max())

    @cached_property
    def texels(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """All textures as one run of RGB rows, and each one's (start, height, width)."""
        rows = [image.reshape(-1, 3) for image in self.textures]
        starts = np.cumsum([0, *map(len, rows)])
        table = [(starts[i], *image.shape[:2]) for i, image in enumerate(self.textures)]
        return (
            np.concatenate([*rows, np.empty((0, 3), np.uint8)]),
            np.array(table, np.int64).reshape(-1, 3),
        )


def unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each row's place among them."""
    rows = np.ascontiguousarray(rows + 0.0)  # Adding 0 makes -0 the same as 0.
    # Sorting by one number brings nearly all copies together, so that few rows are left to sort.
    order = np.einsum("ij,j->i", rows, np.sqrt(np.arange(rows.shape[1]) + np.pi)).argsort()
    rows, place = rows.take(order, axis=0), np.empty_like(order)
    is_new = np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]
    rows, place[order] = rows[is_new], is_new.cumsum() - 1
    # As bytes, rows sort several times faster than with `axis=0`.
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], index[place]
