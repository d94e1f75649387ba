"""What a model can and cannot tell apart, predicted before a rig is built."""

from nextview.report.analysis import analyze
from nextview.report.facts import (
    CameraPlan,
    Family,
    Gap,
    Layout,
    ObjectFacts,
    Pair,
    Part,
    Report,
    Side,
)

__all__ = [
    "CameraPlan",
    "Family",
    "Gap",
    "Layout",
    "ObjectFacts",
    "Pair",
    "Part",
    "Report",
    "Side",
    "analyze",
]
