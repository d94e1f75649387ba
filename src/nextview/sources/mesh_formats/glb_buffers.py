"""A glTF or GLB file's JSON, and the arrays and images that it points to."""

from __future__ import annotations

import base64
import json
import struct
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np

from nextview.sources.mesh_formats.source import Source, text_of

Json: TypeAlias = dict[str, Any]

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Buffers:
    def __init__(self, source: Source, data: bytes) -> None:
        text, own = data, memoryview(b"")
        if data.startswith(b"glTF"):
            version, _, length = struct.unpack_from("<III", data, 4)
            if version != 2:
                raise source.unread(f"glTF {version}")
            text, own = data[20 : 20 + length], memoryview(data)[28 + length :]
        self.tree: Json = json.loads(text_of(text).rstrip("\0"))
        if not str(stated := self.tree.get("asset", {}).get("version", 2)).startswith("2"):
            raise source.unread(f"glTF {stated}")
        self._source, self._own = source, own
        self._named: dict[str, bytes] = {}

    def array(self, index: int) -> np.ndarray:
        """An accessor's rows."""
        accessor = self.tree["accessors"][index]
        shape = accessor["count"], _WIDTHS[accessor["type"]]
        kind = accessor["componentType"]
        self._source.check_bytes(shape[0] * shape[1])
        rows = self._rows(accessor, kind, shape) if "bufferView" in accessor else np.zeros(shape)
        if sparse := accessor.get("sparse"):
            count, places, rows = sparse["count"], sparse["indices"], rows.copy()
            changed = self._rows(places, places["componentType"], (count, 1)).ravel()
            rows[changed] = self._rows(sparse["values"], kind, (count, shape[1]))
        if accessor.get("normalized"):
            return np.maximum(rows / np.iinfo(_TYPES[kind]).max, -1)
        return rows

    def image(self, index: int) -> bytes:
        image = self.tree["images"][index]
        return self._fetched(image["uri"]) if "uri" in image else bytes(self._view(image))

    def _rows(self, place: Json, kind: int, shape: tuple[int, int]) -> np.ndarray:
        item = np.dtype(_TYPES[kind])
        stride = self.tree["bufferViews"][place["bufferView"]].get("byteStride")
        strides = stride or shape[1] * item.itemsize, item.itemsize
        return np.ndarray(shape, item, self._view(place), place.get("byteOffset", 0), strides)

    def _view(self, place: Json) -> memoryview:
        view = self.tree["bufferViews"][place["bufferView"]]
        uri = self.tree["buffers"][view["buffer"]].get("uri")
        whole = memoryview(self._fetched(uri, "its data")) if uri else self._own
        start = view.get("byteOffset", 0)
        if start + view["byteLength"] > len(whole):
            raise ValueError("it ends before its data does")
        return whole[start : start + view["byteLength"]]

    def _fetched(self, uri: str, gives: str = "its colors") -> bytes:
        if uri not in self._named:
            self._named[uri] = (
                base64.b64decode(uri.partition(",")[2])
                if uri.startswith("data:")
                else self._source.read(self._source.companion(unquote(uri), gives=gives))
            )
        return self._named[uri]
