"""What a server takes on, and how it says no."""

from __future__ import annotations

from dataclasses import dataclass

from nextview.errors import NextviewError


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 32 * 2**20
    upload_pixels: int = 64_000_000
    upload_seconds: float = 60.0
    buffered_bytes: int = 256 * 2**20
    """Of all the requests in progress together."""
    recognitions: int = 128
    idle_seconds: float = 600.0
    lesson_bytes: int = 128 * 2**20
    """Of all the files that teach one object."""
    log_bytes: int = 256 * 2**20


class Refusal(NextviewError):
    """A request that is answered with this HTTP status, and perhaps a `code` to branch on."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code
