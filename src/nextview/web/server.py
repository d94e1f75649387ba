"""Listen on an address until interrupted."""

from __future__ import annotations

import os
import socket
import sys
from contextlib import suppress
from typing import Any

import cv2
import uvicorn
from threadpoolctl import threadpool_limits

from nextview import Recognizer, View
from nextview.errors import OptionError
from nextview.web.app import create_app
from nextview.web.catalog import Edition, Served
from nextview.web.guard import is_loopback
from nextview.web.limits import Limits
from nextview.web.recognitions import MakeRig


def serve(
    model: Served,
    *,
    rig: MakeRig | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    limits: Limits | None = None,
    log: str | os.PathLike[str] | None = None,
    edit: str | os.PathLike[str] | None = None,
    **recognizer_options: Any,
) -> None:
    """Serve the page and the API until Ctrl+C. Port 0 picks a free one.

    The address is printed to standard error. Any `host` but loopback needs a `token`.
    `create_app` explains the other arguments.
    """
    if token is None and not is_loopback(host):
        raise OptionError(
            f"Other computers could reach {host!r}, so it needs a token. Set NEXTVIEW_TOKEN or "
            "--token (token=) to 16 or more random characters, or leave the host out."
        )
    app = create_app(
        model, rig=rig, token=token, limits=limits, log=log, edit=edit, **recognizer_options
    )
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", access_log=False))
    # Each worker thread has a recognition of its own, so more threads under it only collide.
    with _listen(host, port) as listener, threadpool_limits(1), suppress(KeyboardInterrupt):
        _warm_up(app.state.station.catalog.latest())
        name = f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}"
        print(f"Serving on {address} (Ctrl+C stops)", file=sys.stderr, flush=True)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise OptionError(
            f"Cannot listen on {host!r}, port {port}: {error}. "
            "Choose another port, or an address of this computer."
        ) from None
    # Or else each answer's body would wait 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(edition: Edition | None) -> None:
    """Load or compile the kernels, so that the first client does not wait for them."""
    if edition is None:
        return
    model, illustrator, _ = edition
    recognizer = Recognizer(model)
    photo = illustrator.photo(model.labels[0], side=256)
    frame = cv2.cvtColor(photo, cv2.COLOR_RGBA2mRGBA)[..., :3]
    for azimuth in (0, 90):
        recognizer.observe(frame, View(azimuth))
        recognizer.next_view()
