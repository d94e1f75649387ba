"""From whatever the user names to a list of objects. No photo, video or mesh is opened yet."""

from __future__ import annotations

import logging
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

from nextview.errors import OptionError, SourceError
from nextview.sources.folder import FolderReader
from nextview.sources.listing import kind_of, why_unread
from nextview.sources.mesh import MeshOptions
from nextview.sources.subject import Photo, Subject
from nextview.sources.table import table_subjects


@dataclass(frozen=True)
class LabeledMesh:
    """A mesh file whose label need not be a file's name."""

    path: Path
    label: str


Source: TypeAlias = str | os.PathLike[str] | Photo | LabeledMesh | Subject
Sources: TypeAlias = Source | Iterable[Source]

_KINDS = "a folder of photos, a views.csv, a video or a mesh"

_log = logging.getLogger("nextview")


def find_subjects(
    sources: Sources,
    *,
    full_turn: bool = False,
    to_enroll: bool = False,
    angles_matter: bool = True,
    mesh_options: MeshOptions | None = None,
) -> list[Subject]:
    """The objects in `sources`. A label comes once, or once for its mesh and once for its photos.

    `Photo`s are grouped by label, and come last.
    `full_turn` spreads photos with no angle in their names over one turn, in name order.
    `to_enroll` refuses at once what is too much for a model.
    """
    if isinstance(sources, str | bytes) or not isinstance(sources, Iterable):
        sources = [sources]  # type: ignore[list-item]
    reader = FolderReader(full_turn, mesh_options or MeshOptions(), to_enroll)
    subjects: list[Subject] = []
    photos: dict[str, list[Photo]] = defaultdict(list)
    for source in sources:
        if isinstance(source, Subject):
            subjects.append(source)
        elif isinstance(source, LabeledMesh):
            subjects.append(reader.file_subject(source.path, source.label))
        elif isinstance(source, Photo):
            photos[source.label].append(source)
        elif isinstance(source, str | os.PathLike) and os.fspath(source):
            subjects += _path_subjects(Path(source), reader)
        else:
            raise OptionError(f"A source is {source!r:.60}. Give a Photo, or the path of {_KINDS}.")
    for label, group in photos.items():
        subjects.append(Subject(label, "the given photos", partial(list, group)))
    if not subjects:
        raise SourceError(f"No source was given. Name {_KINDS}.")
    _check_labels(subjects)
    if angles_matter and (causes := reader.without_angles):
        _log.warning(
            "The photos of %s are taken without angles, as %s. If they are one turn in even "
            "steps, pass --full-turn (in Python, full_turn=True).",
            f"{len(causes):,} folders" if len(causes) > 1 else "one folder",
            causes[0],
        )
    return subjects


def is_mesh(name: str) -> bool:
    """Whether a file of this name would be enrolled as a mesh."""
    return kind_of(name) == "meshes"


def _path_subjects(path: Path, reader: FolderReader) -> list[Subject]:
    if os.path.isdir(path):  # noqa: PTH112 (pathlib raises on a name that is too long)
        if subjects := reader.folder_subjects(path):
            return subjects
        raise SourceError(f"{path}: no images, videos or meshes in this folder. Name {_KINDS}.")
    if not os.path.isfile(path):  # noqa: PTH113
        raise SourceError(f"{path}: no such file or folder. Name {_KINDS}.")
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".txt"):
        return table_subjects(path, to_enroll=reader.to_enroll)
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise SourceError(f'{path}: workbooks are not read. Save the sheet as "CSV UTF-8".')
    kind = kind_of(path.name)
    if kind == "photos":
        raise SourceError(f"{path}: one photo is not an object. Name the folder of its photos.")
    if kind == "others":
        cause = why_unread(path.name) or f"this kind of file is not read. Name {_KINDS}"
        raise SourceError(f"{path}: {cause}.")
    return [reader.file_subject(path)]


def check_label(label: object, origin: str) -> None:
    if not isinstance(label, str) or not label.strip():
        raise SourceError(f"{origin}: the label is {label!r}. Give the object a name.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in label):
        raise SourceError(
            f"{origin!r}: the label {label!r} holds a control character, or is not UTF-8. "
            "Rename the object."
        )


def _check_labels(subjects: list[Subject]) -> None:
    seen: dict[tuple[str, bool], Subject] = {}
    for subject in subjects:
        check_label(label := subject.label, subject.origin)
        key = unicodedata.normalize("NFC", label), subject.mesh is None
        if key in seen:
            raise SourceError(
                f"Two objects are labeled {label!r}: one in {seen[key].origin}, one in "
                f"{subject.origin}. Rename one, or give each a folder and name the folders."
            )
        seen[key] = subject
