"""One picture of a recognition: a row for each view, from the frame to the next move."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

if TYPE_CHECKING:
    from nextview.cli.demo_run import Moment

_INK, _GRAY, _PALE = "#1d2733", "#66717e", "#e4e8ed"
_BLUE, _GREEN, _AMBER, _RED = "#0072b2", "#008a64", "#e69f00", "#d55e00"
_STYLE: Any = {"text.parse_math": False, "font.size": 11, "text.color": _INK}
_MARKER = {"color": _INK, "markersize": 6, "clip_on": False, "zorder": 5}
_HEADINGS = {
    0.4: ("What the camera sees", "one frame a row"),
    3.0: ("Which part is it?", "the belief after all frames so far"),
    6.9: ("How is it turned?", "the belief over its azimuth"),
    9.5: ("Where to look next?", "the expected gain of a view"),
}
# In inches, measured from the top left.
_WIDTH, _TOP, _ROW, _DIAL = 12.0, 3.0, 2.2, 1.36


def draw_run(
    moments: Sequence[Moment],
    templates: Mapping[str, Sequence[np.ndarray]],
    true_label: str,
    true_azimuth: float,
) -> Image.Image:
    """`portraits` has two pictures of each enrolled object."""
    with mpl.rc_context(_STYLE):
        page = _Page(_TOP + _ROW * len(moments) + 0.1)
        _line_up(page, templates)
        for left, (title, remark) in _HEADINGS.items():
            page.write(left, _TOP - 0.42, title, size=13, weight="bold")
            page.write(left, _TOP - 0.18, remark, size=10, color=_GRAY)
        for number, moment in enumerate(moments):
            top = _TOP + number * _ROW
            page.rule(top)
            _frame(page, top, moment)
            _objects(page, top, moment, list(templates))
            _pose(page, top, moment, true_azimuth)
            if number + 1 < len(moments):
                _moves(page, top, moment, moments[number + 1])
            else:
                _verdict(page, top, moment, true_label, true_azimuth)
        return page.image()


class _Page:
    def __init__(self, height: float) -> None:
        self._figure, self._height = Figure(figsize=(_WIDTH, height), dpi=130), height

    def axes(self, left: float, top: float, width: float, height: float, **options: Any) -> Any:
        scale = np.array([_WIDTH, self._height] * 2)
        box = np.array([left, self._height - top - height, width, height]) / scale
        return self._figure.add_axes(tuple(box), **options)

    def write(self, left: float, middle: float, text: str, **options: Any) -> None:
        self._figure.text(left / _WIDTH, 1 - middle / self._height, text, va="center", **options)

    def show(self, left: float, top: float, side: float, image: np.ndarray) -> None:
        axes = self.axes(left, top, side, side)
        axes.imshow(image)
        axes.set_axis_off()

    def rule(self, top: float) -> None:
        ends, height = (0.4 / _WIDTH, 1 - 0.4 / _WIDTH), 1 - top / self._height
        self._figure.add_artist(Line2D(ends, (height, height), color=_PALE, linewidth=1))

    def dial(self, left: float, top: float) -> Any:
        """The turntable from above, with its zero at the bottom."""
        axes = self.axes(left + 0.3, top + 0.32, _DIAL, _DIAL, projection="polar")
        axes.set(ylim=(-0.45, 1.05), yticks=[], theta_offset=-np.pi / 2, axisbelow=True)
        axes.set_thetagrids((0, 90, 180, 270), size=8, color=_GRAY)
        axes.tick_params(pad=1)
        axes.grid(color=_PALE)
        axes.spines[:].set_color(_PALE)
        return axes

    def image(self) -> Image.Image:
        canvas = FigureCanvasAgg(self._figure)
        canvas.draw()
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _line_up(page: _Page, templates: Mapping[str, Sequence[np.ndarray]]) -> None:
    page.write(0.4, 0.38, "Which of these parts is on the table?", size=18, weight="bold")
    remark = "Six valves, each from the front and from behind. No single view tells them all apart."
    page.write(0.4, 0.74, remark, color=_GRAY)
    width = (_WIDTH - 0.7) / len(templates)
    side = 0.58 * width
    for number, (label, pictures) in enumerate(templates.items()):
        left = 0.32 + number * width
        for place, picture in enumerate(pictures):
            page.show(left + place * 0.45 * width, 0.92, side, _on_nothing(picture))
        page.write(left + width / 2, 0.98 + side, label, ha="center", size=10)


def _on_nothing(picture: np.ndarray) -> np.ndarray:
    """White turns clear, so that neighbors can stand close."""
    return np.dstack([picture, np.where(picture.min(axis=2) == 255, 0, 255).astype(np.uint8)])


def _frame(page: _Page, top: float, moment: Moment) -> None:
    page.show(0.4, top + 0.12, _ROW - 0.24, moment.frame)
    page.write(0.48, top + 0.27, f"View {moment.result.views}, from {moment.view}°", size=9.5)


def _objects(page: _Page, top: float, moment: Moment, labels: Sequence[str]) -> None:
    believed = {each.label: each.probability for each in moment.result.candidates}
    shares = [believed.get(label, 0.0) for label in labels]
    rows = np.arange(len(labels))
    axes = page.axes(4.3, top + 0.2, 1.65, _ROW - 0.4, xlim=(0, 1), ylim=(len(labels) - 0.5, -0.5))
    axes.barh(rows, 1, 0.62, color=_PALE)
    axes.barh(rows, shares, 0.62, color=_GREEN if moment.result.label else _BLUE)
    axes.set_axis_off()
    for row, label, share in zip(rows, labels, shares, strict=True):
        style: Any = {"va": "center", "size": 10, "color": _INK if share >= 0.01 else "#9aa3ad"}
        axes.text(-0.79, row, label, **style)
        words = "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"
        axes.text(1.33, row, words, ha="right", **style)


def _pose(page: _Page, top: float, moment: Moment, true_azimuth: float) -> None:
    axes, pose = page.dial(6.9, top), moment.pose / moment.pose.max()
    around = np.linspace(0, 2 * np.pi, len(pose) + 1)
    axes.fill_between(around, 0, np.append(pose, pose[0]), color=_BLUE, linewidth=1.4)
    axes.plot(np.radians(true_azimuth), 1.05, "o", mfc="white", **_MARKER)
    low, high = moment.result.azimuth_interval or (0, 360)
    words = f"{moment.result.azimuth:.1f}° ± {(high - low) / 2:.1f}°   ○ truth"
    page.write(7.2 + _DIAL / 2, top + _ROW - 0.17, words, ha="center", size=9.5)


def _moves(page: _Page, top: float, moment: Moment, following: Moment) -> None:
    axes = page.dial(9.5, top)
    azimuths = np.radians([view.azimuth for view in moment.scores])
    scores = np.array(list(moment.scores.values())).clip(0)
    width = 0.8 * 2 * np.pi / len(scores)
    axes.bar(azimuths, 0.85 * scores / (scores.max() or 1), width, color=_AMBER)
    chosen = np.radians(following.view.azimuth)
    axes.plot([chosen] * 2, (0, 1.05), "-o", markevery=[1], **_MARKER)
    words = f"● go to {following.view}°"
    page.write(9.8 + _DIAL / 2, top + _ROW - 0.17, words, ha="center", size=9.5)


def _verdict(page: _Page, top: float, moment: Moment, label: str, azimuth: float) -> None:
    result = moment.result
    color = _GREEN if result.label == label else _RED
    page.write(9.5, top + 0.55, f"Stop: {result.status}", color=_GRAY)
    page.write(9.5, top + 0.92, result.label or "no label", size=16, weight="bold", color=color)
    page.write(9.5, top + 1.27, f"at {result.azimuth:.1f}°, after {result.views} views")
    page.write(9.5, top + 1.62, f"Truth: {label} at {azimuth:g}°", size=9, color=_GRAY)
