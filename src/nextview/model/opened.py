"""A model file, held open for its blobs while other programs may write over it."""

from __future__ import annotations

import os
import sqlite3
from pathlib import Path, PurePath
from typing import TypeAlias
from urllib.parse import quote

from nextview.errors import ModelError
from nextview.model.blobs import CHECKSUM_BYTES, BlobTable, checksum, temporary_database

Version: TypeAlias = list[tuple[str, int, int]]
"""The checksums of a file's parts, which differ between any two models."""

_SAYS_NOTHING_OF_CONTENT = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_CANTOPEN),
    *(sqlite3.SQLITE_IOERR, sqlite3.SQLITE_PERM, sqlite3.SQLITE_READONLY),
}


class OpenedFile(BlobTable):
    """Gives the blobs that the file had when it was opened, or an error."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        # Only a descriptor still tells of the file once another has taken its name.
        self._file = self.path.open("rb", buffering=0)
        self._status = os.fstat(self._file.fileno())
        self.version: Version = []
        self.checksums: bytearray | None = None
        """Of all blobs in order. Files from release 0.1.0 have none."""
        self.database = connect(self.path)
        super().__init__(self.database)

    def __del__(self) -> None:
        super().__del__()
        if hasattr(self, "_file"):
            self._file.close()

    def __getitem__(self, row: int) -> bytes:
        data = super().__getitem__(row)
        if self.checksums is None:
            self.check_untouched()
        elif not self.checksums.startswith(checksum(data), (row - 1) * CHECKSUM_BYTES):
            raise self.failure(ValueError(f"blob {row} is not the one that was saved"))
        return data

    def check_untouched(self) -> None:
        if self._was_overwritten():
            raise _overwritten(self.path)

    def failure(self, error: Exception) -> ModelError:
        return _overwritten(self.path) if self._was_overwritten() else unreadable(self.path, error)

    def let_go_of_file(self) -> None:
        """Carry on from a temporary copy, because Windows cannot replace a file that is open."""
        if self._file.closed:
            return
        with self._lock:
            copy = temporary_database()
            self._connection.backup(copy)
        self.check_untouched()
        with self._lock:
            self._connection.close()
            self._file.close()
            self._connection = copy

    def _was_overwritten(self) -> bool:
        with self._lock:
            if self._file.closed:
                return False
            then, now = self._status, os.fstat(self._file.fileno())
            if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
                return True
            if now.st_ctime_ns != then.st_ctime_ns:  # A rename, or a copy that keeps dates.
                try:
                    self._connection.execute("PRAGMA shrink_memory")  # forgets the cached pages
                    if version_of(self._connection) != self.version:
                        return True
                except sqlite3.Error:
                    return True
                self._status = now
            return False


def connect(path: PurePath) -> sqlite3.Connection:
    """Read-only."""
    # Slashes are quoted too, or SQLite would take a Windows share's server for a host.
    uri = f"file:{quote(os.fsencode(path), safe='')}?mode=ro"
    return sqlite3.connect(uri, uri=True, check_same_thread=False)


def version_of(database: sqlite3.Connection) -> Version:
    return database.execute("SELECT name, start, crc FROM parts ORDER BY rowid").fetchall()


def unreadable(path: Path, error: Exception) -> ModelError:
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _SAYS_NOTHING_OF_CONTENT:
        return ModelError(
            f"{path}: cannot be read ({error}). Check the drive, and close other programs that "
            "hold the file."
        )
    return ModelError(f"{path}: the file is damaged ({error}). Restore a copy, or enroll again.")


def _overwritten(path: Path) -> ModelError:
    return ModelError(
        f"{path}: the file was written over after this model was loaded from it. Load it again. "
        "To swap a model that is in use, copy the new one beside it and "
        "rename that."
    )
