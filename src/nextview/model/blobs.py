"""Crops and meshes stay on disk, compressed, and are read one at a time."""

from __future__ import annotations

import sqlite3
import struct
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
import zstandard
from numpy.typing import NDArray

from nextview.errors import ModelError
from nextview.imaging import lossy
from nextview.kernels import kernel

SCHEMA = "CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB NOT NULL)"
CHECKSUM_BYTES = 4
_LARGEST_BLOB = 1 << 30
_SIZE = struct.Struct("<HH")
_LOSSY = _SIZE.pack(0, 0)
# Photos hardly repeat themselves, so a small table of repeats is faster and no worse.
_PACKING = zstandard.ZstdCompressionParameters.from_level(1, hash_log=8, write_checksum=True)


class BlobTable:
    """The `blobs` table of a database: by default, a temporary one that deletes itself."""

    def __init__(self, connection: sqlite3.Connection | None = None) -> None:
        self._lock = threading.Lock()
        self._connection = connection or temporary_database()
        if connection is None:
            self._connection.execute(SCHEMA)

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    def append(self, blobs: Iterable[bytes]) -> range:
        try:
            with self._lock, self._connection as connection:
                (last,) = connection.execute("SELECT coalesce(max(id), 0) FROM blobs").fetchone()
                rows = connection.executemany("INSERT INTO blobs (data) VALUES (?)", zip(blobs))
        except sqlite3.Error as error:
            raise self.failure(error) from error
        return range(last + 1, last + 1 + rows.rowcount)

    def __getitem__(self, row: int) -> bytes:
        try:
            with self._lock:
                query = self._connection.execute("SELECT data FROM blobs WHERE id = ?", (row,))
                ((data,),) = query.fetchall()
            if not isinstance(data, bytes):
                raise ValueError(f"blob {row} holds no bytes")
        except (sqlite3.Error, ValueError) as error:
            raise self.failure(error) from error
        return data

    def failure(self, error: Exception) -> ModelError:
        return ModelError(
            f"The cut-outs cannot be kept in the folder for temporary files ({error}). Free some "
            "space there, or name another folder in TMPDIR (TMP on Windows)."
        )


class Blobs:
    """Some rows of a table. A pickle carries the rows themselves, for workers elsewhere."""

    def __init__(self, table: BlobTable | Sequence[bytes], rows: range | None = None) -> None:
        self.table = table
        self._rows = range(len(table)) if rows is None else rows  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self.packed()),)

    def __len__(self) -> int:
        return len(self._rows)

    def packed(self) -> Iterator[bytes]:
        return (self.table[row] for row in self._rows)

    def unpacked(self, index: int) -> bytes:
        packed = self.table[self._rows[index]]
        try:
            if not 0 <= zstandard.frame_content_size(packed) <= _LARGEST_BLOB:
                raise zstandard.ZstdError("impossible size")
            return zstandard.decompress(packed)
        except zstandard.ZstdError as error:
            if isinstance(self.table, BlobTable):
                raise self.table.failure(error) from error
            raise ModelError(f"A cut-out is damaged ({error}). Enroll again.") from error


class Crops(Blobs, Sequence[NDArray[np.uint8]]):
    @overload
    def __getitem__(self, index: int) -> NDArray[np.uint8]: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[NDArray[np.uint8]]: ...
    def __getitem__(self, index: int | slice) -> NDArray[np.uint8] | Sequence[NDArray[np.uint8]]:
        if isinstance(index, slice):
            return Crops(self.table, self._rows[index])
        data = self.unpacked(index)
        if data.startswith(_LOSSY):
            return lossy.decoded(data.removeprefix(_LOSSY))
        steps = np.frombuffer(data, np.uint8, offset=_SIZE.size).reshape(
            *_SIZE.unpack_from(data), 4
        )
        return _summed(steps.reshape(len(steps), -1)).reshape(steps.shape)


def pack(data: bytes) -> bytes:
    return zstandard.ZstdCompressor(compression_params=_PACKING).compress(data)


def checksum(packed: bytes) -> bytes:
    """That of the content, with which a Zstandard frame ends."""
    return packed[-CHECKSUM_BYTES:]


def pack_crop(rgba: NDArray[np.uint8]) -> bytes:
    """Lossless. Differences between rows compress about as well as PNG, several times faster."""
    steps = rgba.copy()
    steps[1:] -= rgba[:-1]
    return pack(_SIZE.pack(*rgba.shape[:2]) + steps.tobytes())


def pack_lossy_crop(rgba: NDArray[np.uint8]) -> bytes:
    return pack(_LOSSY + lossy.encoded(rgba))


@kernel
def _summed(steps: np.ndarray) -> np.ndarray:
    """NumPy's `cumsum` takes ten times as long down the rows."""
    rows = steps.copy()
    for y in range(1, len(rows)):
        above, row = rows[y - 1], rows[y]
        for x in range(len(row)):
            row[x] += above[x]
    return rows


def temporary_database() -> sqlite3.Connection:
    connection = sqlite3.connect("", check_same_thread=False)
    connection.execute("PRAGMA page_size = 32768")  # A crop is then one or two writes, not many.
    return connection
