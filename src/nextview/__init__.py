"""Tell look-alike objects apart, and how they are turned, by choosing where to look next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nextview import kernel_cache
from nextview.errors import NextviewError

if TYPE_CHECKING:
    from nextview.evaluation import evaluate
    from nextview.geometry.intrinsics import Intrinsics
    from nextview.geometry.view import View
    from nextview.inference.belief import Belief
    from nextview.model import Model, editing, enroll, load
    from nextview.recognition.recognizer import Recognizer
    from nextview.recognition.result import Candidate, Difference, FrameQuality, Result, Status
    from nextview.recognition.scene import Scene
    from nextview.report import Report, analyze
    from nextview.rigs.rig import Rig
    from nextview.sources.subject import Photo

__all__ = [
    "Belief",
    "Candidate",
    "Difference",
    "FrameQuality",
    "Intrinsics",
    "Model",
    "NextviewError",
    "Photo",
    "Recognizer",
    "Report",
    "Result",
    "Rig",
    "Scene",
    "Status",
    "View",
    "analyze",
    "editing",
    "enroll",
    "evaluate",
    "load",
]

kernel_cache.make_room()

# Names load on first use, so that `nextview --help` does not wait for NumPy and Numba.
_HOMES = {
    "evaluation": ("evaluate",),
    "geometry.intrinsics": ("Intrinsics",),
    "geometry.view": ("View",),
    "inference.belief": ("Belief",),
    "model": ("Model", "editing", "enroll", "load"),
    "recognition.recognizer": ("Recognizer",),
    "recognition.scene": ("Scene",),
    "report": ("Report", "analyze"),
    "recognition.result": ("Candidate", "Difference", "FrameQuality", "Result", "Status"),
    "rigs.rig": ("Rig",),
    "sources.subject": ("Photo",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"nextview.{home}"), name))
    raise AttributeError(f"module 'nextview' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
