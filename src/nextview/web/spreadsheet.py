"""The log as CSV, with a row for each part."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable

from nextview.web.schemas import Entry

_COLUMNS = (
    *("entry", "time", "job", "status", "label", "best_guess", "probability"),
    *("views", "differences", "coverage", "taken_back", "reason"),
)
# In many countries a spreadsheet starts a new cell at each semicolon.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@＝＋－＠])""")


def as_csv(entries: Iterable[Entry]) -> bytes:
    file = io.StringIO()
    table = csv.writer(file)
    table.writerow(_COLUMNS)
    for entry in entries:
        for each in entry.results:
            what = map(_as_text, (each.status, each.label or "", each.best_guess))
            checks = len(entry.frames), len(each.differences), _rounded_down(each.coverage)
            row = entry.number, entry.time.isoformat(), entry.job, *what
            rest = "yes" if entry.taken_back else "no", _as_text(each.reason)
            table.writerow([*row, _rounded_down(each.probability), *checks, *rest])
    return file.getvalue().encode("utf-8-sig")  # Excel reads UTF-8 only after this mark.


def _as_text(words: str) -> str:
    return _FORMULA.sub("'", words)


def _rounded_down(share: float | None) -> float | None:
    return None if share is None else math.floor(share * 1e4) / 1e4
