"""What a label's photos have in common: which thing in each is the part, and which do not fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from nextview.evidence.observation import STRANGE
from nextview.photos.cues import known, whether
from nextview.photos.description import Description
from nextview.photos.distances import distances
from nextview.photos.examples import Examples
from nextview.photos.face import UnorderedFace, most_alike
from nextview.photos.good_parts import GoodParts

ENOUGH_PHOTOS = 5
"""With fewer, it is not known how much an object's photos differ."""
MISFIT = -5.0
"""Log odds under which a photo shows something else. A side that is seldom up is not so far off."""
_ONE_POSE, _AS_NEAR = 0.035, 0.4
_RIVALS, _TRIED = 3, 8


def odds_of(part: Description, examples: Examples, without: int | None = None) -> float:
    """The log odds that a part is this object, by all its photos or all but one."""
    usual = examples.held_out
    if without is not None:
        usual = {name: np.delete(each, without) for name, each in usual.items()}
    return known(whether(distances(part, examples.nearest(part, without)), usual))


def doubtful_photos(examples: Examples) -> dict[int, float]:
    """With their log odds, those that the others would not name, if these are enough to tell."""
    photos = range(len(examples) if len(examples) >= ENOUGH_PHOTOS else 0)
    found = {each: odds_of(examples.photo(each), examples, each) for each in photos}
    doubtful = {each: odds for each, odds in found.items() if odds < STRANGE}
    return doubtful if 2 * len(doubtful) < len(examples) else {}


def faulty_photos(face: UnorderedFace, examples: Examples) -> list[str]:
    """The search is slow, and finds nothing unless the photos are as alike as an inspection's."""
    if face.bar_to_inspection or np.median(examples.held_out["surface"]) > _ONE_POSE:
        return []
    return [face.photo_names[photo] for photo in GoodParts(face.crops).faulty]


def notices_on(added: Sequence[UnorderedFace], faces: Sequence[UnorderedFace]) -> Iterator[str]:
    """Of new objects, which are the last of all `faces`."""
    if few := [face.label for face in added if len(face.crops) < ENOUGH_PHOTOS]:
        yield (
            f"{', '.join(few[:5])}{' and others' * (len(few) > 5)}: under {ENOUGH_PHOTOS} photos "
            "are too few to be sure of a part. Give about ten, from the sides that will be seen."
        )
    for number, face in enumerate(added, len(faces) - len(added)):
        for other in most_alike(face.gists.mean(axis=0), faces[:number], _RIVALS):
            if _are_same(face.examples(), faces[other].examples()):
                yield (
                    f"{face.label} looks the same as {faces[other].label}, so both stay in doubt. "
                    "If they are one part, remove one. If not, show the side where they differ."
                )
                break


def _are_same(one: Examples, other: Examples) -> bool:
    """Whether each one's photos are as near to the other's as to their own, on the whole."""
    is_as_near = []
    for own, rival in (one, other), (other, one):
        for photo in range(0, len(own), 1 + len(own) // _TRIED):
            part = own.photo(photo)
            nearest = [own.nearest(part, photo if len(own) > 1 else None), rival.nearest(part)]
            home, away = (np.square(each.gist[0] - part.gist).sum() for each in nearest)
            is_as_near.append(away <= home)
    return bool(np.mean(is_as_near) >= _AS_NEAR)
