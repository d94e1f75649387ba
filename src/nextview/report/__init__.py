"""The ambiguity report: a model's prediction, and its page."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nextview.ambiguity import Prediction, predict
from nextview.errors import OptionError
from nextview.model import Model
from nextview.outputs import FileKind
from nextview.plots import Illustrator
from nextview.report.page import render

__all__ = ["Report", "analyze"]

_REPORT = FileKind("a report", rb"\s*<!doctype html>.*?<title>[^<]*: ambiguity report</title>")


@dataclass(frozen=True)
class Report(Prediction):
    _illustrator: Illustrator = field(repr=False, compare=False)

    def html(self, title: str = "Model") -> str:
        """One page that loads nothing else."""
        return render(self, self._illustrator, title)

    def save(self, path: str | os.PathLike[str], title: str = "Model") -> None:
        """Write the page. If that fails, a file that was there stays whole."""
        with _REPORT.writing(check_target(path)) as draft:
            draft.write_text(self.html(title), encoding="utf-8", errors="backslashreplace")


def analyze(
    model: Model,
    *,
    risk: float = 0.01,
    elevations: Sequence[float] | None = None,
    progress: bool = True,
) -> Report:
    """Predict what the recognizer will confuse, and where it should look.

    `elevations` are those that your rig can reach; by default, the enrolled ones.
    """
    prediction = predict(model, risk=risk, elevations=elevations, progress=progress)
    return Report(**vars(prediction), _illustrator=Illustrator(model))


def check_target(target: str | os.PathLike[str]) -> Path:
    path = Path(target).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{path}: the report is a web page. Give a name that ends in .html.")
    _REPORT.check_target(path)
    return path
