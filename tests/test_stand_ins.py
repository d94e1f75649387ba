"""One photo stands in for its near-duplicates' only where they have the same look."""

import numpy as np
import pytest

from nextview.render.parts import demo_parts
from nextview.turntable.shared_views import GalleryViews
from tests.bench import enrolled

LABELS = "valve", "valve-mark"


@pytest.fixture(scope="module")
def gallery():
    return enrolled({label: demo_parts()[label] for label in LABELS}, 15).gallery


def stand_ins(views, order):
    nodes = views.gallery.manifolds[1].photo_nodes
    return {photo: views.shared(1, int(nodes[photo])).photos[0] for photo in order}


def test_only_the_sides_without_the_mark_are_shared(gallery):
    plain, marked = (face.crops for face in gallery.faces)
    found = stand_ins(GalleryViews(gallery), range(len(marked)))
    for photo, stand_in in found.items():
        if plain[photo].shape == marked[photo].shape:
            changed = (np.abs(plain[photo].astype(int) - marked[photo]).max(axis=2) > 60).sum()
            if changed > 30:
                assert stand_in == (1, photo)
            elif not changed:
                assert stand_in == (0, photo)
    assert {face for face, _ in found.values()} == {0, 1}


def test_the_order_of_asking_does_not_matter(gallery):
    photos = range(len(gallery.faces[1].views))
    assert stand_ins(GalleryViews(gallery), photos) == stand_ins(
        GalleryViews(gallery), photos[::-1]
    )
