"""The described photos of one object, and how far each lies from the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextview.photos.description import Description
from nextview.photos.distances import distances

_NEAREST = 32
_HELD_OUT = "held out "


@dataclass(frozen=True, eq=False)
class Examples:
    pictures: Description
    """Each photo at each of its turns."""
    photos: NDArray[np.intp]
    """(pictures,): which photo each is of."""
    held_out: Mapping[str, NDArray[np.float64]]
    """For each kind of distance, that of each photo to the others. Empty if there is only one."""

    @classmethod
    def of(cls, photos: Sequence[Sequence[Description]]) -> Examples:
        pictures = Description.stacked(each for turns in photos for each in turns)
        bare = cls(pictures, np.repeat(np.arange(len(photos)), list(map(len, photos))), {})
        if len(photos) == 1:
            return bare
        found = [distances(own[0], bare.nearest(own[0], n)) for n, own in enumerate(photos)]
        return replace(bare, held_out={k: np.array([each[k] for each in found]) for k in found[0]})

    @classmethod
    def restored(cls, arrays: Mapping[str, Any]) -> Examples:
        stored = (arrays[name] for name in Description._fields)
        pictures = (a.astype(np.float32) if a.dtype == np.float16 else a for a in stored)
        held_out = {k.removeprefix(_HELD_OUT): a for k, a in arrays.items() if _HELD_OUT in k}
        return cls(Description(*pictures), arrays["photos"], held_out)

    def stored(self) -> dict[str, Any]:
        own = self.pictures._asdict().items()
        pictures = {name: a.astype(np.float16) if a.dtype.kind == "f" else a for name, a in own}
        held_out = {_HELD_OUT + name: each for name, each in self.held_out.items()}
        return pictures | held_out | {"photos": self.photos}

    def __len__(self) -> int:
        return int(self.photos[-1]) + 1

    @cached_property
    def gists(self) -> NDArray[np.floating]:
        return self.pictures.gist

    def nearest(self, part: Description, without: int | None = None) -> Description:
        """The pictures that look most like a part, in that order, but for those of one photo."""
        rows = np.argsort(-self.gists @ part.gist, kind="stable")
        return self.pictures.taken(rows[self.photos[rows] != without][:_NEAREST])

    def photo(self, number: int) -> Description:
        """At its first turn."""
        return self.pictures.taken(int(self.photos.searchsorted(number)))
