"""How often in a turn a face looks the same, in its features and in its detail."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from nextview.imaging.flow import flow
from nextview.imaging.patch import GUIDE_SIDE
from nextview.turntable.forecast import Forecaster
from nextview.turntable.periods import ODD_TURNS, beat, sampled_photos

_DETAIL_NATS = 2.0
_PAIRS = 5


def symmetry_of(forecaster: Forecaster, face: int) -> int:
    """The order of the face's symmetry about the up axis: 1 for none, 0 for a round thing."""
    gallery = forecaster.gallery
    order = next((n for n in gallery.repeats(face) if _repeats_in_detail(forecaster, face, n)), 1)
    if order and (teeth := beat(gallery.manifolds[face])):
        if _runs_backwards(forecaster, face):
            teeth = len(gallery.faces[face].views) - teeth
        # Teeth that fall between photos differ in detail, but a mark would leave no order at all.
        if teeth % order == 0 and (order > 1 or _repeats_in_detail(forecaster, face, teeth)):
            return teeth
    return order


def _repeats_in_detail(forecaster: Forecaster, face: int, order: int) -> bool:
    turns = (360 / order,) if order else ODD_TURNS
    return all(_same_in_detail(forecaster, face, turn) for turn in turns)


def _runs_backwards(forecaster: Forecaster, face: int) -> bool:
    """As a wheel does in a film, if its teeth pass by more than half their spacing a photo."""
    views, to_the_right = forecaster.views, 0.0
    order = np.argsort(views.faces[face].views[:, 0])[:_PAIRS].tolist()
    for photo, following in pairwise(order):
        shifts = flow(*views.patch((face, photo)).guides(views.patch((face, following))))
        # The near side is at the bottom, and moves left as the azimuth rises.
        to_the_right += float(
            shifts[GUIDE_SIDE // 2 :, GUIDE_SIDE // 4 : -GUIDE_SIDE // 4, 0].mean()
        )
    return to_the_right > 0


def _same_in_detail(forecaster: Forecaster, face: int, turn: float) -> bool:
    """One difference may be a flaw in a photo; a mark shows at both ends of the turn."""
    manifold = forecaster.gallery.manifolds[face]
    start = manifold.photo_nodes[sampled_photos(manifold)]
    pairs = zip(start.tolist(), manifold.lattice.turned(start, turn).tolist(), strict=True)
    differences = (forecaster.detail(face, a, face, b) > _DETAIL_NATS for a, b in pairs)
    return not (any(differences) and any(differences))
