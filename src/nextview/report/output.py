"""Putting the page on disk without harming what is there."""

from __future__ import annotations

import os
from pathlib import Path

from nextview.errors import OptionError


def check_target(target: str | os.PathLike[str]) -> Path:
    path = Path(target).expanduser()
    if path.is_dir():
        raise OptionError(f"{path}: this is a folder. Name a file, such as report.html.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{path}: the report is a web page. Give a name that ends in .html.")
    if not path.parent.is_dir():
        raise OptionError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    if path.exists():
        with path.open("rb") as file:
            # A model can have any name, but its header holds a zero byte, as no page does.
            if b"\0" in file.read(64):
                raise OptionError(f"{path}: this file exists and is no page. Choose another name.")
    return path


def write(path: Path, page: str) -> None:
    real = path.resolve()
    draft = real.with_name(f".{os.urandom(4).hex()}.part")
    try:
        with draft.open("x", encoding="utf-8", errors="backslashreplace") as file:
            file.write(page)
            file.flush()
            os.fsync(file.fileno())
        if real.exists():
            draft.chmod(real.stat().st_mode)
        draft.replace(real)
    except OSError as error:
        raise OptionError(
            f"{path}: cannot be written ({error.strerror}). "
            "Check the folder's permissions and free space."
        ) from error
    finally:
        draft.unlink(missing_ok=True)
