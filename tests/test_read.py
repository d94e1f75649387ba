import io
import struct
import sys
import time
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from nextview.errors import ImageError
from nextview.imaging.read import IMAGE_SUFFIXES, read_image

RAMP = np.linspace(0, 255, 48 * 64 * 3).astype(np.uint8).reshape(48, 64, 3)


def encoded(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


def test_an_rgb_array_is_not_copied():
    picture = read_image(RAMP)
    assert picture.rgb is RAMP
    assert picture.alpha is None
    assert picture.full_size == (64, 48)


@pytest.mark.parametrize(
    "array",
    [
        RAMP / 255,
        RAMP.astype(np.float32),
        RAMP.astype(np.int64),
        RAMP.astype(np.uint16) * 257,
        RAMP.astype(">u2") * 16,
        np.dstack([RAMP, np.full(RAMP.shape[:2], 255, np.uint8)]),
    ],
)
def test_every_kind_of_array_gives_the_same_picture(array):
    picture = read_image(array)
    assert picture.rgb.dtype == np.uint8
    assert np.abs(picture.rgb.astype(int) - RAMP).max() <= 1
    assert picture.alpha is None


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("factor", [4, 16, 257])
def test_deep_color_files_use_their_whole_range(suffix, factor):
    file = cv2.imencode(suffix, RAMP[..., ::-1].astype(np.uint16) * factor)[1].tobytes()
    assert np.abs(read_image(file).rgb.astype(int) - RAMP).max() <= 1


def test_gray_and_boolean_arrays():
    gray = RAMP[..., 0]
    assert (read_image(gray).rgb == gray[..., None]).all()
    assert (read_image(gray[..., None]).rgb == gray[..., None]).all()
    assert (read_image(gray > 99).rgb[..., 1] == 255 * (gray > 99)).all()


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9), np.inf), "infinite"),
        (np.full((9, 9), -500), "run from -500"),
        (np.full((9, 9), 4000.0), "to 4000"),
        (np.zeros((3, 9, 9)), "shape"),
        (np.zeros((0, 9, 3)), "no pixels"),
        (np.zeros((9, 9), complex), "type complex"),
        (np.broadcast_to(np.float32(0), (20000, 20000)), "150 megapixels"),
        (None, "NoneType"),
        (b"", "not an image"),
        (b"file,object,azimuth", "not an image"),
        ("missing.png", "No such file"),
    ],
)
def test_bad_input_is_refused_by_name(image, cause):
    with pytest.raises(ImageError, match=f"^frame 3: .*{cause}"):
        read_image(image, name="frame 3")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF"])
@pytest.mark.parametrize("longest", [None, 16])
def test_a_truncated_file_is_refused(tmp_path, kind, longest):
    whole = encoded(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), kind)
    path = tmp_path / "pièce 1.img"
    path.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(ImageError, match=r"pièce 1\.img: .*damaged"):
        read_image(path, longest=longest)


@pytest.mark.parametrize("side", [13000, 60000])
def test_a_huge_file_is_refused_from_its_header(side):
    png = bytearray(encoded(RAMP, "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    start = time.process_time()
    with pytest.raises(ImageError, match="150 megapixels"):
        read_image(bytes(png))
    assert time.process_time() - start < 0.5


def test_shrinking_keeps_the_upright_full_size():
    exif = Image.Exif()
    exif[0x0112] = 6
    large = RAMP.repeat(10, axis=0).repeat(10, axis=1)
    picture = read_image(encoded(large, "JPEG", exif=exif), longest=64)
    assert picture.full_size == (480, 640)
    assert difference(picture.rgb, np.rot90(RAMP, -1)) < 2


def test_heic_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ImageError, match=r"nextview\[heif\]"):
        read_image(b"\0\0\0\x18ftypheic" + bytes(64))


def test_every_sample_file_shows_a_picture(data):
    paths = [path for path in data.glob("images/*/*") if not path.name.startswith("LICENSE")]
    assert len(paths) > 40
    for path in paths:
        assert path.suffix in IMAGE_SUFFIXES
        picture = read_image(path)
        assert np.ptp(picture.rgb if picture.alpha is None else picture.alpha) >= 30, path


@pytest.mark.parametrize(
    ("reference", "others"),
    [
        ("exif/Landscape_1.jpg", "exif/*.jpg"),
        ("formats/hopper.png", "formats/hopper.*"),
        ("formats/pil_sample_rgb.jpg", "formats/*cmyk*"),
        ("formats/tiff_16bit_RGB_target.png", "formats/tiff_16bit_RGB.tiff"),
        ("formats/RGB_16__128x128.png", "formats/RGB_10*.heif"),
    ],
)
def test_sample_files_agree_across_formats(data, reference, others):
    expected = read_image(data / "images" / reference, longest=100).rgb
    paths = list((data / "images").glob(others))
    assert paths
    for path in paths:
        assert difference(read_image(path, longest=100).rgb, expected) < 6, path


@pytest.mark.parametrize("name", ["basn4a08", "basn4a16", "basn6a08", "basn6a16", "tbrn2c08"])
def test_transparency_is_kept(data, name):
    alpha = read_image(data / "images" / "pngsuite" / f"{name}.png").alpha
    assert alpha.min() == 0
    assert alpha.max() > 240


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_faulty_exif_tag_does_not_hide_the_orientation(kind):
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    tags = struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    file = encoded(np.rot90(RAMP), kind, exif=b"Exif\0\0II*\0" + tags)
    assert difference(read_image(file).rgb, RAMP) < 2
