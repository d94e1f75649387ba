"""The scenes made of ETH-80 (Leibe and Schiele 2003): 40 objects, 41 views of a hemisphere."""

from __future__ import annotations

import csv
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from PIL import Image

from benchmarks.scenes.disturb import Change
from benchmarks.scenes.photo_rig import PhotoRig
from benchmarks.scenes.scene import (
    Episode,
    Scene,
    Targets,
    cached_array,
    data_folder,
    held_out_half,
    pick,
)
from nextview.geometry.view import View
from nextview.sources.subject import Photo

OTHER_FRAME = (512, 448)


@cache
def _table() -> dict[tuple[str, View], tuple[int, dict[str, str]]]:
    with (data_folder("eth-80") / "views.csv").open(newline="") as table:
        return {
            (row["object"], View(float(row["azimuth"]), float(row["elevation"]))): (index, row)
            for index, row in enumerate(csv.DictReader(table))
        }


@cache
def _cutouts() -> np.ndarray:
    """(row of the table, 256, 256, RGBA), black outside the mask."""

    def decode(row: dict[str, str]) -> np.ndarray:
        folder = data_folder("eth-80")
        rgba = np.array(Image.open(folder / row["file"]).convert("RGBA"))
        rgba[np.array(Image.open(folder / row["mask"]).convert("L")) < 128] = 0
        return rgba

    return cached_array("eth-80", lambda: np.array([decode(row) for _, row in _table().values()]))


def cutout(label: str, view: View) -> np.ndarray:
    return _cutouts()[_table()[label, view][0]]


def is_enrolled(view: View) -> bool:
    return view.azimuth % 45 == 0 and view.elevation != 68


def on_black(rgba: np.ndarray, _: object = None) -> np.ndarray:
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)


def other_rig(rng: np.random.Generator) -> Change:
    """Another backdrop, frame, distance, roll and white balance, fixed for an episode."""
    color = rng.uniform(0, 255, 3)
    scale, roll = rng.uniform(0.9, 1.5), rng.uniform(-4, 4)
    balance = np.diag(rng.uniform(0.93, 1.07, 3))
    room = np.array(OTHER_FRAME) - 256 * scale
    crop_pose = cv2.getRotationMatrix2D((128, 128), roll, scale)
    crop_pose[:, 2] += rng.uniform(0.2, 0.8, 2) * room + 128 * scale - 128
    # The cutout is premultiplied, so laying it on the backdrop is linear too.
    laying = balance @ np.column_stack([np.eye(3), -color / 255, color])
    border = (balance @ color).tolist()

    def change(rgba: np.ndarray, _: np.random.Generator) -> np.ndarray:
        return cv2.warpAffine(
            cv2.transform(rgba, laying), crop_pose, OTHER_FRAME, borderValue=border
        )

    return change


def hemisphere(
    name: str,
    targets: Targets,
    draw_change: Callable[[np.random.Generator], Change],
    stranger_share: float = 0.0,
    framed: bool = False,
) -> Scene:
    labels = list(dict.fromkeys(label for label, _ in _table()))
    strangers = pick(labels, round(stranger_share * len(labels)), "strangers")
    # A quarter turn maps these views onto each other.
    reachable = [view for label, view in _table() if label == labels[0] and not is_enrolled(view)]
    _cutouts()

    def sources() -> list[Photo]:
        return [
            Photo(on_black(cutout(label, view)), label, view, name=row["file"])
            for (label, view), (_, row) in _table().items()
            if is_enrolled(view) and label not in strangers
        ]

    def place(label: str, rng: np.random.Generator) -> Episode:
        azimuth, first_view = 90.0 * int(rng.integers(4)), reachable[rng.integers(len(reachable))]
        changes, seed = [draw_change(rng)], int(rng.integers(2**63))

        def rig() -> PhotoRig:
            return PhotoRig(lambda view: cutout(label, view), azimuth, reachable, seed, changes)

        return Episode(label, azimuth, first_view, reachable, rig, label in strangers)

    return Scene(name, labels, held_out_half(labels), sources, place, targets, framed=framed)


SCENES: dict[str, Callable[[], Scene]] = {
    "hemisphere": lambda: hemisphere(
        "hemisphere",
        Targets(99, 0.5, 1.8, pose_median=5, pose_p90=13),
        lambda _: on_black,
        framed=True,
    ),
    "other-rig": lambda: hemisphere(
        "other-rig", Targets(95, 1, strangers_named=5), other_rig, stranger_share=0.2
    ),
}
