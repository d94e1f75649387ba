"""Which faces can be mistaken for which, and how they must be turned for that."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.ambiguity.survey import AZIMUTHS, STEP, Survey, least_margins, margins_between
from nextview.geometry.angles import turn as turn_between
from nextview.turntable.shortlist import ALIKE
from nextview.workers import Work

MOST_PAIRS = 20_000
"""Shared equally among the faces, each of which is compared with its nearest."""
MOST_CLOSER_LOOKS = 80_000
"""Each warps a photo or two, which is most of the work."""
_PROBES = 12
_MOST_TURNS, _TURNS_APART = 8, 25.0
_SURE = 2.0
"""A margin that would give this many times the needed nats is enough, whatever is discounted."""
_COARSE_SLACK = 0.15
"""What half a step of misalignment can add to a margin."""
_CREDIBLE = 4.5
"""Nats at the best view. One object photographed twice can differ by less over a whole side."""


class Confusion(NamedTuple):
    first: int
    second: int
    turn: float
    """From an azimuth of the first face to the matching one of the second."""
    evidence: NDArray[np.float64]
    """(rows, columns) of nats, over the first's views."""
    doubtful: bool
    """What evidence there is may be an accident of the photos, so nothing is promised on it."""


class Rivals(NamedTuple):
    """Everything that one face can be mistaken for: each rival face at each likely turn."""

    faces: NDArray[np.intp]
    """The face's own index stands for an object that was never enrolled."""
    odds: NDArray[np.float64]
    """(rivals,): before any view, against the face itself."""
    evidence: NDArray[np.float64]
    """(rivals, rows, columns), over the face's own views."""


class _Suspect(NamedTuple):
    first: int
    second: int
    turns: list[float]
    distance: float
    closer_looks: int


def find_confusions(survey: Survey, work: Work) -> tuple[list[Confusion], int]:
    """The confusions, and a lower bound on the pairs of objects left unexamined."""
    faces = range(len(survey.gallery.faces))
    quota = max(3, MOST_PAIRS // len(faces))
    listed = list(work(_shortlisted, [(survey, face) for face in faces], "Shortlisting"))
    jobs = [(survey, face, listed, 2 * quota) for face in faces]
    found = list(work(_neighbors, jobs, "Finding look-alikes"))
    near, far = (
        {(min(a, b), max(a, b)) for a in faces for b in found[a][part]}
        for part in (slice(quota), slice(quota, None))
    )
    aligned = work(_aligned, [(survey, *pair) for pair in sorted(near)], "Aligning")
    suspects = [each for each in aligned if each.turns]
    chosen = _affordable(suspects)
    examined = work(_examined, [(survey, each) for each in chosen], "Comparing photos")
    confusions = [confusion for some in examined for confusion in some]
    skipped = {*(far - near), *(each[:2] for each in suspects)} - {each[:2] for each in chosen}
    return confusions, len({frozenset(survey.gallery.owners[[a, b]]) for a, b in skipped})


def rivals_by_face(survey: Survey, confusions: Sequence[Confusion]) -> list[Rivals]:
    gallery = survey.gallery
    listed = [[(face, 1.0, survey.familiarity(face))] for face in range(len(gallery.faces))]
    for first, second, turn, evidence, doubtful in confusions:
        credited = evidence * (not doubtful)
        for own, rival, start in ((first, second, 0.0), (second, first, turn)):
            # A face that repeats could be taken for its rival at each of the repeats.
            copies = survey.appearance.symmetry(own) or 12
            odds = gallery.faces[rival].prior / gallery.faces[own].prior / copies
            for angle in start + np.arange(copies) * 360 / copies:
                listed[own].append((rival, odds, np.roll(credited, round(angle / STEP), axis=1)))
    return [Rivals(*map(np.array, zip(*rows, strict=True))) for rows in listed]


def _limit(survey: Survey) -> float:
    return _SURE * survey.needed * survey.gallery.calibration.temperature


def _shortlisted(survey: Survey, face: int) -> set[int]:
    """The faces that the recognizer would consider on seeing some of this one's photos."""
    points = survey.gallery.embeddings[face].points
    probes = np.linspace(0, len(points) - 1, _PROBES * len(survey.nodes), dtype=int)
    return {
        other for point in points[np.unique(probes)] for other in survey.gallery.shortlist(point)
    }


def _neighbors(survey: Survey, face: int, listed: Sequence[set[int]], enough: int) -> list[int]:
    """The faces of other objects that come near this one at some view, nearest first."""
    owners, own = survey.gallery.owners, survey.sighting(face)
    distances: dict[int, float] = {}
    queue, met = sorted(listed[face] - {face}), listed[face] | {face}
    for other in queue:
        margins = least_margins(survey.gallery, own, survey.sighting(other))
        if margins.min() >= _limit(survey) + _COARSE_SLACK:
            continue
        if owners[other] != owners[face]:
            distances[other] = float(margins.mean())
        # A large family does not fit on one shortlist, but its members list each other.
        if len(met) < len(listed[face]) + enough:
            queue += sorted(listed[other] - met)
            met |= listed[other]
    return sorted(distances, key=distances.__getitem__)


def _aligned(survey: Survey, first: int, second: int) -> _Suspect:
    """The turns of the second face at which some view may fail to tell it from the first."""
    lattice = survey.gallery.lattice
    around = survey.sighting_at(second, survey.nodes_at(lattice.azimuths))
    matching = (survey.nodes[0, :, None] + np.arange(lattice.columns)) % lattice.columns
    margins = margins_between(survey.gallery, survey.sighting(first), around)
    by_turn = margins[:, np.arange(len(AZIMUTHS))[:, None], matching].reshape(-1, lattice.columns)
    distance = by_turn.mean(axis=0)

    repeats = math.lcm(survey.appearance.symmetry(first), survey.appearance.symmetry(second))
    open_ = by_turn.min(axis=0) < _limit(survey)
    columns: list[int] = []
    while open_.any() and len(columns) < _MOST_TURNS:
        columns.append(int(np.where(open_, distance, np.inf).argmin()))
        # Turns that a symmetry makes equal are one turn; for a round face, all are.
        apart = turn_between(0, repeats * (lattice.azimuths - lattice.azimuths[columns[-1]]))
        open_ &= np.abs(apart) > _TURNS_APART * repeats
    looks = int((by_turn[:, columns] < ALIKE).sum())
    return _Suspect(first, second, lattice.azimuths[columns].tolist(), float(distance.min()), looks)


def _affordable(suspects: Sequence[_Suspect]) -> list[_Suspect]:
    """Every face's nearest rival comes before any face's second."""
    seen: Counter[int] = Counter()
    ranked = []
    for suspect in sorted(suspects, key=lambda each: each.distance):
        ranked.append((min(seen[suspect.first], seen[suspect.second]), suspect))
        seen.update(suspect[:2])
    chosen, left = [], MOST_CLOSER_LOOKS
    for _, suspect in sorted(ranked, key=lambda each: each[0]):
        if suspect.closer_looks <= left:
            left -= suspect.closer_looks
            chosen.append(suspect)
    return sorted(chosen)


def _examined(survey: Survey, suspect: _Suspect) -> list[Confusion]:
    first, second = suspect[:2]
    by_marks, found = survey.are_near_duplicates(first, second), []
    for turn in suspect.turns:
        evidence = survey.evidence(first, second, turn)
        doubtful = bool(by_marks and evidence.max() < _CREDIBLE)
        if doubtful or evidence.min() < survey.needed:
            found.append(Confusion(first, second, turn, evidence, doubtful))
    return found
