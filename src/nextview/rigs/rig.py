"""The one protocol that hardware, replayed photos and the renderer share."""

from typing import Protocol

from nextview.geometry.view import View
from nextview.imaging.types import ImageLike


class Rig(Protocol):
    """A camera that can be brought to a view."""

    def move(self, view: View, /) -> None:
        """Go to `view`, and return once everything stands still."""

    def grab(self) -> ImageLike:
        """A frame exposed after this call began."""
