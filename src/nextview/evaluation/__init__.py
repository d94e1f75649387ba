"""Measuring a model on test photos."""

from nextview.evaluation.bop import is_bop
from nextview.evaluation.faults import FaultEvaluation
from nextview.evaluation.measure import Evaluation, evaluate
from nextview.evaluation.poses import PoseEvaluation
from nextview.evaluation.scores import Estimate, Scores

__all__ = [
    "Estimate",
    "Evaluation",
    "FaultEvaluation",
    "PoseEvaluation",
    "Scores",
    "evaluate",
    "is_bop",
]
