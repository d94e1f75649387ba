import io

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.segmentation import (
    disturbances,
    eth_photos,
    found_mask,
    frame_alpha,
    iou,
    photographed,
)
from nextview.errors import ImageError, OptionError
from nextview.geometry.view import View
from nextview.imaging.cutout import cut_out
from nextview.imaging.matte import as_seen
from nextview.imaging.normalize import without_holes
from nextview.imaging.read import read_image

RED, WHITE = (200, 40, 30), (240, 240, 240)
Y, X = np.mgrid[:160, :200]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def part():
    """The mask of a bracket with a hole."""
    mask = np.zeros((160, 200), bool)
    mask[40:120, 60:100] = mask[90:120, 60:140] = True
    mask[55:70, 72:88] = False
    return mask


def scene(mask, color, backdrop):
    return np.where(mask[..., None], color, np.broadcast_to(backdrop, (*mask.shape, 3))) * 1.0


def shadow_of(mask, penumbra):
    fallen = np.roll(mask, (16, 28), axis=(0, 1)).astype(np.float32)
    return 1 - 0.4 * cv2.GaussianBlur(fallen, (0, 0), penumbra)[..., None]


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=92)
    return file.getvalue()


BACKDROPS = {
    "black": (0, 0, 0),
    "white": (255, 255, 255),
    "green": (30, 160, 60),
    "gradient": (90 + 0.6 * X + 0.2 * Y)[..., None],
    "vignette": (230 - ((X - 100) ** 2 + (Y - 80) ** 2) / 160)[..., None],
    "lens falloff": (235 / (1 + ((X - 100) ** 2 + (Y - 80) ** 2) / 50000) ** 2)[..., None],
    "lamp": (150 + 70 * np.exp(-((X - 70) ** 2 + (Y - 60) ** 2) / 12000))[..., None],
    "table edge": cv2.blur(np.where((Y > 70 + X / 9)[..., None], (120.0, 110, 100), WHITE), (3, 3)),
    "two-tone cloth": np.where((Y > 80)[..., None], (110, 130, 210), (45, 45, 130)),
}


@pytest.mark.parametrize("name", BACKDROPS)
def test_plain_backdrops(name, part, rng):
    assert iou(found_mask(photographed(scene(part, RED, BACKDROPS[name]), rng)), part) > 0.98


def test_a_part_in_the_color_of_the_wall_stands_out_on_the_table(part, rng):
    room = np.where((Y < 16)[..., None], (20, 20, 20), WHITE)
    assert iou(found_mask(photographed(scene(part, (20, 20, 20), room), rng)), part) > 0.98


@pytest.mark.parametrize("name", BACKDROPS)
@pytest.mark.parametrize("noise", [0, 2, 8, 25])
def test_an_empty_frame_holds_nothing(name, noise, rng):
    empty = scene(np.zeros((160, 200), bool), RED, BACKDROPS[name])
    assert cut_out((empty + rng.normal(0, noise, empty.shape)).clip(0, 255).round()) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (9, 9), (128, 128), (128, 128, 3), (900, 700)])
def test_static_holds_nothing(shape, rng):
    assert cut_out(rng.integers(0, 256, shape, np.uint8)) is None


@pytest.mark.parametrize(
    ("color", "penumbra"),
    [(RED, 0.3), (RED, 3), ((110,) * 3, 3), ((215,) * 3, 3), ((20,) * 3, 6), ((20,) * 3, 0.3)],
)
def test_shadows_are_left_out(color, penumbra, part, rng):
    part[55:70, 72:88] = True
    frame = photographed(scene(part, color, WHITE * shadow_of(part, penumbra)), rng)
    assert iou(found_mask(frame), part) > 0.95


def test_a_hard_shadow_is_left_out_of_the_slots_of_a_colored_part(rng):
    plate = (abs(X - 95) < 45) & (abs(Y - 75) < 35)
    slotted = plate & ~((abs(X - 95) < 38) & (abs(Y - 75) < 27) & (X % 10 < 4))
    fallen = np.roll(plate, (5, 7), axis=(0, 1))[..., None]
    frame = photographed(scene(slotted, RED, WHITE * (1 - 0.4 * fallen)), rng)
    assert iou(found_mask(frame), slotted) > 0.93


@pytest.mark.parametrize("color", [(20,) * 3, (144,) * 3, (222,) * 3])
def test_a_gray_part_is_not_taken_for_a_shadow(color, part, rng):
    frame = scene(part, color, WHITE)
    frame[90:120, 100:140] *= 0.7
    assert iou(found_mask(photographed(frame, rng)), part) > 0.98


@pytest.mark.parametrize(("shadowed", "least"), [(False, 0.9), (True, 0.6)])
@pytest.mark.parametrize("blur", [1.3, 2])
def test_a_gray_part_out_of_focus_is_not_taken_for_a_shadow(blur, shadowed, least, rng):
    radius = np.hypot(X - 90, Y - 70) / 45
    ball = radius < 1
    table = WHITE * (shadow_of(ball, 5) if shadowed else np.ones((160, 200, 1)))
    frame = np.where(ball[..., None], (70 + 50 * radius**2)[..., None], table)
    assert iou(found_mask(photographed(cv2.GaussianBlur(frame, (0, 0), blur), rng)), ball) > least


@pytest.mark.parametrize("backdrop", [(25, 25, 25), WHITE])
def test_fine_detail_stays_and_clutter_goes(backdrop, part, rng):
    part[100:102, 120:122] = False
    part[10:40, 80] = True
    cluttered = part.copy()
    cluttered[140:143, 30:33] = cluttered[:25, 170:] = cluttered[20, 130] = True
    assert (found_mask(photographed(scene(cluttered, RED, backdrop), rng)) == part).all()


@pytest.mark.parametrize("backdrop", [(26, 26, 26), (150, 150, 150), (40, 90, 170)])
@pytest.mark.parametrize(("turn", "shift"), [(0, 4.3), (4, 0), (-3, 3)])
def test_the_black_padding_of_a_moved_frame_is_ignored(backdrop, turn, shift, part, rng):
    move = cv2.getRotationMatrix2D((100, 80), turn, 1) + np.array([0, 0, shift])
    frame = cv2.warpAffine(scene(part, RED, backdrop), move, (200, 160))
    truth = cv2.warpAffine(part * 1.0, move, (200, 160)) >= 0.5
    assert iou(found_mask(photographed(frame, rng)), truth) > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_any_frame_gives_a_tight_cutout_or_none(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        width, height = (2 ** rng.uniform(0, 9.5, 2)).astype(int).tolist()
        frame = np.full((height, width, 3), rng.integers(256, size=rng.choice([1, 3])), np.uint8)
        for _ in range(rng.integers(4)):
            corners = (rng.uniform(-0.1, 1.1, (4, 2)) * (width, height)).astype(np.int32)
            color = np.broadcast_to(rng.integers(256, size=rng.choice([1, 3])), 3).tolist()
            cv2.fillPoly(frame, [corners], color)
        options = [{}, {"roll": 33}, {"mask": frame[..., 0] > 128}, {"background": frame[::-1]}]
        cutout = cut_out(cv2.blur(frame, (rng.integers(1, 6),) * 2), **options[rng.integers(4)])
        if cutout is not None:
            alpha = cutout.rgba[..., 3]
            assert max(alpha.shape) <= 256
            assert all(side.any() for side in (alpha[0], alpha[-1], alpha[:, 0], alpha[:, -1]))


def test_the_outline_is_soft_and_free_of_the_backdrop():
    fine = cv2.circle(np.zeros((1024, 1024), np.float32), (515, 509), 300, 1, -1)
    cover = cv2.resize(fine, (128, 128), interpolation=cv2.INTER_AREA)
    frame = cover[..., None] * RED + (1 - cover[..., None]) * (20, 200, 240)
    cutout = cut_out(frame)
    assert np.abs(frame_alpha(cutout, cover.shape) - cover).max() < 0.2
    alpha = cutout.rgba[..., 3]
    assert np.abs(cutout.rgba[alpha > 64, :3] - np.array(RED)).max() < 25
    left, top, right, bottom = map(round, cutout.box)
    seen = as_seen(cutout.rgba)[..., :3]
    assert np.abs(seen - frame[top:bottom, left:right])[2:-2, 2:-2].max() < 6


def test_a_mask_hides_the_surroundings_but_not_the_holes(part):
    rgba = cut_out(scene(part, RED, WHITE), mask=part).rgba
    assert not rgba[:50, 40:].any()
    assert (rgba[15:30, 12:28] == (*WHITE, 0)).all()


@pytest.mark.parametrize(
    "saved",
    [
        lambda mask: mask,
        lambda mask: mask.astype(np.uint8),
        lambda mask: mask.astype(float),
        lambda mask: Image.fromarray(mask),
        lambda mask: mask[..., None] * np.array([128, 0, 0], np.uint8),
        lambda mask: np.dstack([np.full((*mask.shape, 3), 255), 255 * mask]),
        lambda mask: jpeg(255 * mask.astype(np.uint8)),
    ],
)
def test_masks_as_people_save_them(saved, part, rng):
    frame = rng.integers(0, 256, (160, 200, 3), np.uint8)
    cutout = cut_out(frame, mask=saved(part))
    assert cutout.box == (60, 40, 140, 120)
    assert (found_mask(frame, mask=saved(part)) == part).all()
    assert (cutout.rgba[cutout.rgba[..., 3] > 0, :3] == frame[part]).all()


def test_alpha_counts_only_where_it_outlines_something(part):
    frame = scene(part, RED, WHITE).astype(np.uint8)
    upper = part & (Y < 80)
    assert (found_mask(np.dstack([frame, 255 * upper])) == upper).all()
    assert (found_mask(np.dstack([frame, 255 * upper]), mask=part) == part).all()
    assert (found_mask(np.dstack([frame, 255 * (X + Y > 3)])) == part).all()
    assert cut_out(np.zeros((160, 200, 4), np.uint8)) is None
    assert cut_out(frame, mask=np.zeros_like(part)) is None


@pytest.mark.parametrize("role", ["mask", "background"])
def test_a_size_mismatch_names_both_sizes(role, part):
    with pytest.raises(ImageError, match=f"{role} is 160×200, but a.png is 200×160"):
        cut_out(part, name="a.png", **{role: part.T})


@pytest.mark.parametrize("gain", [0.7, 1, 1.3])
def test_a_photo_of_the_empty_rig(gain, part, rng):
    rig = cv2.resize(rng.uniform(90, 220, (16, 20, 3)), (200, 160))
    empty = photographed(rig, rng)
    frame = photographed(gain * scene(part, (190, 20, 10), rig * shadow_of(part, 3)), rng)
    assert iou(found_mask(frame, background=empty), part) > 0.93
    assert cut_out(photographed(gain * rig, rng), background=empty) is None
    assert cut_out(np.full_like(empty, 60), background=read_image(empty)) is None


def test_roi_picks_the_object_and_is_checked(part):
    part[20:40, 160:190] = True
    frame = scene(part, RED, WHITE)
    assert cut_out(frame, roi=(145, 0, 200, 70)).box == (160, 20, 190, 40)
    assert cut_out(frame, mask=part, roi=(145, 0, 200, 70)).box == (160, 20, 190, 40)
    for roi in [(0, 0, 201, 50), (50, 0, 50, 50), (-1, 0, 9, 9), (1, 2, 3), "all"]:
        with pytest.raises(OptionError, match="200×160"):
            cut_out(frame, roi=roi)


@pytest.mark.parametrize("roll", [-30, 90, 170])
def test_a_rolled_camera_is_turned_upright(roll):
    corners = np.array([[0, -1, -1], [0, 2, -1], [0, 2, 0], [0, 0, 0], [0, 0, 2], [0, -1, 2]])

    def seen(view):
        pose = view.to_camera_pose((0, 0, 0), 10)
        points = (corners - pose[:3, 3]) @ pose[:3, :3]
        pixels = np.rint(16 * (250 * points[:, :2] / points[:, 2:] + 99.5)).astype(np.int32)
        return cv2.fillPoly(np.zeros((200, 200, 3), np.uint8), [pixels], RED, shift=4)

    upright = found_mask(seen(View(20, 30)))
    assert iou(found_mask(seen(View(20, 30, roll)), roll=roll), upright) > 0.93


@pytest.mark.parametrize("saved", [lambda pixels: pixels, jpeg])
@pytest.mark.parametrize("side", [64, 160, 1600])
def test_an_object_in_a_large_frame_keeps_its_detail(saved, side):
    frame = np.full((3000, 4000, 3), 220, np.uint8)
    frame[600 : 600 + side, 2000 : 2000 + side // 2] = RED
    cutout = cut_out(saved(frame))
    assert cutout.frame_size == (4000, 3000)
    box = 2000, 600, 2000 + side / 2, 600 + side
    assert np.abs(np.subtract(cutout.box, box)).max() < 3 + side / 100
    assert min(side, 96) <= len(cutout.rgba) <= min(side + 4, 256)


def test_views_of_any_array_work(part):
    frame = scene(part, RED, WHITE).astype(np.uint8)
    frame.flags.writeable = False
    assert (found_mask(frame[..., ::-1]) == part).all()
    assert (found_mask(frame.transpose(1, 0, 2)) == part.T).all()
    assert (found_mask(frame[::-1], mask=part[::-1]) == part[::-1]).all()


def test_eth_on_its_own_cloth(data):
    assert np.median([iou(found_mask(rgb), mask) for rgb, mask in eth_photos(data, 23)]) >= 0.93


def test_coil_masks_are_steady(data, rng):
    frames = [read_image(data / "coil-100" / f"obj{n}__45.png").rgb for n in range(1, 101)]
    masks = [found_mask(frame) for frame in frames]
    for name, disturb in disturbances(rng).items():
        shown = map(disturb, frames, masks)
        scores = [iou(found_mask(photographed(frame, rng)), mask) for frame, mask in shown]
        assert np.median(scores) > 0.95, name
        # The worst is a dark pepper that fills the frame and fades into the backdrop.
        assert min(scores) > 0.5 and sorted(scores)[1] > 0.65, name


@pytest.mark.parametrize("seed", range(5))
def test_holes_are_what_the_object_surrounds_on_four_sides(seed):
    rgba = np.random.default_rng(seed).integers(170, size=(9, 12, 4), dtype=np.uint8)
    solid, expected = rgba[..., 3] > 127, rgba[..., 3].copy()
    for y, x in np.ndindex(solid.shape):
        sides = solid[:y, x], solid[y + 1 :, x], solid[y, :x], solid[y, x + 1 :]
        if all(side.any() for side in sides):
            expected[y, x] = 255
    assert np.array_equal(without_holes(rgba), expected)
