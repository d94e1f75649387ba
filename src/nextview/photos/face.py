"""An object that was taught from photos without angles, as a model holds it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.rigid import unit
from nextview.imaging.face import Face
from nextview.photos.examples import Examples
from nextview.records import Records, arrays_of, record_of

_FEWEST_GOOD = 8


@dataclass(frozen=True, eq=False)
class UnorderedFace(Face):
    RECORDS: ClassVar = 2
    records: Records
    """What is read of every object, and then its `Examples`."""

    @cached_property
    def checksums(self) -> NDArray[np.int64]:
        """Of the photos as they were given."""
        return arrays_of(self.records, 0)["checksums"]

    @cached_property
    def gists(self) -> NDArray[np.float32]:
        """(photos, numbers), each the mean of its turns, at unit length."""
        return arrays_of(self.records, 0)["gists"].astype(np.float32)

    def examples(self) -> Examples:
        """Read anew, as a thousand objects' would fill the memory."""
        return Examples.restored(arrays_of(self.records, 1))

    @property
    def bar_to_inspection(self) -> str:
        if (lacking := _FEWEST_GOOD - len(self.crops)) <= 0:
            return ""
        return (
            f"It is {self.label}, but it takes {_FEWEST_GOOD} photos of good parts to pass one. "
            f"Add at least {lacking} more; 16 in all are better."
        )

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name in vars(self)
        }


def records_of(examples: Examples, checksums: Sequence[int] | NDArray[np.int64]) -> list[bytes]:
    sums = np.add.reduceat(examples.gists, np.unique(examples.photos, return_index=True)[1])
    overview = {"checksums": np.array(checksums), "gists": unit(sums).astype(np.float16)}
    return [record_of(overview), record_of(examples.stored())]


def most_alike(gist: NDArray[np.floating], faces: Sequence[UnorderedFace], count: int) -> list[int]:
    """The faces with the photos nearest to a gist."""
    return np.argsort([-(face.gists @ gist).max() for face in faces], kind="stable")[
        :count
    ].tolist()
