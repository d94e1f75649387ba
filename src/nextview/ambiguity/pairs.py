"""From confusions between resting faces to one finding for each pair of objects."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nextview.ambiguity.confusions import Confusion
from nextview.ambiguity.facts import Difference, Pair, Side
from nextview.ambiguity.survey import AZIMUTHS, Survey
from nextview.ambiguity.views import decisive

_TELLING_SIZE = 0.04
_HARDEST_FIRST = get_args(Difference)


def pairs_of(
    survey: Survey,
    sides: Sequence[Side],
    weights: NDArray[np.float64],
    confusions: Sequence[Confusion],
) -> tuple[Pair, ...]:
    """Hardest first. `weights` are the chances that each face's object rests on it."""
    by_objects = defaultdict(list)
    for each in confusions:
        by_objects[frozenset((sides[each.first].label, sides[each.second].label))].append(each)
    pairs = (_pair(survey, sides, weights, each) for each in by_objects.values())
    return tuple(sorted(pairs, key=lambda p: (-p.alike_share, _HARDEST_FIRST.index(p.difference))))


def difference_of(survey: Survey, confusion: Confusion) -> Difference:
    shows = decisive(confusion.evidence, survey.needed, survey.places)
    if shows and not confusion.doubtful:
        return "visible" if confusion.evidence.max() >= survey.needed else "faint"
    if abs(_log_size_ratio(survey, confusion)) > _TELLING_SIZE:
        return "size"
    return "faint" if shows else "none"


def _pair(
    survey: Survey,
    sides: Sequence[Side],
    weights: NDArray[np.float64],
    confusions: Sequence[Confusion],
) -> Pair:
    def over_faces(shares: Sequence[float]) -> float:
        """The mean over both objects and how they rest, with each face at its worst."""
        worst = np.zeros(len(weights))
        np.maximum.at(worst, [each[:2] for each in confusions], np.array(shares)[:, None])
        return round(float(worst @ weights) / 2, 3)

    kinds = [difference_of(survey, each) for each in confusions]
    alike = [float(np.mean(c.doubtful | (c.evidence < survey.needed))) for c in confusions]
    hidden = {f for c, kind in zip(confusions, kinds, strict=True) if kind == "none" for f in c[:2]}
    # Faces that show the difference come first: `hidden_share` tells of the others.
    trouble = [
        (hidden.isdisjoint(each[:2]), share * weights[[*each[:2]]].min(), -each.evidence.sum())
        for each, share in zip(confusions, alike, strict=True)
    ]
    shown = trouble.index(max(trouble))
    first, second, turn, evidence, doubtful = confusions[shown]
    row = np.minimum(evidence, survey.needed).sum(axis=1).argmax()
    # The middle of a run of good views is the safest of them.
    column = ndimage.gaussian_filter1d(evidence[row], 2, mode="wrap").argmax()
    ratio = math.exp(_log_size_ratio(survey, confusions[shown]))
    shows = kinds[shown] in ("faint", "visible")
    return Pair(
        first=sides[first],
        second=sides[second],
        difference=kinds[shown],
        turn=turn,
        size_ratio=None if math.isnan(ratio) else round(ratio, 3),
        alike_share=over_faces(alike),
        hidden_share=over_faces([kind == "none" for kind in kinds]),
        doubtful=doubtful and shows,
        best_view=survey.view(row * len(AZIMUTHS) + column) if shows else None,
        evidence=tuple(map(tuple, evidence.round(2).tolist())),
    )


def _log_size_ratio(survey: Survey, confusion: Confusion) -> float:
    own, other = (survey.gallery.embeddings[face].size for face in confusion[:2])
    return other - own
