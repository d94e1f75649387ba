import numpy as np
import pytest
import trimesh

from nextview.errors import SourceError
from nextview.sources.mesh import MeshOptions, laid_mesh
from nextview.sources.mesh_file import read_mesh
from tests.mesh_samples import (
    BLUE,
    FIXTURES,
    GREEN,
    QUARTERS,
    RED,
    area,
    bounds,
    cubes,
    model,
    paint,
    three_mf,
)

BODY, CORNER = (0, 0, 0, 2), (1, 1, 1, 2)
CUBE = f'<object id="1">{cubes(BODY)}</object>'
COLORS = (
    '<m:colorgroup id="5"><m:color color="#FF0000FF"/><m:color color="#0000ff"/></m:colorgroup>'
)


def moved(x, scale=1):
    return f'transform="{scale} 0 0 0 1 0 0 0 1 {x} 0 0"'


def volume(mesh):
    return abs(trimesh.Trimesh(mesh.vertices, mesh.triangles).volume)


def prusa(folder, key, value, mesh=None):
    notes = (
        '<config><object id="1"><volume firstid="0" lastid="11"/><volume firstid="12" lastid="23">'
        f'<metadata type="volume" key="{key}" value="{value}"/></volume></object></config>'
    )
    root = model(f'<object id="1">{mesh or cubes(BODY, CORNER)}</object>')
    return three_mf(folder, root, {"Metadata/Slic3r_PE_model.config": notes})


def test_a_helper_volume_is_no_material():
    assert np.ptp(read_mesh(FIXTURES / "cases/modifier.3mf").vertices[:, 0]) == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("volume_type", "ModelPart", 16),
        ("volume_type", "ParameterModifier", 8),
        ("volume_type", "SupportBlocker", 8),
        ("volume_type", "NegativeVolume", 7),
        ("modifier", "1", 8),
    ],
)
def test_prusaslicer_s_volumes(tmp_path, key, value, expected):
    assert volume(prusa(tmp_path, key, value)) == pytest.approx(expected)


def test_an_open_surface_cannot_be_carved(tmp_path):
    torn = cubes(BODY, CORNER).replace('v1="1"', 'v1="6"', 1)
    with pytest.raises(SourceError, match=r"negative volume.*open"):
        prusa(tmp_path, "volume_type", "NegativeVolume", torn)


@pytest.mark.parametrize(("subtype", "expected"), [("modifier_part", 8), ("negative_part", 7)])
def test_bambu_studio_s_parts(tmp_path, subtype, expected):
    path = 'p:path="/3D/Objects/a.model"'
    parts = f'<component {path} objectid="1"/><component {path} objectid="2" {moved(4, -1)}/>'
    notes = f'<part id="1" subtype="normal_part"/><part id="2" subtype="{subtype}"/>'
    files = {
        "3D/Objects/a.model": model(
            f'{CUBE}<object id="2" type="other">{cubes(CORNER)}</object>', ""
        ),
        "Metadata/model_settings.config": f'<config><object id="1">{notes}</object></config>',
    }
    mesh = three_mf(
        tmp_path, model(f'<object id="1"><components>{parts}</components></object>'), files
    )
    assert volume(mesh) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("opening", "item"),
    [
        ('type="support">', ""),
        ('><metadatagroup><metadata name="cura:infill_mesh">True</metadata></metadatagroup>', ""),
        (">", 'printable="0"'),
    ],
)
def test_what_is_not_printed_is_left_out(tmp_path, opening, item):
    resources = f'{CUBE}<object id="2" {opening}{cubes(CORNER)}</object>'
    mesh = three_mf(tmp_path, model(resources, f'<item objectid="1"/><item objectid="2" {item}/>'))
    assert bounds(mesh)[1] == [2, 2, 2]


def test_items_in_other_model_files(tmp_path):
    item = '<item objectid="1" partnumber="a" p:path="/3D/L%C3%AFd.model" {}/>'
    root = model(CUBE, '<item objectid="1"/>' + item.format(moved(5)) + item.format(moved(9)))
    lid = model(f'<object id="1">{cubes((0, 0, 0, 1))}</object>', "")
    mesh = three_mf(tmp_path, root, {"3D/lïd.model": lid})
    assert area(mesh) == pytest.approx(36) and bounds(mesh)[1] == [10, 2, 2]
    with pytest.raises(SourceError, match=r"part 3d/lïd\.model is not there"):
        three_mf(tmp_path, root)


@pytest.mark.parametrize(
    ("unit", "meters"), [("", 0.002), ('unit="micron"', 2e-6), ('unit="foot"', 0.6096)]
)
def test_units(tmp_path, unit, meters):
    assert three_mf(tmp_path, model(CUBE, attributes=unit)).vertices.max() == pytest.approx(meters)


def test_a_name_that_is_not_utf_8(tmp_path):
    root = model(CUBE.replace('id="1"', 'id="1" name="Gehäuse"')).encode("cp1252")
    assert area(three_mf(tmp_path, root)) == pytest.approx(24)


def test_nested_copies_meet_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("nextview.sources.mesh_file.MAX_TRIANGLES", 1000)
    pairs = {number + 1: f'<component objectid="{number}"/>' * 2 for number in range(1, 12)}
    nest = "".join(
        f'<object id="{n}"><components>{c}</components></object>' for n, c in pairs.items()
    )
    with pytest.raises(SourceError, match="the limit is"):
        three_mf(tmp_path, model(CUBE + nest, '<item objectid="12"/>'))


def test_colors_of_objects_and_triangles(tmp_path):
    green = '<basematerials id="4"><base name="a" displaycolor="#00FF00"/></basematerials>'
    blue = cubes((5, 0, 0, 1), triangle='pid="5" p1="1"')
    objects = "".join(
        f'<object id="{number}" pid="4" pindex="0">{mesh}</object>'
        for number, mesh in [(1, cubes(BODY)), (2, blue)]
    )
    for items, colors, textured in [([1, 2], [GREEN, BLUE], True), ([1], [GREEN], False)]:
        build = "".join(f'<item objectid="{number}"/>' for number in items)
        assert paint(three_mf(tmp_path, model(green + COLORS + objects, build)))[::12] == colors
        assert laid_mesh(tmp_path / "a.3mf", MeshOptions(faces="modeled")).textured == textured


def test_a_texture(tmp_path):
    texture = '<m:texture2d id="6" path="/3D/t.png" contenttype="image/png"/>'
    uv = '<m:texture2dgroup id="7" texid="6"><m:tex2coord u="0.25" v="0.75"/></m:texture2dgroup>'
    root = model(f'{texture}{uv}<object id="1" pid="7" pindex="0">{cubes(BODY)}</object>')
    assert paint(three_mf(tmp_path, root, {"3D/t.png": QUARTERS})) == [RED] * 12


@pytest.mark.parametrize(
    ("root", "name"),
    [
        (model(CUBE, attributes='requiredextensions="p b"'), "beamlattice"),
        (model(CUBE.replace("</mesh>", "<b:beamlattice/></mesh>")), "beam lattice"),
        (model('<m:multiproperties id="5"/>' + CUBE.replace('"1">', '"1" pid="5">', 1)), "multip"),
    ],
    ids=["extension", "lattice", "mixed"],
)
def test_what_is_not_read_is_named(tmp_path, root, name):
    with pytest.raises(SourceError, match=f"it uses .*{name}"):
        three_mf(tmp_path, root)
