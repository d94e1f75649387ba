"""The enrolled objects, as users hold them."""

from __future__ import annotations

import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from nextview.errors import ModelError, OptionError, choices
from nextview.evidence.backend import Seeing
from nextview.features.choice import (
    CUSTOM,
    DEFAULT,
    DINOV2,
    FeatureFunction,
    Features,
    features_for,
)
from nextview.features.fingerprint import fingerprint
from nextview.features.network import require_weights
from nextview.imaging.face import Face
from nextview.imaging.frame import Frame
from nextview.imaging.read import read_background
from nextview.imaging.types import ImageLike
from nextview.inference.evidence import owners_of
from nextview.inference.prior import Prior
from nextview.meshes.backend import MeshBackend
from nextview.meshes.solid import MeshFace
from nextview.model import store
from nextview.model.calibrate import Refit, calibrated, recalibrated
from nextview.model.edits import by_label, joined, photos_of, to_join, without_photos
from nextview.model.intake import is_enrolled, take_in
from nextview.model.objects import Objects, confidences_in, turns_among, unordered_among
from nextview.model.opened import Version
from nextview.model.rebuild import misshapen, rebuilt
from nextview.outputs import MODEL, locked
from nextview.papers.gaussians import ViewGaussians
from nextview.papers.presets import Preset, preset_for
from nextview.photos.teaching import notices_on
from nextview.turntable.calibration import Calibration
from nextview.turntable.gallery import Gallery
from nextview.workers import Work

if TYPE_CHECKING:
    from nextview.sources.discover import Sources
    from nextview.sources.subject import Subject

_log = logging.getLogger("nextview")


class Model:
    """Made by `enroll` or `load`. An edit that fails leaves it as it was."""

    def __init__(self, objects: Objects | ViewGaussians, runs: Sequence[Face] = ()) -> None:
        self.objects, self._runs = objects, runs
        self.preset = objects.preset if isinstance(objects, ViewGaussians) else None
        """The paper that it follows, if any."""
        self._uniform: tuple[Sequence[Face], Prior] | None = None
        self._versions: dict[Path, Version] = {}
        """What each file held when this model was last loaded from it or saved to it."""

    def __repr__(self) -> str:
        photos = sum(len(face.views) for face in self.faces)
        return f"<nextview.Model of {len(self.labels)} objects, {photos} views>"

    @property
    def appearance(self) -> Seeing:
        return self.objects.appearance if isinstance(self.objects, Objects) else self.objects

    @property
    def faces(self) -> Sequence[Face]:
        return self.appearance.faces

    @property
    def labels(self) -> list[str]:
        return owners_of(self.objects.faces)[0]

    @property
    def gallery(self) -> Gallery:
        """That of the photos with angles."""
        if not isinstance(self.objects, Objects) or self.objects.gallery is None:
            raise ModelError("This model has no gallery: it follows a paper, or has no turns.")
        return self.objects.gallery

    @property
    def meshes(self) -> MeshBackend | None:
        own = self.objects.parts.get("meshes") if isinstance(self.objects, Objects) else None
        return own if isinstance(own, MeshBackend) else None

    @property
    def motion_noise(self) -> Sequence[float] | None:
        """The σ of the rig's moves in azimuth and elevation, if `calibrate` has measured it."""
        return self.objects.motion_noise if isinstance(self.objects, Objects) else None

    @property
    def uniform_prior(self) -> Prior:
        """Kept, so that starting on an object takes no longer with many enrolled."""
        faces, kept = self.faces, self._uniform
        if kept is None or kept[0] is not faces:
            kept = self._uniform = faces, Prior(faces)
        return kept[1]

    def info(self) -> dict[str, list[dict[str, Any]]]:
        """By label, what each resting face was enrolled from. It is ready for JSON."""
        objects = defaultdict(list)
        for face in self.faces:
            objects[face.label].append(_info_on(face))
        return dict(objects)

    def add(
        self,
        sources: Sources,
        *,
        replace: bool = False,
        extend: bool = False,
        background: ImageLike | None = None,
        progress: bool = True,
        **source_options: Any,
    ) -> list[str]:
        """Enroll more objects, and give their labels. `source_options` are those of `enroll`.

        A label that is enrolled needs `replace`, or `extend`, with which it keeps what it has.
        """
        if replace and extend:
            raise OptionError("replace and extend contradict each other. Give one of them.")
        subjects = _subjects(sources, to_enroll=True, **source_options)
        objects = by_label(self.objects.faces)
        twice = next((subject for subject in subjects if subject.label in objects), None)
        if twice and not (replace or extend):
            raise ModelError(
                f"{twice.origin}: {twice.label} is already enrolled. Give it another label, add "
                "to it with --extend (extend=True), or replace it with --replace (replace=True)."
            )
        work = Work(progress)
        added = _taken_in(subjects, objects if extend else {}, background, self._features, work)
        self._edit(added, set(added) if replace else set(), work)
        _warn_of(added, by_label(self.objects.faces))
        return list(added)

    def photo_names(self, label: str) -> list[str]:
        """Those that an object was taught from."""
        return list(photos_of(self._faces_of(label)))

    def remove_photos(self, label: str, names: Iterable[str]) -> None:
        """`names` are those of `photo_names`, or just the files'."""
        names = [names] if isinstance(names, str) else list(map(str, names))
        self._edit({label: without_photos(self._faces_of(label), names)}, set(), Work())

    def rename(self, label: str, new: str) -> None:
        from nextview.sources.discover import check_label

        self._faces_of(label)
        check_label(new, label)
        if normalize("NFC", new) in {normalize("NFC", each) for each in set(self.labels) - {label}}:
            raise ModelError(f"{new} is already enrolled. Give {label} another label.")

        def renamed(faces: Sequence[Face]) -> list[Face]:
            return [replace(face, label=new) if face.label == label else face for face in faces]

        own, faces = self.objects, renamed(self.objects.faces)
        if isinstance(own, Objects):
            old = own.gallery
            gallery = old and Gallery.restore(turns_among(faces), own.features, *old.stored())
            self.objects = replace(own, faces=faces, gallery=gallery)
        else:
            self.objects = ViewGaussians.restore(faces, own.preset, own.stored()[1])
        self._runs = renamed(self._runs)

    def remove(self, *labels: str) -> None:
        for label in labels:
            self._faces_of(label)
        if set(labels) == set(self.labels):
            raise ModelError(
                "A model needs at least one object. Add another before removing these."
            )
        self._edit({}, set(labels), Work())

    def calibrate(
        self, sources: Sources, *, background: ImageLike | None = None, progress: bool = True
    ) -> Refit:
        """Refit the confidence and the motion noise to labeled runs on your own rig.

        The runs replace earlier ones, and are kept with the model.
        """
        if not isinstance(self.objects, Objects):
            raise ModelError(
                "This model follows a paper exactly, and the papers have no calibration. "
                "Enroll again without a preset."
            )
        setting = read_background(background), Work(progress)
        self.objects, self._runs, outcome = calibrated(self.objects, _subjects(sources), *setting)
        return outcome

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. If that fails, or would undo another's edit, the old file stays whole."""
        preset = self.preset
        settings = {"preset": vars(preset)} if preset else {"features": self._features.name}
        contents = self.objects.faces, self._runs, settings, *self.objects.stored()
        file = Path(path).expanduser()
        last_seen = self._versions.get(file.resolve())
        self._versions[file.resolve()] = store.write(file, store.Contents(*contents), last_seen)

    def has_seen(self, frame: Frame) -> bool:
        """Whether this is one of the enrolled photos."""
        return is_enrolled(frame, self.faces, self._features)

    @property
    def _features(self) -> Features:
        own = self.objects
        return own.features if isinstance(own, Objects) else features_for(DEFAULT)

    def _faces_of(self, label: str) -> list[Face]:
        if not (faces := [face for face in self.objects.faces if face.label == label]):
            raise ModelError(f"{label!r} is not enrolled. {choices(label, self.labels)}")
        return faces

    def _edit(self, changed: dict[str, list[Face]], dropped: set[str], work: Work) -> None:
        """An object that is `changed` keeps its place and its runs, unless it is `dropped` too."""
        earlier = self.objects
        objects = by_label(face for face in earlier.faces if face.label not in dropped) | changed
        faces = [face for own in objects.values() for face in own]
        runs = [run for run in self._runs if run.label not in dropped]
        if isinstance(earlier, Objects):
            edited, old = earlier.edited(faces, work), earlier.gallery
            if old and edited.gallery and edited.gallery.eigenspace is not old.eigenspace:
                edited = recalibrated(edited, runs, old.calibration.motion_noise)
            if self._runs and not runs:
                _log.warning("The model was calibrated only on objects that are gone. Do it again.")
            self.objects = edited
        else:
            self.objects = earlier.edited(_with_angles(faces), work)
        self._runs = runs


def enroll(
    sources: Sources,
    *,
    background: ImageLike | None = None,
    features: str | FeatureFunction = DEFAULT,
    preset: str | None = None,
    dimensions: int | None = None,
    covariance: str | None = None,
    full_turn: bool = False,
    elevations: Sequence[float] | None = None,
    faces: str | int | None = None,
    units: str | None = None,
    up: str | None = None,
    progress: bool = True,
) -> Model:
    """Learn objects from a folder, a views.csv, a video, a mesh, or a list of these or of `Photo`s.

    `background` is a photo of the empty rig. `full_turn` spreads photos that have no angle in
    their names over one turn; without it they teach no pose. `elevations`, `faces`, `units` and
    `up` concern meshes. `preset` follows a paper, with its `dimensions` and `covariance`.
    """
    paper = preset_for(preset, dimensions, covariance)
    if paper and features != DEFAULT:
        raise OptionError(f"preset={preset!r} has its own features. Leave features= out.")
    chosen, work = features_for(features), Work(progress)
    subjects = _subjects(
        sources, full_turn, to_enroll=True, elevations=elevations, faces=faces, units=units, up=up
    )
    objects = _taken_in(subjects, {}, background, chosen, work)
    seen = [face for own in objects.values() for face in own]
    if paper:
        return Model(ViewGaussians.fit(_with_angles(seen), paper, work))
    if len(turns_among(seen)) < len(seen):
        require_weights()  # Now, and not on the line where the model is first used.
    _warn_of(objects, objects)
    return Model(Objects(chosen).edited(seen, work))


def load(path: str | os.PathLike[str], *, features: FeatureFunction | None = None) -> Model:
    """Open a saved model. A file holds no code, so pass your own `features` function again."""
    file = Path(path).expanduser()
    contents, version = store.read(file)
    model = _restored(file, contents, features)
    model._versions[file.resolve()] = version
    return model


@contextmanager
def editing(
    path: str | os.PathLike[str], output: str | os.PathLike[str] | None = None
) -> Iterator[Model]:
    """Load a model, and afterward save it there or as `output`. Other editors wait their turn."""
    source, target = Path(path).expanduser(), Path(output or path).expanduser()
    store.check_is_model(source)
    MODEL.check_target(target)
    with locked(target, ModelError):
        model = load(source)
        yield model
        model.save(target)


def _restored(path: Path, contents: store.Contents, features: FeatureFunction | None) -> Model:
    if preset := contents.settings.get("preset"):
        if features is not None:
            raise ModelError(f"{path}: this model has a paper's features. Leave features= out.")
        return Model(ViewGaussians.restore(contents.faces, Preset(**preset), contents.arrays))
    name = contents.settings["features"]
    if name == CUSTOM and features is None:
        raise ModelError(
            f"{path}: this model was enrolled with your own features function, which a file "
            "cannot hold. Open it with nextview.load(path, features=that_function)."
        )
    if name != CUSTOM and features not in (None, name):
        raise ModelError(f"{path}: this model has {name} features. Leave features= out.")
    return Model(_objects_in(path, contents, features_for(features or name)), contents.runs)


def _objects_in(path: Path, contents: store.Contents, features: Features) -> Objects:
    """A file holds all that is needed to derive again what another release derived otherwise."""
    faces, turns, work = contents.faces, turns_among(contents.faces), Work(True)
    is_current = contents.fitted.get("fingerprint") == fingerprint()
    uses_networks = features.name == DINOV2 or len(turns) < len(faces)
    gallery = None
    # Format 1 kept renders of its meshes in the gallery.
    if turns and not (contents.format == 1 and uses_networks):
        gallery = Gallery.restore(turns, features, contents.fitted, contents.arrays)
        # Checking a network by its numbers would mean loading it.
        if not (is_current if features.name == DINOV2 else gallery.reproduces_itself()):
            if features.name == CUSTOM:
                raise ModelError(
                    f"{path}: this features function gives other numbers than the one it was "
                    "enrolled with. Pass that one, or enroll again."
                )
            gallery = None
    objects = Objects(features, gallery=gallery, confidences=confidences_in(contents.fitted))
    if is_current or not uses_networks:
        objects = replace(objects, faces=faces)
    else:
        faces = faces if contents.format == 1 else rebuilt(faces, work)
        _log.warning("%s", _notice_of_rebuild(path, misshapen(contents.faces, faces)))
    if not objects.faces or (turns and not gallery):
        objects = objects.edited(faces, work)
    if gallery or "calibration" not in contents.fitted:
        return objects
    stored = Calibration.restore(contents.fitted["calibration"])
    return recalibrated(objects, contents.runs, stored.motion_noise)


def _notice_of_rebuild(path: Path, repaired: Sequence[str]) -> str:
    notice = f"{path}: saved by another release, so it was rebuilt from its meshes and photos."
    if repaired:
        notice += (
            f" The stored shape of {', '.join(repaired)} was not its own, and has been repaired: "
            "earlier verdicts of this model may be wrong."
        )
    return f"{notice} `nextview upgrade` or `save` keeps this, and spares the next load the wait."


def _taken_in(
    subjects: Sequence[Subject],
    kept: dict[str, list[Face]],
    background: ImageLike | None,
    features: Features,
    work: Work,
) -> dict[str, list[Face]]:
    """The subjects' faces by label, joined with the `kept` ones."""
    faces = take_in(to_join(subjects, kept), read_background(background), features, work)
    return {label: joined(kept.get(label, []), own) for label, own in by_label(faces).items()}


def _warn_of(added: dict[str, list[Face]], objects: dict[str, list[Face]]) -> None:
    """Of those that have nothing but photos without angles."""
    new = unordered_among([own[0] for own in added.values()])
    old = unordered_among([own[0] for label, own in objects.items() if label not in added])
    for notice in notices_on(new, [*old, *new]):
        _log.warning("%s", notice)


def _info_on(face: Face) -> dict[str, Any]:
    low, high = float(face.views[:, 1].min()), float(face.views[:, 1].max())
    axes = None
    if isinstance(face, MeshFace):
        axes = "z-up" if face.solid.turned_upright else "file"
    return {
        "face": face.name,
        "prior": face.prior,
        "kind": face.kind,
        "views": len(face.views),
        "elevations": None if math.isnan(low) else (low, high),
        "axes": axes,
    }


def _with_angles(faces: Sequence[Face]) -> Sequence[Face]:
    if face := next((face for face in faces if face.kind == "unordered"), None):
        raise ModelError(
            f"The photos of {face.label} have no angles, which the papers need. Name them by "
            "their angles, add --full-turn (full_turn=True), or enroll without a preset."
        )
    return faces


def _subjects(
    sources: Sources, full_turn: bool = False, to_enroll: bool = False, **mesh_options: Any
) -> list[Subject]:
    from nextview.sources.discover import find_subjects
    from nextview.sources.mesh import MeshOptions

    return find_subjects(
        sources, full_turn=full_turn, to_enroll=to_enroll, mesh_options=MeshOptions(**mesh_options)
    )
