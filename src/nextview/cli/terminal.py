"""Results go to standard output and all else to standard error, always as plain text."""

from __future__ import annotations

import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import typer

# Control characters, line separators and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def prepare_streams() -> None:
    """A closed stream becomes the null device, or the next file to be opened would be it."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, closefd=False))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def if_anyone_reads(stream: TextIO) -> Iterator[None]:
    """For output that a command can do without: it goes on to its own exit status."""
    try:
        yield
    except BrokenPipeError:
        # What is still buffered would fail again at exit.
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def printable(text: object) -> str:
    """A label or file name can hold anything, so what a terminal would obey is spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(line: str = "", *, style: str | None = None) -> None:
    typer.secho(printable(line), fg=style)


def note(line: str, *, style: str | None = None) -> None:
    with if_anyone_reads(sys.stderr):
        typer.secho(printable(line), fg=style, err=True)


def warn(line: str) -> None:
    note(f"Warning: {line}", style="yellow")


class _Warner(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


@contextmanager
def library_warnings() -> Iterator[None]:
    logger, handler = logging.getLogger("nextview"), _Warner(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def say_json(facts: object) -> None:
    """On one line, so that a command with several results writes JSON Lines."""
    typer.echo(json.dumps(facts))


def ask(question: str) -> str | None:
    """The answer, or `None` once the input has ended."""
    typer.echo(printable(question) + " ", err=True, nl=False)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):
        typer.echo(err=True)
    return line.strip() if line else None


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that are never wrapped or cut, so that labels can be copied and searched for."""
    from rich.cells import cell_len, set_cell_size

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        typer.secho("  ".join(map(set_cell_size, line, widths)).rstrip(), bold=number == 0)


@contextmanager
def progress_bar(title: str, *, shown: bool = True) -> Iterator[Callable[[float, float], None]]:
    """Gives a function of the work done and its total."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (shown and console.is_terminal)
    with Progress(console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
