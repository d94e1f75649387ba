"""Near-duplicates look the same from most sides, and there one photo stands in for all of them.

A frame is then aligned once for each look, and not once for each variant. Variants that share a
photo also get the same evidence, so none of them gains by an accident of its own. A face's elders
are its near-duplicates that were enrolled before it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nextview.turntable.colors import SHADE_ACCIDENT
from nextview.turntable.gallery import Gallery
from nextview.turntable.references import LOOSER, PhotoKey, References, ReferenceViews
from nextview.turntable.residual import ColorResidual
from nextview.turntable.tolerance import tolerances

_USUAL_GAP, _USUAL_RIVAL = 4, 6
"""What a real frame has, and a photo in its place lacks: degrees, and gray levels."""
_ELDERS = 3
_SAME_DETAIL, _SAME_SHADE = 1.0, 2 * SHADE_ACCIDENT
"""Nats that two photos of one look may differ by."""


class Difference(NamedTuple):
    """Of one photo from another."""

    other: PhotoKey
    residual: ColorResidual
    detail: float
    """In nats, like `shade`."""
    shade: float


class GalleryViews(ReferenceViews):
    """Stand-ins are found as they are needed, but do not depend on the order of asking."""

    def __init__(self, gallery: Gallery) -> None:
        super().__init__(gallery.faces)
        self.gallery = gallery
        self.own = lru_cache(maxsize=65536)(self._own)
        self.shared = lru_cache(maxsize=65536)(self._shared)
        self._shared_view = lru_cache(maxsize=65536)(self._first_alike)
        self.marks = lru_cache(maxsize=16384)(self._marks)
        self._difference = lru_cache(maxsize=32768)(self._compared)

    def nats_against(self, photo: PhotoKey, face: int, node: int) -> float:
        """What would count against a hypothesis, were the photo a frame."""
        photo, rival = self._shared_view(photo), self.own(face, node)
        if rival.gaps[0] >= _USUAL_GAP:
            return self._difference(photo, self.shared(face, node)).detail
        elder, younger = sorted((photo, self._shared_view(rival.photos[0])))
        return 0.0 if elder == younger else self._side_by_side(younger, elder).detail

    def _own(self, face: int, node: int) -> References:
        return References.around(face, self.gallery.manifolds[face].stencil, node)

    def _shared(self, face: int, node: int) -> References:
        photos, gaps = self.own(face, node)
        return References(tuple(map(self._shared_view, photos)), gaps)

    def _first_alike(self, photo: PhotoKey) -> PhotoKey:
        alike = (
            d for d in self._from_elders(photo) if d.detail < _SAME_DETAIL and d.shade < _SAME_SHADE
        )
        return next((each.other for each in alike), photo)

    def _marks(self, photo: PhotoKey) -> Difference | None:
        """What sets a photo apart from a near-duplicate's of the same side."""
        return next(
            (each for each in self._from_elders(photo) if each.detail >= _SAME_DETAIL), None
        )

    def _from_elders(self, photo: PhotoKey) -> Iterator[Difference]:
        """From the same side of its first few elders."""
        (face, index), gallery = photo, self.gallery
        family, node = gallery.near_duplicates.of(face), gallery.manifolds[face].photo_nodes[index]
        for elder in sorted(each for each in family if each < face)[:_ELDERS]:
            theirs = self.own(elder, int(gallery.lattice.turned(node, family[elder].turn)))
            if theirs.gaps[0] < _USUAL_GAP:
                yield self._side_by_side(photo, self._shared_view(theirs.photos[0]))

    def _side_by_side(self, photo: PhotoKey, other: PhotoKey) -> Difference:
        return self._difference(photo, References((other,), (_USUAL_GAP,)))

    def _compared(self, photo: PhotoKey, rival: References) -> Difference:
        comparison, other = self.beside(photo), rival.photos[0]
        left = comparison.residual(rival)
        # The photo's own face has no gap, which counts only if the rival lies between photos.
        allowed = _USUAL_RIVAL + LOOSER * left.gap * (len(rival.photos) > 1)
        detail = max(tolerances().among_rivals.most(left, np.full_like(left.levels, allowed)), 0)
        return Difference(other, left, detail, -comparison.color_fit(other).shade)
