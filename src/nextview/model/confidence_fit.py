"""The confidence of meshes and unordered photos, fitted to labeled frames from the user's rig."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from nextview.errors import SourceError
from nextview.evidence.confidence import Confidence
from nextview.evidence.match import Standings
from nextview.features.choice import DEFAULT, features_for
from nextview.imaging.read import Picture
from nextview.inference.pose import peak
from nextview.meshes.backend import MeshBackend
from nextview.meshes.observation import MeshObservation
from nextview.meshes.ruler import Apparent, Ruler
from nextview.model.intake import frame_of, is_enrolled
from nextview.model.motion_fit import Track, motion_noise
from nextview.photos.backend import PhotoBackend, PhotoObservation
from nextview.sources.subject import Subject


class ShownRun(NamedTuple):
    truth: int
    standings: list[Standings]
    track: Track
    apparent: list[Apparent]


def shown_runs(
    appearance: MeshBackend | PhotoBackend, subject: Subject, background: Picture | None
) -> list[ShownRun]:
    labels = [face.label for face in appearance.faces]
    faces = [index for index, label in enumerate(labels) if label == subject.label]
    runs, truth = defaultdict(list), list(dict.fromkeys(labels)).index(subject.label)
    for photo in subject.photos():
        frame = frame_of(photo, background)
        if evidence := appearance.evidence(frame, []):
            if is_enrolled(frame, appearance.faces, features_for(DEFAULT)):
                raise already_enrolled(frame.name)
            told = (photo.view.azimuth, photo.view.elevation) if photo.view else (None, None)
            made = cast(MeshObservation | PhotoObservation, evidence.observation)
            apparent = made.shown.apparent(truth) if isinstance(made, MeshObservation) else None
            found = frame.name, told, made.standings, evidence.log_likelihood(faces), apparent
            runs[photo.run, photo.face].append(found)
    shown = []
    for run in runs.values():
        names, views, standings, tables, sizes = zip(*run, strict=True)
        row = int(np.max(tables, axis=(2, 3)).sum(axis=0).argmax())
        heights = appearance.lattice.elevations
        seen = [(peak(t[row].max(axis=0))[0], heights[t[row].max(axis=1).argmax()]) for t in tables]
        track = Track(names[0], np.array(views, float), seen, appearance.symmetry(faces[row]))
        shown.append(ShownRun(truth, list(standings), track, list(filter(None, sizes))))
    return shown


def fitted_confidence(runs: Sequence[ShownRun]) -> Confidence:
    trials = [(run.truth, standings) for run in runs for standings in run.standings]
    # Parts of one shape tie, so only a clear margin for another counts as a mistake.
    behind = [max(s.scores.values()) - s.scores.get(truth, -np.inf) for truth, s in trials]
    check_labels(runs[0].track.name, [nats > 1 for nats in behind])
    noise = motion_noise([run.track for run in runs])
    ruler = Ruler.fit([each for run in runs for each in run.apparent])
    return replace(Confidence.fit(trials), motion_noise=noise, ruler=ruler)


def check_labels(name: str, mistaken: Sequence[bool]) -> None:
    if sum(mistaken) > len(mistaken) / 2:
        raise SourceError(
            f"{name}: {sum(mistaken)} of {len(mistaken)} frames look more like another "
            "object than like their own. Check the labels, or enroll on this rig."
        )


def already_enrolled(name: str) -> SourceError:
    return SourceError(
        f"{name}: this photo is enrolled, so it would make the model too sure. "
        "Calibrate on new photos, such as those that `nextview run --record` saves."
    )
