"""What all that a model derives from its meshes and photos depends on."""

from __future__ import annotations

import zlib
from functools import cache

from nextview.features.backbone import BLOCKS
from nextview.features.network import FITTED
from nextview.features.weights import SHA256

_METHOD = 2
"""Raise it whenever the code comes to derive other records from the same mesh or photo."""


@cache
def fingerprint() -> str:
    total = zlib.crc32(f"{_METHOD} {SHA256} {BLOCKS}".encode())
    for path in sorted(FITTED.glob("[!.]*")):
        total = zlib.crc32(path.read_bytes(), total)
    return f"{total:08x}"
