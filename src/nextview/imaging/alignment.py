"""Lay one patch over another: move it by optical flow, then put it under the other's lamp."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextview.imaging.flow import flow
from nextview.imaging.patch import Patch
from nextview.kernels import helper, kernel

_CELLS = 16
_LANES = np.uint32(0x00FF00FF)


class Light(NamedTuple):
    """How the frame's differs from a reference's."""

    gains: NDArray[np.float64]
    """(3,): the log of how much brighter the frame shows the object, in each channel."""
    levels: NDArray[np.float64]
    """(3,): the reference's mean color where that was measured."""
    unevenness: float
    """How far the gains differ from place to place in hue, which no lamp explains."""


class Likeness(NamedTuple):
    """A reference as it would look in the frame."""

    patch: Patch
    light: Light


class Aligner:
    """Lays references over one frame."""

    def __init__(self, frame: Patch) -> None:
        self.frame, self._cells = frame, _cells(frame.pixels)

    def likeness(self, reference: Patch) -> Likeness:
        shifts = flow(*self.frame.guides(reference))
        pixels, *measured = _laid(reference.pixels, shifts, self._cells)
        return Likeness(reference.showing(pixels), Light(*measured))


@kernel
def _laid(pixels: np.ndarray, shifts: np.ndarray, frame: np.ndarray) -> tuple[Any, ...]:
    """The reference's `pixels`, moved and then lit as the `frame`'s cells are."""
    side = len(pixels)
    moved = _warped(pixels, shifts)
    light, gains, levels, unevenness = _light(frame, _cells(moved))
    rows, lines = moved.reshape(side, -1), _widened(light, side)
    for y in range(side):
        line, share = _between(y, side, _CELLS)
        row, upper, lower = rows[y], lines[line], lines[line + 1]
        for at in range(len(row)):
            gain = upper[at] + share * (lower[at] - upper[at])
            row[at] = np.int32(min(np.float32(row[at]) * gain + np.float32(0.5), np.float32(255)))
    return moved, gains, levels, unevenness


@helper
def _warped(pixels: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    side, nodes = len(pixels), len(shifts)
    lines = _widened(shifts, side)
    moved, words = np.empty((side, side), np.uint32), pixels.view(np.uint32).ravel()
    scale, last = np.float32(256 * side / nodes), np.float32(256 * (side - 1) - 1)
    # Places are in 256ths of a pixel. The loops are apart so that all but one are vectorized.
    places, corners = np.empty((3, side), np.uint32), np.empty((4, side), np.uint32)
    for y in range(side):
        line, share = _between(y, side, nodes)
        above, under = lines[line], lines[line + 1]
        for x in range(side):
            dx = above[2 * x] + share * (under[2 * x] - above[2 * x])
            dy = above[2 * x + 1] + share * (under[2 * x + 1] - above[2 * x + 1])
            u = np.int32(min(max(np.float32(256 * x) + scale * dx, np.float32(0)), last))
            v = np.int32(min(max(np.float32(256 * y) + scale * dy, np.float32(0)), last))
            places[0, x], places[1, x], places[2, x] = (v >> 8) * side + (u >> 8), u & 255, v & 255
        for x in range(side):
            at = np.uintp(places[0, x])
            below, one = at + np.uintp(side), np.uintp(1)
            corners[0, x], corners[1, x] = words[at], words[at + one]
            corners[2, x], corners[3, x] = words[below], words[below + one]
        for x in range(side):
            upper = _blend(corners[0, x], corners[1, x], places[1, x])
            lower = _blend(corners[2, x], corners[3, x], places[1, x])
            moved[y, x] = _blend(upper, lower, places[2, x])
    return moved.view(np.uint8).reshape(side, side, 4)


@helper
def _blend(one: np.uint32, other: np.uint32, share: np.uint32) -> np.uint32:
    """Of two RGBA pixels, two channels at a time. `share` is the other's, in 256ths."""
    rest, half = np.uint32(256 - share), np.uint32(0x00800080)
    even = np.uint32((one & _LANES) * rest + (other & _LANES) * share + half)
    odd = np.uint32((one >> 8 & _LANES) * rest + (other >> 8 & _LANES) * share + half)
    return np.uint32(even >> 8 & _LANES | odd & ~_LANES)


@helper
def _between(pixel: int, side: int, nodes: int) -> tuple[int, np.float32]:
    """The node before a pixel, and the share of the next one."""
    place = min(max((pixel + 0.5) * nodes / side - 0.5, 0.0), nodes - 1.001)
    return int(place), np.float32(place - int(place))


@helper
def _widened(grid: np.ndarray, side: int) -> np.ndarray:
    """From (nodes, nodes, channels) to (nodes, side × channels)."""
    nodes, _, channels = grid.shape
    lines = np.empty((nodes, side * channels), np.float32)
    for x in range(side):
        node, share = _between(x, side, nodes)
        for channel in range(channels):
            at, left, right = np.uintp(x * channels + channel), np.uintp(node), np.uintp(node + 1)
            for y in range(nodes):
                first = grid[y, left, channel]
                lines[y, at] = first + share * (grid[y, right, channel] - first)
    return lines


@kernel
def _cells(pixels: np.ndarray) -> np.ndarray:
    """(_CELLS, _CELLS, 4): the mean of each."""
    side, cell = len(pixels), len(pixels) // _CELLS
    rows, sums = pixels.reshape(side, -1), np.zeros((_CELLS, 4 * side), np.uint16)
    for y in range(side):
        row, total = rows[y], sums[y // cell]
        for at in range(len(row)):
            total[at] += row[at]
    parts, means = sums.reshape(-1, cell, 4), np.empty((_CELLS * _CELLS, 4), np.float32)
    for at in range(len(means)):
        for channel in range(4):
            added = 0
            for x in range(cell):
                added += parts[at, x, channel]
            means[at, channel] = added / cell**2
    return means.reshape(_CELLS, _CELLS, 4)


@helper
def _light(
    frame: np.ndarray, moved: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """A lamp has one color, and a brightness that changes smoothly. Outliers count little."""
    size = _CELLS * _CELLS
    own, theirs = frame.reshape(size, 4), moved.reshape(size, 4)
    inside, weight, brighter, kept = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    mean = worth = 0.0
    for at in range(size):
        a = 12.0 + own[at, 0] + own[at, 1] + own[at, 2]
        b = 12.0 + theirs[at, 0] + theirs[at, 1] + theirs[at, 2]
        inside[at] = (min(own[at, 3], theirs[at, 3]) / 255) ** 4 + 1e-9
        weight[at] = inside[at] * min(a, b)
        brighter[at], kept[at] = math.log(a / b), 1
        mean, worth = mean + weight[at] * brighter[at], worth + weight[at]
    hue, gains, levels, unevenness = np.zeros(3), np.zeros(3), np.zeros(3), 0.0
    for _ in range(2):
        sums, total = np.zeros((2, 3)), 0.0
        for at in range(size):
            share = kept[at] * inside[at]
            total += share
            for c in range(3):
                sums[0, c] += share * (own[at, c] + 0.5)
                sums[1, c] += share * (theirs[at, c] + 0.5)
        dimmer = (sums[1, 0] + sums[1, 1] + sums[1, 2]) / (sums[0, 0] + sums[0, 1] + sums[0, 2])
        for c in range(3):
            gains[c], levels[c] = math.log(sums[0, c] / sums[1, c]), sums[1, c] / total
            hue[c] = sums[0, c] / sums[1, c] * dimmer
        unevenness = 0.0
        for at in range(size):
            a = 30.0 + own[at, 0] + own[at, 1] + own[at, 2]
            b = 30.0 + hue[0] * theirs[at, 0] + hue[1] * theirs[at, 1] + hue[2] * theirs[at, 2]
            apart = 0.0
            for c in range(3):
                apart += ((own[at, c] + 10) / a - (hue[c] * theirs[at, c] + 10) / b) ** 2
            kept[at] = 1 / (1 + apart / 0.02**2)
            unevenness += weight[at] * math.sqrt(apart)
    for at in range(size):
        brighter[at] -= mean / worth
    smooth = _smoothed(brighter, weight)
    for at in range(size):
        weight[at] /= 1 + ((brighter[at] - smooth[at]) / 0.1) ** 2
    smooth, light = _smoothed(brighter, weight), np.empty((size, 4), np.float32)
    for at in range(size):
        level = math.exp(mean / worth + smooth[at])
        light[at, 3] = 1
        for c in range(3):
            light[at, c] = min(level * hue[c], 4)
    return light.reshape(_CELLS, _CELLS, 4), gains, levels, unevenness / worth


@helper
def _smoothed(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """A weighted mean over about two cells each way, which is 0 far from all weight."""
    wide = _CELLS + 2
    sums = np.zeros((2, 2, wide * wide), np.float32)
    for at in range(_CELLS * _CELLS):
        place = (at // _CELLS + 1) * wide + at % _CELLS + 1
        sums[0, 0, place], sums[0, 1, place] = values[at] * weight[at], weight[at]
    for turn in range(8):
        step = 1 if turn % 2 else wide
        for plane in range(2):
            old, new = sums[turn % 2, plane], sums[1 - turn % 2, plane]
            before, here, after = old[: -2 * step], old[step:-step], old[2 * step :]
            for at in range(len(here)):
                new[step + at] = np.float32(1 / 3) * (before[at] + here[at] + after[at])
    smooth = np.empty(_CELLS * _CELLS)
    for at in range(_CELLS * _CELLS):
        place = (at // _CELLS + 1) * wide + at % _CELLS + 1
        smooth[at] = sums[0, 0, place] / (sums[0, 1, place] + 2)
    return smooth
