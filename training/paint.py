"""Made-up colors and patterns, for parts and for what they lie on."""

from __future__ import annotations

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

SIDE = 256


def color(rng: Generator, gray_share: float = 0.4) -> np.ndarray:
    """In linear light."""
    if rng.random() < gray_share:
        level = rng.choice([rng.uniform(0.08, 0.3), rng.uniform(0.3, 0.8), rng.uniform(0.8, 0.97)])
        shade = level * rng.normal(1, 0.03, 3)
    else:
        shade = np.array(colorsys.hsv_to_rgb(*rng.uniform((0, 0.2, 0.3), (1, 1.2, 1.1)).clip(0, 1)))
    return (shade.clip(0.03, 0.98) ** 2.2).astype(np.float32)


def noise(rng: Generator, cells: tuple[int, int], side: int = SIDE) -> np.ndarray:
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def lettering(rng: Generator, count: int, sizes: tuple[float, float]) -> np.ndarray:
    ink = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(count):
        word = "".join(map(chr, rng.integers(48, 91, rng.integers(2, 7))))
        size, place = rng.uniform(*sizes), rng.integers(-20, SIDE, 2).tolist()
        cv2.putText(
            ink, word, place, int(rng.integers(4)), size, 255, 1 + int(2 * size), cv2.LINE_AA
        )
    return ink.astype(np.float32) / 255


def mottled(rng: Generator, base: np.ndarray, strength: float) -> np.ndarray:
    """Grain, as of wood, cloth, stone or brushed metal."""
    grain, streaks = np.zeros((SIDE, SIDE), np.float32), rng.choice([1, 1, 12])
    for cells in rng.choice([3, 6, 12, 32, 80, 200], 3):
        grain += rng.random() * noise(rng, (cells, max(cells // streaks, 2)))
    if rng.random() < 0.25:
        wave = np.sin(np.arange(SIDE, dtype=np.float32) * rng.uniform(0.3, 2.5))
        grain += wave + wave[:, None] * (rng.random() < 0.5)
    return base * np.exp(strength * grain)[..., None]


def printed(rng: Generator, picture: np.ndarray, marks: int) -> np.ndarray:
    """With labels, lines and words on it."""
    picture = np.ascontiguousarray(picture, np.float32)
    for _ in range(marks):
        ink, place = color(rng).tolist(), rng.integers(SIDE, size=2)
        reach = (rng.normal(0, 1, 2) * rng.choice([8, 25, 70])).astype(int)
        if (way := rng.random()) < 0.4:
            cv2.rectangle(picture, place.tolist(), (place + reach).tolist(), ink, -1)
        elif way < 0.7:
            cv2.ellipse(picture, place.tolist(), np.abs(reach // 2).tolist(), 0, 0, 360, ink, -1)
        else:
            ends = (place - 9 * reach).tolist(), (place + 9 * reach).tolist()
            cv2.line(picture, *ends, ink, int(rng.integers(1, 6)))
    words = lettering(rng, rng.integers(1 + marks), (0.3, 1.2))[..., None]
    return picture + words * (color(rng) - picture)


def littered(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """Under magazines, tape and markers."""
    picture = np.array(picture, np.float32)
    for _ in range(rng.integers(3, 12)):
        if rng.random() < 0.3:
            cells = np.pad(rng.random((3, 3)) < 0.4, 1).repeat(rng.integers(4, 14), 0)
            sheet = np.pad(cells.repeat(len(cells) // 5, 1), 6, constant_values=True)
            sheet = (0.01 + 0.8 * sheet[..., None]).repeat(3, 2)
        else:
            sheet = printed(
                rng, mottled(rng, color(rng, 0.3), rng.uniform(0, 0.6)), rng.integers(60)
            )
            sheet = cv2.resize(
                sheet, rng.integers(30, 170, 2).tolist(), interpolation=cv2.INTER_AREA
            )
        laying = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)
        laying[:, 2] = rng.uniform(0, SIDE, 2)
        cv2.warpAffine(
            sheet.astype(np.float32),
            laying,
            (SIDE, SIDE),
            picture,
            borderMode=cv2.BORDER_TRANSPARENT,
        )
    return picture


def part_texture(rng: Generator) -> np.ndarray:
    strength = rng.choice([0, 0.02, 0.08, 0.25], p=[0.45, 0.3, 0.18, 0.07])
    picture = mottled(rng, color(rng), strength)
    return printed(rng, picture, rng.integers(1, 25)) if rng.random() < 0.13 else picture


def table_texture(rng: Generator, like: np.ndarray) -> np.ndarray:
    base = like * rng.uniform(0.8, 1.25) if rng.random() < 0.12 else color(rng, 0.75)
    base = base + (0.85 - base) * (rng.random() < 0.2)
    picture = mottled(rng, base, rng.choice([0.01, 0.05, 0.15, 0.4], p=[0.45, 0.3, 0.17, 0.08]))
    if (way := rng.random()) < 0.12:
        return printed(rng, picture, rng.integers(10, 150))
    if way < 0.18:
        pitch, width = rng.integers(6, 40), rng.integers(1, 3)
        lines = np.arange(SIDE) % pitch < width
        picture[lines | lines[:, None]] = color(rng)
    if rng.random() < 0.2:  # A seam or a scratch.
        ends = rng.integers(-SIDE, 2 * SIDE, (2, 2)).tolist()
        picture = np.ascontiguousarray(picture, np.float32)
        cv2.line(picture, *ends, (base * rng.random()).tolist(), int(rng.integers(1, 3)))
    return picture
