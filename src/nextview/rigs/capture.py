"""Photograph one object all the way round, ready to enroll."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from pathlib import Path

from nextview.errors import OptionError
from nextview.geometry.view import View
from nextview.outputs import check_name
from nextview.rigs.rig import Rig
from nextview.sources.append import PhotoFolder
from nextview.sources.table import table_subjects


def ring_of_views(step: float, elevation: float | None = None) -> list[View]:
    """One turn from azimuth 0, in steps of `step` degrees."""
    if not 0.5 <= step <= 120:
        raise OptionError(f"step is {step}. Give 0.5 to 120 degrees.")
    return [View(index * step, elevation) for index in range(math.ceil(360 / step - 1e-6))]


def capture(
    rig: Rig,
    label: str,
    folder: str | os.PathLike[str],
    step: float = 10.0,
    *,
    elevation: float | None = None,
    face: str | None = None,
    on_photo: Callable[[int, int], object] | None = None,
) -> Path:
    """Save a turn of photos below `folder`, list them in its views.csv, and return that file.

    The rows are added when the turn is complete, so half a turn is never enrolled. `on_photo`
    gets the number of photos taken and their total.
    """
    views = ring_of_views(step, elevation)
    check_name("label", label)
    if face is not None:
        check_name("face", face)
    photos = PhotoFolder(folder)
    _check_is_new(photos, label, face, elevation)
    own, rows = None, []
    for view in views:
        rig.move(view)
        frame = rig.grab()
        own = own or photos.new_folder(label)
        rows.append(photos.save(frame, view, own))
        if on_photo is not None:
            on_photo(len(rows), len(views))
    with photos.editing():
        _check_is_new(photos, label, face, elevation)  # Another capture may have ended meanwhile.
        photos.add_rows(rows, object=label, face=face)
    return photos.table


def _check_is_new(
    photos: PhotoFolder, label: str, face: str | None, elevation: float | None
) -> None:
    """A second ring would start from another zero, and contradict the first."""
    if any(photos.column("run")):
        raise OptionError(f"{photos.table}: lists recorded runs. Capture into another folder.")
    for subject in table_subjects(photos.table) if any(photos.column("file")) else []:
        if subject.label == label and any(
            photo.face == face and photo.view and photo.view.elevation == elevation
            for photo in subject.photos()
        ):
            raise OptionError(
                f"{photos.table}: already lists {label!r}. Give another label, face or elevation, "
                "or delete its rows to capture it again."
            )
