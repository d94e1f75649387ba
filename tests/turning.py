"""Drawn objects on a turning table, for the tests of videos and rigs."""

import cv2
import numpy as np

from nextview.geometry.angles import turn
from nextview.geometry.view import View
from nextview.render.mesh import Mesh
from nextview.render.primitives import box, cylinder, facing
from nextview.render.raster import Camera, render
from nextview.sources.video import find_turn

GRAY, BLUE, RED = (190, 190, 190), (40, 70, 190), (200, 40, 40)


def studded_block(fold, marked=True):
    """A block that looks the same `fold` times a turn, but for one small mark."""
    pieces = [box(40, 40, 50, GRAY)]
    pieces += [facing(cylinder(6, 8, BLUE, 12), a, 20, 34) for a in np.arange(fold) * 360 / fold]
    if marked:
        pieces.append(facing(box(6, 6, 0.3, RED), 0, 20, 12))
    return Mesh.join(pieces)


def mug():
    """Plain, so that nothing moves while its handle is behind it."""
    return Mesh.join([cylinder(25, 55, GRAY, 96), facing(box(6, 25, 14, GRAY), 0, 24, 22)])


def photograph(mesh, azimuth, elevation=25, size=160, rng=None):
    """An RGB frame that is wider than high, with the object off its middle."""
    camera = Camera.framing(
        View(azimuth, elevation), (0, 0, mesh.center[2]), 1.5 * mesh.diameter, 400, size
    )
    rgba = cv2.copyMakeBorder(render(mesh, camera), 0, 0, size // 2, 0, cv2.BORDER_CONSTANT)
    alpha = rgba[..., 3:] * np.float32(1 / 255)
    frame = rgba[..., :3] * alpha + np.float32((60, 70, 65)) * (1 - alpha)
    if rng is not None:
        frame *= 1 + 0.005 * rng.standard_normal()
        frame += 2 * rng.standard_normal((*frame.shape[:2], 1), np.float32)
    return frame.clip(0, 255).astype(np.uint8)


def write_video(path, frames):
    writer = None
    for frame in frames:
        size = frame.shape[1::-1]
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, size)
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


def held(azimuths):
    return np.r_[[azimuths[0]] * 12, azimuths, [azimuths[-1]] * 12]


def worst_error(path, truth):
    found = find_turn(path).azimuths
    assert 36 <= len(found) <= 72
    zero = truth[min(found)]
    return max(abs(turn(truth[number] - zero, azimuth)) for number, azimuth in found.items())
