"""What frames from a fixed camera tell of the turning object in them: how far, and which way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

THUMBNAIL_SIDE = 256
"""Frames need be no longer than this."""

_SKETCH_SIDE = 64
_TRACKED_SIDE = 128
_LEAST_CHANGE = 14  # gray levels, above the noise of sensors and codecs in a thumbnail
_MOST_MISMATCH = 12.0  # gray levels
_LEAST_MOVE = 6.0  # gray levels
_FEWEST_FRAMES = 12


@dataclass(frozen=True)
class Period:
    """Frames `start` and `start + length` show the same pose."""

    start: int
    length: float
    lengths: tuple[float, ...]
    """The same, measured from other frames on. They agree if the speed is steady."""


@dataclass(frozen=True)
class Flow:
    clockwise: bool | None
    """As seen from above, if the picture is not mirrored. `None` if it is not clear."""
    step: float
    """Roughly the degrees between frames, from the speed of the surface and the object's width."""


def moving_parts(frames: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.uint8]] | None:
    """The frames, cropped to what changes in them; `None` if nothing does."""
    sample = np.stack([cv2.blur(frame, (3, 3)) for frame in frames[:: -(-len(frames) // 61)]])
    # Levels, less the frame's own: a flickering lamp or the camera's exposure is no motion.
    levels = sample.astype(np.int16)
    levels -= np.median((levels - levels[0])[:, ::4, ::4], axis=(1, 2), keepdims=True).astype("i2")
    levels.sort(axis=0)
    spare = len(levels) // 25  # a hand that passes through
    change = (levels[-1 - spare] - levels[spare]).max(axis=-1)
    moving = (change > max(_LEAST_CHANGE, change.max() / 5)).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(
        cv2.morphologyEx(moving, cv2.MORPH_OPEN, np.ones((2, 2)))
    )
    if min(width, height) < 4:
        return None
    return [frame[y : y + height, x : x + width] for frame in frames]


def sketches_of(parts: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
    """Small, smooth copies at one exposure, to compare poses by."""
    size = (_SKETCH_SIDE, _SKETCH_SIDE)
    sketches = np.empty((len(parts), *size, 3), np.float32)
    for sketch, part in zip(sketches, parts, strict=True):
        small = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
        sketch[:] = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.8)
    usual = np.median(sketches[:: -(-len(parts) // 31), ::3, ::3], axis=0) + 1
    gains = np.median((sketches[:, ::3, ::3] + 1) / usual, axis=(1, 2, 3), keepdims=True)
    # Only flicker: a larger change is the object's own brighter side.
    sketches /= gains.clip(0.97, 1.03)
    return sketches


def steps_between(sketches: NDArray[np.float32]) -> NDArray[np.float64]:
    """How much each frame differs from the next, noise aside."""
    return np.array([cv2.norm(_change(*pair)) for pair in pairwise(sketches)])


def typical_step(steps: NDArray[np.float64]) -> float:
    """The size of a step while the table turns, however long it stands still."""
    ordered = np.sort(steps)
    weights = np.minimum(ordered, ordered[-1 - len(steps) // 50]) ** 2  # not led by one jolt
    return float(ordered[np.searchsorted(np.cumsum(weights), weights.sum() / 2)])


def motion_continues(sketches: NDArray[np.float32], step: int, later_step: int) -> bool:
    """Whether two steps move the same parts of the picture.

    A handle that has gone behind a mug leaves the same picture as one about to come out, but on
    the other side.
    """
    one, other = (
        cv2.GaussianBlur(_change(sketches[i], sketches[i + 1]), (0, 0), 2)
        for i in (step, later_step)
    )
    return bool(np.vdot(one, other) > 0.25 * cv2.norm(one) * cv2.norm(other))


def still_frames(sketches: NDArray[np.float32]) -> int:
    """How many frames after the first show the same pose."""
    distances: list[float] = []
    for sketch in sketches:
        if (distance := _beyond(sketch, sketches[0], sketches[0])) > 4 * _LEAST_MOVE:
            break
        distances.append(distance)
    noise = 1.6 * np.median(distances) if len(distances) > 6 else 0
    return int(np.flatnonzero(np.less_equal(distances, max(_LEAST_MOVE, noise)))[-1])


def _change(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    difference = cv2.absdiff(one, other)
    return np.maximum(difference - min(3.0, 3 * np.median(difference[::4, ::4])), 0)


def find_period(sketches: NDArray[np.float32]) -> Period | None:
    """The shortest stretch after which the frames repeat in every detail."""
    count = len(sketches)
    if count < _FEWEST_FRAMES:
        return None
    flat = sketches.reshape(count, -1)
    flat = flat - flat.mean(axis=0)
    products = flat @ flat.T
    squared = np.maximum(np.add.outer(products.diagonal(), products.diagonal()) - 2 * products, 0)
    by_lag = np.array([np.median(squared.diagonal(lag)) for lag in range(count)])
    reach = max(2, count // 100)
    steps = steps_between(sketches)
    telling = np.flatnonzero(steps > 0.15 * typical_step(steps))  # a plain side tells no pose
    scored = [
        _score(sketches, squared, telling[telling < count - lag], lag)
        for lag in range(_FEWEST_FRAMES - 1, count)
        if by_lag[lag] == by_lag[max(0, lag - reach) : lag + reach + 1].min()
        and by_lag[lag] < 0.6 * by_lag[:lag].max()
        and (telling < count - lag).any()
    ]
    # A nearly symmetric object almost repeats early; only the closest repeats count.
    best = min((mismatch for mismatch, _ in scored), default=np.inf)
    enough = min(_MOST_MISMATCH, 1.5 * best + 3)
    return next((period for mismatch, period in scored if mismatch <= enough), None)


def _score(
    sketches: NDArray[np.float32], squared: np.ndarray, starts: np.ndarray, lag: int
) -> tuple[float, Period]:
    """How badly frames about `lag` apart differ at their worst spot, and their exact distance."""
    slack = max(2, lag // 20)
    starts = np.unique(starts[np.linspace(0, len(starts) - 1, 24).round().astype(int)])
    mismatches, lengths = [], []
    for start in starts:
        first = start + lag - slack
        end = first + int(squared[start, first : start + lag + slack + 1].argmin())
        mismatch, offset = _match(sketches, start, end)
        mismatches.append(mismatch)
        lengths.append(end + offset - start)
    # The start that agrees best with the others is clear of a hand or a table gathering speed.
    alike = np.less_equal(mismatches, max(_MOST_MISMATCH, min(mismatches)))
    typical = float(np.median(np.compress(alike, lengths)))
    doubt = np.abs(np.subtract(lengths, typical)) * 360 / lag + np.divide(mismatches, 4)
    close = np.flatnonzero(doubt <= doubt.min() + 0.5)
    chosen = close[len(close) // 2]
    period = Period(int(starts[chosen]), lengths[chosen], tuple(np.compress(alike, lengths)))
    return float(np.quantile(mismatches, 0.6)), period


def _match(sketches: NDArray[np.float32], start: int, end: int) -> tuple[float, float]:
    """The worst mismatch of frame `start` with those around `end`, and its place from `end`."""
    last = len(sketches) - 1
    if not motion_continues(sketches, end - 1, start):
        return 255.0, 0.0
    offset = _place(sketches[start], sketches[end - 1], sketches[end], sketches[min(end + 1, last)])
    if end == last and offset > 0:
        # The turn closes after the last frame, so the way across the gap stands in for the rest.
        ahead = 4 if len(sketches) > 240 else 1
        gap = cv2.norm(sketches[end], sketches[start])
        pace = cv2.norm(sketches[end - ahead], sketches[end])
        pace = (pace + cv2.norm(sketches[start], sketches[start + ahead])) / 2
        offset = ahead * gap / max(pace, 1e-6)
        # On a plain object all frames differ by about as much, so the gap must beat longer ways.
        further = min(
            cv2.norm(sketches[end - 3 * ahead], sketches[start]),
            cv2.norm(sketches[end], sketches[start + 3 * ahead]),
        )
        if offset > 1.7 * max(1, len(sketches) / 240) or gap > 0.85 * further:
            return 255.0, offset
        if ahead == 1 and offset > 0.7:  # most likely a loop, with its last frame one step short
            offset = 1.0
        before = _beyond(sketches[end], sketches[end - 1], sketches[start])
        after = _beyond(sketches[start], sketches[end], sketches[start + 1])
        # Coarse steps leave even true neighbors outside each other's range.
        usual = max(
            _beyond(sketches[i], sketches[i - 1], sketches[i + 1])
            for i in (start + 1, start + 2, end - 2, end - 1)
        )
        return max(0.0, min(before, after) - usual), offset
    near = sketches[end - 1 : end + 2]
    return _beyond(sketches[start], near.min(axis=0), near.max(axis=0)), offset


def _place(frame: np.ndarray, before: np.ndarray, at: np.ndarray, after: np.ndarray) -> float:
    """Where `frame` lies on the way through three others, in steps from the middle one."""
    places = []
    for sign, other in ((-1, before), (1, after)):
        way = other - at
        length = float(np.vdot(way, way))
        places.append(sign * float(np.vdot(frame - at, way)) / length if length else 0.0)
    if np.array_equal(after, at):
        # Past the last frame the way bends off, so any real distance there counts as ahead.
        ahead = cv2.norm(frame, at) > 0.3 * cv2.norm(before, at)
        return places[0] if places[0] < -0.3 or not ahead else 1.0
    return float(np.clip(max(places, key=abs), -1, 1))


def _beyond(frame: np.ndarray, one: np.ndarray, other: np.ndarray) -> float:
    """How far the worst spot of a frame lies outside the range between two others."""
    outside = frame - np.clip(frame, np.minimum(one, other), np.maximum(one, other))
    outside -= np.median(outside[::2, ::2], axis=(0, 1))
    return float(np.abs(cv2.blur(outside, (3, 3))).max())


def measure_flow(parts: Sequence[NDArray[np.uint8]]) -> Flow:
    """Follow the surface through frames that are a few degrees apart.

    On a clockwise table the near side moves left. Seen from above the horizon, the right side also
    moves down and the left side up, which tells even for a flat part.
    """
    height, width = parts[0].shape[:2]
    scale = _TRACKED_SIDE / max(height, width)
    size = (max(16, round(width * scale)), max(16, round(height * scale)))
    grays = [
        cv2.resize(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        for part in parts
    ]
    tracks = [_track(grays[i], grays[i + 1]) for i in range(len(grays) - 1)]
    x, dx, dy = np.concatenate(tracks).T
    if len(x) < len(tracks):
        return Flow(None, 0.0)
    vote = (dy * np.sign(x - size[0] / 2) - dx).sum() / np.hypot(dx, dy).sum()
    step = np.degrees(np.quantile(np.abs(dx), 0.95) / (size[0] / 2))
    return Flow(bool(vote > 0) if abs(vote) > 0.1 else None, float(step))


def _track(first: np.ndarray, second: np.ndarray) -> NDArray[np.float32]:
    """Rows of (x, dx, dy) for the corners that move, and that lead back to where they were."""
    changed = cv2.dilate((cv2.absdiff(first, second) > 5).astype(np.uint8), np.ones((3, 3)))
    corners = cv2.goodFeaturesToTrack(first, 100, 0.01, 4, mask=changed)
    if corners is None:
        return np.empty((0, 3), np.float32)
    follow = cv2.SparsePyrLKOpticalFlow.create((11, 11), 2)
    there, found, _ = follow.calc(first, second, corners, corners.copy())
    back, returned, _ = follow.calc(second, first, there, there.copy())
    corners, there, back = (points.reshape(-1, 2) for points in (corners, there, back))
    shift = there - corners
    good = np.logical_and(found, returned).ravel() & (np.hypot(*(back - corners).T) < 0.5)
    good &= np.hypot(*shift.T) > 0.3
    return np.column_stack([corners[:, 0], shift])[good]
