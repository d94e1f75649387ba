"""More photos for an object, or fewer, or another label. Its earlier sources are not needed."""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from nextview.errors import ModelError, choices
from nextview.imaging.face import Face
from nextview.meshes.solid import MeshFace
from nextview.model.blobs import Blobs, BlobTable, Crops
from nextview.model.intake import check_views, moved_to_table, unordered_face
from nextview.photos.description import Description
from nextview.photos.examples import Examples
from nextview.photos.face import UnorderedFace
from nextview.sources.subject import FEWEST_VIEWS, MOST_PHOTOS, Photo, Subject, too_many_photos

_log = logging.getLogger("nextview")


class Stored(NamedTuple):
    """One enrolled photo."""

    face: Face
    photo: int


def by_label(faces: Iterable[Face]) -> dict[str, list[Face]]:
    objects = defaultdict(list)
    for face in faces:
        objects[face.label].append(face)
    return dict(objects)


def photos_of(faces: Sequence[Face]) -> dict[str, Stored]:
    """One object's, by name. Those that came under one name are numbered."""
    photos: dict[str, Stored] = {}
    for face in faces:
        for photo, name in enumerate(() if isinstance(face, MeshFace) else face.photo_names):
            names = (name + f" ({number})" * (number > 1) for number in count(1))
            photos[next(each for each in names if each not in photos)] = Stored(face, photo)
    return photos


def photo_called(faces: Sequence[Face], name: str) -> Stored:
    """The file's name is enough, unless two folders had it."""
    photos = photos_of(faces)
    found = [name] if name in photos else [n for n in photos if PurePosixPath(n).name == name]
    if len(found) != 1:
        cause = f"{name!r} names {len(found) or 'none'} of this object's photos."
        raise ModelError(f"{cause} {choices(name, found or list(photos)) * bool(photos)}".strip())
    return photos[found[0]]


def to_join(subjects: Sequence[Subject], kept: dict[str, list[Face]]) -> list[Subject]:
    """As they have to be taken in, to join each other and the `kept` faces of their labels."""
    meshes = {subject.label for subject in subjects if subject.mesh}
    joining = []
    for subject in subjects:
        kinds = {"mesh" if isinstance(f, MeshFace) else f.kind for f in kept.get(subject.label, ())}
        if subject.mesh and kinds - {"unordered"}:
            has = "a mesh" if "mesh" in kinds else "photos with angles, which a mesh cannot join"
            raise ModelError(
                f"{subject.origin}: {subject.label} already has {has}. Give it another label, or "
                "replace it with --replace (replace=True)."
            )
        if not subject.mesh and ("mesh" in kinds or subject.label in meshes):
            # Their angles do not count from the mesh's zero.
            subject = replace(subject, photos=partial(_without_angles, subject))
        joining.append(replace(subject, has_turns="photos" in kinds))
    return joining


def joined(old: Sequence[Face], new: Sequence[Face]) -> list[Face]:
    """One object's faces. The photos without angles come last."""
    faces = {_key(face): face for face in old}
    for face in new:
        earlier = faces.get(_key(face))
        faces[_key(face)] = face if earlier is None else _extended(earlier, face)
    ordered = sorted(faces.values(), key=lambda face: face.kind == "unordered")
    for face in ordered:
        if face.kind == "photos" and face not in old:
            check_views(face, face.label)
    return _evenly(ordered)


def without_photos(faces: Sequence[Face], names: Iterable[str]) -> list[Face]:
    """One object's faces. One that loses all its photos goes."""
    dropped, photos, left = {photo_called(faces, name) for name in names}, photos_of(faces), []
    for face in faces:
        kept = {n: each for n, each in photos.items() if each.face is face and each not in dropped}
        if isinstance(face, MeshFace) or len(kept) == len(face.views):
            left.append(face)
        elif kept:
            if face.kind == "photos" and len(kept) < FEWEST_VIEWS:
                raise ModelError(
                    f"{face} needs {FEWEST_VIEWS} photos with angles. Add others first."
                )
            left.append(_face_of(kept))
    if not left:
        raise ModelError(
            f"These are all the photos of {faces[0].label}. Add others first, or remove the object."
        )
    return _evenly(left)


def _without_angles(subject: Subject) -> list[Photo]:
    return [replace(photo, view=None) for photo in subject.photos()]


def _key(face: Face) -> tuple[str, str | None]:
    return face.kind, face.name


def _evenly(faces: Sequence[Face]) -> list[Face]:
    """The faces that were photographed on a turntable share their object's chance."""
    share = 1 / max(sum(face.kind == "photos" for face in faces), 1)
    return [
        replace(face, prior=share)
        if face.kind == "photos" and not math.isclose(face.prior, share)
        else face
        for face in faces
    ]


def _extended(old: Face, new: Face) -> Face:
    photos, seen = photos_of([old, new]), set(_marks(old))
    for (name, stored), mark in zip(
        list(photos.items())[len(old.views) :], _marks(new), strict=True
    ):
        if mark in seen:
            _log.warning("%s: left out, as %s already has it.", new.photo_names[stored.photo], old)
            del photos[name]
    if len(photos) > MOST_PHOTOS:
        raise too_many_photos(new.photo_names[0], new.label)
    return _face_of(photos) if len(photos) > len(old.views) else old


def _marks(face: Face) -> list[object]:
    """Equal for equal photos."""
    if isinstance(face, UnorderedFace):
        return list(face.checksums.tolist())
    return [hash(crop) for crop in _packed(face)]


def _packed(face: Face) -> list[bytes]:
    assert isinstance(face.crops, Blobs)
    return list(face.crops.packed())


def _face_of(photos: dict[str, Stored]) -> Face:
    """Of these photos, as they are stored: none is cut out or described again."""
    stored = list(photos.values())
    first, packed = stored[0].face, {face: _packed(face) for face in {f for f, _ in stored}}
    face = replace(
        first,
        views=np.array([face.views[photo] for face, photo in stored]),
        boxes=np.array([face.boxes[photo] for face, photo in stored]),
        crops=Crops([packed[face][photo] for face, photo in stored]),
        photo_names=list(photos),
    )
    if described := [(f, photo) for f, photo in stored if isinstance(f, UnorderedFace)]:
        examples = {f: f.examples() for f in {f for f, _ in described}}
        turns = [_turns_of(examples[f], photo) for f, photo in described]
        face = unordered_face(face, Examples.of(turns), [f.checksums[p] for f, p in described])
    return moved_to_table([face], BlobTable())[0]


def _turns_of(examples: Examples, photo: int) -> list[Description]:
    return list(map(examples.pictures.taken, np.flatnonzero(examples.photos == photo).tolist()))
