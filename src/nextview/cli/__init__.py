"""The `nextview` command.

Commands import the library inside their bodies, so that `--help` does not wait for NumPy.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from nextview.cli import demo, edit, find, identify, measure, report, rig, serve, terminal
from nextview.cli.options import with_groups
from nextview.errors import NextviewError, is_out_of_memory

__all__ = ["app", "main"]

BAD_INPUT = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def main() -> None:
    # A failed camera or video has our message, and needs no second one from the decoder.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    terminal.prepare_streams()
    # Most of a short command is imports, which make many objects and no garbage.
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["identify"]:  # Scripts call it for each part, and it ends at once.
        gc.disable()
    atexit.register(gc.freeze)  # Or else the exit would search all those objects for cycles.
    app(prog_name="nextview")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        terminal.say(f"nextview {version('nextview')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Tell look-alike objects apart, and how they are turned, by choosing where to look next."""


def _without_tracebacks(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            with terminal.library_warnings():
                return command(**arguments)
        except BrokenPipeError:
            raise  # Typer ends quietly when the reader has gone.
        except NextviewError as error:
            message = str(error)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = (
                f"{place}{error.strerror or error}. Check the path, its rights and free space."
            )
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            message = "There is too little memory. Close other programs, or use smaller files."
        terminal.note(f"Error: {message}", style="red")
        raise typer.Exit(BAD_INPUT)

    return guarded


def _register(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=panel)(_without_tracebacks(with_groups(command)))


_register("First", demo.demo)
_register("Models", edit.enroll, edit.add, edit.rename, edit.remove, edit.remove_photos)
_register("Models", edit.upgrade, edit.info)
_register("Recognizing", identify.identify, find.find, rig.run, serve.serve)
_register("Measuring", measure.evaluate, measure.calibrate, report.report)
_register("Rigs", rig.capture, rig.check_rig)
