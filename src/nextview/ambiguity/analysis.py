"""From a model to the findings of its report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from numbers import Real
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from nextview.ambiguity.cameras import place_cameras
from nextview.ambiguity.confusions import Rivals, find_confusions, rivals_by_face
from nextview.ambiguity.facts import (
    CameraPlan,
    Family,
    Layout,
    ObjectFacts,
    Pair,
    Part,
    Prediction,
    Side,
)
from nextview.ambiguity.gaps import gap_of
from nextview.ambiguity.pairs import difference_of, pairs_of
from nextview.ambiguity.survey import AZIMUTHS, Survey
from nextview.ambiguity.views import play
from nextview.errors import ModelError, OptionError
from nextview.geometry.view import View
from nextview.model import Model
from nextview.model.objects import Objects
from nextview.turntable.backend import TurntableBackend
from nextview.turntable.gallery import Gallery
from nextview.turntable.trials import fit_gallery
from nextview.workers import Work

FAMILY_SHARE = 0.25
"""A pair that looks alike from this share of all views belongs to one family."""
_MOST_ELEVATIONS = 10


def predict(
    model: Model,
    *,
    risk: float = 0.01,
    elevations: Sequence[float] | None = None,
    progress: bool = True,
) -> Prediction:
    """The findings of `nextview.analyze`, without the page."""
    appearance = _appearance_of(model)
    gallery = appearance.gallery
    if not (isinstance(risk, Real) and 0 < float(risk) < 0.5):
        raise OptionError(f"risk is {risk!r:.80}. Give a share between 0 and 0.5, such as 0.01.")
    survey, work = Survey(appearance, risk, _checked(elevations, gallery)), Work(progress)
    sides = [Side(face.label, face.name, index) for index, face in enumerate(gallery.faces)]
    symmetries = list(
        work(appearance.symmetry, [(side.index,) for side in sides], "Finding symmetry")
    )
    confusions, unexamined = find_confusions(survey, work)
    priors = np.array([face.prior for face in gallery.faces])
    weights = priors / np.bincount(gallery.owners, priors)[gallery.owners]
    pairs, rivals = pairs_of(survey, sides, weights, confusions), rivals_by_face(survey, confusions)

    by_size = {frozenset(each[:2]) for each in confusions if difference_of(survey, each) == "size"}
    objects = [
        _object(survey, *each, by_size) for each in zip(sides, symmetries, rivals, strict=True)
    ]
    parts = _parts(model, pairs, objects, weights)

    alike = {label for p in pairs if p.alike_share >= FAMILY_SHARE for label in p.labels}
    unsettled = {label for p in pairs if p.difference in ("none", "faint") for label in p.labels}
    gaps = filter(None, (gap_of(survey, s, s.label in alike, s.label in unsettled) for s in sides))
    marks = any(survey.are_near_duplicates(*each[:2]) and not each.doubtful for each in confusions)
    # In a frame, a detail of a mesh tells far less than it does between two renders.
    marks |= any(
        p.best_view
        and p.alike_share >= FAMILY_SHARE
        and gallery.faces[p.first.index].kind != "photos"
        for p in pairs
    )
    return Prediction(
        risk=float(risk),
        needed_evidence=survey.needed,
        azimuths=tuple(AZIMUTHS.tolist()),
        elevations=tuple(survey.elevations),
        expected_views=_mean_views(parts),
        parts=parts,
        objects=tuple(objects),
        families=_families(parts, pairs),
        pairs=pairs,
        gaps=tuple(sorted(gaps, key=lambda gap: (not gap.hides_detail, -gap.uncertainty))),
        cameras=_camera_plan(survey, sides, rivals, weights, marks),
        unexamined_pairs=unexamined,
    )


def _appearance_of(model: Model) -> TurntableBackend:
    if not isinstance(model, Model):
        raise OptionError(f"model is {model!r:.80}. Give what nextview.enroll or load returns.")
    if not isinstance(objects := model.objects, Objects):
        raise ModelError(
            "This model was enrolled with a preset, which has no closer look to predict from. "
            "Enroll the same objects without the preset to get a report."
        )
    if isinstance(model.appearance, TurntableBackend):
        return model.appearance
    if not (faces := [face for face in model.faces if face.kind != "unordered"]):
        raise ModelError("No object in this model has angles, so there are no views to compare.")
    # Plain renders stand in for the meshes: aligning them all with each other would take hours.
    return TurntableBackend(fit_gallery(faces, objects.features, Work()))


def _checked(elevations: Sequence[float] | None, gallery: Gallery) -> list[float] | None:
    if elevations is None:
        return None
    heights = [View(0, each).elevation for each in elevations] if np.iterable(elevations) else []
    if not 0 < len(heights) <= _MOST_ELEVATIONS or None in heights:
        raise OptionError(
            f"elevations is {elevations!r:.80}. Give a list of 1 to {_MOST_ELEVATIONS} angles."
        )
    if all(np.isnan(face.views[:, 1]).all() for face in gallery.faces):
        raise OptionError("This model's photos have no elevation. Leave the elevations out.")
    low, high = gallery.lattice.lowest, gallery.lattice.highest
    known = [height for height in heights if height is not None]
    if outside := [height for height in known if not low - 1 <= height <= high + 1]:
        enrolled = f"{low:g}°" if low == high else f"{low:g}° to {high:g}°"
        raise OptionError(
            f"Elevation {outside[0]:g}° was not enrolled. Give {enrolled}, or enroll views there."
        )
    return known


def _object(
    survey: Survey, side: Side, symmetry: int, rivals: Rivals, by_size: set[frozenset[int]]
) -> ObjectFacts:
    sized = np.array([frozenset((side.index, rival)) in by_size for rival in rivals.faces.tolist()])
    views, share = play(rivals, survey.needed, survey.places, sized)
    others = len(np.unique(survey.gallery.owners[rivals.faces])) - 1
    return ObjectFacts(side, symmetry, round(views, 2), round(share, 3), others)


def _parts(
    model: Model,
    pairs: Sequence[Pair],
    objects: Sequence[ObjectFacts],
    weights: NDArray[np.float64],
) -> tuple[Part, ...]:
    alike: dict[str, list[str]] = defaultdict(list)
    for first, second in (pair.labels for pair in pairs):
        alike[first].append(second)
        alike[second].append(first)
    sums: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
    for each, weight in zip(objects, weights, strict=True):
        sums[each.side.label] += weight * np.array([each.expected_views, each.identified_share])
    figures = {label: both.round(3).tolist() for label, both in sums.items()}
    kinds = {face.label: face.kind for face in reversed(model.faces)}
    return tuple(
        Part(label, kinds[label], tuple(alike[label]), *figures.get(label, (None, None)))
        for label in model.labels
    )


def _mean_views(parts: Iterable[Part]) -> float:
    return round(fmean(part.expected_views for part in parts if part.expected_views), 2)


def _camera_plan(
    survey: Survey,
    sides: Sequence[Side],
    rivals: Sequence[Rivals],
    weights: NDArray[np.float64],
    marks: bool,
) -> CameraPlan:
    placements = place_cameras(rivals, survey.needed, survey.places, second_looks=marks)
    *fewer, best = (
        Layout(
            tuple(map(survey.view, each.cameras)),
            round(float(np.average(each.identified, weights=weights)), 6),
        )
        for each in placements
    )
    couples = ((sides[a], sides[b]) for a, b in sorted(placements[-1].unresolved, reverse=True))
    unresolved = {frozenset((a.label, b.label)): (a, b) for a, b in couples}
    return CameraPlan(
        best.cameras,
        best.identified_share,
        tuple(fewer),
        tuple(reversed(unresolved.values())),
        marks,
    )


def _families(parts: Sequence[Part], pairs: Sequence[Pair]) -> tuple[Family, ...]:
    """In the order of their hardest pairs."""
    import networkx

    graph = networkx.Graph(pair.labels for pair in pairs if pair.alike_share >= FAMILY_SHARE)
    groups = ([p for p in parts if p.label in g] for g in networkx.connected_components(graph))
    return tuple(Family(tuple(p.label for p in group), _mean_views(group)) for group in groups)
