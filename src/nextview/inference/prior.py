"""What is believed before the first frame (Borotschnig et al. 2000, equation 1)."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from nextview.errors import OptionError, choices
from nextview.inference.belief import Belief
from nextview.inference.evidence import EnrolledFace, aids_among, owners_of

ENROLLED_LOG_ODDS = math.log(9)
"""One object in ten is taken to be a stranger."""
_UNNAMED_SHARE = 0.05
_MOST_FAVORED = 16


class Prior:
    """Each face's chance. Poses are all equally likely."""

    def __init__(
        self, faces: Sequence[EnrolledFace], weights: Mapping[str, float] | None = None
    ) -> None:
        self.labels, self.owners = owners_of(faces)
        by_object = self._object_chances(weights)
        self.chances = by_object[self.owners] * [face.prior for face in faces]
        self._aids = set(aids_among(faces).values())
        """They weigh their objects' other faces, and are no hypotheses themselves."""
        self.chances[list(self._aids)] = 0
        order = np.argsort(-self.chances, kind="stable")[:_MOST_FAVORED].tolist()
        self.likeliest = order[0]
        self.favored = [
            face
            for face in order
            if by_object[self.owners[face]] > 2 / len(self.labels) and face not in self._aids
        ]
        """Faces too likely to be lumped with the rest."""
        self.even: Prior = self
        """Rules out the same objects, and favors none."""
        if np.ptp(by_object[by_object > 0]) > 1e-12:
            self.even = Prior(faces, {self.labels[o]: 0 for o in np.flatnonzero(by_object == 0)})

    @cached_property
    def faces_of(self) -> list[list[int]]:
        """Each object's faces."""
        faces: list[list[int]] = [[] for _ in self.labels]
        for face, owner in enumerate(self.owners.tolist()):
            if face not in self._aids:
                faces[owner].append(face)
        return faces

    def applied(self, belief: Belief) -> Belief:
        """What a belief that started from `even` would be, had it started from this prior."""
        if self.even is self:
            return belief
        own, even = (np.maximum(each.chances[belief.faces], 1e-300) for each in (self, self.even))
        rest = max(1 - own.sum(), 1e-300) / max(1 - even.sum(), 1e-300)
        weighed = belief.times(np.log(own / even), math.log(rest))
        # The weights are among enrolled objects, and say nothing of strangers.
        return replace(weighed, log_odds=belief.log_odds)

    def belief(
        self, faces: Sequence[int], heights: NDArray[np.float64], known: bool, columns: int
    ) -> Belief:
        listed = np.array(faces, dtype=np.intp)
        chances = self.chances[listed]
        rest = 1 - chances.sum()
        with np.errstate(divide="ignore"):
            each = np.log(chances / (len(heights) * columns))
        log_prob = np.broadcast_to(each[:, None, None], (len(listed), len(heights), columns))
        log_rest = math.log(rest) if rest > 1e-12 else -math.inf
        states = self.labels, listed, self.owners[listed], heights, known
        return Belief(*states, log_prob, log_rest, log_odds=ENROLLED_LOG_ODDS)

    def _object_chances(self, weights: Mapping[str, float] | None) -> NDArray[np.float64]:
        if weights is None:
            return np.full(len(self.labels), 1 / len(self.labels))
        if not isinstance(weights, Mapping):
            raise OptionError(f"prior is {weights!r:.60}. Give a mapping from label to weight.")
        enrolled = set(self.labels)
        for label, weight in weights.items():
            if label not in enrolled:
                raise OptionError(
                    f"The prior names {label!r}, which is not enrolled. "
                    + choices(label, self.labels)
                )
            if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
                raise OptionError(
                    f"The prior of {label!r} is {weight!r}. Give a weight of 0 or more."
                )
        chances = np.array([weights.get(label, 0.0) for label in self.labels], dtype=np.float64)
        # Leaving an object out makes it unlikely; only a weight of 0 rules it out.
        unnamed = np.array([label not in weights for label in self.labels])
        if unnamed.any():
            share = min(_UNNAMED_SHARE / (1 - _UNNAMED_SHARE), unnamed.sum() / max(len(weights), 1))
            chances[unnamed] = (chances.sum() or 1) * share / unnamed.sum()
        if not chances.sum():
            raise OptionError("The prior rules out every object. Give one a weight above 0.")
        return chances / chances.sum()
