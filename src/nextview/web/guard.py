"""What every request passes first: who may ask, and how much they may send."""

from __future__ import annotations

import asyncio
import hmac
import ipaddress
import json
import re
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextview.errors import OptionError
from nextview.web.limits import Limits, Refusal

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
)
_ON_EVERY_RESPONSE = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_LARGEST_JSON = 2**20


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def error_response(status: int, message: str, code: str | None = None) -> Response:
    problem = {"error": message} | ({"code": code} if code else {})
    return Response(json.dumps(problem), status, _ADVICE.get(status), "application/json")


def check_token(token: str | None) -> None:
    if token is not None and not re.fullmatch(r"[!-~]{16,}", token):
        raise OptionError(
            "The token is too short, or has spaces or non-ASCII letters. Give 16 or more random "
            "characters, such as those from `openssl rand -hex 16`."
        )


class Guard:
    """ASGI middleware. The `public` paths hold no data, so that the page can ask for the token."""

    def __init__(
        self, app: ASGIApp, token: str | None, limits: Limits, public: Collection[str]
    ) -> None:
        self._app, self._token, self._limits, self._public = app, token, limits, public
        self._buffered = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ON_EVERY_RESPONSE]
            await send(message)

        async def receive_again() -> Message:
            return whole.pop() if whole else await receive()

        headers, body = Headers(scope=scope), bytearray()
        try:
            self._admit(scope, headers)
            await self._read(body, scope, headers, receive)
            whole: list[Message] = [{"type": "http.request", "body": bytes(body)}]
            await self._app(scope, receive_again, send_protected)
        except Refusal as refusal:
            await error_response(refusal.status, str(refusal))(scope, receive, send_protected)
        finally:
            self._buffered -= len(body)

    def _admit(self, scope: Scope, headers: Headers) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, "Pages from another origin may not use this server.")
        if self._token is None:
            # The name matters too: a web site can point its own at 127.0.0.1.
            name = re.sub(r":\d+$", "", host).strip("[]")
            peer = scope.get("client")
            if not is_loopback(name) or (peer and not is_loopback(peer[0])):
                raise Refusal(
                    403,
                    "This server answers only its own computer, as localhost. To reach it from "
                    "elsewhere or by another name, start it with a token.",
                )
        elif scope["path"] not in self._public:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.strip().encode(), self._token.encode())
            if scheme.lower() != "bearer" or not right:
                raise Refusal(
                    401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`."
                )

    async def _read(
        self, body: bytearray, scope: Scope, headers: Headers, receive: Receive
    ) -> None:
        limits = self._limits
        uploads = {"views": limits.upload_bytes, "parts": limits.lesson_bytes}
        most = uploads.get(scope["path"].rpartition("/")[2], _LARGEST_JSON)
        declared = headers.get("content-length", "")
        expected, more = int(declared) if declared.isdecimal() else 0, True
        try:
            async with asyncio.timeout(limits.upload_seconds):
                while more and max(expected, len(body)) <= most:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise Refusal(400, "The upload broke off. Send it again.")
                    chunk, more = message.get("body", b""), message.get("more_body", False)
                    if self._buffered + len(chunk) > limits.buffered_bytes:
                        raise Refusal(503, "Too many uploads are in progress. Try again shortly.")
                    body += chunk
                    self._buffered += len(chunk)
        except TimeoutError:
            raise Refusal(
                408, f"The upload took over {limits.upload_seconds:g} s. Send a smaller photo."
            ) from None
        if max(expected, len(body)) > most:
            fix = "Send fewer or smaller files."
            raise Refusal(413, f"The request is over {most / 2**20:g} MiB in all. {fix}")
