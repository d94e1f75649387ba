"""Pictures that commands leave behind. They replace their own kind, and no other file."""

from __future__ import annotations

import os
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from nextview.cli.options import check_writable
from nextview.errors import OptionError

if TYPE_CHECKING:
    from PIL.Image import Image

_KEY, _MARK = "Software", "nextview"


def picture_target(named: Path | None, default: Path) -> Path:
    """The `named` path, or else `default`, numbered if a foreign file is in the way."""
    if named is None:
        names = (default.stem + f"-{number}" * (number > 1) for number in count(1))
        named = next(filter(_is_free, map(default.with_stem, names)))
    elif named.suffix.lower() != ".png":
        raise OptionError(f"{named}: this picture is a PNG. Name a .png file.")
    check_writable(named)
    if not _is_free(named):
        raise OptionError(f"{named}: exists, and nextview did not draw it. Choose another name.")
    return named


def save_picture(image: Image, path: Path) -> None:
    from PIL.PngImagePlugin import PngInfo

    info = PngInfo()
    info.add_text(_KEY, _MARK)
    image.save(path, "PNG", pnginfo=info, compress_level=3)


def _is_free(path: Path) -> bool:
    from PIL import Image

    if not os.path.lexists(path):
        return True
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get(_KEY) == _MARK
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
