"""The rasterizer's loops: project, find the nearest triangle at each sample, light, and paint.

Screen coordinates count samples, whose centers lie on whole numbers.
"""

import math

import numpy as np
from numba import njit

SAMPLES = 2
"""Samples along each side of a pixel; `paint` is written for 2."""


@njit(cache=True, nogil=True, error_model="numpy")
def project(
    vertices: np.ndarray,
    pose: np.ndarray,
    focal: float,
    middle: float,
    points: np.ndarray,
    screen: np.ndarray,
) -> bool:
    """Fill `points` in camera axes and `screen` as (x, y, 1/z). False if any is not in front."""
    for i in range(len(vertices)):
        x = vertices[i, 0] - pose[0, 3]
        y = vertices[i, 1] - pose[1, 3]
        z = vertices[i, 2] - pose[2, 3]
        for axis in range(3):
            points[i, axis] = x * pose[0, axis] + y * pose[1, axis] + z * pose[2, axis]
        if not points[i, 2] > 0:
            return False
        nearness = 1 / points[i, 2]
        screen[i, 0] = points[i, 0] * nearness * focal + middle - 0.5
        screen[i, 1] = points[i, 1] * nearness * focal + middle - 0.5
        screen[i, 2] = nearness
    return True


@njit(cache=True, nogil=True, error_model="numpy")
def cover(
    screen: np.ndarray, triangles: np.ndarray, nearness: np.ndarray, nearest: np.ndarray
) -> None:
    """Fill `nearest` with the triangle that each sample sees, one scan line at a time."""
    height, width = nearest.shape
    for t in range(len(triangles)):
        # Sorted by height, so that neighbors compute a shared edge alike and leave no crack.
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        if screen[a, 1] > screen[b, 1]:
            a, b = b, a
        if screen[b, 1] > screen[c, 1]:
            b, c = c, b
        if screen[a, 1] > screen[b, 1]:
            a, b = b, a
        ax, ay, aw = screen[a, 0], screen[a, 1], screen[a, 2]
        bx, by, bw = screen[b, 0], screen[b, 1], screen[b, 2]
        cx, cy, cw = screen[c, 0], screen[c, 1], screen[c, 2]
        top, bottom = max(math.ceil(ay), 0), min(math.ceil(cy), height)
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if top >= bottom or area == 0:
            continue
        per_x = ((bw - aw) * (cy - ay) - (cw - aw) * (by - ay)) / area
        per_y = ((cw - aw) * (bx - ax) - (bw - aw) * (cx - ax)) / area
        long, upper, lower = (cx - ax) / (cy - ay), (bx - ax) / (by - ay), (cx - bx) / (cy - by)
        for y in range(top, bottom):
            one = ax + (y - ay) * long
            other = ax + (y - ay) * upper if y < by else bx + (y - by) * lower
            left = max(math.ceil(min(one, other)), 0)
            right = max(min(math.ceil(max(one, other)), width), 0)
            w = aw + (y - ay) * per_y + (left - ax) * per_x
            # Unsigned, which spares the test for a negative index.
            for x in range(np.uint64(left), np.uint64(right)):
                if w > nearness[y, x]:
                    nearness[y, x] = w
                    nearest[y, x] = t
                w += per_x


@njit(cache=True, nogil=True, error_model="numpy")
def illuminate(
    points: np.ndarray, triangles: np.ndarray, light: np.ndarray, normals: bool, shades: np.ndarray
) -> None:
    """Fill `shades` with each triangle's (gain, highlight), or with its normal as a color."""
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        x, y, z = points[a, 0], points[a, 1], points[a, 2]
        ux, uy, uz = points[b, 0] - x, points[b, 1] - y, points[b, 2] - z
        vx, vy, vz = points[c, 0] - x, points[c, 1] - y, points[c, 2] - z
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        # Whatever the winding, the side that is seen faces the camera.
        scale = math.copysign(1 / math.sqrt(nx * nx + ny * ny + nz * nz), -nx * x - ny * y - nz * z)
        nx, ny, nz = nx * scale, ny * scale, nz * scale
        if normals:
            shades[t, 0] = 127.5 * (nx + 1)
            shades[t, 1] = 127.5 * (ny + 1)
            shades[t, 2] = 127.5 * (nz + 1)
        else:
            lit = max(nx * light[0] + ny * light[1] + nz * light[2], 0.0)
            mirrored = max(light[2] - 2 * lit * nz, 0.0)
            shades[t, 0] = light[3] + light[4] * lit
            shades[t, 1] = 255 * light[5] * mirrored**8


@njit(cache=True, nogil=True, error_model="numpy")
def paint(
    nearest: np.ndarray,
    screen: np.ndarray,
    triangles: np.ndarray,
    shades: np.ndarray,
    colors: np.ndarray,
    uv: np.ndarray,
    texture_index: np.ndarray,
    texels: np.ndarray,
    textures: np.ndarray,
    normals: bool,
    top: int,
    left: int,
    rgba: np.ndarray,
) -> None:
    """Average each pixel's samples into `rgba`. A pixel within one triangle is colored once."""
    for row in range(nearest.shape[0] // 2):
        for column in range(nearest.shape[1] // 2):
            y0, x0 = 2 * row, 2 * column
            t = nearest[y0, x0]
            whole = t == nearest[y0, x0 + 1] == nearest[y0 + 1, x0] == nearest[y0 + 1, x0 + 1]
            if whole and t < 0:
                continue
            red = green = blue = hits = 0.0
            for sample in range(1 if whole else 4):
                t = nearest[y0 + (sample >> 1), x0 + (sample & 1)]
                if t < 0:
                    continue
                hits += 1
                if normals:
                    red, green, blue = red + shades[t, 0], green + shades[t, 1], blue + shades[t, 2]
                    continue
                x = x0 + (0.5 if whole else float(sample & 1))
                y = y0 + (0.5 if whole else float(sample >> 1))
                i, j, k = triangles[t, 0], triangles[t, 1], triangles[t, 2]
                ax, ay = screen[i, 0] - x, screen[i, 1] - y
                bx, by = screen[j, 0] - x, screen[j, 1] - y
                cx, cy = screen[k, 0] - x, screen[k, 1] - y
                # Weighting the areas by 1/z makes the blend linear in space, not on the screen.
                p = abs(bx * cy - cx * by) * screen[i, 2]
                q = abs(cx * ay - ax * cy) * screen[j, 2]
                s = abs(ax * by - bx * ay) * screen[k, 2]
                share = 1 / (p + q + s + 1e-300)
                p, q, s = p * share, q * share, s * share
                r = p * colors[t, 0, 0] + q * colors[t, 1, 0] + s * colors[t, 2, 0]
                g = p * colors[t, 0, 1] + q * colors[t, 1, 1] + s * colors[t, 2, 1]
                b = p * colors[t, 0, 2] + q * colors[t, 1, 2] + s * colors[t, 2, 2]
                slot = texture_index[t]
                if slot >= 0:
                    u = p * uv[t, 0, 0] + q * uv[t, 1, 0] + s * uv[t, 2, 0]
                    v = -p * uv[t, 0, 1] - q * uv[t, 1, 1] - s * uv[t, 2, 1]
                    height, width = textures[slot, 1], textures[slot, 2]
                    across = min(int((u - np.floor(u)) * width), width - 1)
                    down = min(int((v - np.floor(v)) * height), height - 1)
                    texel = textures[slot, 0] + down * width + across
                    r *= texels[texel, 0] * (1 / 255)
                    g *= texels[texel, 1] * (1 / 255)
                    b *= texels[texel, 2] * (1 / 255)
                gain, highlight = shades[t, 0], shades[t, 1]
                red += min(r * gain + highlight, 255.0)
                green += min(g * gain + highlight, 255.0)
                blue += min(b * gain + highlight, 255.0)
            share = 1 / hits
            rgba[top + row, left + column, 0] = red * share + 0.5
            rgba[top + row, left + column, 1] = green * share + 0.5
            rgba[top + row, left + column, 2] = blue * share + 0.5
            rgba[top + row, left + column, 3] = 255.0 if whole else hits * 63.75 + 0.5
