"""Put tables and plots into the page on the papers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GRAY = "#0072b2", "#d55e00", "#009e73", "#7f7f7f"
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Page:
    folder: Path

    def table(self, name: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        """Print it, and put it between the page's two comments of this name."""
        lines = [header, ["---"] * len(header), *rows]
        text = "\n".join("|" + "|".join(map(str, line)) + "|" for line in lines)
        print(f"### {name}\n\n{text}\n", flush=True)
        path, marked = self.folder / "papers.md", f"<!-- {name} -->\n\n{text}\n\n<!-- /{name} -->"
        page = path.read_text(encoding="utf-8") if path.exists() else ""
        page, found = re.subn(f"<!-- {name} -->.*<!-- /{name} -->", marked, page, flags=re.DOTALL)
        path.write_text(page if found else f"{page}\n{marked}\n", encoding="utf-8")

    @contextmanager
    def plot(self, name: str, rows: int, columns: int, size: tuple[float, float]) -> Iterator[Any]:
        with mpl.rc_context(_STYLE):
            figure = Figure(figsize=size, layout="constrained")
            yield figure.subplots(rows, columns)
            figure.savefig(self.folder / "img" / f"papers-{name}.png", dpi=90)
