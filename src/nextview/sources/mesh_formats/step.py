"""STEP, which OpenCASCADE turns into a GLB."""

from __future__ import annotations

import re
import threading

from nextview.sources.mesh_formats import glb
from nextview.sources.mesh_formats.source import Bodies, Source

_PART_FILE = re.compile(
    rb"(?:DOCUMENT_FILE|EXTERNAL_IDENTIFICATION_ASSIGNMENT)\s*\(\s*'([^']+\.(?i:ste?p))'"
)
_CONVERTING = threading.Lock()
"""OpenCASCADE keeps its settings and its parser's state in global variables."""


def read(source: Source) -> Bodies:
    import cascadio

    data = source.read()
    if b"END-ISO-10303-21" not in data:
        raise ValueError("it lacks the closing line")  # before OpenCASCADE prints to stdout
    if part := _PART_FILE.search(data):  # cascadio would leave it out
        raise source.refusal(
            f"it takes a part from another file, {part[1].decode(errors='replace')!r}, and those "
            "are not followed. Export the assembly as one file."
        )
    with _CONVERTING:
        converted = cascadio.load(data, "step")
    return Bodies(glb.read(source, converted).meshes if converted else [], 1.0)
