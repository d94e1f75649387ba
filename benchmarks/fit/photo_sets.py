"""The real photos that the backend for photos without angles is fitted on, each described once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

import nextview
from benchmarks import sets
from benchmarks.scenes.scene import data_folder
from benchmarks.sets.form import evenly, labeled
from nextview.detection.single import MARGIN, read_part, subjects_of
from nextview.features.surface import read
from nextview.imaging.frame import Frame
from nextview.model.blobs import Crops, pack_lossy_crop
from nextview.photos.description import Description, at_all_turns
from nextview.photos.pictures import Silhouette, picture_of, warped

SCENES = {
    "sorting/household": 120,
    "sorting/cartons": 120,
    "bricks-from-photos": 200,
    "sorting/circuit-boards": 120,
    "trays": 70,
    "unordered": 120,
    "trays/tabletop": 90,
    "trays/bolts-washers": 60,
    "screws-8": 20,
    "inspection/toothbrush": 20,
    "inspection/cookie": 20,
    "inspection/juice-bottle": 20,
    "inspection/hex-nut": 20,
}
"""With the most parts that are shown of each."""
_THREADED, _LONG = ("trays", "screws-8"), ("inspection/toothbrush", "inspection/juice-bottle")
_SHORTER, _ALTERED = 0.15, 20


class PhotoSet(NamedTuple):
    origin: str
    taught: dict[str, list[list[Description]]]
    """For each label and photo, at all turns."""
    shown: list[tuple[str, Description]]
    altered: list[tuple[str, Description]]
    """Mirrored or shortened, and so no longer what the label says."""


def described(scene: str) -> PhotoSet:
    setup = sets.load(scene)[0]
    parts = [(t, p) for t in setup.trials for p in t.parts if not (p.is_taught or p.is_faulty)]
    shown = [
        (part.label, picture)
        for trial, part in evenly(parts, SCENES[scene])
        for picture in _pictures(Frame(trial.files[0]), part.box)
    ]
    changes = [np.fliplr] * (scene in _THREADED) + [_shortened] * (scene in _THREADED + _LONG)
    altered = [
        (label, change(rgba)) for label, rgba in evenly(shown, _ALTERED) for change in changes
    ]
    origin = setup.trials[0].origin
    return PhotoSet(origin, _taught(setup.sources), _described(shown), _described(altered))


def overhead_bricks() -> PhotoSet:
    """No scene teaches these from photos."""
    photos = labeled(data_folder("bricks/overhead").glob("*/*"))
    shown = [(p.label, picture) for p in photos[1::2] for picture in _pictures(Frame(p.image))]
    return PhotoSet("bricks/overhead", _taught(photos[::2]), _described(shown), [])


def scraps() -> Iterator[tuple[str, Description]]:
    """By origin, what is taken for a part at random places in frames of labs and trays."""
    rng = np.random.default_rng(0)
    for scene in "clutter-1", "cad/mustard", "cad/t-less", "belt", "trays/tabletop":
        for trial in evenly(sets.load(scene)[0].trials, 15):
            canvas = Frame(trial.files[0]).canvas
            side = min(canvas.size) * rng.uniform(0.1, 0.4)
            corner = rng.random(2) * (np.array(canvas.size) - side)
            region = read(canvas, canvas.window((*corner, *(corner + side)), 1))
            if part := read_part(canvas, region, zooms=0):
                yield trial.origin, Description.of(Silhouette(picture_of(canvas, part).rgba))


def _taught(photos: Iterable[nextview.Photo]) -> dict[str, list[list[Description]]]:
    taught = defaultdict(list)
    for photo in photos:
        for stored in Crops(list(map(pack_lossy_crop, _pictures(Frame(photo.image))))):
            taught[photo.label].append(at_all_turns(stored))
    return taught


def _pictures(frame: Frame, box: tuple[float, ...] | None = None) -> list[np.ndarray]:
    """One, or none if no part is found."""
    canvas = frame.canvas
    found = (
        [read(canvas, canvas.window(box, MARGIN), is_alone=False)] if box else subjects_of(frame)
    )
    return [picture_of(canvas, region).rgba for region in islice(found, 1)]


def _described(pictures: Iterable[tuple[str, np.ndarray]]) -> list[tuple[str, Description]]:
    return [(label, Description.of(Silhouette(rgba.copy()))) for label, rgba in pictures]


def _shortened(rgba: np.ndarray) -> np.ndarray:
    """With a piece taken out of its middle."""
    silhouette, side = Silhouette(rgba), round(np.hypot(*rgba.shape[:2]))
    rgb, cover = warped(rgba, silhouette.places.mean(), silhouette.upright, (side, side))
    gap = round(_SHORTER * (cover.max(axis=1) > 0.5).sum())
    upright = np.dstack([rgb, np.rint(255 * cover).astype(np.uint8)])
    return np.delete(upright, np.arange(gap) + (side - gap) // 2, axis=0)
