"""Where a face's manifold is least sure of itself, so that another photo would help."""

from __future__ import annotations

import numpy as np

from nextview.ambiguity.facts import Gap, Side
from nextview.ambiguity.survey import Survey
from nextview.geometry.angles import least_view_distances
from nextview.geometry.view import angles_of
from nextview.turntable.references import FINE_STEP

_UNCERTAIN = 1.5
"""Times the variance at a photo. A plain round object stays under this with any spacing."""
_MARK_GAP = 6.0
"""Degrees from a photo, so about one every 10°. Farther off, a small mark is not reliably seen."""


def gap_of(survey: Survey, side: Side, has_look_alikes: bool, unsettled: bool) -> Gap | None:
    """`unsettled` says that no one view tells it from some look-alike."""
    face, manifold = survey.gallery.faces[side.index], survey.gallery.manifolds[side.index]
    if face.kind != "photos":
        return None
    nodes = survey.nodes.ravel()
    excess = (manifold.variance[nodes] / manifold.variance.min(axis=0)).mean(axis=1)
    grid = angles_of([survey.view(index) for index in range(len(nodes))])
    gaps = least_view_distances(grid, face.views) * (has_look_alikes | (excess > _UNCERTAIN))

    added: list[int] = []
    while gaps.max() > (_MARK_GAP if unsettled else FINE_STEP):
        added.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, least_view_distances(grid, grid[added[-1:]]))
    views = tuple(map(survey.view, sorted(added)))
    return Gap(side, views, round(float(excess.max()), 2), has_look_alikes) if views else None
