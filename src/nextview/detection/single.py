"""Finding the parts in a frame, with no mask and no photo of the empty rig.

The whole frame is read first. Each thing that looks like a part is then read again from a window
that it fills, which also tells parts from seams and shadows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.features.choice import DINOV2, Features
from nextview.features.surface import MAP_SIDE, Region, read
from nextview.imaging.canvas import Canvas, Window
from nextview.imaging.cutout import Box, upright
from nextview.imaging.frame import Frame, box_of
from nextview.imaging.islands import Marks, overview
from nextview.imaging.segment import COMPANY
from nextview.imaging.types import Cutout

MARGIN = 1.18
"""A window's side over its part's length."""
_WELL_FRAMED, _ZOOMS, _SUBJECT = 0.68, 4, 0.4
_LIKELY, _FEWEST_PLACES = 0.4, 4
_SMALL, _FAMILIAR = 0.15, 1.5
_MOST_PARTS, _COMPARABLE, _SAME = 3, 0.15, 0.4


class Blob(NamedTuple):
    box: Box
    weight: float
    """Its area in the frame's pixels, as far as it is surely a part."""


def parts_in(frame: Frame) -> list[Region]:
    """The weightiest part, and a few others of about its size."""
    canvas = frame.canvas
    if frame.background is not None and not canvas.is_outlined:
        if frame.cutout is None:
            return []
        near = read(canvas, canvas.window(box_of(frame.cutout, frame.roll), MARGIN))
        return [found] if (found := read_part(canvas, near)) else []
    whole = frame.once(_whole)
    blobs = blobs_in(whole, whole.parts)
    parts: list[Region] = []
    for blob in blobs[:_MOST_PARTS]:
        taken = any(part.covers(blob.box) for part in parts)
        if taken or (
            any(part.is_solid for part in parts) and blob.weight < _COMPARABLE * blobs[0].weight
        ):
            continue
        part = read_part(canvas, whole, blob)
        if part and not any(each.covers(part.box) for each in parts):
            parts.append(part)
    if not canvas.is_outlined:
        parts = _with_islands(canvas, parts)
    return sorted(parts, key=lambda part: (not part.is_solid, _is_at_side(part, canvas)))


def subjects_of(frame: Frame) -> Iterator[Region]:
    """What a photo may be of, the likeliest first. Only those that are asked for cost a search."""
    is_pointed_out = parts_in in frame.answers and _whole not in frame.answers
    if not (is_pointed_out or frame.background is not None):
        yield from frame.once(_in_middle)
    yield from frame.once(parts_in)


def _in_middle(frame: Frame) -> list[Region]:
    """A large thing there is the subject, whatever lies behind it or holds it."""
    whole, canvas = frame.once(_whole), frame.canvas
    core = next(iter(blobs_in(whole, whole.central**3)), None)
    if core is None or canvas.window(core.box, 1).side < _SUBJECT * whole.window.side:
        return []
    middle = np.reshape(canvas.content, (2, 2)).mean(axis=0)
    if (middle < core.box[:2]).any() or (middle > core.box[2:]).any():
        return []
    apart = (blob for blob in blobs_in(whole, whole.parts) if not whole.covers(blob.box))
    others = (blob for blob in apart if not _reaches_edge(blob.box, canvas, whole.window.side))
    return [whole] * all(blob.weight < COMPANY * core.weight for blob in others)


def _whole(frame: Frame) -> Region:
    canvas = frame.canvas
    return read(canvas, canvas.window(canvas.content, MARGIN if canvas.is_outlined else 1))


def _with_islands(canvas: Canvas, parts: list[Region]) -> list[Region]:
    """With what the network missed in the whole frame, or was unsure of for its being thin."""
    rgb, inside, scale = overview(canvas)
    thin, thick, _ = Marks.on_tray(rgb, inside)
    stats = cv2.connectedComponentsWithStats((thin | thick).view(np.uint8))[2][1:] / scale
    for x, y, width, height, area in stats[np.argsort(-stats[:, 4])[:_MOST_PARTS]].tolist():
        box = x, y, x + width, y + height
        sure = [part for part in parts if part.is_solid and not _is_at_side(part, canvas)]
        if any(part.covers(box) or area / scale < COMPANY * _area(part) for part in sure):
            continue
        part = next((each for each in parts if overlap(each.box, box) > _SAME), None)
        part = part or read_part(canvas, read(canvas, canvas.window(box, MARGIN)))
        if part and overlap(part.box, box) > _SAME:
            parts = [*(each for each in parts if each is not part), replace(part, stands_out=True)]
    return parts


def overlap(one: Box, other: Box) -> float:
    """Their intersection over their union."""
    both = np.array([one, other])
    shared = np.prod((both[:, 2:].min(axis=0) - both[:, :2].max(axis=0)).clip(0))
    return float(shared / (np.prod(both[:, 2:] - both[:, :2], axis=1).sum() - shared))


def _area(part: Region) -> float:
    return float(part.central.mean()) * part.window.side**2


def cutout_for(frame: Frame, features: Features) -> Cutout | None:
    """By the network if the features are its own, unless the user has said where the object is."""
    if features.name != DINOV2 or frame.background is not None or frame.canvas.is_outlined:
        return frame.cutout
    frame.once(parts_in)
    return cutout_so_far(frame)


def cutout_so_far(frame: Frame) -> Cutout | None:
    """From whichever search has been made."""
    if parts := frame.answers.get(parts_in) or frame.answers.get(_in_middle):
        return upright(parts[0].cutout(frame.canvas.size), frame.roll)
    return vars(frame).get("cutout")


def showing(frame: Frame, part: Region) -> Frame:
    """The frame as if this part were all that is in it."""
    corners = np.reshape(part.window.box, (2, 2)).clip(0, frame.canvas.size).round().astype(int)
    alone = replace(frame, roi=tuple(corners.ravel().tolist()))
    vars(alone)["canvas"], alone.answers[parts_in] = frame.canvas, [part]
    return alone


def is_crowded(frame: Frame) -> bool:
    """Whether a search has found a second object that is wholly in sight."""
    parts: list[Region] = frame.answers.get(parts_in) or []
    if not parts or (frame.background is not None and frame.roi is None):
        return bool((cutout := vars(frame).get("cutout")) and cutout.has_company)
    whole = [part for part in parts if part.is_solid and not _is_at_edge(part, frame.canvas)]
    areas = [_area(part) for part in whole]
    return not frame.canvas.is_outlined and sum(area > COMPANY * max(areas) for area in areas) > 1


def is_fixture(part: Region, canvas: Canvas, known: float) -> bool:
    """A rail or a clamp reaches a little way into the frame, and resembles nothing enrolled."""
    is_small = part.window.side < _SMALL * max(canvas.size)
    return known < _FAMILIAR and is_small and _is_at_edge(part, canvas)


def _is_at_edge(part: Region, canvas: Canvas) -> bool:
    return _reaches_edge(part.box, canvas, part.window.side)


def _reaches_edge(box: Box, canvas: Canvas, length: float) -> bool:
    outward = np.array([-1, -1, 1, 1])
    return bool((outward * box >= outward * canvas.region - 0.03 * length).any())


def _is_at_side(part: Region, canvas: Canvas) -> bool:
    """Whether it lies along the frame's edge, as rails do, and all of it near that."""
    near, far = np.reshape(canvas.region, (2, 2))
    depths = np.r_[part.box[2:] - near, far - part.box[:2]] / np.tile(far - near, 2)
    return _is_at_edge(part, canvas) and bool(depths.min() < _SMALL)


def read_part(
    canvas: Canvas, region: Region, blob: Blob | None = None, zooms: int = _ZOOMS
) -> Region | None:
    """A region that the blob fills, or by default the central part. `None` if it is no part."""
    for zoom in range(zooms + 1):
        central = next(iter(blobs_in(region, region.central)), None)
        if (blob := blob or central) is None:
            return None
        wanted, cut = canvas.window(blob.box, MARGIN), _is_cut(blob.box, region.window, canvas)
        fills = wanted.side > _WELL_FRAMED * MARGIN * region.window.side
        if central and (zoom == zooms or (fills and not cut and central.weight > blob.weight / 2)):
            return region
        if zoom < zooms:
            window = canvas.window(blob.box, MARGIN * (1.6 if cut else 1))
            region, blob = read(canvas, window, is_alone=region.is_alone), None
    return None


def blobs_in(region: Region, chances: NDArray[np.float32]) -> list[Blob]:
    """The separate things in a map, the weightiest first."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats((chances > _LIKELY).view(np.uint8))
    weights = np.bincount(labels.ravel(), chances.ravel() ** 4, count)
    blobs, cell = [], region.window.side / MAP_SIDE
    for rect, weight in zip(stats[1:, :4].tolist(), weights[1:], strict=True):
        if weight >= _FEWEST_PLACES:
            blobs.append(Blob(region.box_of(rect, MAP_SIDE), weight * cell**2))
    return sorted(blobs, key=lambda blob: -blob.weight)


def _is_cut(box: Box, window: Window, canvas: Canvas) -> bool:
    """Whether the box reaches a side of the window beyond which the frame goes on."""
    outward, rim = np.array([-1, -1, 1, 1]), window.side / MAP_SIDE
    sides = outward * window.box
    return bool(((outward * box > sides - rim) & (outward * canvas.region > sides + rim)).any())
