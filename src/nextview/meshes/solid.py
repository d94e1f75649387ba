"""An enrolled mesh, and the ways that it rests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, overload

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import camera_axes
from nextview.geometry.crop_pose import USUAL_NEARNESS, CropPose
from nextview.imaging.face import Face
from nextview.meshes.templates import Templates
from nextview.records import Records, arrays_of, record_of
from nextview.render.mesh import Mesh
from nextview.render.shape import Shape
from nextview.render.symmetry import symmetries_of

AZIMUTH_STEP = 15
_PICTURE_SIDE = 192


@dataclass(frozen=True, eq=False)
class Solid:
    """Each piece is read when it is first needed: most meshes never come near a frame."""

    RECORDS: ClassVar = 4
    records: Records
    """The mesh as GLB, then what `solid_records` gives."""
    textured: bool
    turned_upright: bool = False
    """Whether its axes are the file's turned so that Z is up, as format 1 kept them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Solid, (self.records, self.textured, self.turned_upright)

    @cached_property
    def shape(self) -> Shape:
        arrays = arrays_of(self.records, 1)
        return Shape(diameter=float(arrays.pop("diameter")), **arrays)

    @cached_property
    def symmetries(self) -> NDArray[np.float64]:
        return arrays_of(self.records, 2)["symmetries"]

    def templates(self) -> Templates:
        return Templates(**arrays_of(self.records, 3))


def solid_records(mesh: Mesh, *, textured: bool) -> list[bytes]:
    shape = Shape.of(mesh, textured=textured)
    parts = vars(shape), {"symmetries": symmetries_of(shape)}, Templates.of(shape)._asdict()
    return [record_of(arrays) for arrays in parts]


@dataclass(frozen=True, eq=False)
class MeshFace(Face):
    """Its crops are drawn when they are asked for."""

    solid: Solid
    rotation: NDArray[np.float64]
    """From the mesh's axes to the table's, at azimuth 0."""
    elevations: tuple[float, ...]

    @classmethod
    def of(
        cls,
        label: str,
        name: str | None,
        prior: float,
        solid: Solid,
        rotation: NDArray[np.float64],
        elevations: Sequence[float],
    ) -> MeshFace:
        views, boxes, names = _viewpoints(heights := tuple(elevations))
        crops, kind = _Pictures(solid, rotation, views), "textured" if solid.textured else "bare"
        return cls(label, name, prior, kind, views, boxes, crops, names, solid, rotation, heights)  # type: ignore[arg-type]

    def seen_from(self, azimuth: float, elevation: float) -> NDArray[np.float64]:
        """The rotation from the mesh's axes to an upright camera's."""
        return camera_axes(azimuth, elevation).T @ self.rotation


@cache
def _viewpoints(
    elevations: tuple[float, ...],
) -> tuple[NDArray[np.float64], NDArray[np.float64], list[str]]:
    views = np.array([(a, e) for e in elevations for a in range(0, 360, AZIMUTH_STEP)], np.float64)
    boxes = np.tile([0.0, 0, *[_PICTURE_SIDE] * 4], (len(views), 1))
    return views, boxes, [f"from {azimuth:g},{elevation:g}" for azimuth, elevation in views]


@dataclass(frozen=True, eq=False)
class _Pictures(Sequence[NDArray[np.uint8]]):
    solid: Solid
    rotation: NDArray[np.float64]
    views: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.views)

    @overload
    def __getitem__(self, index: int) -> NDArray[np.uint8]: ...
    @overload
    def __getitem__(self, index: slice) -> _Pictures: ...
    def __getitem__(self, index: int | slice) -> NDArray[np.uint8] | _Pictures:
        if isinstance(index, slice):
            return _Pictures(self.solid, self.rotation, self.views[index])
        crop_pose = CropPose(
            camera_axes(*self.views[index]).T @ self.rotation, 0, 0, 0.96, USUAL_NEARNESS
        )
        rgba = self.solid.shape.picture(crop_pose, _PICTURE_SIDE)
        left, top, width, height = cv2.boundingRect(cv2.extractChannel(rgba, 3))
        return rgba[top : top + max(height, 1), left : left + max(width, 1)].copy()
