"""The other ways that programs write a camera's pose, which show as frames that do not agree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from nextview.errors import OptionError
from nextview.geometry.rigid import inverse, pose_from
from nextview.meshes.metric import Sighting, agree

_AXES = {
    "": (np.eye(3), ""),
    "in OpenGL's axes (X right, Y up, Z back), as in Blender": (
        np.diag([1, -1, -1]),
        " @ np.diag([1, -1, -1, 1])",
    ),
    "of ROS's camera_link (X forward, Y left, Z up), and not of its optical frame": (
        np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
        " @ [[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]",
    ),
}
"""The columns are OpenCV's axes."""


def check_convention(pairings: Iterable[tuple[Sequence[Sighting], int]], needed: int = 1) -> None:
    """Each is some frames, and a mesh that they may all show.

    Raises if none agrees, but `needed` do once the cameras' poses are read in another way.
    """
    pairings = list(pairings)
    if any(agree(*each) for each in pairings):
        return
    for is_inverted, (name, (axes, fix)) in list(product((False, True), _AXES.items()))[1:]:
        mended = (
            ([_mended(each, is_inverted, axes) for each in sightings], solid)
            for sightings, solid in pairings
        )
        if sum(agree(*each) for each in mended) >= needed:
            cause = " and ".join(filter(None, ("inverted" * is_inverted, name)))
            given = "np.linalg.inv(pose)" if is_inverted else "pose"
            raise OptionError(
                f"The frames agree only if the cameras' poses are {cause}. Give "
                f"world_from_camera in OpenCV's axes, which is {given}{fix}, and start again."
            )


def _mended(sighting: Sighting, is_inverted: bool, axes: np.ndarray) -> Sighting:
    pose = inverse(sighting.world_from_camera) if is_inverted else sighting.world_from_camera
    return sighting._replace(world_from_camera=pose @ pose_from(axes, 0))
