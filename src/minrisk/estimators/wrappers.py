"""`fit` as scikit-learn estimators, whose predictions are the decisions."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from minrisk.arrays import Array, Floats
from minrisk.certify.certificate import Certificate
from minrisk.distributions import Distribution
from minrisk.errors import InputError, listing
from minrisk.estimators.inputs import as_table, checked
from minrisk.estimators.scoring import scorer, target_name
from minrisk.labels import label_array, positions
from minrisk.losses import LossLike, ZeroOne, as_loss
from minrisk.policy import Policy, fit
from minrisk.rules.limits import LimitsLike
from minrisk.tables import Table, read_table
from minrisk.training.data import LabelledData, cost_columns

_FEWEST_ROWS = 4


class DecisionEstimator(BaseEstimator):
    """The parameters are those of `minrisk.fit`, and `options` is a dict of any others.

    After `fit`, `policy_` is the policy and `certificate_` its certificate, or None.
    """

    policy_: Policy
    certificate_: Certificate | None

    def __init__(
        self,
        loss: LossLike | None = None,
        *,
        holdout: float | Literal["auto"] = "auto",
        confidence: float = 0.95,
        cap: float | None = None,
        limits: LimitsLike = (),
        model: str | None = None,
        candidates: Any = None,
        effort: str = "normal",
        random_state: Any = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.loss = loss
        self.holdout = holdout
        self.confidence = confidence
        self.cap = cap
        self.limits = limits
        self.model = model
        self.candidates = candidates
        self.effort = effort
        self.random_state = random_state
        self.options = options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _outcomes(self, y: Any) -> Array:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None")
        return column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)

    def _fit(self, X: Any, y: Any, outcomes: Array, task: str) -> Self:
        X = checked(X, self, _FEWEST_ROWS)
        validate_data(self, X, skip_check_array=True)
        check_consistent_length(X, outcomes)
        name = target_name(ZeroOne() if self.loss is None else as_loss(self.loss), X, y)
        table = (inputs := as_table(X)).extended({name: outcomes})
        self._names = inputs.names[: self.n_features_in_]
        own = self.get_params(deep=False)
        seed, options = own.pop("random_state"), dict(own.pop("options") or {})
        if twice := [key for key in options if key in (*own, "seed")]:
            raise InputError(f"{listing(twice)} is a parameter of its own, and not for `options`")
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        own |= {"task": task, "seed": seed} | options
        self.policy_ = fit(table, table.added[-1], **own)
        self.certificate_ = self.policy_.certificate
        return self

    def _table(self, X: Any) -> Table:
        check_is_fitted(self, "policy_")
        validate_data(self, X := checked(X, self), reset=False, skip_check_array=True)
        return as_table(X, self._names)

    def predict(self, X: Any) -> Array:
        """Each row's decision with the least expected cost, under any limits of the fit."""
        table = self._table(X)
        loss, none = self.policy_.settled(None), np.zeros(len(table), bool)
        rows = LabelledData(table, none, none, cost_columns(table, loss), None, none)
        return self.policy_.decider.act(rows, loss)

    def predict_dist(self, X: Any) -> Distribution:
        """The distribution of each row's outcome."""
        table = self._table(X)
        return self.policy_.decider.predict(table)


class CostScoreMixin:
    loss: LossLike | None

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The negative mean cost under the `loss`. With none given, the accuracy or R²."""
        if self.loss is None:
            return float(super().score(X, y, sample_weight))  # type: ignore[misc]
        return scorer(self.loss)(self, X, y, sample_weight)


class DecisionClassifier(CostScoreMixin, ClassifierMixin, DecisionEstimator):
    """Decisions about classes. By default a mistake costs 1, and the decision is a class."""

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(outcomes := self._outcomes(y))
        self.classes_ = np.unique(outcomes)
        if len(read_table({"y": outcomes}).labels("y").keys) < len(self.classes_):
            raise InputError(
                f"some of the classes {listing(self.classes_.tolist())} would be read as one, or "
                "as missing; give them other names"
            )
        return self._fit(X, y, outcomes, "classification")

    def predict(self, X: Any) -> Array:
        """Each row's action with the least expected cost, under any limits of the fit."""
        actions = super().predict(X)
        every = self.policy_.settled(None).actions(self.policy_.target.classes)
        if np.any(positions(every, self.classes_.tolist()) < 0):
            return actions
        return self.classes_[positions(actions, self.classes_.tolist())]

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each of `classes_`."""
        dist = self.predict_dist(X)
        labels = (label_array([label]).reshape(()) for label in self.classes_.tolist())
        return np.column_stack([dist.pdf(label) for label in labels])


class DecisionRegressor(CostScoreMixin, RegressorMixin, DecisionEstimator):
    """Decisions about a number. By default the loss is squared, and the decision is the mean."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y, self._outcomes(y).astype(float), "regression")
