"""What every source hands to enrollment."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nextview.errors import SourceError
from nextview.geometry.view import View
from nextview.imaging.types import ImageLike

if TYPE_CHECKING:
    from nextview.sources.mesh import Laid

FEWEST_VIEWS, MOST_PHOTOS = 3, 2000
"""To enroll, of one face."""


@dataclass(frozen=True, eq=False)
class Photo:
    """One image of a known object."""

    image: ImageLike
    label: str
    view: View | None = None
    """`None` if it is not known where the photo was taken."""
    face: str | None = None
    """The way that the object rests on the table, if it has several."""
    mask: ImageLike | None = None
    name: str = ""
    """What messages call this image; a path names itself."""
    run: str | None = None
    """The recorded run that this frame is from. Then `view` is the rig's, and the pose unknown."""


@dataclass(frozen=True, eq=False)
class Subject:
    """One object to enroll. Cheap and picklable: workers decode or render it."""

    label: str
    origin: str
    """The file or folder, for messages."""
    photos: Callable[[], Iterable[Photo]]
    mesh: Callable[[], Laid] | None = None
    """Reads the mesh of an object that has no photos."""
    order_is_angle: bool = False
    """Whether the angles come from `full_turn`, and so have to be borne out by the pictures."""
    has_turns: bool = False
    """Whether it adds to enrolled photos with angles, so that its own may be few."""


def too_many_photos(origin: str, label: str) -> SourceError:
    return SourceError(
        f"{origin}: {label} has more than {MOST_PHOTOS} photos of one face. "
        "Keep about one for every 10°."
    )
