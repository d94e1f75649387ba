"""Pictures of enrolled objects and of results."""

from nextview.plots.contact_sheet import draw_contact_sheet
from nextview.plots.frames import draw_result, draw_scene
from nextview.plots.heat import HeatMap, draw_heat
from nextview.plots.illustrator import Illustrator, RingedPhoto, Shot

__all__ = [
    "HeatMap",
    "Illustrator",
    "RingedPhoto",
    "Shot",
    "draw_contact_sheet",
    "draw_heat",
    "draw_result",
    "draw_scene",
]
