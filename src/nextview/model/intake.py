"""From sources to faces: cut each photo out or prepare each mesh, and keep it on disk."""

from __future__ import annotations

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from itertools import chain, islice
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from nextview.detection.single import cutout_for, subjects_of
from nextview.errors import ImageError, SourceError
from nextview.features.choice import Features
from nextview.features.surface import Region
from nextview.geometry.angles import view_distance
from nextview.imaging.face import Face, is_among
from nextview.imaging.frame import Frame
from nextview.imaging.read import Picture, name_of, needing_memory
from nextview.imaging.types import Cutout, Kind
from nextview.meshes.solid import MeshFace, Solid, solid_records
from nextview.model.blobs import Blobs, BlobTable, Crops, pack, pack_crop, pack_lossy_crop
from nextview.photos.description import Description, at_all_turns
from nextview.photos.examples import Examples
from nextview.photos.face import UnorderedFace, records_of
from nextview.photos.pictures import picture_of
from nextview.photos.teaching import MISFIT, doubtful_photos, faulty_photos, odds_of
from nextview.render.mesh import Mesh
from nextview.sources.mesh import Laid
from nextview.sources.subject import FEWEST_VIEWS, MOST_PHOTOS, Photo, Subject, too_many_photos
from nextview.turntable.order import is_no_turn
from nextview.workers import Work

_log = logging.getLogger("nextview")


class Taken(NamedTuple):
    faces: Sequence[Face]
    notices: Sequence[str] = ()
    """A worker may be on another machine, so it does not log them itself."""


def take_in(
    subjects: Sequence[Subject], background: Picture | None, features: Features, work: Work
) -> list[Face]:
    """The subjects' faces, kept in a temporary file."""
    table, faces = BlobTable(), []
    jobs = [(subject, background, features) for subject in subjects]
    for taken in work(_taken, jobs, "Reading"):
        faces += moved_to_table(taken.faces, table)
        for notice in taken.notices:
            _log.warning("%s", notice)
    return faces


def moved_to_table(faces: Sequence[Face], table: BlobTable) -> list[Face]:
    """The faces of one object, with their blobs moved from memory to the table."""

    def rows_of(blobs: object) -> range:
        assert isinstance(blobs, Blobs)
        return table.append(blobs.packed())

    if meshes := [face for face in faces if isinstance(face, MeshFace)]:
        solid = replace(meshes[0].solid, records=Blobs(table, rows_of(meshes[0].solid.records)))
        return [
            MeshFace.of(f.label, f.name, f.prior, solid, f.rotation, f.elevations) for f in meshes
        ]
    kept = [replace(face, crops=Crops(table, rows_of(face.crops))) for face in faces]
    return [
        replace(f, records=Blobs(table, rows_of(f.records))) if isinstance(f, UnorderedFace) else f
        for f in kept
    ]


def mesh_faces(label: str, laid: Laid, *, turned_upright: bool = False) -> list[MeshFace]:
    from nextview.sources.mesh_file import to_glb

    solid = solid_of(to_glb(laid.mesh), laid.mesh, laid.textured, turned_upright)
    return [
        MeshFace.of(label, name, chance, solid, rotation, laid.elevations)
        for name, chance, rotation in laid.faces
    ]


def solid_of(glb: bytes, mesh: Mesh, textured: bool, turned_upright: bool) -> Solid:
    records = glb, *solid_records(mesh, textured=textured)
    return Solid(Blobs([pack(each) for each in records]), textured, turned_upright)


def with_derived_records(face: UnorderedFace) -> UnorderedFace:
    examples = Examples.of([at_all_turns(crop) for crop in face.crops])
    return unordered_face(face, examples, face.checksums.tolist())


def unordered_face(face: Face, examples: Examples, checksums: Sequence[int]) -> UnorderedFace:
    stored = {each.name: getattr(face, each.name) for each in fields(Face)}
    return UnorderedFace(**stored, records=Blobs(list(map(pack, records_of(examples, checksums)))))


class FaceBuilder:
    """Collects the cut-outs of one face, or of one recorded run."""

    def __init__(self) -> None:
        self._photos: list[tuple[str, Photo]] = []
        self._boxes: list[tuple[float, ...]] = []
        self._crops: list[bytes] = []

    def __len__(self) -> int:
        return len(self._crops)

    def add(self, photo: Photo, cutout: Cutout, packed: bytes | None = None) -> None:
        name = photo_name(photo)
        if isinstance(photo.image, str | os.PathLike):
            name = PurePath(*PurePath(photo.image).parts[-2:]).as_posix()
        self._photos.append((name, replace(photo, image=b"", mask=None)))
        self._boxes.append((*cutout.box, *cutout.frame_size))
        self._crops.append(packed or pack_crop(cutout.rgba))

    def face(self, label: str, name: str | None, prior: float, kind: Kind = "photos") -> Face:
        names, photos = zip(*self._photos, strict=True)
        angles = [(p.view.azimuth, p.view.elevation) if p.view else (None, None) for p in photos]
        views, boxes = np.array(angles, float), np.array(self._boxes, float)
        return Face(label, name, prior, kind, views, boxes, Crops(self._crops), names)


def photo_name(photo: Photo) -> str:
    place = f" at {photo.view}" if photo.view else ""
    return photo.name or name_of(photo.image, f"a photo of {photo.label}{place}")


def frame_of(photo: Photo, background: Picture | None) -> Frame:
    return Frame(photo.image, photo.mask, background, view=photo.view, name=photo_name(photo))


def cut_out_photo(photo: Photo, background: Picture | None, features: Features) -> Cutout | None:
    with needing_memory(photo_name(photo)):
        return cutout_for(frame_of(photo, background), features)


def is_enrolled(frame: Frame, faces: Sequence[Face], features: Features) -> bool:
    unordered = [face for face in faces if isinstance(face, UnorderedFace)]
    if unordered and any(frame.checksum() in face.checksums for face in unordered):
        return True
    turns = [face for face in faces if face.kind == "photos"]
    cutout = cutout_for(frame, features) if turns else None
    return cutout is not None and is_among(cutout, turns)


def _taken(subject: Subject, background: Picture | None, features: Features) -> Taken:
    if subject.mesh:
        laid = subject.mesh()
        return Taken(mesh_faces(subject.label, laid), laid.notices)
    photos = iter(subject.photos())
    if (first := next(photos, None)) is None:
        raise SourceError(f"{subject.origin}: {subject.label} has no photos. Add some.")
    checked = _checked(chain([first], photos), subject, has_angles=first.view is not None)
    if first.view is None:
        return _unordered(subject, list(checked), background)
    taken = _turns(subject, checked, background, features)
    if subject.order_is_angle and any(map(is_no_turn, taken.faces)):
        unplaced = [replace(photo, view=None) for photo in subject.photos()]
        faces, notices = _unordered(subject, unplaced, background)
        cause = (
            f"{subject.origin}: these photos are no turn in even steps, so {subject.label} is "
            "enrolled without angles."
        )
        return Taken(faces, [cause, *notices])
    return taken


def _checked(photos: Iterable[Photo], subject: Subject, *, has_angles: bool) -> Iterator[Photo]:
    counts: Counter[str | None] = Counter()
    for photo in photos:
        if photo.run is not None:
            raise SourceError(
                f"{subject.origin}: these are recorded runs, whose angles are the rig's and not "
                "the object's. Give them to evaluate or calibrate, and enroll from a capture."
            )
        if (photo.view is not None) != has_angles:
            raise SourceError(
                f"{subject.origin}: some photos of {subject.label} have angles and some do not, "
                f"such as {photo_name(photo)}. Give them for all, or for none."
            )
        counts[photo.face] += 1
        if counts[photo.face] > MOST_PHOTOS:
            raise too_many_photos(subject.origin, subject.label)
        yield photo


def _turns(
    subject: Subject, photos: Iterable[Photo], background: Picture | None, features: Features
) -> Taken:
    builders: dict[str | None, FaceBuilder] = defaultdict(FaceBuilder)
    missed: dict[str | None, list[Photo]] = defaultdict(list)
    for photo in photos:
        if cutout := cut_out_photo(photo, background, features):
            builders[photo.face].add(photo, cutout)
        else:
            missed[photo.face].append(photo)
    for name, left_out in missed.items():
        _check_enough(len(builders[name]), 1 if subject.has_turns else FEWEST_VIEWS, left_out)
    faces = [
        builder.face(subject.label, name, 1 / len(builders)) for name, builder in builders.items()
    ]
    for face in () if subject.has_turns else faces:
        check_views(face, subject.origin)
    return Taken(faces, [_left_out(photo) for each in missed.values() for photo in each])


class _Lesson(NamedTuple):
    """One thing in a photo, described as it is stored."""

    photo: Photo
    cutout: Cutout
    packed: bytes
    turns: list[Description]
    checksum: int

    @classmethod
    def of(cls, photo: Photo, frame: Frame, region: Region) -> _Lesson:
        cutout = picture_of(frame.canvas, region)
        turns = at_all_turns(Crops([packed := pack_lossy_crop(cutout.rgba)])[0])
        return cls(
            photo, replace(cutout, rgba=cutout.rgba[:0].copy()), packed, turns, frame.checksum()
        )


def _unordered(subject: Subject, photos: Sequence[Photo], background: Picture | None) -> Taken:
    found = [(photo, next(_lessons_in(photo, background), None)) for photo in photos]
    lessons, missed = [each for _, each in found if each], [p for p, each in found if not each]
    _check_enough(len(lessons), 1, missed)
    examples, notices = Examples.of([each.turns for each in lessons]), list(map(_left_out, missed))
    if doubtful := doubtful_photos(examples):
        sound = Examples.of([each.turns for n, each in enumerate(lessons) if n not in doubtful])
        for number, odds in reversed(doubtful.items()):
            # The first thing in it may be a rail or a neighbor.
            others = islice(_lessons_in(photo := lessons[number].photo, background), 1, None)
            if other := next((each for each in others if odds_of(each.turns[0], sound) > 0), None):
                lessons[number] = other
            elif odds < MISFIT:
                del lessons[number]
                notices.append(
                    f"{photo_name(photo)}: left out, as what was found in it is unlike all other "
                    f"photos of {subject.label}. If it shows a rare side, add more of that side."
                )
        examples = Examples.of([each.turns for each in lessons])
    builder = FaceBuilder()
    for each in lessons:
        builder.add(each.photo, each.cutout, each.packed)
    face = builder.face(subject.label, None, 1.0, "unordered")
    face = unordered_face(face, examples, [each.checksum for each in lessons])
    notices += [
        f"{name}: it differs from the other photos of {face} as a faulty part would, so an "
        "inspection does not learn from it. If it is good, add more that are like it."
        for name in faulty_photos(face, examples)
    ]
    return Taken([face], notices)


def _lessons_in(photo: Photo, background: Picture | None) -> Iterator[_Lesson]:
    frame = frame_of(photo, background)
    with needing_memory(frame.name):
        yield from (_Lesson.of(photo, frame, region) for region in subjects_of(frame))


def _check_enough(count: int, fewest: int, missed: Sequence[Photo]) -> None:
    if count < fewest:
        raise ImageError(
            f"{photo_name(missed[0])}: no object stands out from the backdrop, and too few other "
            "photos are left. Take them again on a plain, contrasting backdrop, or give masks or "
            "a background."
        )


def _left_out(photo: Photo) -> str:
    return f"{photo_name(photo)}: left out, as no object stands out from the backdrop."


def check_views(face: Face, origin: str) -> None:
    elevation = face.views[:, 1]
    if np.isnan(elevation).any() and not np.isnan(elevation).all():
        raise SourceError(
            f"{origin}: {face.photo_names[int(np.isnan(elevation).argmax())]} has no elevation, "
            f"but other photos of {face} have one. Give it for all of them, or for none."
        )
    # Each view counts if it is 1° from those counted, however closely the others lie between.
    distinct, left = 0, face.views
    while len(left) and distinct < FEWEST_VIEWS:
        distinct, left = distinct + 1, left[view_distance(*left[0], *left.T) >= 1]
    if distinct < FEWEST_VIEWS:
        raise SourceError(
            f"{origin}: {face} is seen from {distinct} view{'s' * (distinct > 1)}, too few to "
            f"work. Give at least {FEWEST_VIEWS}; one every 30° is good."
        )
