import numpy as np
import pytest

import nextview
from nextview.imaging.cutout import cut_out
from nextview.render.primitives import box
from nextview.rigs.virtual import VirtualRig, photographed
from nextview.turntable.marks import Aspect, Marker, marked, thumbnail
from tests.web_parts import frame, model


@pytest.mark.parametrize("size", [(90, 20, 16), (20, 20, 90), (50, 50, 50)])
def test_a_spot_lands_on_the_difference_however_the_patch_is_stretched(size):
    block = box(*size, (70, 146, 226))
    marker = Marker(nextview.enroll([photographed(block, "block", 30)], progress=False).faces)
    rgba = cut_out(VirtualRig(block, azimuth=90, seed=1).grab()).rgba.copy()
    assert marker.spots(rgba, Aspect(0, 90)) == []
    y, x = (round(0.7 * length) for length in rgba.shape[:2])
    rgba[y - 3 : y + 4, x - 3 : x + 4, :3] = 250, 40, 30
    (spot,) = marker.spots(rgba, Aspect(0, 90))
    assert np.hypot(spot.x - x, spot.y - y) < 1.5 < spot.radius < 8
    assert marker.spots(rgba, Aspect(0, 90), own=Aspect(0, 90)) == []
    assert (marked(rgba, [spot], 200) != marked(rgba, [], 200)).any()


def test_a_rough_pose_settles_on_the_nearest_photo():
    rgba = cut_out(frame("plain", 141)).rgba
    assert Marker(model().faces).settled(rgba, Aspect(0, 165), 35).azimuth == 140


def test_a_bare_mesh_is_shown_gray_and_in_proportion(tmp_path):
    import trimesh

    trimesh.creation.box((80, 20, 20)).export(tmp_path / "bar.stl")
    face = nextview.enroll(tmp_path / "bar.stl", elevations=[25], progress=False).faces[0]
    picture = thumbnail(face, 5, 100)
    solid = picture[..., 3] > 128
    height, width = face.crops[5].shape[:2]
    assert np.ptp(picture[solid][:, :3], axis=1).max() == 0
    assert solid.any(0).sum() / solid.any(1).sum() == pytest.approx(width / height, rel=0.1)
