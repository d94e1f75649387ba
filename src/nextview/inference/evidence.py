"""The one seam between seeing and reasoning. Inference knows nothing else about images.

Every log-likelihood here is in nats over that of "unknown", an object that was never enrolled. So
unknown always has 0, and the faces of different appearances can compete in one belief.

A pose is an azimuth and an elevation in the object's own angles. `slack` says by how many degrees
the frame's true pose may differ from it on either axis: `ANYWHERE` if nothing is known.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.lattice import Lattice

ANYWHERE = 180.0
SHARED_DEGREES = 10.0
"""Views this near to each other share their errors."""
LISTED = -3.0
"""The log odds from which a flaw is a difference."""

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, in the pixels of the frame as it was given."""


class FrameQuality(StrEnum):
    """What became of a frame. Only `ok` counts in full."""

    OK = "ok"
    EMPTY = "empty"
    """Nothing stands out from the backdrop: no object, or a blocked lens."""
    BLURRED = "blurred"
    POOR = "poor"
    """It fits no enrolled view well: partly covered, or a stranger."""


class EnrolledFace(Protocol):
    """One way that an enrolled object rests."""

    @property
    def label(self) -> str: ...

    @property
    def name(self) -> str | None: ...

    @property
    def prior(self) -> float: ...

    @property
    def views(self) -> NDArray[np.float64]:
        """(photos, 2): azimuth and elevation, NaN where not known. Without angles, both are."""


def owners_of(faces: Sequence[EnrolledFace]) -> tuple[list[str], NDArray[np.intp]]:
    """The labels in order, and each face's index into them."""
    index: dict[str, int] = {}
    owners = [index.setdefault(face.label, len(index)) for face in faces]
    return list(index), np.array(owners, dtype=np.intp)


def aids_among(faces: Sequence[EnrolledFace]) -> dict[str, int]:
    """By label, the face without angles of each object that also has faces with angles."""
    unordered = {f.label: index for index, f in enumerate(faces) if np.isnan(f.views[0, 0])}
    posed = {face.label for index, face in enumerate(faces) if unordered.get(face.label) != index}
    return {label: index for label, index in unordered.items() if label in posed}


class Sights(NamedTuple):
    """What the camera would see under each of some hypotheses, in the objects' own angles."""

    face: NDArray[np.intp]
    """(hypotheses,): indices into `Appearance.faces`."""
    azimuth: NDArray[np.float64]
    """(hypotheses,), or (views, hypotheses)."""
    elevation: NDArray[np.float64]
    """Shaped like `azimuth`."""


class Flaw(NamedTuple):
    """A place where a frame differs from the object that it was checked against."""

    box: Box
    log_odds: float
    """That the object itself differs there. One frame cannot rule out a finger or a highlight."""
    telling: bool
    """Whether that would make it another object. Dirt and scratches would not."""
    turn: float = 0.0
    """The change of azimuth after which the place would face the camera."""
    place: object = None
    """Whatever the appearance needs to find the place in another frame."""
    suspect: bool = False
    """Whether it is worth a second look, however unlikely it is by this frame alone."""


class HeatMap(NamedTuple):
    """How far each place of a frame lies from the good examples."""

    scores: NDArray[np.float32]
    """(rows, columns), in units of the limit that is in force."""
    corners: NDArray[np.float64]
    """(4, 2): the map's top left, top right, bottom right and bottom left, in frame pixels."""


class Findings(Protocol):
    """One frame beside one face, which is aligned with it."""

    @property
    def box(self) -> Box: ...

    @property
    def outline(self) -> Sequence[NDArray[np.float64]]:
        """The face's fitted outline: closed lines, each of (points, 2) pixels in the frame."""

    @property
    def flaws(self) -> Sequence[Flaw]: ...

    @property
    def anomaly(self) -> float | None:
        """How far the worst place is from the good examples, in units of the frame's limit."""

    @property
    def heat_map(self) -> HeatMap | None:
        """`None` if its places were not compared."""

    @property
    def checked(self) -> NDArray[np.bool_] | None:
        """(places,): which of the places of `Appearance.visible` this frame has checked."""

    def second_look(self, flaw: Flaw) -> float:
        """Nats for another frame's flaw: over 0 if it is here too, under 0 if its place is sound.

        A frame that does not show the place gives 0.
        """


class Evidence(Protocol):
    """What one frame says, given the earlier frames of its run. A value: nothing changes it."""

    @property
    def quality(self) -> FrameQuality: ...

    @property
    def known(self) -> float:
        """The log odds, by this frame alone, that it shows its best match and nothing else."""

    @property
    def weight(self) -> float:
        """From 1 down to 0, as it repeats an earlier frame. All that it says counts this much."""

    @property
    def shortlist(self) -> Sequence[int]:
        """The faces that stand out from the rest."""

    @property
    def rest(self) -> float:
        """The log-likelihood that stands in for every other face, at any pose."""

    def log_likelihood(self, faces: Sequence[int]) -> NDArray[np.float32]:
        """(faces, rows, columns) on the lattice, for any faces, on the shortlist or not.

        A frame from an unknown place counts by each face's mean over the nodes. So a pose that is
        off the lattice, like a spoiled frame, is a floor under all nodes. Only a face without
        angles is level all over.
        """

    def lasting(self, faces: Sequence[int]) -> NDArray[np.float64] | float:
        """(faces,): what this and the earlier frames say together of size, color and the like.

        Such errors last through a run, so only the latest frame's answer is used.
        """

    def closer(self, sights: Sights, slack: float) -> Evidence:
        """The evidence after a closer look at these hypotheses; itself if that changes nothing.

        It is asked again whenever others come to lead, so it should not repeat work.
        """

    def continued(self) -> Evidence:
        """The same, for a longer run. What that run works out stays unknown to this one."""

    def findings(
        self, face: int, azimuth: float, elevation: float, slack: float, inspect: bool
    ) -> Findings | None:
        """The frame beside the leading hypothesis, as closely as can be if `inspect`.

        It is asked of every frame at every step, so it should not repeat work either.
        """


class Appearance(Protocol):
    """What the enrolled objects look like."""

    @property
    def faces(self) -> Sequence[EnrolledFace]: ...

    @property
    def lattice(self) -> Lattice: ...

    def forecast(self, sights: Sights) -> NDArray[np.float64]:
        """The log-likelihoods that frames would give, (views, truth, samples, hypotheses).

        Only their differences along the last axis matter.
        """

    def clarity(self, sights: Sights) -> NDArray[np.float64]:
        """From 0 to 1, how well each sight could be told from a stranger."""

    def visible(
        self, face: int, azimuth: NDArray[np.float64], elevation: NDArray[np.float64]
    ) -> NDArray[np.bool_] | None:
        """(poses, places): which of some even places on the face's surface each pose would check.

        `None` if that cannot be known.
        """

    def symmetry(self, face: int) -> int | None:
        """How often in a turn the face looks the same: 0 if always, `None` if it has no angles."""
