"""Where a drawn mesh's outline and inner edges may really lie in a photo, along lines across them.

The outline is where the part's colors end (Stoiber et al. 2022), and an inner edge is where the
photo's gradient is the drawn one. Colors and lamp are fitted anew each time.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from nextview.checking.align import solved
from nextview.imaging.tones import resemblance, tone_of
from nextview.matching.laying import between
from nextview.render.surface import PAINT_LIFT, points_of, sample

REACH = 5
"""Of a line to either side, in pixels."""
SIGNS = "peaks", "inner edges", "shading"
"""Of a good fit: the outline is where its lines peak, and what is within agrees."""
_PEAKS, _INNER_EDGES, _SHADING = range(len(SIGNS))
_ANY_COLOR, _OTHERS_SHARE = 0.1, 0.3
"""How much a covered pixel that lacks the mesh's color counts for the part, and for the rest."""
_COLOR_NATS, _EDGE_NATS, _INNER_NATS = 0.75, 0.155, 1.7
_NOISE, _FAINTEST = 8.0, 4.0
"""Gradients, in gray levels for a pixel."""
_CUT_SHORT = 0.3
"""The part's colors may end before its outline does, where something hides it."""
_INSET = 0.25
"""Blur mixes the rim's pixels into colors that are not the part's."""
_INNER_WORTH = 2.0

_kernel = njit(
    cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp", "afn"}, error_model="numpy"
)


@_kernel
def lines_of(
    vertices: np.ndarray,
    triangles: np.ndarray,
    paint: np.ndarray,
    placing: np.ndarray,
    tones: np.ndarray,
    shares: np.ndarray,
    gradients: np.ndarray,
    inside: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each line: the likelihood of each offset, its worth, and how far a turn, a shift and a
    growth move it. Then the chance that each pixel shows the part, and the `SIGNS`."""
    side, signs = len(tones), np.zeros(len(SIGNS))
    nearest, planes = sample(vertices, triangles, placing, side)
    points = points_of(nearest, planes, placing, PAINT_LIFT)
    colors = _paints(nearest, points, paint)
    chances = _chances(nearest, colors, len(paint) > 0, tones, shares, inside)
    drawn = _lit(nearest, planes, colors, tones, chances * chances * inside, signs)
    votes = (2 * chances - 1) * inside

    most = 12 * side
    tables, worths = np.empty((most, 2 * REACH + 1), np.float32), np.empty(most)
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
                _across_outline(place, way, votes, gradients, inside, tables[count], signs)
                worths[count], rims = 1.0, rims + 1
            else:
                if x % (stride + 1) or y % (stride + 1) or chances[y, x] < 0.15:
                    continue
                way = _steepest(nearest, drawn, x, y, expected)
                if way == 0:
                    continue
                place = complex(x, y)
                _across_edge(place, way, expected, gradients, inside, tables[count], signs)
                worths[count], inner = _INNER_WORTH * chances[y, x], inner + 1
            _slope(place, way, points[y, x], planes[nearest[y, x]], placing, side, slopes[count])
            count += 1
    signs[_PEAKS] /= rims
    signs[_INNER_EDGES] /= inner
    return tables[:count], worths[:count], slopes[:count], chances * (nearest >= 0), signs


@_kernel
def _paints(nearest: np.ndarray, points: np.ndarray, paint: np.ndarray) -> np.ndarray:
    side, cells = len(nearest), len(paint)
    colors = np.full((side, side, 3), np.float32(160))
    for y in range(side if cells else 0):
        for x in range(side):
            if nearest[y, x] >= 0:
                i = min(max(int((points[y, x, 0] + 0.5) * cells), 0), cells - 1)
                j = min(max(int((points[y, x, 1] + 0.5) * cells), 0), cells - 1)
                k = min(max(int((points[y, x, 2] + 0.5) * cells), 0), cells - 1)
                for channel in range(3):
                    colors[y, x, channel] = paint[i, j, k, channel]
    return colors


@_kernel
def _chances(
    nearest: np.ndarray,
    colors: np.ndarray,
    is_painted: bool,
    tones: np.ndarray,
    shares: np.ndarray,
    inside: np.ndarray,
) -> np.ndarray:
    """By how often each color of the palette is under the mesh, and beside it."""
    side, palette = shares.shape[1:]
    own, rest = np.zeros(palette, np.float32), np.zeros(palette, np.float32)
    for y in range(side):
        for x in range(side):
            for_own, for_rest = np.float32(0), inside[y, x]
            if nearest[y, x] >= 0:
                fit = 1.0
                if is_painted:
                    paint = tone_of(colors[y, x, 0], colors[y, x, 1], colors[y, x, 2])
                    fit = resemblance((tones[y, x, 0], tones[y, x, 1], tones[y, x, 2]), paint)
                for_own = np.float32((_ANY_COLOR + fit) * inside[y, x])
                for_rest = np.float32(_OTHERS_SHARE * (1 - fit) * inside[y, x])
            for each in range(palette):
                own[each] += for_own * shares[y, x, each]
                rest[each] += for_rest * shares[y, x, each]
    own, rest = own / (own.sum() + 1e-6) + 1e-4, rest / (rest.sum() + 1e-6) + 1e-4
    by_color = (own / (own + rest)).astype(np.float32)
    chances = np.empty((side, side), np.float32)
    for y in range(side):
        for x in range(side):
            chance = np.float32(0)
            for each in range(palette):
                chance += by_color[each] * shares[y, x, each]
            chances[y, x] = chance
    return chances


@_kernel
def _lit(
    nearest: np.ndarray,
    planes: np.ndarray,
    colors: np.ndarray,
    tones: np.ndarray,
    weights: np.ndarray,
    signs: np.ndarray,
) -> np.ndarray:
    """The mesh under the lamp that explains the photo best, in the levels that gradients are of."""
    side = len(nearest)
    normal, pull, terms = np.zeros((4, 4)), np.zeros(4), np.ones(4)
    lights = np.zeros((side, side), np.float32)
    for y in range(side):
        for x in range(side):
            t = nearest[y, x]
            if t >= 0:
                lights[y, x] = tone_of(colors[y, x, 0], colors[y, x, 1], colors[y, x, 2])[0]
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
                gain = math.exp(shade)
                for channel in range(3):
                    drawn[y, x, channel] = 16 * math.sqrt(colors[y, x, channel] * gain + 10)
                w, u, v = weights[y, x], shade + lights[y, x], tones[y, x, 0]
                total, a, b = total + w, a + w * u, b + w * v
                aa, ab, bb = aa + w * u * u, ab + w * u * v, bb + w * v * v
    spreads = (max(aa - a * a / total, 0) + 1e-3) * (max(bb - b * b / total, 0) + 1e-3)
    signs[_SHADING] = (ab - a * b / total) / math.sqrt(spreads)
    return drawn


@_kernel
def _outward(nearest: np.ndarray, x: int, y: int) -> complex:
    """0 where the outline has no plain direction."""
    way = 0j
    for j in range(-2, 3):
        for i in range(-2, 3):
            if nearest[y + j, x + i] < 0 and i * i + j * j < 8:
                way += complex(i, j)
    return way / abs(way) if abs(way) >= 4 else 0j


@_kernel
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
    return np.sqrt(doubled / (abs(doubled) + 1e-9)) if strength > _FAINTEST**2 else 0j


@_kernel
def _is_within(place: complex, inside: np.ndarray) -> bool:
    x, y, last = place.real, place.imag, len(inside) - 1
    return 0 <= x < last and 0 <= y < last and inside[int(y), int(x)] > 0.9


@_kernel
def _across_outline(
    place: complex,
    way: complex,
    votes: np.ndarray,
    gradients: np.ndarray,
    inside: np.ndarray,
    table: np.ndarray,
    signs: np.ndarray,
) -> None:
    along = np.zeros(len(table) + 6, np.float32)
    for k in range(len(along)):
        at = place + (k - REACH - 3) * way
        if _is_within(at, inside):
            along[k] = between(votes, at.real, at.imag)
    highest = 0.0
    for k in range(len(table)):
        nats = 0.0
        at = place + (k - REACH) * way
        if _is_within(at, inside):
            within = 0.4 * along[k + 2] + 0.35 * along[k + 1] + 0.25 * along[k]
            beyond = 0.4 * along[k + 4] + 0.35 * along[k + 5] + 0.25 * along[k + 6]
            square = aslant = 0.0
            for c in range(3):
                gx, gy = (
                    between(gradients[c], at.real, at.imag),
                    between(gradients[3 + c], at.real, at.imag),
                )
                square += (gx * way.real + gy * way.imag) ** 2
                aslant += (gx * way.imag - gy * way.real) ** 2
            nats = _COLOR_NATS * (within - beyond + min(within, 0))
            nats += _EDGE_NATS * math.log((_NOISE**2 + square) / (2 * _NOISE**2 + aslant))
        likelihood = math.exp(nats)
        highest = max(highest, likelihood)
        table[k] = likelihood + _CUT_SHORT * highest
    here = (table[REACH - 1] + 2 * table[REACH] + table[REACH + 1]) / 4
    signs[_PEAKS] += here / (table.mean() + here)


@_kernel
def _across_edge(
    place: complex,
    way: complex,
    expected: np.ndarray,
    gradients: np.ndarray,
    inside: np.ndarray,
    table: np.ndarray,
    signs: np.ndarray,
) -> None:
    for k in range(len(table)):
        table[k] = 1
        at = place + (k - REACH) * way
        if _is_within(at, inside):
            product, seen, drawn = 0.0, _FAINTEST**2, _FAINTEST**2
            for c in range(6):
                gradient = between(gradients[c], at.real, at.imag)
                product += gradient * expected[c]
                seen, drawn = seen + gradient**2, drawn + expected[c] ** 2
            table[k] = math.exp(_INNER_NATS * 2 * product / (seen + drawn) - 0.22)
            if k == REACH:
                signs[_INNER_EDGES] += product / math.sqrt(seen * drawn)


@_kernel
def _slope(
    place: complex,
    way: complex,
    lifted: np.ndarray,
    plane: np.ndarray,
    placing: np.ndarray,
    side: int,
    slope: np.ndarray,
) -> None:
    """In pixels along the line, for radians and diameters along the lens's axes, and log size."""
    zoom, nearness = placing[11] * side, placing[12]
    z = lifted[0] * placing[6] + lifted[1] * placing[7] + lifted[2] * placing[8]
    z -= PAINT_LIFT * plane[2]
    seen, far = (place - (side - 1) * (0.5 + 0.5j)) / zoom, 1 + nearness * z
    x, y = seen.real * far - placing[9], seen.imag * far - placing[10]
    gx, gy = way.real * zoom / far, way.imag * zoom / far
    gz = -nearness * (gx * seen.real + gy * seen.imag)
    slope[0], slope[1], slope[2] = y * gz - z * gy, z * gx - x * gz, x * gy - y * gx
    slope[3], slope[4], slope[5], slope[6] = gx, gy, gz, x * gx + y * gy + z * gz
