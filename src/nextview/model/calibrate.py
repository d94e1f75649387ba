"""Refit a model's confidence and motion noise to labeled runs on the user's own rig."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nextview.errors import SourceError
from nextview.evidence.confidence import Confidence, fitted_offset
from nextview.features.choice import Features
from nextview.imaging.face import Face, is_among
from nextview.imaging.read import Picture
from nextview.imaging.types import Cutout
from nextview.inference.pose import peak
from nextview.meshes.backend import MeshBackend
from nextview.model.blobs import BlobTable
from nextview.model.confidence_fit import (
    already_enrolled,
    check_labels,
    fitted_confidence,
    shown_runs,
)
from nextview.model.intake import FaceBuilder, cut_out_photo, moved_to_table
from nextview.model.motion_fit import Track, motion_noise
from nextview.model.objects import Objects
from nextview.photos.backend import PhotoBackend
from nextview.sources.subject import Subject
from nextview.turntable.backend import TurntableBackend
from nextview.turntable.calibration import Calibration
from nextview.turntable.gallery import Gallery
from nextview.turntable.match import TurntableMatch
from nextview.turntable.ranking import Ranking
from nextview.turntable.shared_views import GalleryViews
from nextview.turntable.trials import fit_temperature, true_margin
from nextview.workers import Work

FEWEST_FRAMES = 12
_USUAL_MISFIT = 0.8
_MOST_WIDENING = 3.0


@dataclass(frozen=True)
class Refit:
    """What `Model.calibrate` found. A mixed model tells of the kind with the most frames."""

    runs: int
    frames: int
    before: Calibration | Confidence
    after: Calibration | Confidence


def calibrated(
    objects: Objects, subjects: Sequence[Subject], background: Picture | None, work: Work
) -> tuple[Objects, list[Face], Refit]:
    """Each kind of object is fitted to its own frames. The gallery's runs are given too."""
    parts = reversed(objects.parts.items())  # Photos that aid a mesh leave it to that.
    kinds = {face.label: name for name, part in parts for face in part.faces}
    by_kind = defaultdict(list)
    for subject in subjects:
        if subject.label not in kinds or subject.mesh:
            raise SourceError(
                f"{subject.origin}: {subject.label} is not photos of an enrolled object. "
                "Enroll it first, or leave it out of the calibration."
            )
        by_kind[kinds[subject.label]].append(subject)
    gallery, confidences, runs, refits = objects.gallery, dict(objects.confidences), [], []
    for kind, own in by_kind.items():
        part = objects.parts[kind]
        if isinstance(part, MeshBackend | PhotoBackend):
            jobs = [(part, subject, background) for subject in own]
            shown = [run for found in work(shown_runs, jobs, "Recognizing") for run in found]
            _check_enough(own[0], frames := sum(len(run.standings) for run in shown))
            before, confidences[kind] = confidences.get(kind), fitted_confidence(shown)
            refits.append(Refit(len(shown), frames, before or Confidence(), confidences[kind]))
        elif gallery:
            runs = _take_in_runs(own, gallery, background, work)
            gallery, outcome = _checked_refit(gallery, runs)
            refits.append(outcome)
    run_count, frames = np.sum([(each.runs, each.frames) for each in refits], axis=0).tolist()
    outcome = replace(max(refits, key=lambda each: each.frames), runs=run_count, frames=frames)
    return replace(objects, gallery=gallery, confidences=confidences), runs, outcome


def _take_in_runs(
    subjects: Sequence[Subject], gallery: Gallery, background: Picture | None, work: Work
) -> list[Face]:
    """Each recorded run, or each face of an ordinary photo set, as a `Face` of rig views."""
    table, jobs = BlobTable(), [(subject, background, gallery.features) for subject in subjects]
    runs = [
        run for found in work(_runs_of, jobs, "Cutting out") for run in moved_to_table(found, table)
    ]
    for run in runs:
        for name, crop, box in zip(run.photo_names, run.crops, run.boxes.tolist(), strict=True):
            if is_among(Cutout(crop, tuple(box[:4]), tuple(box[4:])), gallery.faces):
                raise already_enrolled(name)
    _check_enough(subjects[0], sum(len(run.views) for run in runs))
    return runs


def _check_enough(subject: Subject, frames: int) -> None:
    if frames < FEWEST_FRAMES:
        raise SourceError(
            f"{subject.origin}: {frames} frames show an object, too few to calibrate on. "
            f"Record at least {FEWEST_FRAMES}."
        )


def _checked_refit(gallery: Gallery, runs: Sequence[Face]) -> tuple[Gallery, Refit]:
    """With the motion noise too, if the runs make sense."""
    calibrated, rankings, margins = _refit(gallery, runs)
    check_labels(runs[0].photo_names[0], [margin < 0 for margin in margins])
    backend = TurntableBackend(calibrated)
    tracks = [_track(backend, *each) for each in zip(runs, rankings, strict=True)]
    after = replace(calibrated.calibration, motion_noise=motion_noise(tracks))
    return gallery.calibrated(after), Refit(len(runs), len(margins), gallery.calibration, after)


def recalibrated(objects: Objects, runs: Sequence[Face], motion: Sequence[float] | None) -> Objects:
    """For a new eigenspace. The runs were checked when they came, and the rig moves as it did."""
    if (gallery := objects.gallery) is None:  # Format 1 calibrated its meshes in the gallery.
        return replace(objects, confidences={"meshes": Confidence(motion_noise=motion)})
    labels = {face.label for face in gallery.faces}
    if runs := [run for run in runs if run.label in labels]:
        gallery = _refit(gallery, runs)[0]
    calibration = replace(gallery.calibration, motion_noise=motion)
    return replace(objects, gallery=gallery.calibrated(calibration))


def _refit(
    gallery: Gallery, runs: Sequence[Face]
) -> tuple[Gallery, list[list[Ranking]], list[float]]:
    """Calibrated for the rig that took `runs`; and each frame's true match, and its margin."""
    base = gallery.enrolled_calibration
    plain = gallery.calibrated(base)
    points = [[plain.point_of(crop) for crop in run.crops] for run in runs]
    misfits = [
        plain.manifolds[own.face].misfit(own.point, own.node).tolist()
        for run in _own_rankings(plain, runs, points)
        for own in run
    ]
    noise = base.noise * np.clip(np.median(misfits, axis=0) / _USUAL_MISFIT, 1, _MOST_WIDENING)
    widened = plain.calibrated(replace(base, noise=noise.tolist()))
    rankings = _own_rankings(widened, runs, points)
    margins = [
        true_margin(widened, own.point, own.face, own.node, own.best)
        for run in rankings
        for own in run
    ]
    after = replace(
        widened.calibration,
        temperature=fit_temperature(margins, base.temperature),
        familiarity=_familiarity(widened, runs),
    )
    return gallery.calibrated(after), rankings, margins


def _familiarity(gallery: Gallery, runs: Sequence[Face]) -> float:
    """Each frame is shown as it is, and as a stranger: with its object and the like held out."""
    views, own, strange = GalleryViews(gallery), [], []
    for run in runs:
        for crop, box in zip(run.crops, run.boxes.tolist(), strict=True):
            match = TurntableMatch(views, Cutout(crop, tuple(box[:4]), tuple(box[4:])))
            faces = [face for face in match.ranking.tops if gallery.faces[face].label == run.label]
            alike = {*faces, *(each for face in faces for each in gallery.near_duplicates.of(face))}
            if match.ranking.face in alike:
                own.append(match.odds.known)
            if others := [face for face in match.ranking.faces if face not in alike]:
                strange.append(TurntableMatch(views, match.cutout, faces=others).odds.known)
    return fitted_offset(own, strange)


def _runs_of(subject: Subject, background: Picture | None, features: Features) -> list[Face]:
    builders: dict[tuple[str | None, str | None], FaceBuilder] = defaultdict(FaceBuilder)
    for photo in subject.photos():
        # A real run has blocked frames, which say nothing about the object or the rig.
        if cutout := cut_out_photo(photo, background, features):
            builders[photo.run, photo.face].add(photo, cutout)
    return [builder.face(subject.label, run, 1.0) for (run, _), builder in builders.items()]


def _own_rankings(
    gallery: Gallery, runs: Sequence[Face], points: Sequence[Sequence[np.ndarray]]
) -> list[list[Ranking]]:
    """Each frame's match to the faces of its true object."""
    own: dict[str, list[int]] = defaultdict(list)
    for index, face in enumerate(gallery.faces):
        own[face.label].append(index)
    return [
        [Ranking(gallery, point, own[run.label]) for point in frames]
        for run, frames in zip(runs, points, strict=True)
    ]


def _track(appearance: TurntableBackend, run: Face, rankings: Sequence[Ranking]) -> Track:
    lattice = appearance.lattice
    seen = [
        (peak(m.scores(m.face).reshape(lattice.shape).max(axis=0))[0], lattice.nodes[1][m.node])
        for m in rankings
    ]
    return Track(run.photo_names[0], run.views, seen, appearance.symmetry(rankings[0].face))
