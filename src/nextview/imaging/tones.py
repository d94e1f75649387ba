"""Colors as a log lightness and two hues, of which a lamp's strength changes only the first."""

from __future__ import annotations

import math

import numpy as np

from nextview.kernels import kernel

_DARK = 45.0
"""Added to the sum of the channels, so that noise gives dark pixels no hue."""
_DIMMER, _LIGHTNESS_SIGMA, _HUE_SIGMA, _FADING = 0.2, 0.6, 0.12, 0.1
"""How a part in a photo departs from its mesh's paint. Gloss and haze fade vivid hues."""


@kernel
def tone_of(red: float, green: float, blue: float) -> tuple[float, float, float]:
    light = red + green + blue + _DARK
    return math.log(light), 1.5 * (red - green) / light, 1.7 * ((red + green) / 2 - blue) / light


@kernel
def tones_of(rgb: np.ndarray) -> np.ndarray:
    """Of (colors, 3)."""
    tones = np.empty(rgb.shape, np.float32)
    for i in range(len(rgb)):
        tones[i, 0], tones[i, 1], tones[i, 2] = tone_of(rgb[i, 0], rgb[i, 1], rgb[i, 2])
    return tones


@kernel
def resemblance(seen: tuple[float, float, float], paint: tuple[float, float, float]) -> float:
    """From 0 to 1, how well a tone in a photo fits one of a mesh."""
    spread = _HUE_SIGMA**2 + _FADING * (paint[1] ** 2 + paint[2] ** 2)
    hues = ((seen[1] - paint[1]) ** 2 + (seen[2] - paint[2]) ** 2) / spread
    return math.exp(-(hues + ((seen[0] - paint[0] + _DIMMER) / _LIGHTNESS_SIGMA) ** 2) / 2)


@kernel
def resemblances(tones: np.ndarray, paints: np.ndarray) -> np.ndarray:
    """Of each of (tones, 3) to the nearest of `paints`."""
    best = np.zeros(len(tones), np.float32)
    for i, seen in enumerate(tones):
        for paint in paints:
            own = resemblance((seen[0], seen[1], seen[2]), (paint[0], paint[1], paint[2]))
            best[i] = max(best[i], own)
    return best
