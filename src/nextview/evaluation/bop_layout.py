"""Which of a BOP data set's splits, sensors and model folders are read."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from nextview.errors import SourceError

_CAMERAS = "scene_camera"
_SCENE = "[0-9]" * 6
_BENCHMARK_SENSORS = "", "primesense", "xyz", "3dlong", "photoneo"
"""Those that BOP's toolkit scores. XYZ-IBD has a Photoneo too, so the order counts."""
_MODELS = "models_eval", "models_cad_eval", "models_*_eval", "models", "models_cad", "models_*"

_log = logging.getLogger("nextview")


class Layout(NamedTuple):
    split: Path
    """Such as `tless/test_primesense`."""
    sensor: str
    """What ends the names in a scene's folder, if it holds several sensors."""

    @classmethod
    def of(cls, path: Path) -> Layout:
        """`path` is the data set, one split, or one sensor's `scene_camera` file in any scene."""
        path = Path(os.path.abspath(path))  # noqa: PTH100 (a split may be a link to another disk)
        if path.is_file():
            return cls(path.parents[1], _sensor_of(path))
        split = path if _camera_files(path) else _split_in(path)
        files = {_sensor_of(file): file for file in reversed(_camera_files(split))}
        return cls(split, _sensor_of(_benchmarked(files)))

    @property
    def root(self) -> Path:
        return self.split.parent

    def targets(self) -> Path | None:
        kind = self.split.name.partition("_")[0]
        files = (self.root / f"{kind}_targets_bop{year}.json" for year in (19, 24))
        return next((file for file in files if file.is_file()), None)

    def scenes(self) -> list[int]:
        return sorted(int(folder.name) for folder in self.split.glob(_SCENE))

    def scene_file(self, scene: int, kind: str) -> Path:
        return self.split / f"{scene:06}" / f"scene_{kind}{self._ending}.json"

    def image(self, scene: int, image: int) -> Path:
        folder = self.split / f"{scene:06}"
        for kind in f"rgb{self._ending}", f"gray{self._ending}":
            for path in folder.glob(f"{kind}/{image:06}.*"):
                return path
        raise SourceError(
            f"{folder}: image {image} is in neither rgb{self._ending} nor gray{self._ending}. "
            "Unpack the whole split."
        )

    def models(self) -> Path:
        for pattern in _MODELS:
            if infos := sorted(self.root.glob(f"{pattern}/models_info.json")):
                return infos[0].parent
        raise SourceError(f"{self.root}: it has no models/models_info.json. Unpack its models.")

    @property
    def _ending(self) -> str:
        return f"_{self.sensor}" if self.sensor else ""


def is_bop(path: str | os.PathLike[str]) -> bool:
    path = Path(path).expanduser().absolute()
    if path.match(f"{_SCENE}/{_CAMERAS}*.json"):
        return path.is_file()
    return any(path.glob("*_targets_bop*.json")) or bool(_splits(path) or _camera_files(path))


def _split_in(root: Path) -> Path:
    """Many sets keep their test poses secret, and publish those of `val`."""
    for kind in "test", "val":
        splits = {
            split.name.partition("_")[2]: split
            for split in _splits(root)
            if split.name.startswith(kind) and any(split.glob(f"{_SCENE}/scene_gt*.json"))
        }
        if splits:
            split = _benchmarked(splits)
            if kind == "val":
                _log.warning("%s: no test split has true poses, so %s is read.", root, split.name)
            return split
    raise SourceError(
        f"{root}: no test or val folder has scenes with true poses (scene_gt.json). Unpack one "
        "that has."
    )


def _benchmarked(by_sensor: dict[str, Path]) -> Path:
    first, *others = paths = sorted(by_sensor.values())
    if not others:
        return first
    chosen = next((by_sensor[name] for name in _BENCHMARK_SENSORS if name in by_sensor), None)
    if chosen is None:
        raise SourceError(
            f"{first.parent}: it holds several sensors. Name one as the source: {_names(paths)}."
        )
    others = [path for path in paths if path != chosen]
    _log.warning("%s is read. For another sensor, name it instead: %s.", chosen, _names(others))
    return chosen


def _names(paths: Iterable[Path]) -> str:
    return ", ".join(path.name for path in paths)


def _splits(root: Path) -> list[Path]:
    return [each for kind in ("test*", "val*") for each in root.glob(kind) if _camera_files(each)]


def _camera_files(split: Path) -> list[Path]:
    return sorted(split.glob(f"{_SCENE}/{_CAMERAS}*.json"))


def _sensor_of(camera_file: Path) -> str:
    return camera_file.stem.removeprefix(_CAMERAS).removeprefix("_")
