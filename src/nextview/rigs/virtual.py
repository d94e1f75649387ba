"""A turntable and a camera that exist only in the renderer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nextview.geometry.view import View
from nextview.render.mesh import Mesh
from nextview.render.primitives import turned
from nextview.render.raster import Camera, render
from nextview.sources.subject import Photo, Subject

BACKDROP = (236, 236, 232)
_DISTANCE = 3.0
"""From the camera to the table's axis, in widths of the field."""


class VirtualRig:
    """Shows `mesh` so that the frame at rig azimuth ψ sees its side `azimuth + ψ`.

    The camera stands at `elevation`, unless a move names another. Its square frame of `size`
    pixels spans the length `field`, which by default fits the mesh. Give several objects one
    `field` and they keep their relative size, as under a camera that never moves. `offset` is the
    (x, y) of the mesh's Z axis on the table, in its own units. `noise` is the sensor's σ, in gray
    levels.
    """

    def __init__(
        self,
        mesh: Mesh,
        *,
        azimuth: float = 0.0,
        elevation: float = 25.0,
        size: int = 256,
        offset: tuple[float, float] = (0.0, 0.0),
        field: float | None = None,
        backdrop: tuple[int, int, int] = BACKDROP,
        noise: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.view = View(0, elevation)
        standing = mesh.shifted(z=-mesh.vertices[:, 2].min())
        self._target = np.array([0, 0, standing.center[2] if field is None else field / 4])
        reach = float(np.linalg.norm(standing.vertices - self._target, axis=1).max())
        self._field = 2.3 * reach if field is None else field
        self._mesh = turned(standing, -azimuth).shifted(*offset)
        self._elevation, self._size = elevation, size
        self._backdrop = Image.fromarray(np.full((size, size, 3), backdrop, np.uint8))
        self._noise, self._rng = noise, np.random.default_rng(seed)

    def move(self, view: View, /) -> None:
        elevation = self._elevation if view.elevation is None else view.elevation
        self.view = View(view.azimuth, elevation, view.roll)

    def grab(self) -> NDArray[np.uint8]:
        """An RGB frame."""
        distance = _DISTANCE * self._field
        camera = Camera.framing(self.view, self._target, self._field, distance, self._size)
        part, scene = Image.fromarray(render(self._mesh, camera)), self._backdrop.copy()
        scene.paste(part, mask=part)
        frame = np.asarray(scene)
        grain = _grain(frame.size)[self._rng.integers(frame.size) :][: frame.size]
        noisy = cv2.addWeighted(
            frame, 1, grain.reshape(frame.shape), self._noise, 0, dtype=cv2.CV_8U
        )
        return noisy.astype(np.uint8, copy=False)


@cache
def _grain(length: int) -> NDArray[np.float32]:
    """Noise for a frame to take a random stretch of: drawing it anew costs more than the render."""
    return np.random.default_rng(0).standard_normal(2 * length, dtype=np.float32)


def photographed(
    mesh: Mesh,
    label: str,
    step: float = 10.0,
    elevations: Sequence[float] = (25.0,),
    **rig_options: Any,
) -> Subject:
    """`mesh` as photographed every `step` degrees on a `VirtualRig` with these options."""
    views = [View(float(a), e) for e in elevations for a in np.arange(0, 360, step)]
    return Subject(label, "the virtual rig", partial(_photos, mesh, label, views, rig_options))


def _photos(
    mesh: Mesh, label: str, views: list[View], rig_options: dict[str, Any]
) -> Iterator[Photo]:
    rig = VirtualRig(mesh, **rig_options)
    for view in views:
        rig.move(view)
        yield Photo(rig.grab(), label, view, name=f"{label} at {view}")
