"""The log as CSV, with a row for each part."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable

from nextview.outputs import text_cell
from nextview.web.schemas import Entry

_COLUMNS = (
    *("entry", "time", "job", "status", "label", "best_guess", "probability"),
    *("views", "differences", "coverage", "taken_back", "reason"),
    *("anomaly_score", "reviewed", "really"),
)


def as_csv(entries: Iterable[Entry]) -> bytes:
    file = io.StringIO()
    table = csv.writer(file)
    table.writerow(_COLUMNS)
    for entry in entries:
        for each in entry.results:
            what = map(text_cell, (each.status, each.label or "", each.best_guess))
            checks = len(entry.frames), len(each.differences), _rounded_down(each.coverage)
            row = entry.number, entry.time.isoformat(), entry.job, *what
            rest = "yes" if entry.taken_back else "no", text_cell(each.reason)
            really = text_cell((entry.review and entry.review.label) or "")
            word = _rounded_down(each.anomaly_score), "yes" if entry.review else "no", really
            table.writerow([*row, _rounded_down(each.probability), *checks, *rest, *word])
    return file.getvalue().encode("utf-8-sig")  # Excel reads UTF-8 only after this mark.


def _rounded_down(share: float | None) -> float | None:
    return None if share is None else math.floor(share * 1e4) / 1e4
