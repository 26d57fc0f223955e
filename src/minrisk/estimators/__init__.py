"""`fit` and the losses, in the forms that scikit-learn's pipelines and searches take."""

from minrisk.estimators.scoring import scorer
from minrisk.estimators.wrappers import DecisionClassifier, DecisionRegressor

__all__ = ["DecisionClassifier", "DecisionRegressor", "scorer"]
