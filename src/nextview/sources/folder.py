"""Find the objects in a folder tree."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from os import sep
from pathlib import Path
from urllib.parse import unquote

from nextview.errors import SourceError
from nextview.sources.listed import ListedPhoto, listed_subject
from nextview.sources.listing import (
    MOST_PREVIEWS,
    Listing,
    kind_of,
    list_folder,
    stem_of,
    suffix_of,
)
from nextview.sources.mesh import MeshOptions, laid_mesh
from nextview.sources.names import NoAnglesError, angles_from_names, natural_key
from nextview.sources.subject import FEWEST_VIEWS, MOST_PHOTOS, Subject, too_many_photos
from nextview.sources.table import table_subjects
from nextview.sources.video import video_subject

FACE_PREFIX = "face="
_MAX_DEPTH = 8
_TEXTURE_LISTS = {".mtl": 2**22, ".gltf": 2**26, ".dae": 2**26, ".ply": 2**14}
"""Files that name a mesh's textures, and within how many bytes."""

_log = logging.getLogger("nextview")


@dataclass(frozen=True)
class FolderReader:
    full_turn: bool
    mesh_options: MeshOptions
    to_enroll: bool
    without_angles: list[str] = field(default_factory=list)
    """For each folder whose names were not read as angles, why."""

    def folder_subjects(self, path: Path, depth: int = 0, textures: str = "") -> list[Subject]:
        """All objects in and below `path`. `textures` is the text that names those of meshes."""
        if depth > _MAX_DEPTH:
            raise SourceError(
                f"{path}: folders are nested over {_MAX_DEPTH} deep. Name a folder nearer to the "
                "objects, or remove the link that leads back up."
            )
        listing = list_folder(path)
        if listing.table:
            return table_subjects(path / listing.table, to_enroll=self.to_enroll)
        if listing.meshes:
            textures += _texture_lists(listing)
        if textures:
            listing.photos = [name for name in listing.photos if not _mentions(textures, name)]
        _drop_previews(listing)

        files = listing.videos + listing.meshes
        subjects = self._photo_subjects(listing, depth)
        below = []
        for name in listing.folders:
            if not name.lower().startswith(FACE_PREFIX):
                below += self._object_folder(path / name, depth + 1, textures)
        if len(files) == 1 and not subjects and not below:
            label, stem = _folder_label(path), _label(stem_of(files[0]))
            if depth == 0 and self.to_enroll and label != stem:
                _log.warning(
                    "%s: labeled %r after its folder, which holds no other object. For the label "
                    "%r, name the file itself.",
                    *(path / files[0], label, stem),
                )
            return [self.file_subject(path / files[0], label)]
        return subjects + [self.file_subject(path / name) for name in files] + below

    def file_subject(self, path: Path, label: str | None = None) -> Subject:
        """The object of one video or mesh."""
        label = label or _label(path.stem)
        if kind_of(path.name) == "videos":
            return video_subject(path, label)
        return Subject(label, str(path), list, partial(laid_mesh, path, self.mesh_options))

    def _object_folder(self, path: Path, depth: int, textures: str) -> list[Subject]:
        subjects = self.folder_subjects(path, depth, textures)
        if not subjects and not textures:
            _log.warning("%s: left out, as it holds no photo, video or mesh.", path)
        return subjects

    def _photo_subjects(self, listing: Listing, depth: int) -> list[Subject]:
        path = listing.path
        faces = [name for name in listing.folders if name.lower().startswith(FACE_PREFIX)]
        if not listing.photos and not faces:
            return []
        by_label = _flat_names(listing.photos)
        if not faces and (len(by_label) > 1 or (by_label and depth == 0)):
            return self._flat_subjects(listing, by_label)
        if listing.videos or listing.meshes:
            raise SourceError(
                f"{path}: holds photos as well as {(listing.videos + listing.meshes)[0]}. "
                "Give each object its own folder, or name the video or mesh itself."
            )
        if depth > 1:
            raise SourceError(
                f"{path}: these photos are two folders down. If they show one way that "
                f"{path.parent.name!r} rests, rename the folder to {FACE_PREFIX}{path.name}. "
                f"If they are an object of their own, enroll {path.parent}."
            )
        if faces and listing.photos:
            raise SourceError(
                f"{path / listing.photos[0]}: lies beside the folder {faces[0]}. "
                f"Move it into a {FACE_PREFIX}NAME folder too."
            )
        listed = [] if faces else self._listed(path, _stems(listing.photos))
        for name in faces:
            face = list_folder(path / name)
            if not face.photos or face.folders or face.videos or face.meshes or face.table:
                raise SourceError(f"{face.path}: a face's folder must hold photos, and only those.")
            listed += self._listed(face.path, _stems(face.photos), name[len(FACE_PREFIX) :])
        return [listed_subject(_folder_label(path), str(path), listed)]

    def _flat_subjects(
        self, listing: Listing, by_label: dict[str, dict[str, str]]
    ) -> list[Subject]:
        path = listing.path
        if sum(map(len, by_label.values())) < len(listing.photos):
            odd = next(name for name in listing.photos if not _flat_names([name]))
            raise SourceError(
                f"{path / odd}: the name has no object and angle, though the others have. "
                "Rename it like cup__030.jpg, or move it out of the folder."
            )
        return [
            listed_subject(_label(label), str(path), self._listed(path, by_label[label]))
            for label in sorted(by_label, key=natural_key)
        ]

    def _listed(self, path: Path, stems: dict[str, str], face: str = "") -> list[ListedPhoto]:
        if self.to_enroll and len(stems) > MOST_PHOTOS:
            raise too_many_photos(str(path), "an object")
        folder, face_label = f"{path.absolute()}{sep}", _label(face) or None
        try:
            angles, spread = angles_from_names(
                stems, str(path), self.full_turn, FEWEST_VIEWS if self.to_enroll else 1
            )
        except NoAnglesError as error:
            self.without_angles.append(str(error))
            return [
                ListedPhoto(folder + name, face=face_label)
                for name in sorted(stems, key=natural_key)
            ]
        listed = [
            ListedPhoto(folder + name, *view, face_label, spread=spread)
            for name, view in angles.items()
        ]
        return sorted(listed, key=lambda photo: (photo.elevation or 0, photo.azimuth))


def _drop_previews(listing: Listing) -> None:
    """Pictures of the videos or meshes: too few to be an object, or named after them."""
    stems = set(map(stem_of, listing.videos + listing.meshes))
    others = [name for name in listing.photos if stem_of(name) not in stems]
    if stems and listing.photos and len(others) <= MOST_PREVIEWS:
        previews = ", ".join(listing.photos)
        _log.warning("%s: left out %s, taken to be previews.", listing.path, previews)
        listing.photos = []


def _stems(names: list[str]) -> dict[str, str]:
    return {name: stem_of(name) for name in names}


def _flat_names(names: list[str]) -> dict[str, dict[str, str]]:
    """For names like obj7__35.png: by label, each name and the part after the label."""
    by_label: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        label, _, angle = stem_of(name).rpartition("__")
        if label:
            by_label[label][name] = angle
    return by_label


def _texture_lists(listing: Listing) -> str:
    text = ""
    for name in listing.meshes + listing.others:
        if size := _TEXTURE_LISTS.get(suffix_of(name)):
            try:
                with (listing.path / name).open("rb") as file:
                    text += file.read(size).decode(errors="replace")
            except OSError as error:
                raise SourceError(
                    f"{error.filename}: {error.strerror}. Check its rights."
                ) from None
    # JSON writes a letter outside ASCII as its number.
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return unquote(text).lower()


def _mentions(text: str, file: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(file.lower())}", text) is not None


def _folder_label(path: Path) -> str:
    return _label(path.name if path.name not in ("", "..") else path.resolve().name)


def _label(name: str) -> str:
    # macOS stores an accent apart from its letter, which nobody types that way.
    return unicodedata.normalize("NFC", name).strip()
