"""The report's findings, as plain values. docs/report.md explains how each is predicted."""

from __future__ import annotations

from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal, TypeAlias

from nextview.geometry.view import View
from nextview.imaging.types import Kind

Difference: TypeAlias = Literal["none", "size", "faint", "visible"]
"""No view tells them apart; only size does; only several views together do; one view can."""


@dataclass(frozen=True)
class Side:
    """An object in one resting position."""

    label: str
    face: str | None
    index: int
    """Into `model.faces`."""

    def __str__(self) -> str:
        return self.label if self.face is None else f"{self.label} ({self.face})"


@dataclass(frozen=True)
class Pair:
    """Two objects that some view cannot tell apart, resting and turned to look most alike."""

    first: Side
    second: Side
    difference: Difference
    turn: float
    """Add this to an azimuth of the first for the matching azimuth of the second."""
    size_ratio: float | None
    """The second's size over the first's; `None` unless one fixed camera took all their photos."""
    alike_share: float
    """Of all views and resting faces, those that do not settle it alone."""
    hidden_share: float
    """The chance that they rest so that no view tells them apart."""
    doubtful: bool
    """The photos differ by no more than two sets of one object may. No figure counts on it."""
    best_view: View | None
    """In the first's own angles, like `evidence`."""
    evidence: tuple[tuple[float, ...], ...]
    """In nats, for each of the report's elevations and azimuths."""

    @property
    def labels(self) -> tuple[str, str]:
        return self.first.label, self.second.label


@dataclass(frozen=True)
class Family:
    """Objects linked by pairs that look alike from a good share of all views."""

    labels: tuple[str, ...]
    expected_views: float


@dataclass(frozen=True)
class Part:
    """One enrolled object, however it rests. Without angles, nothing is predicted of it."""

    label: str
    kind: Kind
    look_alikes: tuple[str, ...]
    """Hardest first."""
    expected_views: float | None
    identified_share: float | None


@dataclass(frozen=True)
class ObjectFacts:
    """One enrolled face."""

    side: Side
    symmetry: int
    """How often in a turn it looks the same; 0 if it always does."""
    expected_views: float
    identified_share: float
    """Of its starting poses, those predicted to end with its name."""
    rivals: int
    """How many other objects it can be mistaken for."""


@dataclass(frozen=True)
class Gap:
    """Where more enrollment photos would help."""

    side: Side
    views: tuple[View, ...]
    """The photos to add, in the object's own angles."""
    uncertainty: float
    """The variance at its worst view, over that at a photo."""
    hides_detail: bool
    """It has look-alikes, and sides too far from any photo for a small mark to be checked."""


@dataclass(frozen=True)
class Layout:
    cameras: tuple[View, ...]
    identified_share: float
    """Of all objects and poses, those that these cameras together identify by their looks."""


@dataclass(frozen=True)
class CameraPlan(Layout):
    fewer: tuple[Layout, ...]
    """The best that was found for one camera, for two, and so on. They get no second looks."""
    unresolved: tuple[tuple[Side, Side], ...]
    """The pairs that these cameras leave in doubt at some pose."""
    second_looks: bool
    """Whether the cameras stand close so that several see each small difference."""


@dataclass(frozen=True)
class Prediction:
    risk: float
    needed_evidence: float
    """The nats that rule out one rival at this risk."""
    azimuths: tuple[float, ...]
    elevations: tuple[float | None, ...]
    expected_views: float
    """A prediction: the mean over objects and starting poses."""
    parts: tuple[Part, ...]
    objects: tuple[ObjectFacts, ...]
    families: tuple[Family, ...]
    pairs: tuple[Pair, ...]
    """Hardest first."""
    gaps: tuple[Gap, ...]
    """Worst first."""
    cameras: CameraPlan
    unexamined_pairs: int
    """At least this many may look alike, but were past the limit on work. Nothing counts them."""

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for `json.dumps`."""
        return _plain(self)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    if is_dataclass(value):
        public = (each.name for each in fields(value) if not each.name.startswith("_"))
        return {name: _plain(getattr(value, name)) for name in public}
    return value
