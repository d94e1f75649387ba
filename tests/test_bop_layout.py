import json

import numpy as np
import pytest
from PIL import Image

from nextview.errors import SourceError
from nextview.evaluation import is_bop
from nextview.evaluation.bop import DataSet

POSE = {"cam_R_m2c": np.eye(3).ravel().tolist(), "cam_t_m2c": [0, 0, 500]}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def split(folder, focal, ending="", kind="rgb", truth=True):
    """Images 3 and 4 of scene 2. Each has object 7 three times, one of them all but hidden."""
    files = {"camera": {"cam_K": [focal, 0, 16, 0, focal, 16, 0, 0, 1]}}
    if truth:
        files["gt"] = [POSE | {"obj_id": 7}] * 3
        files["gt_info"] = [{"visib_fract": share} for share in (0.05, 1, 0.1)]
    for name, entry in files.items():
        write(folder / f"000002/scene_{name}{ending}.json", {"3": entry, "4": entry})
    (images := folder / f"000002/{kind}{ending}").mkdir()
    for number in 3, 4:
        Image.new("RGB", (32, 32)).save(images / f"{number:06}.png")


def read(source):
    assert is_bop(source)
    return [(shot.image, shot.camera.fx, shot.targets) for shot in DataSet(source).shots]


@pytest.fixture
def root(tmp_path):
    targets = [{"scene_id": 2, "im_id": 3, "obj_id": 7, "inst_count": 1}]
    write(tmp_path / "test_targets_bop19.json", targets)
    return tmp_path


def test_the_benchmark_s_sensor_is_read_unless_another_is_named(root, caplog, monkeypatch):
    for sensor, focal in ("canon", 100), ("kinect", 200), ("primesense", 300):
        split(root / f"test_{sensor}", focal)
    assert read(root) == [(3, 300, {7: 1})]
    assert "test_primesense is read" in caplog.text and "test_canon, test_kinect" in caplog.text
    monkeypatch.chdir(root / "test_kinect")
    assert read(root / "test_kinect") == read(root.relative_to(root)) == [(3, 200, {7: 1})]


def test_unknown_sensors_are_not_chosen_from(root):
    split(root / "test_left", 100)
    split(root / "test_right", 200)
    with pytest.raises(SourceError, match=r"several sensors.*test_left, test_right"):
        read(root)


def test_sensors_within_a_scene(root):
    split(root / "test", 100, "_photoneo", "gray")
    split(root / "test", 200, "_realsense")
    split(root / "test", 300, "_xyz", "gray")
    assert read(root) == [(3, 300, {7: 1})]
    assert DataSet(root).shots[0].path.parent.name == "gray_xyz"
    assert read(root / "test/000002/scene_camera_realsense.json") == [(3, 200, {7: 1})]


def test_val_is_read_whole_if_the_test_poses_are_secret(root, caplog):
    split(root / "test", 100, truth=False)
    with pytest.raises(SourceError, match="no test or val folder has scenes with true poses"):
        read(root)
    split(root / "val", 200)
    assert read(root) == [(3, 200, {7: 2}), (4, 200, {7: 2})]
    assert "val is read" in caplog.text


def test_the_targets_of_2024_name_only_images(tmp_path):
    split(tmp_path / "test", 100)
    write(tmp_path / "test_targets_bop24.json", [{"scene_id": 2, "im_id": 4}])
    assert read(tmp_path) == [(4, 100, {7: 2})]


def test_the_models_for_evaluation_come_first(root):
    split(root / "test", 100)
    with pytest.raises(SourceError, match="Unpack its models"):
        DataSet(root).diameter(7)
    for size, name in enumerate(("reconst", "cad", "reconst_eval", "cad_eval", "eval"), 1):
        write(root / f"models_{name}/models_info.json", {"7": {"diameter": 1000 * size}})
        assert DataSet(root / "test").diameter(7) == size


def test_a_missing_image_is_named(root):
    split(root / "test", 100)
    (root / "test/000002/rgb/000003.png").unlink()
    with pytest.raises(SourceError, match="000002: image 3 is in neither"):
        read(root)


def test_test_photos_are_no_data_set(tmp_path):
    (tmp_path / "test/000002").mkdir(parents=True)
    assert not any(map(is_bop, (tmp_path, tmp_path / "test", tmp_path / "none")))
