"""How the papers choose views, and when they stop."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.view import View
from nextview.inference.belief import Belief, Hypotheses
from nextview.inference.decision import Situation, Status, Verdict
from nextview.papers.gaussians import ViewGaussians

HYPOTHESES = 10
STOP_ENTROPY = 0.2
STOP_SCORE = 0.001


def table_scores(
    appearance: ViewGaussians, belief: Belief, views: Sequence[View], hypotheses: int
) -> NDArray[np.float64]:
    """The entropy that each view is expected to remove (Borotschnig et al. 2000, equation 10).

    Only the likeliest `hypotheses` pairs of object and pose count (equation 13).
    """
    prob = belief.prob.ravel()
    count = min(hypotheses * appearance.columns_per_view, len(prob))
    states = np.argpartition(-prob, count - 1)[:count]
    states = states[prob[states] > 1e-12]
    row, height, column = np.unravel_index(states, belief.prob.shape)
    place = belief.azimuths[column], belief.heights[height]
    leading = Hypotheses(belief.faces[row], belief.owners[row], *place, prob[states])
    nodes = appearance.lattice.nearest(*belief.sights(leading, views)[1:])

    objects = np.bincount(belief.owners, belief.face_mass, len(belief.labels))
    scores = np.zeros(len(views))
    for face in np.unique(leading.face).tolist():
        fused = objects * appearance.table(face, belief.elevation_known) + 1e-300  # Equation 5.
        fused /= fused.sum(axis=2, keepdims=True)
        # Equation 11 for each enrolled view: the look-up table of equation 12.
        loss = belief.entropy() + (fused * np.log(fused)).sum(axis=2).mean(axis=1)
        own = leading.face == face
        scores += loss[appearance.view_of(face, nodes[:, own])] @ leading.mass[own]
    return scores


def at_low_entropy(
    now: Situation, entropy: float, score: float, best_score: Callable[[], float]
) -> Verdict:
    """Stop when the entropy or the best score is low (Borotschnig et al. 2000, section 5.3)."""
    if now.belief.entropy() < entropy:
        return Verdict(Status.IDENTIFIED, f"The entropy is under {entropy:g}.")
    if not now.moves_left:
        return Verdict(Status.AMBIGUOUS, "No view is left to take, and the entropy is high.")
    if score and now.can_plan and best_score() < score:
        return Verdict(Status.AMBIGUOUS, "No reachable view is expected to lower the entropy.")
    return Verdict(Status.UNDECIDED, "Another view is needed.")


def after_all_views(now: Situation) -> Verdict:
    """Deinzer et al. 2001 fuse a fixed number of images, then name the likeliest class."""
    if now.moves_left:
        return Verdict(Status.UNDECIDED, "Another view is needed.")
    return Verdict(Status.IDENTIFIED, "It is the likeliest after all views, whatever the risk.")


def learned_views(appearance: ViewGaussians, belief: Belief, visited: Sequence[View]) -> list[View]:
    """Borotschnig's moves: whole steps between the learned poses, counted from the first view."""
    enrolled = appearance.views[belief.faces[belief.ranking[0][0]]]
    start = visited[0].azimuth - enrolled[0, 0] if visited else 0
    if visited and (visited[-1].elevation is None or appearance.lattice.rows == 1):
        return [View(start + a, visited[-1].elevation) for a in np.unique(enrolled[:, 0])]
    return [View(start + a, None if np.isnan(e) else e) for a, e in enrolled]


def random_views(
    appearance: ViewGaussians, visited: Sequence[View], rng: np.random.Generator
) -> list[View]:
    """Deinzer's moves: drawn from the continuous space between the enrolled elevations."""
    lattice = appearance.lattice
    places = rng.uniform((0, lattice.lowest), (360, lattice.highest), (8, 2))
    if lattice.rows == 1 or (visited and visited[-1].elevation is None):
        return [View(a, visited[-1].elevation if visited else None) for a, _ in places]
    return [View(*place) for place in places]
