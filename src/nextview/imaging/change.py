"""Where a frame differs from a photo of the empty rig."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.imaging.backdrop import agrees, match_empty_rig
from nextview.imaging.cutout import read_beside, window_of
from nextview.imaging.frame import Frame
from nextview.imaging.read import decode, name_of, resized


def changed_in(frame: Frame, size: tuple[int, int]) -> NDArray[np.bool_] | None:
    """A map of the whole frame, shadows included. `None` if no rig is given, or it is not shown."""
    if frame.background is None:
        return None
    name = frame.name or name_of(frame.image)
    picture = decode(frame.image, enough=max(size), name=name)
    empty, changed = (
        read_beside(frame.background, "background", picture, name),
        np.zeros(size[::-1], bool),
    )
    now, then, within = (
        window_of(each, frame.canvas.region, picture.full_size)[0]
        for each in (resized(picture.rgb, size), resized(empty.rgb, size), changed)
    )
    if (backdrop := match_empty_rig(now, then)) is None:
        return None
    within[:] = cv2.medianBlur((~agrees(now, backdrop.tones[0])).view(np.uint8), 3)
    return changed
