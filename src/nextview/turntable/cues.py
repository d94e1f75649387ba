"""All that is measured of a frame and its best match, to judge whether it is that object.

No one distance can say: another lamp moves a known object as far as a stranger lies. But a known
object's edges still agree with the reference view's.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from nextview.imaging.edges import edges
from nextview.turntable.gallery import Gallery
from nextview.turntable.ranking import Ranking
from nextview.turntable.references import Comparison, References

_PLAIN = 0.7
_AROUND = np.ones((3, 3), np.uint8)


def cues(
    gallery: Gallery, ranking: Ranking, comparison: Comparison, references: References
) -> dict[str, float]:
    """Each is scaled to vary about evenly."""
    manifold = gallery.manifolds[ranking.face]
    misfits = [
        math.log(each + 0.1) for each in manifold.misfit(ranking.point, ranking.node).tolist()
    ]
    return {
        # The user's own features have one channel, which then stands for all three.
        "misfit of outline": misfits[0],
        "misfit of pattern": misfits[min(1, len(misfits) - 1)],
        "misfit of color": misfits[-1],
        "gap": math.sqrt(references.gaps[0]),
        "residual": math.log(comparison.glance(references).usual + 2),
        **_agreement(comparison, references),
    }


def _agreement(comparison: Comparison, references: References) -> dict[str, float]:
    frame, likeness = comparison.frame, comparison.likeness(references.photos[0])
    laid, patches = likeness.patch, [likeness.patch]
    fine = alone = edges(frame.half, [laid.half], frame.gain)
    if alone.whole < _PLAIN:  # What the nearest hides, one from the other side may show.
        patches += [comparison.likeness(p).patch for p in references.photos[1:3]]
        fine = edges(frame.half, [each.half for each in patches], frame.gain)
    coarse = edges(frame.quarter, [each.quarter for each in patches], frame.gain)
    unshared = cv2.sumElems(cv2.erode(cv2.absdiff(frame.solid, laid.solid), _AROUND, iterations=2))
    gains = likeness.light.gains.tolist()
    return {
        "nearest edges": math.log(1.01 - alone.whole),
        "fine edges": math.log(1.01 - fine.whole),
        "typical fine edges": math.log(1.01 - fine.typical),
        "contrary fine edges": math.sqrt(fine.contrary),
        "fine texture": fine.texture,
        "contrast": coarse.contrast,
        "softness": coarse.contrast - fine.contrast,
        "coarse edges": math.log(1.01 - coarse.whole),
        "typical coarse edges": math.log(1.01 - coarse.typical),
        "coarse texture": coarse.texture,
        "outline": math.log(unshared[0] / (cv2.sumElems(frame.solid)[0] + 1) + 0.001),
        "stretch": math.sqrt(abs(frame.extent.stretch - laid.extent.stretch)),
        "hues": math.log(likeness.light.unevenness + 0.002),
        "tint": math.log(max(gains) - min(gains) + 0.05),
    }
