"""Hard shadows, which the surface network may take for parts: their outlines are a part's."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

_LEVELS, _SAME_LEVELS = np.linspace(0.3, 0.86, 29), 5.0
"""What a shadow may leave of the light, and the gray levels within which two colors are one."""
_FEWEST_PLACES, _SURE, _OTHER_MATERIAL, _GRAIN = 30, 0.985, 0.85, 0.2
_SQUARE = np.ones((3, 3), np.uint8)


def hard_shadow(
    rgb: NDArray[np.uint8], parts: NDArray[np.float32], inside: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The backdrop's color at one darker level, next to something of another color.

    Beside a part of the backdrop's hue it could be a face, and is left to the network.
    """
    likely, bare, none = parts > 0.5, inside & (parts < 0.1), np.zeros_like(inside)
    if not bare.any():
        return none
    colors = cv2.resize(rgb, parts.shape, interpolation=cv2.INTER_AREA).astype(np.float32)
    lit = np.percentile(colors[bare][::7], 70, axis=0).astype(np.float32) + 1
    levels = colors @ lit / (lit @ lit)
    tints = np.abs(colors - levels[..., None] * lit).max(axis=2)
    same_hue, other_hue = tints < _SAME_LEVELS, tints > 2 * _SAME_LEVELS
    counts, _ = np.histogram(levels[likely & same_hue], _LEVELS)
    level = _LEVELS[counts.argmax() :][:2].mean()
    flat = inside & same_hue & (np.abs(levels - level) * lit.max() < _SAME_LEVELS)
    flat = cv2.morphologyEx(flat.view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    taken = likely & (flat > 0)
    if taken.sum() < _FEWEST_PLACES or np.median(parts[taken]) > _SURE:
        return none
    # The backdrop's grain goes on in the shadow, and light falls through a part's holes.
    _, patches = cv2.connectedComponents(
        (same_hue & (np.abs(levels / level - 1) < _GRAIN) | (flat > 0)).view(np.uint8)
    )
    shadow = np.isin(patches, patches[taken]).view(np.uint8)
    shadow = (
        cv2.dilate(cv2.morphologyEx(shadow, cv2.MORPH_CLOSE, _SQUARE, iterations=2), _SQUARE) > 0
    ) & ~other_hue
    _, things = cv2.connectedComponents((likely | shadow).view(np.uint8))
    own = things == np.bincount(things[taken]).argmax()
    caster = cv2.erode((own & ~shadow).view(np.uint8), _SQUARE) > 0
    is_other = caster.sum() >= _FEWEST_PLACES and other_hue[caster].mean() > _OTHER_MATERIAL
    return shadow & own if is_other else none
