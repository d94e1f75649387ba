"""Writing files: in one step, by one program at a time, and only over their own kind."""

from __future__ import annotations

import logging
import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from nextview.errors import ModelError, NextviewError, OptionError

MOST_WAIT = 600.0
"""Seconds, for another program's edit to end."""

_QUIET_WAIT = 1.0
_SIGNED_WITHIN = 1 << 20
# In many countries a spreadsheet starts a new cell at each semicolon.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@＝＋－＠])""")

_log = logging.getLogger("nextview")


@dataclass(frozen=True)
class FileKind:
    """One kind of output, known by its content."""

    name: str
    """As in "this file is not …"."""
    signature: bytes
    """A regular expression that matches the start of such a file."""
    error: type[NextviewError] = OptionError

    def describes(self, path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(self.signature, file.read(_SIGNED_WITHIN), re.DOTALL))

    def may_replace(self, path: Path) -> bool:
        if not path.exists():
            return True
        return path.is_file() and (not path.stat().st_size or self.describes(path))

    def check_target(self, path: Path) -> None:
        """Refuse a place that cannot take this kind, or a file that writing would destroy."""
        if not path.parent.is_dir():
            raise self.error(f"{path}: the folder {path.parent} does not exist. Create it first.")
        if path.is_dir():
            raise self.error(f"{path}: this is a folder. Name a file.")
        if not os.access(path.resolve().parent, os.W_OK):
            raise self.error(f"{path}: you may not write to this folder. Choose another.")
        if not self.may_replace(path):
            raise self.error(
                f"{path}: this file exists and is not {self.name}. Choose another name, or "
                "delete it."
            )

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """As `replacing`, with the target checked and failures explained."""
        try:
            self.check_target(path)
            with replacing(path) as draft:
                yield draft
        except OSError as error:
            raise unwritable(path, error, self.error) from error


def png_signature(software: str) -> bytes:
    """Of a PNG whose text names this `Software`."""
    text = b"Software\0" + software.encode()
    return rb"\x89PNG.*" + re.escape(len(text).to_bytes(4) + b"tEXt" + text)


MODEL = FileKind("a model", rb"SQLite format 3\x00.{52}NXVW", ModelError)
BOP_RESULTS = FileKind("a BOP results file", rb"scene_id,im_id,obj_id,score,R,t,time")
PLOT_MARK = "nextview evaluate"
# Matplotlib's own first lines are included, as a document that embeds the plot holds its mark too.
_PLOT_SIGNATURES = (
    png_signature(PLOT_MARK),
    rb"<\?xml[^>]*>\s*<!DOCTYPE svg.{,1000}<dc:title>%b</dc:title>" % PLOT_MARK.encode(),
    rb"%%PDF-1.\d\n%%\xac\xdc \xab\xba\n.*/Creator \(%b\)" % PLOT_MARK.encode(),
)
PLOT = FileKind("a plot that nextview drew", b"|".join(_PLOT_SIGNATURES))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to fill. Whatever fails, `path` holds either the old file or the new one."""
    path = path.resolve()
    draft = _beside(path, f"{os.urandom(4).hex()}.part")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        try:
            draft.replace(path)
        except PermissionError as error:  # Windows cannot replace a file that is open
            cause = "it is write-protected, or open in a program such as `nextview serve` or Excel"
            raise _InUse(error.errno, cause, str(path)) from error
    finally:
        with suppress(OSError):  # so that the first error stands
            draft.unlink()


@contextmanager
def locked(path: Path, error: type[NextviewError]) -> Iterator[None]:
    """Keeps other editors of `path` waiting. It may be nested."""
    from filelock import SoftFileLock, Timeout

    # Unlike the system's locks, a marker works on any network share and leaves no file behind.
    lock = SoftFileLock(_beside(path.resolve(), "lock"), is_singleton=True)
    if_none = f"If none is, delete {lock.lock_file}."
    try:
        try:
            lock.acquire(_QUIET_WAIT)
        except Timeout:
            _log.warning("%s: waiting for another program that is editing it. %s", path, if_none)
            lock.acquire(MOST_WAIT)
    except Timeout:
        raise error(f"{path}: another program is still editing it. Try again. {if_none}") from None
    except OSError as failure:
        raise unwritable(path, failure, error) from failure
    try:
        yield
    finally:
        lock.release()


def unwritable(path: Path, failure: Exception, error: type[NextviewError]) -> NextviewError:
    fix = "Check the folder's permissions and free space."
    if isinstance(failure, _InUse):
        fix = "Close that program, or write to another name."
    cause = getattr(failure, "strerror", None) or failure
    return error(f"{path}: cannot be written: {cause}. {fix}")


def text_cell(text: str) -> str:
    """For a CSV file: with an apostrophe wherever a spreadsheet would start a formula."""
    return _FORMULA.sub("'", text)


def check_name(what: str, name: str) -> None:
    """Refuse a label or face that would not read back from a table as it is."""
    if (
        not isinstance(name, str)
        or not 0 < len(name) <= 1000
        or name != name.strip()
        or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    ):
        raise OptionError(
            f"The {what} is {name!r:.60}. Give one line of text, with no space at either end."
        )


class _InUse(PermissionError):
    """The draft could be written, but not put in place."""


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name[:50]}.{suffix}")
