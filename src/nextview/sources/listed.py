"""Photo files that are known by name and not yet opened."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nextview.geometry.view import View
from nextview.sources.subject import Photo, Subject


class ListedPhoto(NamedTuple):
    """Lighter than a `Photo`, to build and to send to a worker."""

    path: str
    azimuth: float | None = None
    elevation: float | None = None
    face: str | None = None
    mask: str | None = None
    run: str | None = None
    roll: float = 0.0
    spread: bool = False
    """Whether its azimuth comes from its place in the order."""


def listed_subject(label: str, origin: str, listed: Sequence[ListedPhoto]) -> Subject:
    return Subject(label, origin, partial(_photos, label, listed), order_is_angle=listed[0].spread)


def _photos(label: str, listed: Sequence[ListedPhoto]) -> list[Photo]:
    return [
        Photo(
            Path(photo.path),
            label,
            None if photo.azimuth is None else View(photo.azimuth, photo.elevation, photo.roll),
            face=photo.face,
            mask=Path(photo.mask) if photo.mask else None,
            name=photo.path,
            run=photo.run,
        )
        for photo in listed
    ]
