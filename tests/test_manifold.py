"""Interpolation between photos, and the scores built on it, against explicit sums."""

import numpy as np
import pytest

from nextview.geometry.angles import view_distance
from nextview.geometry.lattice import Lattice
from nextview.turntable import interpolation
from nextview.turntable.interpolation import held_out_stencil, lattice_stencil
from nextview.turntable.manifold import FLAT, Manifold
from nextview.turntable.shortlist import expected_margins

RING, DOME = Lattice(120), Lattice(72, 7, 0, 60)
LAYOUTS = {
    "ring": ([(a, np.nan) for a in range(0, 360, 30)], RING),
    "irregular": ([(a, np.nan) for a in (3, 21, 69, 90, 171, 240, 246, 351)], RING),
    "repeated": ([(a, np.nan) for a in range(0, 360, 45) for _ in range(3)], RING),
    "three": ([(a, np.nan) for a in (0, 120, 240)], RING),
    "dome": ([(a, e) for e in (0, 30, 60) for a in range(0, 360, 30)], DOME),
}


@pytest.fixture(params=LAYOUTS)
def layout(request):
    views, lattice = LAYOUTS[request.param]
    return np.array(views, float), lattice


def smooth(azimuth, elevation):
    a, e = np.radians(azimuth), np.radians(np.nan_to_num(elevation))
    return np.cos(a + 0.4) + np.sin(e)


def test_weights_minimize_the_expected_error(layout):
    views, lattice = layout
    stencil, rng = lattice_stencil(views, lattice), np.random.default_rng(0)
    assert stencil.weights.sum(axis=1) == pytest.approx(1, abs=1e-5)
    for node in rng.choice(len(stencil.photos), 12):
        target = np.array(lattice.nodes)[:, node]
        gaps = view_distance(*target, *views.T)
        assert stencil.gap[node] == pytest.approx(np.sort(gaps)[: stencil.gap.shape[1]], abs=1e-3)

        # Generalized least squares on covariances, where the product solves for a variogram.
        a, e = views[stencil.photos[node]].T
        among = 1 - interpolation._variogram(view_distance(a[:, None], e[:, None], a, e))
        among += interpolation._NUGGET * np.eye(len(a))
        toward = 1 - interpolation._variogram(view_distance(*target, a, e))
        free, even = np.linalg.solve(among, toward), np.linalg.solve(among, np.ones(len(a)))
        weights = free + even * (1 - free.sum()) / even.sum()
        assert stencil.weights[node] == pytest.approx(weights, abs=1e-4)
        error = 1 - 2 * weights @ toward + weights @ among @ weights
        assert stencil.variance[node] == pytest.approx(error, abs=1e-4)


def test_a_photos_own_view_is_predicted_as_that_photo(layout):
    views, lattice = layout
    stencil, values = lattice_stencil(views, lattice), smooth(*views.T)
    nodes = lattice.nearest(views[:, 0], np.nan_to_num(views[:, 1]))
    predicted = (stencil.weights * values[stencil.photos]).sum(axis=1)
    assert predicted[nodes] == pytest.approx(values, abs=0.02)
    assert stencil.variance[nodes].max() < 0.01


def test_a_smooth_change_is_followed_across_the_seam():
    views = np.array(LAYOUTS["ring"][0])
    stencil = lattice_stencil(views, RING)
    predicted = (stencil.weights * smooth(*views.T)[stencil.photos]).sum(axis=1)
    assert predicted == pytest.approx(smooth(*RING.nodes), abs=0.02)


def test_a_held_out_photo_gets_no_help_from_its_own_view(layout):
    views, _ = layout
    stencil = held_out_stencil(views)
    own = (np.nan_to_num(views[stencil.photos] - views[:, None]) == 0).all(axis=2)
    assert np.abs(stencil.weights[own]).sum() < 1e-3
    assert stencil.weights.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_scores_equal_explicit_distances(layout):
    views, lattice = layout
    rng, weights = np.random.default_rng(0), np.float32([0.5, 0.3, 0.2])
    points = rng.normal(0, 0.2, (len(views), 3, 16)).astype(np.float32)
    manifold = Manifold(points, views, lattice, np.float32([0.02, 0.05, 0.1]), weights)
    stencil = manifold.stencil
    means = np.einsum("nk,nkcd->ncd", stencil.weights, points[stencil.photos])
    np.testing.assert_allclose(manifold.means(np.arange(len(means))), means, atol=1e-5)

    def explicit(point):
        squared = np.square(means - point).sum(axis=2)
        assert manifold.misfit(point, 5) == pytest.approx(squared[5] / manifold.variance[5], 1e-3)
        return -np.log(squared + FLAT * manifold.variance) @ weights

    # Each node adds a term for its own width, which is the same for every frame.
    node = manifold.photo_nodes[1]
    near, far = means[node] + np.float32(0.01), rng.normal(0, 0.3, (3, 16)).astype(np.float32)
    found = manifold.score(near) - manifold.score(far)
    np.testing.assert_allclose(found, explicit(near) - explicit(far), atol=2e-3)
    assert manifold.score(near).argmax() == node


@pytest.mark.parametrize("seed", range(3))
def test_expected_margins_match_their_formula(seed):
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(2, 4, 3, 5)).astype(np.float32)
    variance = rng.uniform(0.5, 2, (2, 4, 3)).astype(np.float32)
    weights = np.array([0.2, 0.5, 0.3], np.float32)
    apart = np.square(means[:, :, None] - means[:, None]).sum(axis=-1)
    shared = (variance[:, :, None] + variance[:, None]) / 2
    each = np.log1p(apart / shared)
    expected = np.average(each, axis=-1, weights=weights)
    assert expected_margins(means, variance, weights) == pytest.approx(expected, abs=1e-5)
