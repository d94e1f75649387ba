"""Simulated changes of camera, lamp and mask, from which enrollment learns what to ignore."""

from __future__ import annotations

import math

import cv2
import numpy as np

from nextview.imaging.normalize import shrunk
from nextview.imaging.types import Rgba

_SIDE, _MARGIN = 80, 8


class _Dice:
    def __init__(self, strength: float, rng: np.random.Generator) -> None:
        self.strength, self.rng = strength, rng

    def around(self, center: float, spread: float) -> float:
        return center + self.strength * spread * self.rng.normal()

    def sometimes(self, chance: float) -> bool:
        return self.rng.random() < chance * self.strength


def disturb(rgba: Rgba, strength: float, rng: np.random.Generator) -> Rgba:
    """The cut-out under other conditions: about 0.2 for the same rig, 1 for quite another."""
    dice = _Dice(strength, rng)
    image = _through_another_lens(shrunk(rgba, _SIDE), dice)
    alpha = cv2.extractChannel(image, 3)
    color = cv2.cvtColor(image, cv2.COLOR_RGBA2RGB) / _as_rgb(np.maximum(alpha, 1e-3))
    color = _under_another_lamp(color, dice)
    color, alpha = _badly_cut(color, alpha, dice)
    color += _as_rgb((rng.random(alpha.shape, np.float32) - 0.5) * rng.uniform(0, 0.04))
    return cv2.convertScaleAbs(cv2.merge([np.maximum(color, 0), alpha]), alpha=255)


def _as_rgb(plane: np.ndarray) -> np.ndarray:
    """Several times faster than broadcasting over so short an axis."""
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def _through_another_lens(rgba: Rgba, dice: _Dice) -> np.ndarray:
    """Premultiplied, from 0 to 1, with a margin."""
    size = np.array(rgba.shape[1::-1])
    roll = dice.around(0, 0.06)
    linear = np.array(
        [[dice.around(1, 0.03), roll], [dice.around(-roll, 0.02), dice.around(1, 0.03)]]
    )
    shift = size / 2 + _MARGIN - linear @ size / 2 + dice.rng.random(2)
    premultiplied = cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)
    warped = cv2.warpAffine(
        premultiplied, np.column_stack([linear, shift]), (size + 2 * _MARGIN).tolist()
    )
    if dice.rng.random() < 0.5:
        warped = cv2.GaussianBlur(warped, (0, 0), 0.3 + abs(dice.around(0, 0.7)))
    return warped * np.float32(1 / 255)


def _under_another_lamp(color: np.ndarray, dice: _Dice) -> np.ndarray:
    corners = dice.rng.normal(0, 0.13 * dice.strength, (2, 2)).astype(np.float32)
    light = cv2.resize(corners, color.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    color = np.maximum(color, 1e-4) ** math.exp(dice.around(0, 0.2))
    color *= _as_rgb(np.exp(light + dice.around(0, 0.25)))
    vivid = np.exp(dice.around(0, 0.12))
    warmth = dice.around(0, 0.08)
    balance = np.exp([[dice.around(warmth * side, 0.05)] for side in (1, 0, -1)])
    mix = balance * (vivid * np.eye(3) + (1 - vivid) / 3)
    return cv2.transform(color, np.column_stack([mix, np.full(3, dice.around(0.01, 0.03))]))


def _badly_cut(color: np.ndarray, alpha: np.ndarray, dice: _Dice) -> tuple[np.ndarray, np.ndarray]:
    """A mask is too tight or too wide, loses what looks like the backdrop, or keeps some shadow."""
    alpha = np.clip((alpha - dice.around(0.5, 0.15)) * 1.6 + 0.5, 0, 1) * (alpha > 0.01)
    backdrop = dice.rng.uniform(*(0.02, 0.25) if dice.rng.random() < 0.5 else (0.25, 0.95))
    if dice.sometimes(0.8):
        red, green, blue = cv2.split(np.abs(color - backdrop))
        kept = np.clip((np.maximum(np.maximum(red, green), blue) - 0.04) * 30, 0, 1) * alpha
        alpha = kept if kept.sum() > 0.75 * alpha.sum() else alpha
    if dice.sometimes(0.6):
        across, down = dice.rng.normal((0, 0.5), 1.8)
        offset = np.array([[1, 0, across], [0, 1, down]])
        shadow = cv2.warpAffine(cv2.dilate(alpha, np.ones((2, 2))), offset, alpha.shape[::-1])
        added = np.maximum(shadow - alpha, 0)
        color = cv2.blendLinear(color, np.full_like(color, 0.7 * backdrop), alpha, added)
        alpha = alpha + added
    return color, alpha
