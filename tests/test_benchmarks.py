import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import __main__ as command
from benchmarks import accuracy, scenes
from benchmarks.peers.paper import PaperModel, PaperRecognizer
from benchmarks.scenes import coil, disturb, eth
from benchmarks.scenes.photo_rig import PhotoRig
from nextview.geometry.angles import turn
from nextview.geometry.view import View


def first_frame(episode):
    rig = episode.rig()
    rig.move(episode.first_view)
    return rig.grab()


@pytest.fixture
def small_ring(data):
    ring = scenes.get("ring-30")
    labels = ["obj1", "obj14", "obj16", "obj74"]
    photos = [photo for photo in ring.sources() if photo.label in labels]
    return replace(ring, objects=labels, held_out=frozenset(labels[:2]), sources=lambda: photos)


def test_the_disturbance_has_the_stated_shift_gain_and_noise():
    photo = np.full((100, 100), 20, np.uint8)
    photo[30:70, 30:70] = 200
    rng = np.random.default_rng(0)
    frames = np.array([disturb.disturb(photo, rng) for _ in range(300)])
    middles = frames[:, 40:60, 40:60]
    gains = middles.mean(axis=(1, 2)) / 200
    shifts = [np.nonzero(frame > 100)[1].mean() - 49.5 for frame in frames]
    assert (gains.min(), gains.max()) == pytest.approx((0.85, 1.15), abs=0.01)
    assert (min(shifts), max(shifts)) == pytest.approx((-3, 3), abs=0.5)
    assert middles.std(axis=(1, 2)).mean() == pytest.approx(2, abs=0.05)


def test_half_the_spoiled_frames_have_a_square_and_a_tenth_are_blocked():
    photo = np.zeros((128, 128, 3), np.uint8)
    photo[30:100, 30:100] = 200
    rng = np.random.default_rng(0)
    changed = np.array(
        [(disturb.spoil(photo, rng) != photo).any(axis=2).sum() for _ in range(1000)]
    )
    assert np.mean(changed == 40 * 40) == pytest.approx(0.5, abs=0.04)
    assert np.mean(changed > 40 * 40) == pytest.approx(0.1, abs=0.03)


def test_errors_of_the_hand_add_up():
    drifts = []
    for seed in range(500):
        rig = PhotoRig(None, 0, [View(0)], seed, move_error=10)
        for _ in range(5):
            rig.move(View(0))
        drifts.append(rig.drift)
    assert np.std(drifts) == pytest.approx(20, rel=0.1)
    assert not np.any(np.array(drifts) % 10)


@pytest.mark.parametrize("name", [*coil.SCENES, *eth.SCENES])
def test_an_episode_is_the_same_whatever_the_count_or_split(data, name):
    scene = scenes.get(name)
    many = scene.episodes(len(scene.objects))
    assert sorted(episode.label for episode in many) == sorted(scene.objects)
    assert np.array_equal(first_frame(scene.episodes(3)[2]), first_frame(many[2]))
    held_out = [episode for episode in many if episode.label in scene.held_out]
    assert 0.45 < len(held_out) / len(many) < 0.55
    (first,) = scene.episodes(1, split="held-out")
    assert np.array_equal(first_frame(first), first_frame(held_out[0]))


@pytest.mark.parametrize("name", ["ring-30", "ring-90", "strangers", "hemisphere", "other-rig"])
def test_no_test_frame_is_an_enrolled_view(data, name):
    scene = scenes.get(name)
    enrolled = scene.sources()
    labels = {photo.label for photo in enrolled}
    for episode in scene.episodes(50):
        assert episode.stranger == (episode.label not in labels)
        for own in (photo.view for photo in enrolled if photo.label == episode.label):
            level = [view for view in episode.reachable if view.elevation == own.elevation]
            assert all(abs(turn(own.azimuth, episode.azimuth + v.azimuth)) > 4.99 for v in level)


def test_the_hemisphere_enrolls_21_views_and_tests_on_20(data):
    scene = scenes.get("hemisphere")
    assert (len(scene.sources()), len(scene.episodes(1)[0].reachable)) == (40 * 21, 20)


def test_twins_differ_by_small_dots_within_53_degrees_of_facing(data):
    for base in coil.most_asymmetric(coil.FAMILIES)[::3]:
        shows = {}
        for member in coil.MEMBERS:
            label = f"{base}-{member}"
            azimuths = np.arange(0, 360, 5)
            frames = [coil.twin_photo(label, a - coil._own_zero(label)) for a in azimuths]
            changed = (
                (frames != coil.photos()[coil.LABELS.index(base)]).any(axis=3).sum(axis=(1, 2))
            )
            assert changed.max() < 13 * 13
            shows[member] = changed > 0
        assert not shows["plain"].any()
        assert shows["front"].sum() in (21, 22)
        assert np.array_equal(np.roll(shows["front"], 36), shows["back"])
        assert np.array_equal(shows["front"] | shows["back"], shows["both"])


def test_the_paper_peer_finds_object_and_pose(small_ring):
    model = PaperModel(small_ring.sources(), framed=True)
    run = accuracy.run(lambda e, _: PaperRecognizer(model, e.reachable), small_ring.episodes(40))
    (row,) = accuracy.rows(small_ring, "Paper", run, ["all"])
    assert row.accuracy.value >= 0.95
    assert row.pose.median <= 15.001
    met = {check.measure: check.met for check in accuracy.checks(row, scenes.Targets(90, 5, 0.5))}
    assert met == {"right": True, "wrong": True, "views": False}


def test_the_command_prints_tables_and_writes_the_figures(
    small_ring, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(scenes, "get", lambda _: small_ring)
    path = tmp_path / "figures.json"
    command.main(["ring-30", "--episodes=8", "--peers", "--dino-episodes=0", f"--json={path}"])
    assert "|ring-30|right|≥ 99.5|100.00 met|100.00 met|" in capsys.readouterr().out
    rows = json.loads(path.read_text())["accuracy"]["rows"]
    assert [(row["system"], row["part"], row["known"]["episodes"]) for row in rows] == [
        ("nextview", "all", 8),
        ("nextview", "held-out", 4),
        ("Paper", "all", 8),
    ]
