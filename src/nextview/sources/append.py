"""Add photos to a folder and its views.csv, losing nothing that is there."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path

from PIL import Image

from nextview.errors import SourceError
from nextview.geometry.view import View
from nextview.imaging.read import read_image
from nextview.imaging.types import ImageLike
from nextview.outputs import locked, replacing, unwritable
from nextview.sources.listing import list_folder
from nextview.sources.table import REQUIRED, TABLE_NAME, Sheet, read_sheet, to_cell

Row = dict[str, str]


class PhotoFolder:
    """A folder that is read through its views.csv. Several programs may add to it at once."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        with self._writing():
            self.folder.mkdir(parents=True, exist_ok=True)
        self.table = self.folder / (list_folder(self.folder).table or TABLE_NAME)
        with self.editing():
            if self.table.exists():
                read_sheet(self.table)
            elif hidden := self._first_source(self.folder):
                raise SourceError(
                    f"{self.folder}: holds {hidden}, which a new {TABLE_NAME} would hide from "
                    "enrollment. Choose another folder; both can be enrolled together."
                )
            else:
                self.add_rows([])  # from now on only listed frames count, not those of half a turn

    def editing(self) -> AbstractContextManager[None]:
        """Within this, what was read from the table stays true."""
        return locked(self.table, SourceError)

    def column(self, name: str) -> set[str]:
        """The values that the table has in one column."""
        sheet = self._sheet()
        if name not in sheet.columns:
            return set()
        index = sheet.columns.index(name)
        return {cells[index].strip() for _, cells in sheet.rows() if len(cells) > index}

    def new_folder(self, name: str) -> Path:
        """An empty sub-folder, called as much like `name` as is safe on every system."""
        stem = re.sub(r"[^\w]+", "-", name).strip("-")[:50] or "object"
        with self._writing():
            for number in count(1):  # the number also keeps clear of names like NUL on Windows
                with suppress(FileExistsError):
                    (path := self.folder / f"{stem}-{number}").mkdir()
                    break
        return path

    def save(self, image: ImageLike, view: View, folder: Path) -> Row:
        """Write one frame without loss, and return its cells of the table."""
        picture = read_image(image)
        photo = Image.fromarray(picture.rgb)
        if picture.alpha is not None:
            photo.putalpha(Image.fromarray(picture.alpha))
        with self._writing():
            path = folder / f"{len(list(folder.iterdir())):03d}_az{view.azimuth:05.1f}.png"
            with path.open("xb") as file:
                photo.save(file, "PNG", compress_level=1)
        row = {"file": path.relative_to(self.folder).as_posix(), "azimuth": _number(view.azimuth)}
        row["elevation"] = "" if view.elevation is None else _number(view.elevation)
        return {**row, "roll": _number(view.roll)} if view.roll else row

    def add_rows(self, rows: list[Row], **shared: str | None) -> None:
        """List saved frames, each with the `shared` texts. A crash leaves the old table whole."""
        texts = {column: to_cell(text) for column, text in shared.items() if text is not None}
        with self.editing():
            text = self._extended([{**row, **texts} for row in rows])
            with self._writing(self.table), replacing(self.table) as draft:
                # Without the byte-order mark, Excel garbles accents.
                draft.write_text(text, encoding="utf-8-sig", newline="")

    def _extended(self, rows: list[Row]) -> str:
        sheet = self._sheet()
        old = [cells for _, cells in sheet.rows()]
        needed = dict.fromkeys(name for row in rows for name, cell in row.items() if cell)
        added = [name for name in needed if name not in sheet.columns]
        text = io.StringIO(newline="")
        text.writelines(sheet.titles)
        writer = csv.writer(text, delimiter=sheet.delimiter)
        writer.writerow(sheet.header + added)
        writer.writerows(old)
        writer.writerows([row.get(name, "") for name in sheet.columns + added] for row in rows)
        return text.getvalue()

    def _sheet(self) -> Sheet:
        if self.table.exists():
            return read_sheet(self.table)
        return Sheet(self.table, ",", [], [*REQUIRED, "elevation"], b"")

    def _first_source(self, folder: Path, depth: int = 0) -> Path | None:
        listing = list_folder(folder)
        if name := listing.table or next(
            iter(listing.photos + listing.videos + listing.meshes), ""
        ):
            return folder / name
        below = (self._first_source(folder / name, depth + 1) for name in listing.folders)
        return next(filter(None, below), None) if depth < 2 else None

    @contextmanager
    def _writing(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(path or self.folder, error, SourceError) from None


def _number(degrees: float) -> str:
    return f"{round(degrees, 4):.10g}"
