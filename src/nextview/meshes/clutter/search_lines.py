"""Where a drawn mesh's outline and inner edges may really lie in a photo, along lines across them.

The outline is where the part's colors end (Stoiber et al. 2022), and an inner edge is where the
photo's gradient is the drawn one. Colors and lamp are fitted anew each time.
"""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from nextview.imaging.tones import resemblance, tone_of
from nextview.kernels import helper, kernel
from nextview.meshes.align import solved
from nextview.meshes.clutter.template_matching import bilinear
from nextview.render.surface import PAINT_LIFT, paint_at, points_of, sample

REACH = 5
"""Of a line to either side, in pixels."""
CUES = "peaks", "inner edges", "shading"
"""Of a good fit: the outline is where its lines peak, and what is within agrees."""
_PEAKS, _INNER_EDGES, _SHADING = range(len(CUES))
_ANY_COLOR, _OTHERS_SHARE = 0.1, 0.3
"""How much a covered pixel that lacks the mesh's color counts for the part, and for the rest."""
_COLOR_NATS, _EDGE_NATS, _INNER_NATS = 0.75, 0.155, 1.7
_NOISE, _FAINTEST = 8.0, 4.0
"""Gradients, in gray levels for a pixel."""
_CUT_SHORT = 0.3
"""The part's colors may end before its outline does, where something hides it."""
_INSET = 0.25
"""Blur mixes the rim's pixels into colors that are not the part's."""
_INNER_WEIGHT, _BARE_GRAY = 2.0, 160

Light = TypeVar("Light", float, np.ndarray)


@kernel
def lines_of(
    vertices: np.ndarray,
    triangles: np.ndarray,
    paint: np.ndarray,
    crop_pose: np.ndarray,
    tones: np.ndarray,
    shares: np.ndarray,
    gradients: np.ndarray,
    inside: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each line: the likelihood of each offset, its worth, and how far a turn, a shift and a
    growth move it. Then the chance that each pixel shows the part, and the `CUES`."""
    side, cues = len(tones), np.zeros(len(CUES))
    nearest, planes = sample(vertices, triangles, crop_pose, side)
    points = points_of(nearest, planes, crop_pose, PAINT_LIFT)
    colors, lights, fits = _painted(nearest, points, paint, tones)
    chances = _chances(nearest.ravel(), fits.ravel(), shares, inside.ravel()).reshape(side, side)
    drawn = _lit(nearest, planes, colors, lights, tones, chances * chances * inside, cues)
    votes = (np.float32(2) * chances - np.float32(1)) * inside

    most = 12 * side
    tables, line_weights = np.empty((most, 2 * REACH + 1), np.float32), np.empty(most)
    slopes, expected, count = np.empty((most, 7)), np.zeros(6, np.float32), 0
    stride, rims, inner = 1 + side // 60, 1e-6, 3.0
    for y in range(2, side - 2):
        for x in range(2, side - 2):
            if nearest[y, x] < 0 or inside[y, x] < 0.9 or count == most:
                continue
            if min(nearest[y - 1, x], nearest[y + 1, x], nearest[y, x - 1], nearest[y, x + 1]) < 0:
                way = 0j if (x + 2 * y + (x * y >> 2)) % stride else _outward(nearest, x, y)
                if way == 0:
                    continue
                place = complex(x, y) + way * (max(abs(way.real), abs(way.imag)) / 2 - _INSET)
                _across_outline(place, way, votes, gradients, inside, tables[count], cues)
                line_weights[count], rims = 1.0, rims + 1
            else:
                if x % (stride + 1) or y % (stride + 1) or chances[y, x] < 0.15:
                    continue
                way = _steepest(nearest, drawn, x, y, expected)
                if way == 0:
                    continue
                place = complex(x, y)
                _across_edge(place, way, expected, gradients, inside, tables[count], cues)
                line_weights[count], inner = _INNER_WEIGHT * chances[y, x], inner + 1
            _slope(place, way, points[y, x], planes[nearest[y, x]], crop_pose, side, slopes[count])
            count += 1
    cues[_PEAKS] /= rims
    cues[_INNER_EDGES] /= inner
    return tables[:count], line_weights[:count], slopes[:count], chances * (nearest >= 0), cues


@helper
def _painted(
    nearest: np.ndarray, points: np.ndarray, paint: np.ndarray, tones: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Under the mesh: its color, the log lightness of that, and how well the photo's fits it."""
    side = len(nearest)
    colors = np.full((side, side, 3), np.float32(_BARE_GRAY))
    lights = np.full((side, side), np.float32(tone_of(_BARE_GRAY, _BARE_GRAY, _BARE_GRAY)[0]))
    fits = np.ones((side, side), np.float32)
    for y in range(side if len(paint) else 0):
        for x in range(side):
            if nearest[y, x] >= 0:
                color = paint_at(paint, points[y, x, 0], points[y, x, 1], points[y, x, 2])
                colors[y, x, 0], colors[y, x, 1], colors[y, x, 2] = color
                tone = tone_of(colors[y, x, 0], colors[y, x, 1], colors[y, x, 2])
                lights[y, x] = tone[0]
                fits[y, x] = resemblance((tones[y, x, 0], tones[y, x, 1], tones[y, x, 2]), tone)
    return colors, lights, fits


@helper
def _chances(
    nearest: np.ndarray, fits: np.ndarray, shares: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """By how often each color of the palette is under the mesh, and beside it. Maps are flat."""
    palette, pixels = shares.shape
    for_own, for_rest = np.zeros(pixels, np.float32), inside.copy()
    for i in range(pixels):
        if nearest[i] >= 0:
            for_own[i] = (_ANY_COLOR + fits[i]) * inside[i]
            for_rest[i] *= _OTHERS_SHARE * (1 - fits[i])
    all_own, all_rest = 255 * for_own.sum() + 1e-6, 255 * for_rest.sum() + 1e-6
    chances = np.zeros(pixels, np.float32)
    for color in range(palette):
        own = rest = np.float32(0)
        for i in range(pixels):
            own += for_own[i] * np.float32(shares[color, i])
            rest += for_rest[i] * np.float32(shares[color, i])
        of_own, of_rest = own / all_own + 1e-4, rest / all_rest + 1e-4
        chance = np.float32(of_own / (of_own + of_rest) / 255)
        for i in range(pixels):
            chances[i] += chance * np.float32(shares[color, i])
    return chances


@helper
def _lit(
    nearest: np.ndarray,
    planes: np.ndarray,
    colors: np.ndarray,
    lights: np.ndarray,
    tones: np.ndarray,
    weights: np.ndarray,
    cues: np.ndarray,
) -> np.ndarray:
    """The mesh under the lamp that explains the photo best, in levels."""
    side = len(nearest)
    normal, pull, terms = np.zeros((4, 4)), np.zeros(4), np.ones(4)
    for y in range(side):
        for x in range(side):
            t = nearest[y, x]
            if t >= 0:
                terms[0], terms[1], terms[2] = planes[t, 0], planes[t, 1], planes[t, 2] + 0.7
                for i in range(4):
                    pull[i] += weights[y, x] * (tones[y, x, 0] - lights[y, x]) * terms[i]
                    for j in range(i + 1):
                        normal[i, j] += weights[y, x] * terms[i] * terms[j]
    # A flat part says little of the lamp, which is then above the camera.
    for i, usual in enumerate((0.0, -0.4, -0.3)):
        normal[i, i] += 0.02 * normal[3, 3]
        pull[i] += 0.02 * normal[3, 3] * usual
    lamp, drawn = solved(normal, pull), np.zeros((side, side, 3), np.float32)
    total = a = b = aa = ab = bb = 1e-9
    for y in range(side):
        for x in range(side):
            t = nearest[y, x]
            if t >= 0:
                shade = lamp[3] + lamp[0] * planes[t, 0] + lamp[1] * planes[t, 1]
                shade += lamp[2] * (planes[t, 2] + 0.7)
                gain = math.exp(np.float32(shade))
                for channel in range(3):
                    drawn[y, x, channel] = level_of(colors[y, x, channel] * gain)
                w, u, v = weights[y, x], shade + lights[y, x], tones[y, x, 0]
                total, a, b = total + w, a + w * u, b + w * v
                aa, ab, bb = aa + w * u * u, ab + w * u * v, bb + w * v * v
    spreads = (max(aa - a * a / total, 0) + 1e-3) * (max(bb - b * b / total, 0) + 1e-3)
    cues[_SHADING] = (ab - a * b / total) / math.sqrt(spreads)
    return drawn


@kernel
def level_of(light: Light) -> Light:
    """Noise and texture vary about evenly in the root of the light, so gradients are of that."""
    return np.float32(16) * np.sqrt(light + np.float32(10))


@helper
def _outward(nearest: np.ndarray, x: int, y: int) -> complex:
    """0 where the outline has no plain direction."""
    way = 0j
    for j in range(-2, 3):
        for i in range(-2, 3):
            way += complex(i, j) * ((nearest[y + j, x + i] < 0) & (i * i + j * j < 8))
    length = _length(way)
    return way * (1 / length) if length >= 4 else 0j


@helper
def _steepest(
    nearest: np.ndarray, drawn: np.ndarray, x: int, y: int, gradient: np.ndarray
) -> complex:
    """The direction of the drawn `gradient`, which it fills; 0 if faint or near the outline."""
    for j, i in (-1, -1), (-1, 1), (1, -1), (1, 1), (-2, 0), (2, 0), (0, -2), (0, 2):
        if nearest[y + j, x + i] < 0:
            return 0j
    doubled, strength = 0j, 0.0
    for c in range(3):
        falling = drawn[y + 1, x + 1, c] - drawn[y - 1, x - 1, c]
        rising = drawn[y - 1, x + 1, c] - drawn[y + 1, x - 1, c]
        across = (falling + rising + 2 * (drawn[y, x + 1, c] - drawn[y, x - 1, c])) / 8
        down = (falling - rising + 2 * (drawn[y + 1, x, c] - drawn[y - 1, x, c])) / 8
        gradient[c], gradient[3 + c] = across, down
        doubled += complex(across, down) * complex(across, down)
        strength += across**2 + down**2
    if strength <= _FAINTEST**2:
        return 0j
    # Halfway between the X axis and the doubled angle.
    halved = doubled + _length(doubled) + 1e-6j
    return halved * (1 / _length(halved))


@helper
def _length(way: complex) -> float:
    """`abs` guards against overflow, which is slow."""
    return math.sqrt(way.real**2 + way.imag**2)


@helper
def _is_within(place: complex, inside: np.ndarray) -> bool:
    x, y, last = place.real, place.imag, len(inside) - 1
    return 0 <= x < last and 0 <= y < last and inside[int(y), int(x)] > 0.9


@helper
def _gradient_at(gradients: np.ndarray, place: complex, channel: int) -> tuple[float, float]:
    """Across and down. Bilinear."""
    row, column = np.uint64(place.imag), np.uint64(place.real)
    below, beside = row + np.uint64(1), column + np.uint64(1)
    down, across = np.float32(place.imag - row), np.float32(place.real - column)
    up, back = np.float32(1) - down, np.float32(1) - across
    x = y = np.float32(0)
    for j, i, share in (
        (row, column, up * back),
        (row, beside, up * across),
        (below, column, down * back),
        (below, beside, down * across),
    ):
        x += share * gradients[j, i, channel]
        y += share * gradients[j, i, 3 + channel]
    return float(x), float(y)


@helper
def _across_outline(
    place: complex,
    way: complex,
    votes: np.ndarray,
    gradients: np.ndarray,
    inside: np.ndarray,
    table: np.ndarray,
    cues: np.ndarray,
) -> None:
    along = np.zeros(len(table) + 6, np.float32)
    for k in range(len(along)):
        at = place + (k - REACH - 3) * way
        if _is_within(at, inside):
            along[k] = bilinear(votes, at.real, at.imag)
    highest = 0.0
    for k in range(len(table)):
        nats = 0.0
        at = place + (k - REACH) * way
        if _is_within(at, inside):
            within = 0.4 * along[k + 2] + 0.35 * along[k + 1] + 0.25 * along[k]
            beyond = 0.4 * along[k + 4] + 0.35 * along[k + 5] + 0.25 * along[k + 6]
            square = aslant = 0.0
            for c in range(3):
                gx, gy = _gradient_at(gradients, at, c)
                square += (gx * way.real + gy * way.imag) ** 2
                aslant += (gx * way.imag - gy * way.real) ** 2
            nats = _COLOR_NATS * (within - beyond + min(within, 0))
            contrast = np.float32((_NOISE**2 + square) / (2 * _NOISE**2 + aslant))
            nats += _EDGE_NATS * math.log(contrast)
        likelihood = math.exp(np.float32(nats))
        highest = max(highest, likelihood)
        table[k] = likelihood + _CUT_SHORT * highest
    here = (table[REACH - 1] + 2 * table[REACH] + table[REACH + 1]) / 4
    cues[_PEAKS] += here / (table.mean() + here)


@helper
def _across_edge(
    place: complex,
    way: complex,
    expected: np.ndarray,
    gradients: np.ndarray,
    inside: np.ndarray,
    table: np.ndarray,
    cues: np.ndarray,
) -> None:
    drawn = _FAINTEST**2
    for c in range(6):
        drawn += expected[c] ** 2
    for k in range(len(table)):
        table[k] = 1
        at = place + (k - REACH) * way
        if _is_within(at, inside):
            product, seen = 0.0, _FAINTEST**2
            for c in range(3):
                gx, gy = _gradient_at(gradients, at, c)
                product += gx * expected[c] + gy * expected[3 + c]
                seen += gx**2 + gy**2
            table[k] = math.exp(np.float32(_INNER_NATS * 2 * product / (seen + drawn) - 0.22))
            if k == REACH:
                cues[_INNER_EDGES] += product / math.sqrt(seen * drawn)


@helper
def _slope(
    place: complex,
    way: complex,
    lifted: np.ndarray,
    plane: np.ndarray,
    crop_pose: np.ndarray,
    side: int,
    slope: np.ndarray,
) -> None:
    """In pixels along the line, for radians and diameters along the lens's axes, and log size."""
    zoom, nearness = crop_pose[11] * side, crop_pose[12]
    z = lifted[0] * crop_pose[6] + lifted[1] * crop_pose[7] + lifted[2] * crop_pose[8]
    z -= PAINT_LIFT * plane[2]
    seen, far = (place - (side - 1) * (0.5 + 0.5j)) / zoom, 1 + nearness * z
    x, y = seen.real * far - crop_pose[9], seen.imag * far - crop_pose[10]
    gx, gy = way.real * zoom / far, way.imag * zoom / far
    gz = -nearness * (gx * seen.real + gy * seen.imag)
    slope[0], slope[1], slope[2] = y * gz - z * gy, z * gx - x * gz, x * gy - y * gx
    slope[3], slope[4], slope[5], slope[6] = gx, gy, gz, x * gx + y * gy + z * gz
