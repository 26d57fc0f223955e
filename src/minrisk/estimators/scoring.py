"""A loss as a scikit-learn scorer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import column_or_1d

from minrisk.arrays import Array
from minrisk.distributions import Categorical, Normal
from minrisk.errors import InputError, listing
from minrisk.estimators.inputs import as_table, checked, name_of
from minrisk.labels import label_array, matching_positions
from minrisk.losses import Loss, LossLike, Rows, as_loss
from minrisk.training.data import cost_columns


def scorer(loss: LossLike) -> "CostScorer":
    """For `scoring=`: the negative mean cost of an estimator's decisions, so greater is better.

    The costs may read columns of X. A prediction is the decision where the costs' actions are the
    classes. With other actions, it is the cheapest under the estimator's probabilities.
    """
    return CostScorer(as_loss(loss))


@dataclass(frozen=True)
class CostScorer:
    loss: Loss

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        classes = np.asarray(estimator.classes_).tolist() if is_classifier(estimator) else []
        loss = self.loss.for_target(target_name(self.loss, X, y), classes)
        outcomes = column_or_1d(y)
        if classes:
            loss = loss.for_classes(classes, list(set(outcomes.tolist()) - set(classes)))
        elif loss.takes == "classes" and not loss.statistic:
            raise InputError(f"the {loss} is for classes, and the estimator is no classifier")
        rows = cost_columns(as_table(checked(X)), loss) if loss.columns else {}
        costs = loss(_decisions(estimator, X, loss, classes, rows), outcomes, rows)
        return -float(np.average(costs, weights=sample_weight))


def target_name(loss: Loss, X: Any, y: Any) -> str:
    """y's own; but for costs that are formulas in the target, the one name that X lacks."""
    if loss.is_table and loss.takes is None:
        table = as_table(checked(X))
        if len(absent := [name for name in loss.columns if not table.match(name)]) == 1:
            return absent[0]
    return name_of(y) or "target"


def _decisions(estimator: Any, X: Any, loss: Loss, classes: list[Any], rows: Rows) -> Array:
    answers = np.ravel(estimator.predict(X))
    if not loss.is_table:
        return answers
    actions = loss.actions(classes).tolist()

    def are_actions(labels: Any) -> bool:
        return bool(np.all(matching_positions(label_array(labels), actions) >= 0))

    own = _own_actions(estimator)
    if own is not None and are_actions(own):
        return answers
    if own is not None and not classes:
        raise InputError(f"the estimator decides {listing(own)}, which these costs lack")
    if not classes:
        return loss.best(Normal(answers.astype(float), np.finfo(float).tiny), rows)
    has_chances = hasattr(estimator, "predict_proba")
    if own is None and are_actions(classes) and (len(actions) == len(classes) or not has_chances):
        return answers
    if has_chances:
        chances = np.asarray(estimator.predict_proba(X), float)
    else:
        chances = np.eye(len(classes))[matching_positions(answers, classes)]
    return loss.best(Categorical(chances / chances.sum(axis=1, keepdims=True), classes), rows)


def _own_actions(estimator: Any) -> list[Any] | None:
    """The actions of a policy with a table of costs, at the end of any pipelines and searches."""
    while hasattr(estimator, "steps") or hasattr(estimator, "best_estimator_"):
        inner = getattr(estimator, "best_estimator_", None)
        estimator = estimator.steps[-1][1] if inner is None else inner
    loss = getattr(getattr(estimator, "policy_", None), "loss", None)
    return loss.actions(()).tolist() if isinstance(loss, Loss) and loss.is_table else None
