"""Each paper's moves, planner and stopping rule. A risk, if one is given, replaces the last."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.view import View
from nextview.inference.decision import NO_FRAME, Situation, Status, Verdict
from nextview.inference.planning import Outlook
from nextview.inference.tactics import Tactics
from nextview.papers import rules
from nextview.papers.gaussians import ViewGaussians
from nextview.papers.presets import BOROTSCHNIG


@dataclass(frozen=True)
class PaperTactics(Tactics):
    factored: bool
    random_moves: bool
    hypotheses: int
    stop_entropy: float | None
    stop_score: float

    @property
    def _gaussians(self) -> ViewGaussians:
        assert isinstance(self.run.setup.appearance, ViewGaussians)
        return self.run.setup.appearance

    def usual_views(self, rng: Callable[[], np.random.Generator]) -> list[View]:
        if self._gaussians.preset.name == BOROTSCHNIG:
            return rules.learned_views(self._gaussians, self.run.belief, self.run.views)
        if self.random_moves:
            return rules.random_views(self._gaussians, self.run.views, rng())
        return super().usual_views(rng)

    def verdict(self, now: Situation) -> Verdict:
        if self.rule:
            return self.rule(now)
        if not now.usable_frames:
            return Verdict(Status.UNDECIDED if now.moves_left else Status.AMBIGUOUS, NO_FRAME)
        if not self.stop_entropy:
            return rules.after_all_views(now)

        def best_score() -> float:
            return self.gains(now.outlook(), now.moves_left).max()

        return rules.at_low_entropy(now, self.stop_entropy, self.stop_score, best_score)

    def _unmasked_gains(self, outlook: Outlook) -> NDArray[np.float64]:
        if not self.factored:
            return outlook.scores(0.0)
        return rules.table_scores(self._gaussians, self.run.belief, outlook.views, self.hypotheses)
