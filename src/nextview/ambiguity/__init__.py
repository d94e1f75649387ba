"""What a model can and cannot tell apart, predicted before a rig is built."""

from nextview.ambiguity.analysis import predict
from nextview.ambiguity.facts import (
    CameraPlan,
    Family,
    Gap,
    Layout,
    ObjectFacts,
    Pair,
    Part,
    Prediction,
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
    "Prediction",
    "Side",
    "predict",
]
