"""One part of one frame beside the enrolled meshes: those aligned with it, and how well they do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.checking.align import Target
from nextview.checking.cascade import Aligned, proposed, refined
from nextview.checking.judge import judged
from nextview.checking.paint import color_evidence
from nextview.features.surface import Reading
from nextview.geometry.placing import Placing, degrees_between
from nextview.matching.proposals import Proposals, TemplateIndex
from nextview.matching.solid import Solid
from nextview.render.shape import Shape

_SAME_POSE, _HELD, _MOST_BY_COLOR = 14.0, 2.0, 3.0
_CLOSE_NATS, _MOST_SPINS, _MOST_SPUN = 7.0, 25, 3
_LEAD_WORTH, _FULL_LEAD = 0.4, 8.0
_HOPELESS = 1.8
"""A pose is not followed up if its coarse cost is this many times the best one's."""


class Fit(NamedTuple):
    solid: int
    placing: Placing
    score: float
    """A log-likelihood among the fits of one frame."""
    agrees: float
    """The nats for this shape over any that would look different."""
    differs: NDArray[np.float32]
    color: float
    """The nats for a textured mesh's colors over any others."""


class Fitted:
    """A part of a frame, and the meshes that have been fitted to it. This one fits no more."""

    ceiling = np.inf
    """The most that the frame can say for any mesh, if there may be no part there at all."""

    def __init__(
        self,
        solids: Sequence[Solid],
        reading: Reading,
        fits: Iterable[Fit],
        covariance_of: Callable[[Shape, Placing], NDArray[np.float64]],
    ) -> None:
        self.solids, self.reading, self.fits = solids, reading, list(fits)
        self._covariance_of = covariance_of
        self._covariances: dict[int, NDArray[np.float64]] = {}

    @cached_property
    def best(self) -> Fit:
        return max(self.fits, key=lambda fit: fit.score)

    def fits_of(self, solid: int) -> list[Fit]:
        """The best first."""
        return sorted((fit for fit in self.fits if fit.solid == solid), key=lambda fit: -fit.score)

    def search(self, solids: Iterable[int]) -> None:
        """Make sure that each of these has been tried at its likeliest poses."""

    def try_poses(self, poses: Iterable[tuple[int, NDArray[np.float64]]]) -> None:
        """Align each mesh from its rotation, laid over the part."""

    def try_placing(self, solid: int, placing: Placing) -> None:
        """Unless a rotation near it has been tried."""

    def hold(self, solid: int, placing: Placing) -> None:
        """Add a fit that keeps this rotation as far as the frame leaves it open."""

    def familiarity(self, fit: Fit, lead: float) -> float:
        """The nats over a stranger, which fits several meshes about as well and so has no lead."""
        by_lead = _LEAD_WORTH * (min(lead, _FULL_LEAD) - _FULL_LEAD / 2)
        return min(fit.agrees + min(fit.color, _MOST_BY_COLOR) + by_lead, self.ceiling)

    def covariance(self, fit: Fit) -> NDArray[np.float64]:
        """6×6, of a turn, a shift and the log scale, were every place's error its own."""
        if id(fit) not in self._covariances:
            shape = self.solids[fit.solid].shape
            self._covariances[id(fit)] = self._covariance_of(shape, fit.placing)
        return self._covariances[id(fit)]


class MeshLook(Fitted):
    """Fits are only ever added, so what was asked once is not worked out again."""

    def __init__(self, solids: Sequence[Solid], index: TemplateIndex, reading: Reading) -> None:
        self.target = Target.of(reading)
        super().__init__(solids, reading, [], self.target.covariance)
        self._proposals = Proposals(index, self.target.levels[1][0])
        self._tried: dict[int, list[NDArray[np.float64]]] = {}
        self._searched: set[int] = set()
        self._add(proposed(self._proposals, self._symmetries))
        self._spin_rivals()
        self._least_cost = self._coarsely(self.best.solid, self.best.placing, steps=2).cost

    def search(self, solids: Iterable[int]) -> None:
        for solid in set(solids) - self._searched - {fit.solid for fit in self.fits}:
            self._searched.add(solid)
            self._add(proposed(self._proposals, self._symmetries, [solid]), most=2)

    def try_poses(self, poses: Iterable[tuple[int, NDArray[np.float64]]]) -> None:
        for solid, rotation in poses:
            self.try_placing(solid, self._proposals.at(solid, rotation))

    def try_placing(self, solid: int, placing: Placing) -> None:
        tried = self._tried.setdefault(solid, [])
        copies = placing.rotation @ self._symmetries(solid)
        if all(degrees_between(copies, each).min() > _SAME_POSE for each in tried):
            tried.append(placing.rotation)
            start = self._coarsely(solid, placing, steps=6)
            if start.cost < _HOPELESS * self._least_cost:
                self._add([start], most=1)

    def hold(self, solid: int, placing: Placing) -> None:
        shape, copies = self.solids[solid].shape, placing.rotation @ self._symmetries(solid)
        if all(
            degrees_between(copies, f.placing.rotation).min() > _HELD for f in self.fits_of(solid)
        ):
            placing = self.target.align(shape, placing, 1, 2)[0]
            self._judge([Aligned(solid, *self.target.align(shape, placing, 0, 2))])

    def _spin_rivals(self) -> None:
        """A marked part fits about as well wherever its plain twin would, so try all those ways."""
        ranked = sorted(self.fits, key=lambda fit: -fit.score)
        close = {f.solid: f for f in reversed(ranked) if f.score > ranked[0].score - _CLOSE_NATS}
        plain = max(close.values(), key=lambda fit: len(self._symmetries(fit.solid)))
        symmetries, seen = self._symmetries(plain.solid), plain.placing.rotation
        turns = seen @ symmetries[:: 1 + len(symmetries) // _MOST_SPINS] @ seen.T
        marked = [f for f in close.values() if len(self._symmetries(f.solid)) < len(symmetries)]
        for fit in sorted(marked, key=lambda fit: -fit.score)[:_MOST_SPUN]:
            shape = self.solids[fit.solid].shape
            starts = (fit.placing._replace(rotation=each) for each in turns @ fit.placing.rotation)
            spun = [Aligned(fit.solid, *self.target.align(shape, start, 1, 1)) for start in starts]
            self._add(sorted(spun, key=lambda each: each.cost)[:4], most=3)

    def _coarsely(self, solid: int, start: Placing, steps: int) -> Aligned:
        return Aligned(solid, *self.target.align(self.solids[solid].shape, start, -1, steps))

    def _add(self, starts: list[Aligned], **limits: int) -> None:
        found = refined(
            self.target, starts, lambda solid: self.solids[solid].shape, self._symmetries, **limits
        )
        self._judge([each for each in found if not self._has(each)])

    def _judge(self, found: Sequence[Aligned]) -> None:
        fits = [(self.solids[each.shape].shape, each.placing, each.cost) for each in found]
        judgments = judged(self.reading, fits) if fits else []
        for each, fit, (score, agrees, differs) in zip(found, fits, judgments, strict=True):
            color = color_evidence(self.reading, *fit[:2]) if fit[0].textured else 0.0
            self.fits.append(Fit(each.shape, each.placing, score + color, agrees, differs, color))
            self._tried.setdefault(each.shape, []).append(each.placing.rotation)

    def _has(self, new: Aligned) -> bool:
        copies = new.placing.rotation @ self._symmetries(new.shape)
        own = (fit for fit in self.fits if fit.solid == new.shape)
        return any(
            degrees_between(copies, fit.placing.rotation).min() < _SAME_POSE / 2 for fit in own
        )

    def _symmetries(self, solid: int) -> NDArray[np.float64]:
        return self.solids[solid].symmetries
