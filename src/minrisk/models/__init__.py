"""scikit-learn estimators. The probabilistic ones add `predict_dist`."""

from minrisk.models.classification.bayesian_logistic import BayesianLogisticRegression
from minrisk.models.classification.constant import ConstantClassifier
from minrisk.models.classification.discriminant import GaussianDiscriminant
from minrisk.models.classification.logistic import LogisticRegression
from minrisk.models.classification.naive_bayes import NaiveBayes
from minrisk.models.classification.neighbors import NeighborsClassifier
from minrisk.models.classification.rule import LinearRuleClassifier

__all__ = [
    "BayesianLogisticRegression",
    "ConstantClassifier",
    "GaussianDiscriminant",
    "LinearRuleClassifier",
    "LogisticRegression",
    "NaiveBayes",
    "NeighborsClassifier",
]
