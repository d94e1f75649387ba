import pickle
import socket

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image

from nextview.errors import OptionError, SourceError
from nextview.model.intake import mesh_faces
from nextview.render.mesh import Mesh
from nextview.render.primitives import box, cylinder, facing, turned
from nextview.render.shape import Shape
from nextview.sources import mesh_file
from nextview.sources.mesh import MeshOptions, laid_mesh
from nextview.sources.mesh_file import read_mesh, to_glb
from nextview.sources.resting import DOWN, laid_on, resting_faces

GRAY = (128, 128, 128)
TETRAHEDRON = "v 0 0 0\nv 9 0 0\nv 0 9 0\nv 0 0 9\n"
MAPPED = "vt 0 0\nvt 1 0\nvt 0 1\nf 1/1 3/2 2/3\nf 1/1 2/2 4/3\nf 1/1 4/2 3/3\nf 2/1 3/2 4/3\n"


def subject(path, **options):
    return laid_mesh(path, MeshOptions(**options))


def enrolled(path, **options):
    return mesh_faces("part", subject(path, **options))


def priors(path, **options):
    return {face.name: face.chance for face in subject(path, **options).faces}


def kept(path, **options):
    return enrolled(path, **options)[0].solid.records.unpacked(0)


def first_image(path, **options):
    crop = enrolled(path, faces="modeled", **options)[0].crops[0]
    return cv2.resize(
        cv2.cvtColor(crop, cv2.COLOR_RGBA2mRGBA), (48, 48), interpolation=cv2.INTER_AREA
    ).astype(int)


def saved(mesh, path, **options):
    trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).export(path, **options)
    return path


def sides(path, tmp_path, **options):
    """Of the mesh that a model keeps, whose axes are the file's."""
    (tmp_path / "kept.glb").write_bytes(kept(path, **options))
    return np.ptp(read_mesh(tmp_path / "kept.glb").vertices, axis=0)


def textured_obj(folder, texture="skin.png"):
    Image.new("RGB", (8, 8), (200, 30, 30)).save(folder / "skin.png")
    (folder / "part.mtl").write_text(f"newmtl skin\nmap_Kd {texture}\n")
    (folder / "part.obj").write_text(f"mtllib part.mtl\nusemtl skin\n{TETRAHEDRON}{MAPPED}")
    return folder / "part.obj"


@pytest.mark.parametrize("seed", range(4))
def test_chances_match_trimeshs_stable_poses(seed):
    solid = trimesh.convex.convex_hull(np.random.default_rng(seed).normal(size=(14, 3)) * (3, 2, 1))
    faces = resting_faces(Mesh.build(solid.vertices, solid.faces))
    poses, chances = solid.compute_stable_poses()
    for face in faces:
        near = -poses[:, 2, :3] @ face.down > np.cos(np.radians(4))
        assert face.chance == pytest.approx(chances[near].sum(), abs=0.03)
    assert sum(face.chance for face in faces) == pytest.approx(1)


@pytest.mark.parametrize(
    ("solid", "count"),
    [
        (box(10, 10, 10, GRAY), 1),
        (turned(box(10, 10, 10, GRAY), 17), 1),
        (box(10, 20, 30, GRAY), 3),
        (cylinder(5, 14, GRAY, 64), 2),
        (cylinder(5, 14, GRAY, 6), 2),
        (Mesh.join([box(20, 20, 20, GRAY), facing(box(1, 1, 0.01, (0, 0, 0)), 0, 10, 10)]), 3),
    ],
)
def test_faces_merge_by_symmetry_unless_a_small_mark_tells_them_apart(solid, count):
    assert len(resting_faces(solid)) == count


def test_a_plain_ball_has_one_face_and_a_patterned_one_too_many():
    ball = trimesh.creation.icosphere(4)
    assert len(resting_faces(Mesh.build(ball.vertices, ball.faces))) == 1
    patches = 255 * (np.sin(ball.triangles_center * (3, 4, 5) + (1, 2, 3)) > 0)
    with pytest.raises(SourceError, match="rolls like a ball"):
        resting_faces(Mesh.build(ball.vertices, ball.faces, patches[:, None]))


def test_an_open_or_misoriented_surface_rests_like_the_solid():
    solid = box(10, 20, 30, GRAY)
    mixed = solid.triangles.copy()
    mixed[:3] = mixed[:3, ::-1]
    expected = [face.chance for face in resting_faces(solid)]
    for triangles in (solid.triangles[:, ::-1], mixed):
        faces = resting_faces(Mesh.build(solid.vertices, triangles))
        assert [face.chance for face in faces] == pytest.approx(expected)
    tube = resting_faces(Mesh.build(solid.vertices, solid.triangles[:8]))
    assert [face.chance for face in tube] == pytest.approx(expected)


def test_laid_on_is_a_rotation_that_puts_the_face_down():
    for down in [*np.random.default_rng(0).normal(size=(20, 3)), DOWN, -DOWN]:
        rotation = laid_on(down / np.linalg.norm(down))
        assert rotation @ down / np.linalg.norm(down) == pytest.approx(DOWN)
        assert rotation @ rotation.T == pytest.approx(np.eye(3))
        assert np.linalg.det(rotation) == pytest.approx(1)


def test_the_face_as_modeled_is_kept_however_unlikely(tmp_path):
    path = saved(box(4, 8, 100, GRAY), tmp_path / "rod.stl")
    assert 0.04 < priors(path)["-Z down"] < 0.05
    assert len(priors(path, faces=2)) == 2
    assert priors(path, faces="modeled") == {"-Z down": 1}
    assert priors(path, faces="modeled", up="y") == {"-Y down": 1}


def test_azimuth_zero_looks_from_x(tmp_path):
    path = saved(box(10, 60, 20, GRAY), tmp_path / "wall.stl")
    (face,) = pickle.loads(pickle.dumps(enrolled(path, faces="modeled", elevations=[30, 0])))
    assert face.kind == "bare"
    assert face.views.tolist() == [[a, e] for e in (0, 30) for a in range(0, 360, 15)]
    height, width, _ = face.crops[0].shape
    assert width / height == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("color", "kind"), [(GRAY, "bare"), ((202, 209, 238), "bare"), ((200, 30, 30), "textured")]
)
def test_one_pale_color_is_not_the_objects_own(tmp_path, color, kind):
    (tmp_path / "part.glb").write_bytes(to_glb(box(1, 2, 3, color)))
    assert enrolled(tmp_path / "part.glb")[0].kind == kind


def test_a_uv_map_without_a_texture_is_bare(tmp_path):
    (tmp_path / "part.obj").write_text(TETRAHEDRON + MAPPED)
    assert enrolled(tmp_path / "part.obj")[0].kind == "bare"


def test_scenes_keep_their_transforms_and_materials(tmp_path):
    scene = trimesh.Scene()
    for x, factor in ((0, (255, 0, 0)), (5, (0, 0, 55))):
        material = trimesh.visual.material.PBRMaterial(baseColorFactor=factor)
        cube = trimesh.creation.box(visual=trimesh.visual.TextureVisuals(material=material))
        scene.add_geometry(
            cube, transform=trimesh.transformations.translation_matrix((x, x / 5, 0))
        )
    scene.export(tmp_path / "two.glb")
    assert sides(tmp_path / "two.glb", tmp_path) == pytest.approx((6, 2, 1))
    colors = np.unique(read_mesh(tmp_path / "two.glb").colors.reshape(-1, 3), axis=0)
    assert colors.tolist() == [[0, 0, 128], [255, 0, 0]]


@pytest.mark.parametrize("texture", ["skin.png", r"C:\scans\skin.png"])
def test_textures_are_found_and_kept(tmp_path, texture):
    path = textured_obj(tmp_path, texture)
    (tmp_path / "kept.glb").write_bytes(kept(path))
    assert (read_mesh(tmp_path / "kept.glb").textures[0] == (200, 30, 30)).all()


@pytest.mark.parametrize("name", ["skin.png", "part.mtl"])
def test_a_missing_companion_is_an_error(tmp_path, name):
    path = textured_obj(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(SourceError, match=f"'{name}', which is missing"):
        subject(path)


@pytest.mark.parametrize("left", [4, 50])
def test_a_damaged_texture_is_an_error(tmp_path, left):
    path = textured_obj(tmp_path)
    glb = kept(path)
    (tmp_path / "skin.png").write_bytes((tmp_path / "skin.png").read_bytes()[:left])
    with pytest.raises(SourceError, match=r"part\.obj"):
        subject(path)
    (tmp_path / "part.glb").write_bytes(glb.replace(b"\x89PNG", b"junk"))
    with pytest.raises(SourceError, match="textures is damaged"):
        subject(tmp_path / "part.glb")


def test_a_texture_url_is_not_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        path = textured_obj(tmp_path, f"http://127.0.0.1:{server.getsockname()[1]}/far.png")
        with pytest.raises(SourceError, match="missing"):
            subject(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "glb", "3mf", "step"])
@pytest.mark.parametrize("content", [b"", b"no mesh at all\n" * 20, bytes(range(256))])
def test_junk_is_refused(tmp_path, capfd, suffix, content):
    (tmp_path / f"junk.{suffix}").write_bytes(content)
    with pytest.raises(SourceError, match=rf"junk\.{suffix}: .*xport"):
        subject(tmp_path / f"junk.{suffix}")
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("share", [0.3, 0.9])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.stl", {}),
        ("a.stl", {"file_type": "stl_ascii"}),
        ("a.ply", {}),
        ("a.ply", {"encoding": "ascii"}),
        ("a.glb", {}),
        ("a.3mf", {}),
    ],
)
def test_a_truncated_file_is_refused(tmp_path, name, options, share):
    path = saved(cylinder(5, 9, GRAY), tmp_path / name, **options)
    assert len(read_mesh(path).triangles) == 188
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))].rpartition(b"\n")[0] + b"\n")
    with pytest.raises(SourceError, match="damaged"):
        subject(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TETRAHEDRON, "point cloud"),
        (TETRAHEDRON + "f 1 2 3\n", "no thickness"),
        (TETRAHEDRON.replace("9", "nan", 1) + MAPPED, "NaN"),
        (TETRAHEDRON + "f 1 2 7\n", "damaged"),
    ],
)
def test_unusable_geometry_names_its_cause(tmp_path, text, cause):
    (tmp_path / "part.obj").write_text(text)
    with pytest.raises(SourceError, match=cause):
        subject(tmp_path / "part.obj")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_TRIANGLES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(mesh_file, limit, 10)
    with pytest.raises(SourceError, match="the limit is"):
        subject(saved(box(1, 2, 3, GRAY), tmp_path / "part.stl"))


def test_step_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(mesh_file, "find_spec", lambda name: None)
    with pytest.raises(SourceError, match=r"nextview\[step\]"):
        subject(tmp_path / "part.step")


@pytest.mark.parametrize(
    "options",
    [
        *({"faces": faces} for faces in (0, -1, 1.5, True, "all")),
        *({"elevations": angles} for angles in ([], [100], ["high"], [None])),
        {"units": "yards"},
        {"up": "w"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(OptionError):
        MeshOptions(**options)


@pytest.mark.parametrize("suffix", ["STL", "ply", "3MF", "STEP"])
def test_one_part_in_four_formats(data, tmp_path, suffix):
    if suffix == "STEP":
        pytest.importorskip("cascadio")
    path = data / f"cad/formats/featuretype.{suffix}"
    units = "in" if suffix in ("STL", "ply") else None
    assert sides(path, tmp_path, units=units) == pytest.approx((0.127, 0.0635, 0.0349), abs=1e-4)
    assert np.abs(first_image(path) - first_image(path.with_suffix(".STL"))).mean() < 0.2


@pytest.mark.parametrize(
    ("name", "kind", "meters"),
    [
        ("Duck.glb", "textured", (1.655, 1.541, 1.152)),
        ("fuze.obj", "textured", (0.072, 0.074, 0.215)),
        ("fuze_ascii.ply", "textured", (0.072, 0.074, 0.215)),
        ("box_prod.3mf", "bare", (0.01, 0.02, 0.03)),
        ("torus.3mf", "bare", (0.024, 0.024, 0.004)),
        ("multibody.stl", "bare", (0.636, 1.089, 0.34)),
    ],
)
def test_ordinary_exports(data, tmp_path, name, kind, meters):
    path = data / "cad/formats" / name
    assert enrolled(path, faces="modeled")[0].kind == kind
    assert sides(path, tmp_path, faces="modeled") == pytest.approx(meters, rel=0.02)
    up = "y" if path.suffix == ".glb" else "z"
    assert np.abs(first_image(path) - first_image(tmp_path / "kept.glb", up=up)).mean() < 0.5


def test_a_dense_flat_sided_mesh_is_made_light_and_keeps_its_shape():
    block = trimesh.creation.box((40, 20, 10))
    for _ in range(7):
        block = block.subdivide()
    dense = Mesh.build(block.vertices + 5, block.faces)
    shape = Shape.of(dense)
    assert len(shape.triangles) < len(dense.triangles) / 20
    assert shape.center == pytest.approx([5, 5, 5], abs=0.02)
    assert np.ptp(shape.vertices, axis=0) * shape.diameter == pytest.approx([40, 20, 10], abs=0.2)
    assert abs(resting_faces(dense)[0].down[2]) == 1
