import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from nextview.errors import SourceError
from nextview.imaging.read import read_image
from nextview.render.parts import random_part
from nextview.sources import video
from nextview.sources.discover import find_subjects
from nextview.sources.video_frames import video_frames
from tests.mesh_samples import FIXTURES
from tests.turning import held, mug, photograph, studded_block, worst_error, write_video


def film(folder, mesh, azimuths, elevation=25):
    rng = np.random.default_rng(0)
    frames = (photograph(mesh, azimuth, elevation, 128, rng) for azimuth in azimuths)
    return write_video(folder / "clip.mp4", frames)


RAMPED = np.cumsum(np.r_[np.linspace(0, 4, 12), [4] * 105, np.linspace(4, 0, 12)])


@pytest.mark.parametrize(
    ("mesh", "azimuths", "elevation"),
    [
        (studded_block(2), np.arange(0, 360, 4), 25),
        (studded_block(4), held(-np.arange(0, 430, 4.7)), 5),
        (studded_block(4), np.arange(0, 850, 7.3), 45),
        (mug(), held(np.arange(40, 480, 3.7)), 10),
        (random_part(1), held(RAMPED), 25),
        (random_part(1), np.repeat(np.arange(0, -400, -6.1), 2), 70),
        (random_part(1), np.r_[np.arange(0, 180, 5), [180] * 20, np.arange(180, 400, 5)], 25),
    ],
    ids=["loop", "4-fold", "two turns", "plain side", "ramps", "repeated frames", "pause"],
)
def test_one_turn_is_found_within_two_degrees(tmp_path, mesh, azimuths, elevation):
    assert worst_error(film(tmp_path, mesh, azimuths, elevation), azimuths) < 2


STEADY = np.arange(0, 480, 5.0)


@pytest.mark.parametrize(
    ("mesh", "azimuths", "message"),
    [
        (studded_block(2), [0] * 30, "nothing moves"),
        (studded_block(2), [0], "nothing moves"),
        (studded_block(2), STEADY[:60], "no full turn"),
        (studded_block(4, marked=False), STEADY[:90] / 2, "symmetric"),
        (random_part(1), STEADY + 12 * np.sin(STEADY / 37), "speed varies"),
        (random_part(1), 180 - abs(STEADY[:73] - 180), "direction|no full turn"),
        (random_part(1), STEADY[::4], "more slowly"),
    ],
    ids=["still", "one frame", "short", "symmetric", "uneven", "there and back", "fast"],
)
def test_no_turn_is_made_up(tmp_path, mesh, azimuths, message):
    with pytest.raises(SourceError, match=message):
        video.find_turn(film(tmp_path, mesh, azimuths))


def test_a_long_video_is_thinned_out(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "_KEPT_FRAMES", 100)
    azimuths = np.arange(0, 400, 2.3)
    path = film(tmp_path, studded_block(2), azimuths)
    assert worst_error(path, azimuths) < 2
    monkeypatch.setattr(video, "MAX_FRAMES", 100)
    with pytest.raises(SourceError, match="over 100 frames"):
        video.find_turn(path)


def set_display_matrix(path, a, b, c, d):
    clip = bytearray(path.read_bytes())
    entries = (each << 16 for each in (a, b, 0, c, d, 0, 0, 0, 1 << 14))
    struct.pack_into(">9i", clip, clip.rindex(b"tkhd") + 44, *entries)
    path.write_bytes(clip)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), [[0, 1], [2, 3]]),
        ((-1, 0, 0, 1), [[1, 0], [3, 2]]),
        ((1, 0, 0, -1), [[2, 3], [0, 1]]),
        ((-1, 0, 0, -1), [[3, 2], [1, 0]]),
        ((0, 1, -1, 0), [[2, 0], [3, 1]]),
        ((0, -1, 1, 0), [[1, 3], [0, 2]]),
        ((0, 1, 1, 0), [[0, 2], [1, 3]]),
        ((0, -1, -1, 0), [[3, 1], [2, 0]]),
    ],
)
def test_wide_pixels_in_all_eight_orientations(tmp_path, matrix, shown):
    quarters = np.kron([[0, 80], [160, 240]], np.ones((32, 48))).astype(np.uint8)
    path = grays(tmp_path, quarters, Fraction(4, 3))
    set_display_matrix(path, *matrix)
    *_, last = video_frames(path)
    assert last.rgb().shape[:2] == ((64, 128) if matrix[0] else (128, 64))
    assert last.rgb(32).shape[:2] == ((16, 32) if matrix[0] else (32, 16))
    assert np.rint(last.rgb()[[8, -8]][:, [8, -8], 0] / 80).tolist() == shown


def grays(folder, pixels, stretch):
    with av.open(folder / "clip.mp4", "w") as file:
        stream = file.add_stream("mpeg4", 30, width=pixels.shape[1], height=len(pixels))
        stream.codec_context.sample_aspect_ratio = stretch
        for frame in [*(av.VideoFrame.from_ndarray(pixels, "gray") for _ in range(3)), None]:
            file.mux(stream.encode(frame))
    return folder / "clip.mp4"


def test_pixels_of_an_absurd_shape_are_refused(tmp_path):
    with pytest.raises(SourceError, match="10 times as wide"):
        next(video_frames(grays(tmp_path, np.zeros((32, 32), np.uint8), Fraction(10))))


def test_ffmpeg_s_mirror_flag_and_pixel_aspect():
    corner = next(video_frames(FIXTURES / "cases/hflip.mp4")).rgb()[5, 5]
    assert corner[1] > 150 > max(corner[0], corner[2])
    assert next(video_frames(FIXTURES / "cases/sar.mp4")).rgb().shape == (128, 256, 3)


def test_a_phone_s_sideways_video_is_enrolled_upright(tmp_path):
    frames = [photograph(random_part(1), azimuth) for azimuth in range(0, 360, 6)]
    path = write_video(tmp_path / "Étau 2.MP4", (np.rot90(frame) for frame in frames))
    set_display_matrix(path, 0, 1, -1, 0)
    photos = list(find_subjects(path)[0].photos())
    assert (len(photos), photos[15].label) == (60, "Étau 2")
    assert photos[15].view.azimuth == pytest.approx(90, abs=1)
    assert np.abs(photos[15].image.astype(int) - frames[15]).mean() < 5


def test_a_title_that_is_not_utf_8(tmp_path):
    path = film(tmp_path, random_part(1), STEADY)
    clip = path.read_bytes()
    assert b"VideoHandler" in clip
    path.write_bytes(clip.replace(b"VideoHandler", "Gehäuse 1234".encode("cp1252")))
    assert worst_error(path, STEADY) < 2


def test_a_damaged_file(tmp_path):
    (tmp_path / "clip.mp4").write_bytes(b"not a video")
    with pytest.raises(SourceError, match=r"clip\.mp4: this is not a video"):
        video.find_turn(tmp_path / "clip.mp4")


@pytest.mark.parametrize(("number", "step", "count"), [(1, 5, 72), (14, -5, 90), (52, 5, 90)])
def test_real_photos(data, tmp_path, number, step, count):
    azimuths = held(step * np.arange(count) % 360)
    frames = (read_image(data / f"coil-100/obj{number}__{a}.png").rgb for a in azimuths)
    assert worst_error(write_video(tmp_path / "clip.mp4", frames), azimuths) < 2
