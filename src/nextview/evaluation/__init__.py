"""Measuring a model on test photos."""

from nextview.evaluation.findings import Evaluation
from nextview.evaluation.measure import evaluate

__all__ = ["Evaluation", "evaluate"]
