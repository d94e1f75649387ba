"""`nextview serve`."""

from typing import Annotated

import typer

import nextview
from nextview.cli.options import ModelPath, RecognizerOptions, option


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
) -> None:
    """Serve the operator's page, and the HTTP API that /openapi.json describes."""
    from nextview import web

    options = tuning.keywords()
    web.serve(nextview.load(model), host=host, port=port, token=token, **options)
