"""`nextview serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from nextview.cli import terminal
from nextview.cli.options import ModelPath, RecognizerOptions, option
from nextview.errors import OptionError
from nextview.outputs import MODEL


def serve(
    model: ModelPath,
    tuning: RecognizerOptions,
    port: Annotated[int, option("0 picks a free one.", metavar="N")] = 8000,
    host: Annotated[
        str, option("The address to listen on. Any but loopback needs a token.", metavar="ADDRESS")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            help="What clients must send. Prefer the variable: other users can see a command line.",
            envvar="NEXTVIEW_TOKEN",
            metavar="SECRET",
        ),
    ] = None,
    log: Annotated[
        Path | None, option("The log of verdicts. Default: beside the model.", metavar="FILE")
    ] = None,
    no_log: Annotated[bool, option("Forget the verdicts on stopping.", "--no-log")] = False,
    edit: Annotated[
        bool, option("Let clients teach and edit parts. MODEL may be new.", "--edit")
    ] = False,
) -> None:
    """Serve the operator's page, and the HTTP API that /openapi.json describes."""
    from nextview import web

    options = tuning.keywords()
    if log and no_log:
        raise OptionError("--log and --no-log contradict each other. Give one of them.")
    if edit:
        MODEL.check_target(model.expanduser())
    served = None if edit and not model.expanduser().exists() else model
    log = log or (None if no_log else _log_beside(model))
    options |= {"log": log, "edit": model if edit else None}
    web.serve(served, host=host, port=port, token=token, **options)


def _log_beside(model: Path) -> Path | None:
    log = model.expanduser().with_name(f"{model.name}.verdicts")
    if os.access(log.parent, os.W_OK):
        return log
    terminal.warn(
        f"{log.parent} is read-only, so the log will not be kept. Name a file with --log."
    )
    return None
