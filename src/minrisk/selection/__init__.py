"""Choosing among candidates, or averaging them. This package imports no model."""

from minrisk.selection.comparing import compare
from minrisk.selection.comparison import Comparison
from minrisk.selection.folds import Fold, forward_folds, k_fold
from minrisk.selection.stacking import stacking_weights
from minrisk.selection.weights import score_weights

__all__ = [
    "Comparison",
    "Fold",
    "compare",
    "forward_folds",
    "k_fold",
    "score_weights",
    "stacking_weights",
]
