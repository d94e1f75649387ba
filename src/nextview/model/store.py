"""The model file: one SQLite database that holds data only. docs/model-file.md gives the format."""

from __future__ import annotations

import json
import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nextview.errors import ModelError
from nextview.imaging.face import Face
from nextview.imaging.types import Kind
from nextview.meshes.solid import MeshFace, Solid
from nextview.model import blobs
from nextview.model.blobs import Blobs, Crops
from nextview.model.opened import OpenedFile, Version, connect, unreadable, version_of
from nextview.outputs import MODEL, locked, unwritable
from nextview.photos.face import UnorderedFace

FORMAT = 3
_APPLICATION_ID = int.from_bytes(b"NXVW")
_CHUNK = 1 << 24
_PARTS = "CREATE TABLE parts (name TEXT NOT NULL, start INTEGER, crc INTEGER, data BLOB NOT NULL)"


class Contents(NamedTuple):
    faces: Sequence[Face]
    runs: Sequence[Face]
    """Labeled runs for calibration. Their views are the rig's."""
    settings: Mapping[str, Any]
    fitted: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]
    format: int = FORMAT


def write(path: Path, contents: Contents, last_seen: Version | None) -> Version:
    """Whatever fails, `path` holds either the old file or the new one.

    `last_seen` is the version that these contents last had at `path`. No other is replaced then.
    """
    try:
        MODEL.check_target(path)  # Before a lock is put beside it.
        with locked(path, ModelError), MODEL.writing(path) as draft:
            with closing(sqlite3.connect(draft)) as database, database:
                _fill(database, contents)
                version = version_of(database)
            if last_seen is not None and _version_at(path) not in (None, last_seen):
                raise ModelError(
                    f"{path}: it has changed since this model was loaded from it or saved to it, "
                    "and saving would undo that. Load it again and repeat your edit, or save "
                    "under another name."
                )
            if os.name == "nt":
                _let_go(path.resolve(), contents)
    except (OSError, sqlite3.Error) as error:
        raise unwritable(path, error, ModelError) from error
    return version


def check_is_model(path: Path) -> None:
    try:
        if not MODEL.describes(path):
            raise ModelError(
                f"{path}: this is not a nextview model, or its start is damaged. "
                "Make one with `nextview enroll`."
            )
    except OSError as error:
        raise ModelError(
            f"{path}: {error.strerror}. Name a file made by `nextview enroll`."
        ) from error


def read(path: Path) -> tuple[Contents, Version]:
    check_is_model(path)
    try:
        file = OpenedFile(path)
    except sqlite3.Error as error:
        raise unreadable(path, error) from error
    try:
        file.database.execute("PRAGMA trusted_schema = OFF")
        (number,) = file.database.execute("PRAGMA user_version").fetchone()
        if number > FORMAT:
            raise ModelError(
                f"{path}: this model has format {number}, from a newer nextview; this one reads "
                f"up to format {FORMAT}. Upgrade nextview."
            )
        file.version, parts = version_of(file.database), _parts(file.database)
        file.checksums = parts.get("checksums")
        file.check_untouched()
        return _contents(parts, file, number), file.version
    except (sqlite3.Error, ValueError, KeyError, TypeError) as error:
        raise file.failure(error) from error


def _version_at(path: Path) -> Version | None:
    """`None` if the file is gone or damaged, and so holds no edit to lose."""
    with suppress(sqlite3.DatabaseError), closing(connect(path.resolve())) as database:
        return version_of(database)
    return None


def _fill(database: sqlite3.Connection, contents: Contents) -> None:
    database.executescript(
        f"PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
        f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
        f"{blobs.SCHEMA}; {_PARTS};"
    )
    checksums = bytearray()
    for each in _all_blobs(contents):
        packed = list(each.packed())
        checksums += b"".join(map(blobs.checksum, packed))
        database.executemany("INSERT INTO blobs (data) VALUES (?)", zip(packed))
    seen = [face for face in (*contents.faces, *contents.runs) if not isinstance(face, MeshFace)]
    arrays = {f"fitted/{name}": array for name, array in contents.arrays.items()}
    arrays["views"] = np.concatenate([np.empty((0, 2)), *(face.views for face in seen)])
    arrays["boxes"] = np.concatenate([np.empty((0, 6)), *(face.boxes for face in seen)])
    header = {
        "settings": contents.settings,
        "faces": [_described(face) for face in contents.faces],
        "runs": [_described(run) for run in contents.runs],
        "fitted": contents.fitted,
        "arrays": {name: (array.dtype.str, array.shape) for name, array in arrays.items()},
    }
    parts = {name: np.ravel(array).view(np.uint8).data for name, array in arrays.items()}
    parts["checksums"] = memoryview(checksums)
    parts["header"] = memoryview(json.dumps(header).encode())
    for name, data in parts.items():
        for start in range(0, max(len(data), 1), _CHUNK):
            chunk = data[start : start + _CHUNK]
            row = name, start, zlib.crc32(chunk), chunk
            database.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", row)


def _all_blobs(contents: Contents) -> Iterator[Blobs]:
    """In the order of the faces. A mesh's come once, with the first of its faces."""
    found: dict[int, object] = {}
    for face in (*contents.faces, *contents.runs):
        own: list[object] = [face.solid.records] if isinstance(face, MeshFace) else [face.crops]
        own += [face.records] if isinstance(face, UnorderedFace) else []
        found |= {id(each): each for each in own}
    return (each for each in found.values() if isinstance(each, Blobs))


def _let_go(path: Path, contents: Contents) -> None:
    for each in _all_blobs(contents):
        if isinstance(each.table, OpenedFile) and each.table.path == path:
            each.table.let_go_of_file()


def _described(face: Face) -> dict[str, Any]:
    facts = {key: getattr(face, key) for key in ("label", "name", "prior", "kind")}
    if not isinstance(face, MeshFace):
        return facts | {"photo_names": face.photo_names}
    mesh = {"rotation": face.rotation.tolist(), "elevations": face.elevations}
    return facts | mesh | {"turned_upright": face.solid.turned_upright}


def _parts(database: sqlite3.Connection) -> dict[str, bytearray]:
    parts: dict[str, bytearray] = defaultdict(bytearray)
    for name, start, crc, data in database.execute("SELECT * FROM parts ORDER BY rowid"):
        if start != len(parts[name]) or zlib.crc32(data) != crc:
            raise ValueError(f"the checksum of {name} is wrong")
        parts[name] += data
    return parts


def _contents(parts: Mapping[str, bytearray], table: OpenedFile, number: int) -> Contents:
    header = json.loads(parts["header"])
    arrays = {
        name: np.frombuffer(parts[name], dtype).reshape(shape)
        for name, (dtype, shape) in header["arrays"].items()
    }
    reader = _FaceReader(table, arrays.pop("views"), arrays.pop("boxes"))
    faces, runs = ([reader.face(**each) for each in header[key]] for key in ("faces", "runs"))
    if meshes := {label: Blobs(table, reader.rows(1)) for label in header.get("meshes", ())}:
        from nextview.model.format_1 import with_mesh_faces  # It needs trimesh, which is slow.

        faces = with_mesh_faces(faces, meshes)
    fitted = {name.removeprefix("fitted/"): array for name, array in arrays.items()}
    return Contents(faces, runs, header["settings"], header["fitted"], fitted, number)


class _FaceReader:
    """Hands out the rows and the photos in the order in which they were written."""

    def __init__(self, table: OpenedFile, views: np.ndarray, boxes: np.ndarray) -> None:
        self._table, self._views, self._boxes = table, views, boxes
        self._row, self._photo = 1, 0
        self._solids: dict[str, Solid] = {}

    def rows(self, count: int) -> range:
        self._row += count
        return range(self._row - count, self._row)

    def face(self, label: str, name: str | None, prior: float, kind: Kind, **more: Any) -> Face:
        if "rotation" in more:
            if label not in self._solids:
                records = Blobs(self._table, self.rows(Solid.RECORDS))
                self._solids[label] = Solid(records, kind == "textured", more["turned_upright"])
            solid, rotation = self._solids[label], np.array(more["rotation"])
            return MeshFace.of(label, name, prior, solid, rotation, more["elevations"])
        names = more["photo_names"]
        span = slice(self._photo, self._photo + len(names))
        self._photo = span.stop
        crops = Crops(self._table, self.rows(len(names)))
        common = label, name, prior, kind, self._views[span], self._boxes[span], crops, names
        if kind == "unordered":
            return UnorderedFace(*common, Blobs(self._table, self.rows(UnorderedFace.RECORDS)))
        return Face(*common)
