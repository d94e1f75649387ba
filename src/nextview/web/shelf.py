"""Pictures that a client may ask for again, but seldom does, kept out of memory."""

from __future__ import annotations

import pickle
import sqlite3
import threading
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class Shelf:
    """A nameless temporary database. Threads can share one."""

    def __init__(self) -> None:
        self._lock, self._unwanted = threading.Lock(), deque[int | None]()
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.executescript("PRAGMA page_size = 32768; CREATE TABLE things (data BLOB)")

    def put(self, value: T) -> Callable[[], T]:
        """Gives a function that fetches it. Its room is free again once that function is gone."""
        data = pickle.dumps(value)
        try:
            with self._lock, self._database as database:
                while self._unwanted:
                    database.execute("DELETE FROM things WHERE rowid = ?", [self._unwanted.pop()])
                row = database.execute("INSERT INTO things VALUES (?)", [data]).lastrowid
        except sqlite3.OperationalError:  # A full disk costs memory, but no verdict.
            return lambda: value
        fetch = partial(self._fetch, row)
        weakref.finalize(fetch, self._unwanted.append, row)  # It may run while the lock is held.
        return fetch

    def _fetch(self, row: int | None) -> Any:
        with self._lock:
            rows = self._database.execute("SELECT data FROM things WHERE rowid = ?", [row])
            return pickle.loads(rows.fetchall()[0][0])
