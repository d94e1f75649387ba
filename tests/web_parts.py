"""A small model, and frames of its parts, for the tests of the server."""

import io
from functools import cache

from PIL import Image

import nextview
from nextview.render.parts import demo_parts
from nextview.rigs.virtual import VirtualRig, photographed

FIELD = 120
HOSTILE = '<img src=x onerror="document.title=1">&amp;/../?#'
PARTS = {
    label: demo_parts()[name]
    for label, name in {"plain": "valve", HOSTILE: "valve-hole", "marked": "valve-mark"}.items()
}


@cache
def model():
    subjects = [photographed(mesh, label, field=FIELD) for label, mesh in PARTS.items()]
    return nextview.enroll(subjects, progress=False)


def frame(label, azimuth):
    return VirtualRig(PARTS[label], azimuth=azimuth, field=FIELD, seed=7).grab()


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
