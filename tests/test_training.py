"""The parts of `training` that need no torch."""

import os

import numpy as np
import pytest

from nextview.render.shape import Shape
from training import examples, shards, trials
from training.photos import photograph
from training.shapes import Recipe


def test_a_seed_gives_the_same_photo_whatever_was_rendered_before():
    def photo(number):
        return examples.shot(number, lambda n: examples.recipe(n).mesh(as_made=True)).rgb.tobytes()

    first, other = photo(1), photo(2)
    assert photo(1) == first != other


def test_a_painted_part_has_the_outline_of_the_real_one_but_is_flat():
    rng = np.random.default_rng(0)
    mesh = Recipe.random(rng).mesh()
    shot = photograph([mesh], np.random.default_rng(1), close=True, flat=True)
    shape = Shape.of(mesh)
    solid = shape.drawn(trials.laid(shape, shot.crop_pose), len(shot.surface))
    assert np.abs(shot.central - solid[..., 0]).sum() < 0.01 * shot.central.sum()
    inner = shot.central == 1
    assert (
        np.ptp(shot.surface[inner, 1:4], axis=0).max() < 0.01 < np.ptp(solid[inner, 1:4], 0).max()
    )


@pytest.mark.parametrize("kind", trials.NEAR_MISSES)
def test_near_misses_are_mostly_other_meshes(kind):
    rng = np.random.default_rng(0)
    recipes = [Recipe.random(rng) for _ in range(10)]
    pairs = [(each.mesh(), trials.NEAR_MISSES[kind](each, rng).mesh()) for each in recipes]
    assert sum(not np.array_equal(one.vertices, other.vertices) for one, other in pairs) >= 6


def crashing_at_one(index):
    if index == 1:
        os._exit(9)
    return {"numbers": np.full(3, index)}


def test_a_crashed_shard_is_reported_and_costs_no_other(tmp_path, capsys):
    with pytest.raises(SystemExit, match=r"shards \[1\] crashed"):
        shards.write_missing(tmp_path, range(3), crashing_at_one)
    assert "Shard 1 crashed with status 9" in capsys.readouterr().err
    assert shards.split(tmp_path) == ([2], [0])
    assert shards.read(tmp_path, 2)["numbers"].tolist() == [2, 2, 2]


def test_a_run_needs_shards_of_both_kinds(tmp_path):
    shards.write_missing(tmp_path, [0], crashing_at_one)
    with pytest.raises(SystemExit, match="kept for validation"):
        shards.split(tmp_path)
