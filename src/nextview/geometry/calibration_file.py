"""What the entries of a calibration file mean, in the names and conventions of each tool."""

from __future__ import annotations

import logging
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nextview.errors import OptionError
from nextview.geometry.calibration_entries import Entry, folded, read_entries

_MATRIX = "cameramatrix|cameramat|cammatrix|intrinsics?(matrix)?|k|camk|mtx|m1"
_DISTORTION = "(dist|distortion)(coeffs?|coefs?|coefficients)?|coeffs|d|d1"
_TERMS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4"
_SIZE = "(camera|image)?resolution|(image|img|frame)(size|shape)|size|shape|dim"
_COLMAP = {
    "simplepinhole": ("f", "cx", "cy"),
    "pinhole": ("fx", "fy", "cx", "cy"),
    "simpleradial": ("f", "cx", "cy", "k1"),
    "radial": ("f", "cx", "cy", "k1", "k2"),
    "opencv": ("fx", "fy", "cx", "cy", *_TERMS[:4]),
    "fullopencv": ("fx", "fy", "cx", "cy", *_TERMS[:8]),
}
_REALSENSE_MODELS = {"2": "inversebrownconrady", "3": "ftheta", "5": "kannalabrandt"}
_OPENCV_LENS = (
    "plumbbob|rationalpolynomial|radtan8?|radialtangential|(modified|inverse)?brown(conrady)?"
    "|pinhole|opencv|none"
)
_FISHEYE = "fisheye|equi|kannala|kb[48]|ftheta|omni|doublesphere|^(mei|ds|e?ucm|fov)$"
_OF_OTHER_THINGS = re.compile(
    "board|pattern|target|marker|square|grid|points|error|stddev|deviation|stamp|^time|^date"
    "|extrinsic|rotation|orientation|quat|translation|[rt]vec|projectionmatrix|^(roi|p)$"
)
_LIKE_DISTORTION = re.compile(r"(?<!un)dist(?!ance)|coef|radial|tangen|prism|kappa")
_LIKE_SIZE = re.compile("size|resolution|shape|width|height")
_NUMBER = re.compile(r"-?\d+\.?\d*(?:[eE][-+]?\d+)?")
_MOST_TANGENTIAL = 0.02
_LEAST_SIDE = 64

_log = logging.getLogger("nextview")


class Calibration(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: list[float]
    size: tuple[int, int] | None


def read_calibration(path: Path) -> Calibration:
    """Errors leave it to the caller to name the file."""
    file = _File(read_entries(path))
    lens = _lens_model(file)
    file.entries += _colmap_entries(file)
    fx, fy, cx, cy = _pinhole(file)
    calibration = Calibration(fx, fy, cx, cy, _distortion(file, lens), _size(file, cx, cy))
    _check_unread(file, calibration)
    if file.named("m1") and file.named("m2"):
        _log.warning("%s: it holds a stereo pair. The first camera, M1, is taken.", path)
    return _as_delivered(file, calibration)


class _File:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.roi = {e.name: e for e in entries if e.keys[-2:-1] == ("roi",)}
        self.read: set[Entry] = set()
        self.is_matlabs = any(e.keys[-1] == "RadialDistortion" for e in entries)

    def named(self, pattern: str) -> list[Entry]:
        return [e for e in self.of_camera() if re.fullmatch(pattern, e.name)]

    def of_camera(self) -> list[Entry]:
        return [
            e for e in self.entries if not any(_OF_OTHER_THINGS.search(folded(k)) for k in e.keys)
        ]

    def numbers(self, pattern: str) -> list[float]:
        """Empty if no entry has such a name."""
        return self.agreed(self.named(pattern))

    def number(self, pattern: str) -> float | None:
        found = self.agreed([e for e in self.named(pattern) if len(e.numbers()) == 1])
        return found[0] if found else None

    def agreed(self, entries: list[Entry]) -> list[float]:
        for other in entries[1:]:
            if other.numbers() != entries[0].numbers():
                raise OptionError(
                    f"{entries[0]} and {other} differ, so it may hold several cameras. Keep the "
                    "one that takes the frames."
                )
        self.read.update(entries)
        return entries[0].numbers() if entries else []


def _lens_model(file: _File) -> str:
    """Empty if the file names none."""
    lens = ""
    for entry in file.named("(camera|distortion|lens)?(model|type|modeltype)|.*fisheye.*"):
        word = folded(entry.text).removeprefix("rs2").removeprefix("distortion")
        if "fisheye" in entry.name:
            word = "fisheye" if word in ("1", "true") else ""
        elif file.named("ppx"):
            word = _REALSENSE_MODELS.get(word, word)
        if re.search(_FISHEYE, word):
            raise OptionError(
                f"{entry} is {entry.text!r:.40}, a fisheye model. Undistort the frames first."
            )
        if re.fullmatch(_OPENCV_LENS, word) or word in _COLMAP:
            lens += word
        # Any other `model` may be the camera's make.
        elif "distortion" in folded(str(entry)) and word:
            raise OptionError(
                f"{entry} is {entry.text!r:.40}, which is not OpenCV's lens model. Undistort the "
                "frames first, or calibrate with OpenCV."
            )
    return lens


def _colmap_entries(file: _File) -> list[Entry]:
    """Its `params`, by name."""
    models = [folded(e.text) for e in file.named("(camera)?model") if folded(e.text) in _COLMAP]
    if not models or not (values := file.numbers("params")):
        return []
    if len(values) != len(names := _COLMAP[models[0]]):
        raise OptionError(f"params has {len(values)} numbers. Give {', '.join(names)}.")
    # COLMAP's first pixel is centered on (0.5, 0.5).
    return [
        Entry((name,), repr(value - 0.5 * (name in ("cx", "cy"))))
        for name, value in zip(names, values, strict=True)
    ]


def _pinhole(file: _File) -> list[float]:
    # OpenCV writes a matrix's `rows`, `cols` and `dt` one level down, so they are not among these.
    numbers = file.numbers(_MATRIX)
    if not numbers:
        each = map(file.number, ("fx|fu|f", "fy|fv|f", "cx|cu|ppx|u0", "cy|cv|ppy|v0"))
        numbers = [number for number in each if number is not None]
    if not numbers:
        numbers = file.numbers("focallength") + file.numbers("principalpoint")
    if len(numbers) == 9:
        numbers = _from_matrix(np.reshape(numbers, (3, 3)))
    if len(numbers) != 4:
        raise OptionError(
            "it holds no 3×3 camera_matrix, nor fx, fy, cx and cy. Give a calibration file as "
            "OpenCV or ROS writes it."
        )
    fx, fy, cx, cy = numbers
    # MATLAB's first pixel is centered on (1, 1).
    return [fx, fy, cx - file.is_matlabs, cy - file.is_matlabs]


def _from_matrix(matrix: np.ndarray) -> list[float]:
    if not matrix.any():
        raise OptionError("its camera matrix is all zeros. Calibrate the camera first.")
    by_rows = matrix.T if matrix[2, :2].any() else matrix  # Open3D and MATLAB go by columns.
    (fx, skew, cx), (zero, fy, cy), last = by_rows.tolist()
    if zero or last != [0, 0, 1]:
        raise OptionError("its 3×3 matrix is no camera's. Give fx 0 cx, 0 fy cy, 0 0 1.")
    if abs(skew * cy) > abs(fy) / 2:  # half a pixel, at the frame's edge
        raise OptionError(f"its camera matrix has a skew of {skew:g}. Calibrate without skew.")
    return [fx, fy, cx, cy]


def _distortion(file: _File, lens: str) -> list[float]:
    terms = file.numbers(_DISTORTION) or _named_terms(file)
    if "inverse" in lens and any(terms):
        raise OptionError(
            "its model is inverse Brown-Conrady, whose direction differs between RealSense's "
            "cameras. If its numbers are OpenCV's, as ROS takes them, name the model brown_conrady."
        )
    if not lens and len(terms) == 4 and max(map(abs, terms[2:])) > _MOST_TANGENTIAL:
        raise OptionError(
            "its four distortion terms look like a fisheye model's. Undistort the frames first. "
            "If they are k1, k2, p1 and p2, add distortion_model: plumb_bob."
        )
    return terms


def _named_terms(file: _File) -> list[float]:
    named = {name: value for name in _TERMS if (value := file.number(name)) is not None}
    for key, letter in ("radial", "k"), ("tangential", "p"):
        values = file.numbers(f"{key}(distortion)?")
        named |= {f"{letter}{n}": value for n, value in enumerate(values, 1)}
    if named.get("k4") and "p1" not in named:
        raise OptionError("k1 to k4 without p1 are a fisheye model. Undistort the frames first.")
    if extra := named.keys() - set(_TERMS):
        raise OptionError(f"OpenCV's lens model has no {min(extra)}. Calibrate with OpenCV.")
    count = next(n for n in (0, 4, 5, 8, 12) if named.keys() <= set(_TERMS[:n]))
    return [named.get(name, 0.0) for name in _TERMS[:count]]


def _size(file: _File, cx: float, cy: float) -> tuple[int, int] | None:
    for prefix in "(image|img|frame|camera|resolution)", "":
        width, height = file.number(f"{prefix}w(idth)?"), file.number(f"{prefix}h(eight)?")
        if width and height:
            return _pixels(width, height)
        if (width or height or 0) >= _LEAST_SIDE:
            raise OptionError("it holds only one side of the frame. Give its width and height.")
    pairs = [e for e in file.named(_SIZE) if len(_NUMBER.findall(e.text)) in (2, 3)]
    if not any(sides := file.agreed(pairs)[:2]):
        return None
    # NumPy and MATLAB give the height first, under the same names as others.
    usual = sides[::-1] if file.is_matlabs or "shape" in pairs[0].name else sides
    miss, other = (np.hypot(w / 2 - cx, h / 2 - cy) for w, h in (usual, usual[::-1]))
    return _pixels(*(usual[::-1] if other < miss / 2 else usual))


def _pixels(width: float, height: float) -> tuple[int, int]:
    if not all(side >= 1 and side % 1 == 0 for side in (width, height)):
        raise OptionError(f"the frame's size is {width:g}×{height:g}. Give it in whole pixels.")
    return int(width), int(height)


def _check_unread(file: _File, found: Calibration) -> None:
    """Under a name that no tool here uses, distortion or a size would be lost in silence."""
    unread = {
        entry: [float(word) for word in _NUMBER.findall(entry.text)]
        for entry in file.of_camera()
        if entry not in file.read
    }
    for entry, numbers in unread.items():
        is_term = len(numbers) == 1 and re.fullmatch(r"[kps]\d|xi|tau[xy]", entry.name)
        has_shape = not any(found.distortion) and len(numbers) in (4, 5, 8, 12, 14)
        is_new = any(n % 1 and abs(n) < 1 and n not in found.distortion for n in numbers)
        by_name = _LIKE_DISTORTION.search(folded(str(entry)))
        if is_new and (is_term or has_shape or by_name):
            raise OptionError(
                f"{entry} may be distortion. If so, give all terms as distortion_coefficients, "
                "in OpenCV's order. If not, remove it."
            )
    sides = [(e, n) for e, ns in unread.items() for n in ns if n >= _LEAST_SIDE and n % 1 == 0]
    named = [entry for entry, _ in sides if _LIKE_SIZE.search(folded(str(entry)))]
    wide, high = ([e for e, n in sides if abs(c / n - 0.5) < 0.1] for c in (found.cx, found.cy))
    if found.size is None and (suspects := named or (high and wide)):
        raise OptionError(
            f"{suspects[0]} may be the frame's size. If so, give it as image_width and "
            "image_height. If not, remove it."
        )


def _as_delivered(file: _File, full: Calibration) -> Calibration:
    """ROS calibrates the whole sensor, and then crops and bins its frames (REP 104)."""
    names = "xoffset", "yoffset", "width", "height"
    roi = [n for name in names if name in file.roi for n in file.roi[name].numbers()]
    if "xoffset" not in file.roi:  # OpenCV's `roi` is the valid part of an undistorted frame.
        roi = [0, 0, 0, 0]
    if len(roi) != len(names) or bool(roi[2]) != bool(roi[3]):
        raise OptionError("its roi is incomplete. Give x_offset, y_offset, width and height.")
    left, top, width, height = roi
    across, down = (file.number(f"binning{axis}?") or 1 for axis in "xy")
    size = (width, height) if width else full.size
    return full._replace(
        fx=full.fx / across,
        fy=full.fy / down,
        cx=(full.cx - left) / across,
        cy=(full.cy - top) / down,
        size=_pixels(size[0] // across, size[1] // down) if size else None,
    )
