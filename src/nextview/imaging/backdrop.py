"""What the frame would show without the object.

A plain backdrop is one or a few tones, such as a table and the wall behind it. Each tone is a
low polynomial in x and y, which follows gradients and vignetting but cannot follow an object.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from nextview.imaging.read import resized
from nextview.kernels import kernel

_GRID = 32  # the frame is sampled at this many points a side
_ROW, _COLUMN = np.divmod(np.arange(_GRID**2), _GRID)
_DEPTH = np.minimum.reduce([_ROW, _COLUMN, _GRID - 1 - _ROW, _GRID - 1 - _COLUMN])
_X, _Y = (2 * _COLUMN + 1) / _GRID - 1, (2 * _ROW + 1) / _GRID - 1
_R2 = _X**2 + _Y**2
_TERMS = np.column_stack(
    [_X**0, _X, _Y, _X * _Y, _R2, _X**2 - _Y**2, _X * _R2, _Y * _R2, _R2**2 / 2]
)
_RIM, _INNER_RIM = np.flatnonzero(_DEPTH == 0), np.flatnonzero(_DEPTH == 2)
_RIM = _RIM[np.argsort(np.arctan2(_Y[_RIM], _X[_RIM]))]
_INSIDE = np.flatnonzero((_DEPTH > 0) & (_ROW % 3 == 2) & (_COLUMN % 3 == 2))
_ORDER = np.r_[_RIM, _INSIDE, np.setdiff1d(np.flatnonzero(_DEPTH), _INSIDE)]
_OUTER = np.flatnonzero(_DEPTH < 3)
_LUMA = np.array([0.299, 0.587, 0.114])
_CORNERS = np.array([0, _GRID - 1, _GRID**2 - _GRID, _GRID**2 - 1])
_SEEDS = [*_CORNERS.tolist(), *_RIM[:: len(_RIM) // 8].tolist()]


@dataclass(frozen=True, eq=False)
class Backdrop:
    """The colors to expect behind the object."""

    tones: tuple[np.ndarray, ...]
    """RGB images of any size that span the frame. A backdrop pixel matches one of them."""
    absent: tuple[np.ndarray, ...] = ()
    """With several tones, a mask for each of where it does not reach."""
    by_brightness: np.ndarray | None = None
    """In place of tones, for a colored cloth in uneven light: its color at each gray level."""
    window: tuple[float, float, float, float] = (0, 0, 1, 1)
    """The part that `render` draws: left, top, right and bottom as fractions of the frame."""

    def part(self, left: float, top: float, right: float, bottom: float) -> Backdrop:
        """The same backdrop, behind a crop of the frame."""
        return replace(self, window=(left, top, right, bottom))

    def render(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Each tone as it would look in place of `rgb`."""
        if self.by_brightness is not None:
            return [cv2.applyColorMap(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), self.by_brightness)]
        return [self._in_window(tone, rgb) for tone in self.tones]

    def render_absent(self, rgb: np.ndarray) -> list[np.ndarray]:
        """For each of several tones, 255 at the pixels of `rgb` that it does not reach."""
        return [self._in_window(mask, rgb) for mask in self.absent]

    def _in_window(self, image: np.ndarray, like: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self.window
        height, width = image.shape[:2]
        x, y = min(round(left * width), width - 1), min(round(top * height), height - 1)
        part = image[y : max(round(bottom * height), y + 1), x : max(round(right * width), x + 1)]
        return np.ascontiguousarray(resized(part, (like.shape[1], like.shape[0])))


def fit_backdrop(rgb: np.ndarray) -> Backdrop | None:
    """The plain backdrop that the frame's border shows, or `None` if it shows none."""
    samples = cv2.resize(rgb, (_GRID, _GRID)).reshape(-1, 3)
    rim = samples[_RIM]
    steps = np.sort(cv2.absdiff(rim[1:], rim[:-1]).max(axis=1))
    tolerance = 5 + 2.0 * int(steps[len(steps) // 3])
    explained = np.zeros(_GRID**2, np.bool_)
    found = []
    for seed in _SEEDS:
        if explained[seed]:
            continue
        tone, fits = np.empty_like(samples), np.empty_like(explained)
        _grow_tone(samples, _TERMS, _ORDER, len(_RIM), len(_INSIDE), seed, tolerance, tone, fits)
        fits &= ~explained
        share = np.count_nonzero(fits[_RIM]) / len(_RIM)
        # Padding, as in the corners of a turned frame, does not reach far in.
        corners = np.count_nonzero(fits[_CORNERS]) * (np.count_nonzero(fits[_INNER_RIM]) > 3)
        found.append((share, corners, tone, fits))
        explained |= fits
        if share > 0.8 or (corners >= 3 and share > 0.4):
            break
    found.sort(key=lambda each: -each[0] - 0.2 * each[1])
    if found[0][0] < 0.15:
        return None
    if (cloth := _cloth_colors(samples, found[0][3])) is not None:
        return Backdrop((), by_brightness=cloth)
    # Whatever else reaches the border is the object or clutter.
    kept = found[:1] + [each for each in found[1:] if each[1] >= 2 and each[0] > 0.1]
    tones = [tone.reshape(_GRID, _GRID, 3) for _, _, tone, _ in kept]
    return Backdrop(tuple(tones), _absences([each[3] for each in kept]) if kept[1:] else ())


def _absences(fits: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Where each tone is not, so that a black part on the table stands out from a black wall."""
    hulls = []
    for each in fits:
        labels = cv2.connectedComponents(each.view(np.uint8).reshape(_GRID, _GRID))[1].ravel()
        from_rim = each & np.isin(labels, labels[_RIM])
        points = np.column_stack([_COLUMN[from_rim], _ROW[from_rim]]).astype(np.int32)
        blank = np.zeros((_GRID, _GRID), np.uint8)
        hulls.append(cv2.fillConvexPoly(blank, cv2.convexHull(points), 255))
    claimed = np.maximum.reduce(hulls)
    return tuple(claimed & ~cv2.dilate(hull, np.ones((7, 7), np.uint8)) for hull in hulls)


def _cloth_colors(samples: np.ndarray, fits: np.ndarray) -> np.ndarray | None:
    """A color for each gray level, if the backdrop has a strong hue and is unevenly lit."""
    color = cv2.mean(samples[:, None], fits.view(np.uint8)[:, None])[:3]
    if max(color) - min(color) < 12 + 0.25 * max(color):
        return None
    colors = samples[_OUTER].astype(np.float32)
    tint, own_tint = colors - colors.mean(axis=1, keepdims=True), color - np.mean(color)
    along = tint @ own_tint / np.linalg.norm(own_tint)
    cloth = along > np.maximum(0.92 * np.linalg.norm(tint, axis=1), 0.4 * np.linalg.norm(own_tint))
    colors = colors[cloth]
    if len(colors) < 0.15 * len(cloth):
        return None
    colors = colors[np.argsort(colors @ _LUMA)]
    knots = colors[: len(colors) // 8 * 8].reshape(8, -1, 3).mean(axis=1)
    if (knots[-1] - knots[0]) @ _LUMA < 10:
        return None
    # Shadows go darker than any of the border, and the lit middle a little brighter.
    brightest = knots[-1] + max((colors[-1] - knots[-1]) @ _LUMA, 0) + 20
    knots = np.vstack([0.5 * knots[0], knots, np.minimum(brightest, 255)])
    table = [np.interp(np.arange(256), knots @ _LUMA, channel) for channel in knots.T]
    return np.rint(np.column_stack(table)).astype(np.uint8)[:, None]


def match_empty_rig(rgb: np.ndarray, empty: np.ndarray) -> Backdrop | None:
    """A photo of the empty rig at the frame's exposure, or `None` if the frame does not show it."""
    now, then = (resized(each, (_GRID, _GRID)).reshape(-1, 3) + 1.0 for each in (rgb, empty))
    now, then = now[_OUTER], then[_OUTER]
    gain = np.median(now / then, axis=0)
    expected = np.minimum(then * gain, 256)
    agree = agrees(now, expected)
    if agree.mean() < 0.4:
        return None
    # A flat cover over the lens agrees with the rig's middle tones, but shows none of its pattern.
    if now[agree].std(axis=0).sum() < 0.5 * expected[agree].std(axis=0).sum() - 3:
        return None
    # A clipped sample gives only a bound on the gain.
    usable = agree[:, None] & (np.maximum(now, then) < 252)
    gain = ((now * usable).sum(axis=0) + gain) / ((then * usable).sum(axis=0) + 1)
    table = np.rint(np.arange(1, 257)[:, None, None] * gain - 1).clip(0, 255).astype(np.uint8)
    return Backdrop((cv2.LUT(empty, table),))


def agrees(seen: np.ndarray, expected: np.ndarray) -> NDArray[np.bool_]:
    """Which (..., RGB) colors are the empty rig's, but for noise."""
    return (np.abs(seen - expected.astype(np.float32)) < 8 + 0.06 * expected).all(axis=-1)


def padding(rgb: NDArray[np.uint8]) -> list[int]:
    """The widths of flat bars at the left, top, right and bottom, as shifting a frame leaves."""
    height, width = rgb.shape[:2]
    pixels = rgb.ravel()
    pixels.flags.writeable = False  # one signature, whether or not the frame is writable
    row = 3 * width
    bars = [
        _bar_width(pixels, 0, 3, row, width, height),
        _bar_width(pixels, 0, row, 3, height, width),
        _bar_width(pixels, row - 3, -3, row, width, height),
        _bar_width(pixels, (height - 1) * row, -row, 3, height, width),
    ]
    # On three or four sides it is the backdrop itself, around a box that fills the frame.
    return bars if bars.count(0) >= 2 else [0, 0, 0, 0]


@kernel
def _bar_width(
    pixels: np.ndarray, start: int, inward: int, along: int, depth: int, length: int
) -> int:
    """How many lines from one side have the color of the first, if it then ends all at once."""
    middle = start + length // 2 * along
    for line in range(depth // 16):
        like_bar = next_like_bar = like_next = 0
        for place in range(length):
            at = start + line * inward + place * along
            to_bar = next_to_bar = to_next = 0
            for channel in range(3):
                here, beyond = np.int64(pixels[at + channel]), pixels[at + inward + channel]
                to_bar += abs(here - pixels[middle + channel])
                next_to_bar += abs(np.int64(beyond) - pixels[middle + channel])
                to_next += abs(here - beyond)
            like_bar += to_bar < 27
            next_like_bar += next_to_bar < 27
            like_next += to_next < 15
        if like_bar < 0.9 * length:
            if line == 0 or next_like_bar > 0.15 * length:
                return 0
            # A shift by a fraction of a pixel leaves one line that is part bar.
            return line + (like_next < 0.25 * length)
    return 0


@kernel
def _grow_tone(
    samples: np.ndarray,
    terms: np.ndarray,
    order: np.ndarray,
    on_rim: int,
    inside: int,
    seed: int,
    tolerance: float,
    tone: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Fit `tone` by least squares to the samples that agree with it, starting from one."""
    # The normal equations, with a right-hand side for each channel that ends as the solution.
    size = terms.shape[1] if samples[seed, 1] > 64 else 6
    system, model = np.empty((size, size + 3)), np.zeros((size, 3))
    for channel in range(3):
        model[0, channel] = samples[seed, channel]
    # Uneven light scales a color, so a dark tone has less room to bend toward a dark object.
    stiffness = min(0.02 + (70 / (15 + max(model[0, 0], model[0, 1], model[0, 2]))) ** 8, 40.0)
    count, agreed = on_rim, 0
    for turn in range(24):
        for row in range(size):
            for column in range(size + 3):
                system[row, column] = 0.0
            system[row, row] = 0.05 if row == 0 else stiffness / 20 if row < 3 else stiffness
        for channel in range(3):
            system[0, size + channel] = 0.05 * model[0, channel]
        before, agreed = agreed, 0
        for index in range(count):
            at = order[index]
            worst = 0.0
            for channel in range(3):
                level = 0.0
                for row in range(size):
                    level += model[row, channel] * terms[at, row]
                level = min(max(level, 0.0), 255.0)
                tone[at, channel] = int(level + 0.5)
                worst = max(worst, abs(level - samples[at, channel]))
            fits[at] = worst < tolerance
            if worst < tolerance and count < len(order):
                agreed += 1
                weight = (1 - (worst / tolerance) ** 2) * (1.0 if index < on_rim else 0.3)
                for row in range(size):
                    term = weight * terms[at, row]
                    for column in range(size):
                        system[row, column] += term * terms[at, column]
                    for channel in range(3):
                        system[row, size + channel] += term * samples[at, channel]
        if count == len(order):
            return
        for pivot in range(size):
            for row in range(size):
                if row != pivot:
                    factor = system[row, pivot] / system[pivot, pivot]
                    for column in range(size + 3):
                        system[row, column] -= factor * system[pivot, column]
        for row in range(size):
            for channel in range(3):
                model[row, channel] = system[row, size + channel] / system[row, row]
        # Grow along the rim, then over the inside, and last draw every sample.
        if turn == 22 or (agreed <= before and count > on_rim):
            count = len(order)
        elif agreed <= before or agreed == on_rim:
            count = on_rim + inside
