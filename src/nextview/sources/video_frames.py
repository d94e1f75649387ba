"""A video file's frames, as a player shows them, in sRGB.

OpenCV does not tell how their colors are coded.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from nextview.errors import SourceError
from nextview.imaging.color import Conversion, coded_conversion
from nextview.imaging.read import fitted_size, resized

# Before release 19, PyAV refuses a title that is not UTF-8 unless told otherwise.
_ANY_TITLE: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_MOST_STRETCH = 4
_UNTURNED = 1, 0, 0, 0, 1


class _Display(NamedTuple):
    """How stored pixels are shown: stretched, then transposed, then reversed along each axis."""

    stretch: float
    transposed: bool
    across: int
    down: int


class VideoFrame:
    def __init__(
        self, frame: av.VideoFrame, conversion: Conversion | None, display: _Display, path: Path
    ) -> None:
        self._frame, self._conversion, self._display, self._path = frame, conversion, display, path
        self.seconds = frame.time or 0.0

    def rgb(self, longest: int | None = None) -> NDArray[np.uint8]:
        # Unless a matrix is named for the result, older PyAV takes every frame for BT.601.
        form = "rgb48le" if self._conversion else "rgb24"
        try:
            pixels = self._frame.to_ndarray(format=form, dst_colorspace="ITU601")
        except av.FFmpegError as error:
            raise SourceError(
                f"{self._path}: its colors cannot be converted ({error.strerror}). "
                "Export it again as an ordinary MP4."
            ) from error
        stretch, transposed, across, down = self._display
        size = pixels.shape[1] * stretch, pixels.shape[0]
        pixels = resized(pixels, fitted_size(size, longest or max(size)))
        if self._conversion:
            pixels = self._conversion(pixels)
        shown = pixels.swapaxes(0, 1) if transposed else pixels
        return np.ascontiguousarray(shown[::down, ::across], np.uint8)


def video_frames(path: Path) -> Generator[VideoFrame]:
    """Those that can be decoded, which are none if this is no video."""
    with suppress(av.FFmpegError), _opened(path) as file:
        if stream := _stream(file):
            coded = stream.codec_context
            coded.thread_type = "AUTO"
            conversion = coded_conversion(coded.color_primaries, coded.color_trc, 16)
            display = None
            for packet in file.demux(stream):
                with suppress(av.InvalidDataError):
                    for frame in packet.decode():
                        display = display or _display(stream, frame, path)
                        yield VideoFrame(frame, conversion, display, path)


def has_more_frames(path: Path, most: int) -> bool:
    """Without decoding any."""
    with suppress(av.FFmpegError), _opened(path) as file:
        if stream := _stream(file):
            packets = islice(file.demux(stream), most + 1)
            return (stream.frames or sum(packet.size > 0 for packet in packets)) > most
    return False


def _display(stream: av.VideoStream, first: av.VideoFrame, path: Path) -> _Display:
    stretch = float(stream.sample_aspect_ratio or 1)
    if not 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH:
        raise SourceError(
            f"{path}: it says that its pixels are {stretch:g} times as wide as high. Export it "
            "again with square pixels."
        )
    # `rotation` cannot tell a mirror image from a turn. The matrix takes (x, y) to
    # (ax + cy, bx + dy).
    matrix = first.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else _UNTURNED
    transposed = abs(b) > abs(a)
    across, down = (-1 if each < 0 else 1 for each in ((c, b) if transposed else (a, d)))
    return _Display(stretch, transposed, across, down)


def _opened(path: Path) -> av.container.InputContainer:
    # A playlist under a video's name must not reach the network.
    options = {"protocol_whitelist": "file"}
    return av.open(str(path.absolute()), container_options=options, **_ANY_TITLE)


def _stream(file: av.container.InputContainer) -> av.VideoStream | None:
    best = file.streams.best("video")
    return best if isinstance(best, av.VideoStream) and best.codec_context else None
