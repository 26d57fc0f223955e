"""Choosing among candidates, or averaging them. This package imports no model."""

from typing import TYPE_CHECKING

from minrisk.lazy import on_first_use

if TYPE_CHECKING:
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

__getattr__ = on_first_use(
    __name__,
    {
        "selection.comparing": "compare",
        "selection.comparison": "Comparison",
        "selection.folds": "Fold forward_folds k_fold",
        "selection.stacking": "stacking_weights",
        "selection.weights": "score_weights",
    },
)


def __dir__() -> list[str]:
    return __all__
