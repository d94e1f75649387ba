"""Pictures that commands leave behind. They replace their own kind, and no other file."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from nextview.errors import OptionError
from nextview.outputs import FileKind, png_signature

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class PictureKind:
    name: str
    software: str
    """The mark in the file."""

    def target(self, named: Path | None, default: Path, model: Path | None) -> Path:
        """The `named` path, or else `default`, numbered if a foreign file is in the way."""
        if named is None:
            names = (default.stem + f"-{number}" * (number > 1) for number in count(1))
            named = next(filter(self._files.may_replace, map(default.with_stem, names)))
        elif named.suffix.lower() != ".png":
            raise OptionError(f"{named}: this picture is a PNG. Name a .png file.")
        if model is not None and named.resolve() == model.expanduser().resolve():
            raise OptionError(
                f"{named}: is named for both the model and the {self.name}. Give two names."
            )
        self._files.check_target(named)
        return named

    def save(self, image: Image, path: Path) -> None:
        from PIL.PngImagePlugin import PngInfo

        info = PngInfo()
        info.add_text("Software", self.software)
        with self._files.writing(path) as draft:
            image.save(draft, "PNG", pnginfo=info, compress_level=3)

    @property
    def _files(self) -> FileKind:
        return FileKind(f"a {self.name} that nextview drew", png_signature(self.software))


SHEET = PictureKind("sheet", "nextview")
DEMO_PICTURE = PictureKind("demo picture", "nextview demo")
DRAWING = PictureKind("drawing", "nextview drawing")


def check_drawing(path: Path, model: Path, photos: list[Path]) -> None:
    DRAWING.target(path, path, model)
    if any(photo.resolve() == path.resolve() for photo in photos):
        raise OptionError(f"{path}: is named for both a photo and the drawing. Give two names.")
