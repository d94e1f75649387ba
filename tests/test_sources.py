import pickle
from pathlib import Path

import pytest

from nextview.errors import NextviewError, SourceError
from nextview.geometry.view import View
from nextview.sources import table
from nextview.sources.discover import find_subjects
from nextview.sources.subject import Photo


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def views(source, **options):
    subjects = pickle.loads(pickle.dumps(find_subjects(source, **options)))
    return {s.label: [str(photo.view) for photo in s.photos()] for s in subjects}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("000.jpg 030.JPG 120.Png", "0 30 120"),
        ("-30.jpg 22.5.jpg 67,5.jpg", "330 22.5 67.5"),
        ("cup-0.jpg cup-90.jpg cup-180.jpg", "0 90 180"),
        ("cup_-90.jpg cup_0.jpg cup_90.jpg", "270 0 90"),
        ("1deg.jpg 2deg.jpg 3°.jpg", "1 2 3"),
        ("az030_el20.jpg AZ-30_EL-7.5.jpg hazel2_az030_el20_b.jpg", "330,-7.5 30,20 30,20"),
        ("0.jpg 90.jpg 180.jpe 90.cr2 0.MOV ._0.jpg .DS_Store Thumbs.db LICENSE", "0 90 180"),
        ("7_az0.jpg 8_az_-90.jpg 9_az-180.jpg", "180 270 0"),
    ],
)
def test_angles_in_names(tmp_path, names, expected):
    touch(tmp_path / "cup", *names.split())
    assert views(tmp_path) == views(tmp_path / "cup") == {"cup": expected.split()}


def test_labels_from_folders_and_flat_names(tmp_path, monkeypatch):
    touch(tmp_path, "a/obj10__5.png", "a/obj2__35.png", "a/obj2__-5.png", "a/__MACOSX/x/0.png")
    touch(tmp_path, "b/cafe\u0301 cup/0.jpg", "b/lid/scan__0.jpg")
    found = views([tmp_path / "a", str(tmp_path / "b")])
    assert list(found.items())[:2] == [("obj2", ["355", "35"]), ("obj10", ["5"])]
    assert list(found)[2:] == ["café cup", "lid"]
    monkeypatch.chdir(tmp_path / "b/lid")
    assert list(views("..")) == ["café cup", "lid"]


@pytest.mark.parametrize(
    "names",
    [
        [f"IMG_{n:04}.jpg" for n in range(412, 424)],
        [f"IMG_{n:04}.jpg" for n in range(12, 72, 5)],
        [f"{n}.jpg" for n in range(1, 13)],
        [f"{n:04}.jpg" for n in range(1, 37)],
        [f"cup ({n}).jpg" for n in range(1, 13)],
        [f"cup__{n}.png" for n in range(72)],
        [f"{n}.jpg" for n in (1, 4, 5, 9, 12, 15)],
        [f"2024-05-01 12.{n}.15.jpg" for n in range(10, 22)],
    ],
)
def test_counters_are_not_angles(tmp_path, names, caplog):
    folder = touch(tmp_path / "cup", *names)
    assert views(folder) == {"cup": ["None"] * len(names)}
    assert "--full-turn" in caplog.text
    photos = list(find_subjects(folder, full_turn=True)[0].photos())
    assert [Path(photo.image).name for photo in photos] == names
    assert photos[1].view == View(360 / len(names))


def test_full_turn_leaves_real_angles_alone(tmp_path):
    touch(tmp_path, *(f"cup/{n}.jpg" for n in (15, 100, 200, 300)))
    assert views(tmp_path, full_turn=True) == {"cup": ["15", "100", "200", "300"]}


def test_one_degree_steps_all_the_way_round_are_angles(tmp_path):
    touch(tmp_path, *(f"cup/{n}.jpg" for n in range(360)))
    assert views(tmp_path)["cup"][7] == "7"


def test_faces(tmp_path):
    touch(tmp_path, "cup/face=up/0.jpg", "cup/face=on its side/90.jpg")
    for source in (tmp_path, tmp_path / "cup"):
        (cup,) = find_subjects(source)
        assert {p.face: p.view.azimuth for p in cup.photos()} == {"up": 0, "on its side": 90}


def test_videos_and_meshes_are_labeled_by_stem_or_own_folder(tmp_path):
    touch(tmp_path, "hinge.MP4", "lid.stl", "cup/clip.mov", "can/textured.obj", "can/maps/a b.png")
    touch(tmp_path, *(f"can/{n}.png" for n in range(5)))
    names = ["maps/a b.png", *(f"{n}.png" for n in range(5))]
    (tmp_path / "can/textured.mtl").write_text("".join(f"map_Kd {name}\n" for name in names))
    found = {subject.label: Path(subject.origin).name for subject in find_subjects(tmp_path)}
    assert found == {
        "hinge": "hinge.MP4",
        "lid": "lid.stl",
        "cup": "clip.mov",
        "can": "textured.obj",
    }


def test_a_preview_and_an_empty_folder_are_named(tmp_path, caplog):
    touch(tmp_path, "lid/part.stl", "lid/preview.png", "cup/notes.txt")
    assert [subject.label for subject in find_subjects(tmp_path)] == ["lid"]
    assert "preview.png" in caplog.text
    assert "cup: left out" in caplog.text


@pytest.mark.parametrize(
    ("names", "labels", "left_out"),
    [
        ("a.mp4 a.jpg b.mp4", "a b", "a.jpg"),
        ("a.stl a.png b.stl b.png c.stl c.png all.png", "a b c", "a.png, all.png, b.png, c.png"),
        ("a.stl a.SLDPRT b.m2ts c.fbx", "b a", "c.fbx: left out, as this 3D format"),
    ],
)
def test_no_object_is_lost_among_its_companions(tmp_path, caplog, names, labels, left_out):
    assert [s.label for s in find_subjects(touch(tmp_path, *names.split()))] == labels.split()
    (warning,) = caplog.messages
    assert left_out in warning


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("LICENSE", "no images"),
        ("cup/az0.jpg cup/90.jpg", "90.jpg: the name has no azimuth"),
        ("cup/az0_el95.jpg", "elevation is 95"),
        ("cup/030_el20.jpg", "no 'az'"),
        ("cup_0.jpg cup_120.jpg cup_240.jpg lid_0.jpg lid_120.jpg lid_240.jpg", "its own folder"),
        ("a_az0.jpg a_az90.jpg a_az180.jpg b_az0.jpg b_az90.jpg b_az180.jpg", "two objects"),
        ("cup/az-000.jpg cup/az-030.jpg", "minus sign"),
        ("cup__0.jpg lid__0.jpg 30.jpg", "30.jpg: the name has no object"),
        ("cup/0.jpg cup/90.NEF", "90.NEF: this photo format"),
        ("cup/0.jpg cup.mp4", "Two objects are labeled 'cup'"),
        ("cup/up/0.jpg cup/down/0.jpg", "face=down"),
        ("cup/0.jpg cup/face=up/0.jpg", "lies beside"),
        ("cup/0.jpg cup/30.jpg cup/60.jpg cup/90.jpg cup/turn.mp4", "photos as well as turn.mp4"),
        ("cup/0.jpg cup/120.jpg cup/240.jpg cup/turn.mp4", "photos as well as turn.mp4"),
    ],
)
def test_nothing_is_skipped_silently(tmp_path, names, message):
    with pytest.raises(SourceError, match=message):
        find_subjects(touch(tmp_path, *names.split()))


@pytest.mark.parametrize("source", ["", "missing", "x" * 5000, "~nobody-here/x", [], None, b"x"])
def test_bad_sources(source):
    with pytest.raises(NextviewError):
        find_subjects(source)


def test_photos_are_grouped_by_label():
    photos = [Photo("a.png", label, View(n)) for n, label in enumerate(["a", "b", "a"])]
    assert views(iter(photos)) == {"a": ["0", "2"], "b": ["1"]}
    assert views(photos[1]) == {"b": ["1"]}


CLEAN = "file,object,azimuth,elevation\np/a.jpg,café,22.5,20\np/b.jpg,café,330,20\n"


def write_table(folder, text):
    touch(folder, "p/a.jpg", "p/b.jpg")
    (folder / "views.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";").replace("22.5", "22,5"),
        CLEAN.replace("22.5", '"22,5"'),
        "Photos, May,,\n\n" + CLEAN.replace("\np/b", "\n,,,\n\np/b"),
        CLEAN.replace("file,object,azimuth", "File,OBJECT ,Azimuth (°)"),
        CLEAN.replace("22.5", "22.5°").replace("330", "−30 deg"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("elevation", "elevation,notes,").replace("20\n", "20,ok,\n"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    assert views(write_table(tmp_path, text)) == {"café": ["22.5,20", "330,20"]}


def test_optional_columns(tmp_path):
    write_table(tmp_path, "run,face,mask,roll,file,object,azimuth\n7,up,p/b.jpg,5,p/a.jpg,007,0")
    (photo,) = find_subjects(tmp_path / "views.csv")[0].photos()
    assert (photo.label, photo.run, photo.face, photo.view) == ("007", "7", "up", View(0, None, 5))
    assert (photo.image, photo.mask) == (tmp_path / "p/a.jpg", tmp_path / "p/b.jpg")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("330", "nan"), "line 3: azimuth is 'nan'"),
        (CLEAN.replace("330", ""), "line 3: the azimuth is missing"),
        (CLEAN.replace("22.5", "22,5"), "line 2: the row has more cells"),
        (CLEAN.replace("330", '"1,080"'), "decimals or thousands"),
        (CLEAN.replace("330,20", "330,95"), "line 3: elevation is 95"),
        (CLEAN.replace("b.jpg", "c.jpg"), "line 3: there is no file 'p/c.jpg'"),
        (CLEAN.replace("azimuth", "angle"), "no column is named 'azimuth'"),
        (CLEAN.replace("elevation", "elev"), "Name it 'elevation'"),
        (CLEAN.replace("elevation", "Azimuth"), "two columns"),
        (CLEAN.replace("20\n", '20,"a\n', 1).replace("n\n", "n,notes\n", 1), "not closed"),
        (CLEAN.encode("cp1252"), "line 2: the text is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("file,object,azimuth\n", "no rows"),
    ],
)
def test_a_bad_table_names_line_and_cause(tmp_path, text, message):
    with pytest.raises(SourceError, match=message):
        find_subjects(write_table(tmp_path, text))


def test_a_table_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_TABLE_BYTES", 10)
    with pytest.raises(SourceError, match="limit"):
        find_subjects(write_table(tmp_path, CLEAN))


def test_public_data(data, caplog):
    for name, objects, photos in [("coil-100", 100, 72), ("eth-80", 40, 41), ("raw-frames", 5, 24)]:
        assert [len(found) for found in views(data / name).values()] == [photos] * objects
    assert "a_cups" in {subject.label for subject in find_subjects(data / "ycb")}
    assert len(find_subjects(data / "cad/printer-parts")) == 22
    assert not caplog.text
