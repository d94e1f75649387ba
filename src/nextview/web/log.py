"""The verdicts and their pictures, in one SQLite file from which the oldest are dropped."""

from __future__ import annotations

import logging
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

from nextview import Result
from nextview.errors import OptionError
from nextview.outputs import FileKind, unwritable
from nextview.web.frames import Kept
from nextview.web.limits import Refusal
from nextview.web.schemas import Entry, Job, Outcome, Review

_MARK = b"nxvl"
_LOG = FileKind("a nextview log", rb"SQLite format 3\x00.{52}" + _MARK)
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    PRAGMA application_id = {int.from_bytes(_MARK)};
    CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY AUTOINCREMENT, entry TEXT);
    CREATE TABLE IF NOT EXISTS pictures (
        number INTEGER REFERENCES entries ON DELETE CASCADE, view INTEGER, jpeg BLOB,
        PRIMARY KEY (number, view)
    );
    INSERT INTO sqlite_sequence SELECT 'entries', {{last}} WHERE NOT EXISTS (
        SELECT * FROM sqlite_sequence
    );
    COMMIT;
"""
# With a write-ahead log no reader holds up a verdict. Each is copied into the file itself at once.
_SETTINGS = "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 1; PRAGMA foreign_keys = ON"
_MARK_TAKEN_BACK = """
    UPDATE entries SET entry = json_set(entry, '$.taken_back', json('true'))
    WHERE number = ? AND json_remove(entry, '$.review') = json_remove(?, '$.review')
"""
_SET_REVIEW = "UPDATE entries SET entry = json_set(entry, '$.review', json(?)) WHERE number = ?"
_INSERT = """
    INSERT INTO entries VALUES (
        nullif(nullif(:number, 0), (SELECT number FROM entries WHERE number = :number)), :entry
    )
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
    """Threads can share one. Without a path it lasts as long as the process.

    The file is open only for a moment at a time. If it is moved away, a new one is begun.
    """

    def __init__(self, path: str | os.PathLike[str] | None, most_bytes: int) -> None:
        self._most_bytes, self._lock, self._last = most_bytes, threading.Lock(), 0
        self._file = Path(path).expanduser().absolute() if path else None
        if self._file is None:
            self._temporary = sqlite3.connect("", check_same_thread=False)
            weakref.finalize(self, self._temporary.close)
        try:
            if self._file:
                _LOG.check_target(self._file)
            with self._opened() as database:
                (last,) = database.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()
        except Refusal as error:
            raise OptionError(str(error)) from error
        except OSError as error:
            raise unwritable(Path(path or ""), error, OptionError) from error
        self._last = last or 0

    def add(self, job: Job, results: Sequence[Result], frames: Sequence[Kept]) -> Entry | None:
        """A full disk costs the entry, but not the verdict."""
        entry = Entry(
            number=0,
            time=datetime.now().astimezone().replace(microsecond=0),
            job=job,
            results=[Outcome.model_validate(each, from_attributes=True) for each in results],
            frames=[each.frame for each in frames],
            taken_back=False,
        )
        try:
            with self._opened() as database:
                entry.number = self._insert(database, entry, frames)
        except Refusal as error:
            logging.getLogger("nextview").warning("A verdict could not be logged. %s", error)
            return None
        return entry

    def take_back(self, entry: Entry, frames: Sequence[Kept]) -> None:
        """The entry stays, as someone may have acted on it. A new file gets it anew."""
        with self._opened() as database:
            if not database.execute(_MARK_TAKEN_BACK, [entry.number, _text(entry)]).rowcount:
                self._insert(database, entry.model_copy(update={"taken_back": True}), frames)

    def entries(self, before: int | None = None, most: int = -1) -> list[Entry]:
        """Newest first."""
        with self._opened() as database:
            rows = database.execute(_NEWEST_FIRST, {"before": before, "most": most}).fetchall()
        return [Entry.model_validate_json(text) for (text,) in rows]

    def entry(self, number: int) -> Entry:
        found = self.entries(min(number + 1, 2**63 - 1), 1)
        if not found or found[0].number != number:
            raise Refusal(404, "The log has no such verdict. The oldest are dropped to make room.")
        return found[0]

    def set_review(self, number: int, review: Review | None) -> None:
        with self._opened() as database:
            database.execute(_SET_REVIEW, [review and review.model_dump_json(), number])

    def picture(self, number: int, view: int) -> bytes:
        query = "SELECT jpeg FROM pictures WHERE number = ? AND view = ?"
        with self._opened() as database:
            row = database.execute(query, [number, view]).fetchone()
        if row is None:
            raise Refusal(404, "The log has no such picture. The oldest are dropped to make room.")
        return bytes(row[0])

    def _insert(self, database: sqlite3.Connection, entry: Entry, frames: Sequence[Kept]) -> int:
        """Under the entry's own number, if it has one and that is free."""
        row = {"number": entry.number, "entry": _text(entry)}
        number = database.execute(_INSERT, row).lastrowid or 0
        pictures = [(number, view, each.jpeg) for view, each in enumerate(frames, 1)]
        database.executemany("INSERT INTO pictures VALUES (?, ?, ?)", pictures)
        while database.execute(_BYTES_USED).fetchone()[0] > self._most_bytes:
            if not database.execute(_DROP_OLDEST, [number]).rowcount:
                break
        self._last = max(self._last, number)
        return number

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """For one transaction."""
        try:
            with self._lock, self._connection() as database, database:
                if not database.execute("SELECT * FROM sqlite_master").fetchall():
                    # The numbers go on, so that none stands for two verdicts.
                    database.executescript(_SCHEMA.format(last=self._last))
                if database.execute("PRAGMA application_id").fetchone()[0] != int.from_bytes(_MARK):
                    raise sqlite3.DatabaseError(f"it is not {_LOG.name}")
                database.executescript(_SETTINGS)
                yield database
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            fix = "Check its rights and free space, and close any program that writes to it."
            words = f"{self._file or 'The log'}: cannot be used ({cause}). {fix}"
            raise Refusal(503, words, "unlogged") from error

    def _connection(self) -> AbstractContextManager[sqlite3.Connection]:
        if self._file is None:
            return nullcontext(self._temporary)
        if not self._file.exists():
            # A reader of the file that was moved may still hold this index of it.
            Path(f"{self._file.resolve()}-shm").unlink(missing_ok=True)
        return closing(sqlite3.connect(self._file))


def _text(entry: Entry) -> str:
    return entry.model_dump_json(exclude={"number"})
