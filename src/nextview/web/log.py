"""The verdicts and their pictures, in one SQLite file from which the oldest are dropped."""

from __future__ import annotations

import logging
import os
import sqlite3
import threading
import weakref
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from nextview import Result
from nextview.errors import OptionError
from nextview.outputs import FileKind, unwritable
from nextview.web.frames import Kept
from nextview.web.limits import Refusal
from nextview.web.schemas import Entry, Job, Outcome

_MARK = b"nxvl"
_LOG = FileKind("a nextview log", rb"SQLite format 3\x00.{52}" + _MARK)
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA application_id = {int.from_bytes(_MARK)};
    CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY AUTOINCREMENT, entry TEXT);
    CREATE TABLE IF NOT EXISTS pictures (
        number INTEGER REFERENCES entries ON DELETE CASCADE, view INTEGER, jpeg BLOB,
        PRIMARY KEY (number, view)
    );
"""
_BYTES_USED = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST = "DELETE FROM entries WHERE number = (SELECT min(number) FROM entries) AND number < ?"
_NEWEST_FIRST = """
    SELECT json_set(entry, '$.number', number) FROM entries
    WHERE :before IS NULL OR number < :before ORDER BY number DESC LIMIT :most
"""


class Log:
    """Threads can share one. Without a path it lasts as long as the process."""

    def __init__(self, path: str | os.PathLike[str] | None, most_bytes: int) -> None:
        self._most_bytes, self._lock = most_bytes, threading.Lock()
        file = Path(path or "").expanduser()
        try:
            if path:
                _LOG.check_target(file)
            self._database = sqlite3.connect(file if path else "", check_same_thread=False)
            weakref.finalize(self, self._database.close)
            self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise unwritable(file, error, OptionError) from error

    def add(self, job: Job, results: Sequence[Result], frames: Sequence[Kept]) -> int | None:
        """The entry's number. A full disk costs the entry, but not the verdict."""
        entry = Entry(
            number=0,
            time=datetime.now().astimezone().replace(microsecond=0),
            job=job,
            results=[Outcome.model_validate(each, from_attributes=True) for each in results],
            frames=[each.frame for each in frames],
            taken_back=False,
        )
        try:
            with self._lock, self._database as database:
                text = entry.model_dump_json(exclude={"number"})
                number = database.execute("INSERT INTO entries VALUES (NULL, ?)", [text]).lastrowid
                pictures = [(number, view, each.jpeg) for view, each in enumerate(frames, 1)]
                database.executemany("INSERT INTO pictures VALUES (?, ?, ?)", pictures)
                while database.execute(_BYTES_USED).fetchone()[0] > self._most_bytes:
                    if not database.execute(_DROP_OLDEST, [number]).rowcount:
                        break
                return number
        except sqlite3.Error as error:
            logging.getLogger("nextview").warning("A verdict could not be logged: %s.", error)
            return None

    def take_back(self, number: int) -> None:
        """The entry stays, as someone may have acted on it."""
        marked = "json_set(entry, '$.taken_back', json('true'))"
        with self._lock, self._database as database:
            database.execute(f"UPDATE entries SET entry = {marked} WHERE number = ?", [number])

    def entries(self, before: int | None = None, most: int = -1) -> list[Entry]:
        """Newest first."""
        with self._lock:
            rows = self._database.execute(
                _NEWEST_FIRST, {"before": before, "most": most}
            ).fetchall()
        return [Entry.model_validate_json(text) for (text,) in rows]

    def picture(self, number: int, view: int) -> bytes:
        query = "SELECT jpeg FROM pictures WHERE number = ? AND view = ?"
        with self._lock:
            row = self._database.execute(query, [number, view]).fetchone()
        if row is None:
            raise Refusal(404, "The log has no such picture. The oldest are dropped to make room.")
        return bytes(row[0])
