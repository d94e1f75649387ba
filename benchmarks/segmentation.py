"""How well, how steadily and how fast `cut_out` finds the object without a mask."""

from __future__ import annotations

import csv
import io
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.scenes.scene import data_folder
from benchmarks.speed.rows import Timing
from benchmarks.tables import table
from nextview.imaging.cutout import cut_out
from nextview.imaging.read import read_image
from nextview.imaging.types import Cutout


@dataclass(frozen=True)
class Overlap:
    against: str
    condition: str
    median: float
    p5: float
    frames: int


def frame_alpha(cutout: Cutout | None, shape: tuple[int, ...]) -> np.ndarray:
    """A cut-out's alpha, from 0 to 1, back in its place in the frame."""
    alpha = np.zeros(shape[:2], np.float32)
    if cutout is not None:
        left, top, right, bottom = (round(side) for side in cutout.box)
        size = right - left, bottom - top
        alpha[top:bottom, left:right] = cv2.resize(cutout.rgba[..., 3], size) / 255
    return alpha


def found_mask(frame: np.ndarray, **options) -> np.ndarray:
    return frame_alpha(cut_out(frame, **options), frame.shape) >= 0.5


def iou(first: np.ndarray, second: np.ndarray) -> float:
    return float((first & second).sum() / max((first | second).sum(), 1))


def photographed(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.rint(scene + rng.normal(0, 2, scene.shape)).clip(0, 255).astype(np.uint8)


def staged(rgb, mask, color, rng, *, penumbra=None, margin=(0, 0)):
    """An object on a plain color, perhaps with a shadow or in a larger frame, and its mask."""
    pads = [(before := int(rng.integers(extra + 1)), extra - before) for extra in margin]
    rgb, mask = np.pad(rgb, [*pads, (0, 0)]), np.pad(mask, pads)
    light = np.ones(mask.shape, np.float32)
    if penumbra is not None:
        base, lean = np.flatnonzero(mask.any(axis=1))[-1], rng.choice([-0.5, 0.5])
        onto_table = np.array([[1, -lean, lean * base], [0, 0.5, 0.5 * base]])
        shadow = cv2.warpAffine(mask.astype(np.float32), onto_table, mask.shape[::-1])
        light -= rng.uniform(0.25, 0.5) * cv2.GaussianBlur(shadow, (0, 0), penumbra)
    return photographed(np.where(mask[..., None], rgb, light[..., None] * color), rng), mask


def eth_photos(data: Path, every: int) -> list[tuple[np.ndarray, np.ndarray]]:
    folder = data / "eth-80"
    with (folder / "views.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))[::every]
    return [
        (read_image(folder / row["file"]).rgb, read_image(folder / row["mask"]).rgb[..., 0] > 127)
        for row in rows
    ]


def stagings(rng: np.random.Generator) -> dict[str, Callable]:
    """Ways to show an ETH-80 photo, each giving a frame and its true mask."""
    white = np.array([240, 240, 240])

    def gray(rgb):
        return (0.8 * rgb.mean(axis=2, keepdims=True)).repeat(3, axis=2)

    return {
        "own cloth": lambda rgb, mask: (rgb, mask),
        "black": lambda rgb, mask: staged(rgb, mask, np.zeros(3), rng),
        "any color, off-center": lambda rgb, mask: staged(
            rgb, mask, rng.uniform(0, 255, 3), rng, margin=(224, 384)
        ),
        "white, soft shadow": lambda rgb, mask: staged(rgb, mask, white, rng, penumbra=4),
        "white, hard shadow": lambda rgb, mask: staged(rgb, mask, white, rng, penumbra=0.5),
        "gray on white": lambda rgb, mask: staged(gray(rgb), mask, white, rng),
        "gray on white, soft shadow": lambda rgb, mask: staged(
            gray(rgb), mask, white, rng, penumbra=4
        ),
        "gray on white, hard shadow": lambda rgb, mask: staged(
            gray(rgb), mask, white, rng, penumbra=0.5
        ),
    }


def disturbances(rng: np.random.Generator) -> dict[str, Callable]:
    """Changes to a COIL frame and its mask, after which the same mask should be found."""

    def shifted(border):
        def shift(rgb, mask):
            move = np.column_stack([np.eye(2), rng.uniform(-0.03, 0.03, 2) * len(rgb)])
            moved = cv2.warpAffine(mask.astype(np.float32), move, mask.shape) >= 0.5
            return cv2.warpAffine(rgb, move, mask.shape, borderMode=border), moved

        return shift

    side_light = np.linspace(0.6, 1.3, 128)[:, None]
    return {
        "gain": lambda rgb, mask: (rgb * rng.choice([0.85, 1.15]), mask),
        "shift, black fill": shifted(cv2.BORDER_CONSTANT),
        "shift, edge repeated": shifted(cv2.BORDER_REPLICATE),
        "shift, wrapped": shifted(cv2.BORDER_WRAP),
        "gray": lambda rgb, mask: (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), mask),
        "gamma 0.7": lambda rgb, mask: (255 * (rgb / 255) ** 0.7, mask),
        "gamma 1.4": lambda rgb, mask: (255 * (rgb / 255) ** 1.4, mask),
        "low contrast": lambda rgb, mask: (0.7 * rgb + 50, mask),
        "side light": lambda rgb, mask: (rgb * side_light, mask),
    }


def _overlaps(
    against: str, changes: dict[str, Callable], photos: list, finish: Callable
) -> Iterator[Overlap]:
    for name, change in changes.items():
        shown = (change(rgb, mask) for rgb, mask in photos)
        scores = [iou(found_mask(finish(frame)), truth) for frame, truth in shown]
        median, low = np.percentile(scores, [50, 5]).round(3).tolist()
        yield Overlap(against, name, median, low, len(scores))


def _seconds(work: Callable, inputs: list) -> float:
    work(inputs[0])
    start = time.process_time()
    for each in inputs:
        work(each)
    return (time.process_time() - start) / len(inputs)


def speed(coil: list, eth: list, rng: np.random.Generator) -> list[Timing]:
    desk = np.array([200, 190, 170])
    vga = [staged(rgb, mask, desk, rng, penumbra=4, margin=(224, 384))[0] for rgb, mask in eth[:20]]
    large = photographed(cv2.resize(vga[0], (4000, 3000)), rng)
    file = io.BytesIO()
    Image.fromarray(large).save(file, "JPEG", quality=92)
    figures = {
        "128 px array (COIL-100)": _seconds(cut_out, [rgb for rgb, _ in coil]),
        "256 px array (ETH-80)": _seconds(cut_out, [rgb for rgb, _ in eth]),
        "640x480 array with a shadow": _seconds(cut_out, vga),
        "12 MP array": _seconds(cut_out, [large] * 5),
        "12 MP JPEG": _seconds(cut_out, [file.getvalue()] * 5),
    }
    return [Timing(f"`cut_out`, {frame}", seconds) for frame, seconds in figures.items()]


def measure(args: Namespace) -> Iterator[Overlap | Timing]:
    rng = np.random.default_rng(args.seed)
    eth = eth_photos(data_folder("eth-80").parent, every=7)
    frames = [read_image(path).rgb for path in sorted(data_folder("coil-100").glob("*.png"))[::17]]
    coil = [(rgb, found_mask(rgb)) for rgb in frames]
    yield from _overlaps("ETH-80's mask", stagings(rng), eth, lambda frame: frame)
    yield from _overlaps(
        "COIL-100, undisturbed", disturbances(rng), coil, lambda frame: photographed(frame, rng)
    )
    yield from speed(coil, eth, rng)


def overlap_table(rows: Sequence[Overlap]) -> str:
    return table(
        "Segmentation (intersection over union)",
        ["Against", "Condition", "Frames", "Median", "5th percentile"],
        ([r.against, r.condition, r.frames, f"{r.median:.3f}", f"{r.p5:.3f}"] for r in rows),
    )
