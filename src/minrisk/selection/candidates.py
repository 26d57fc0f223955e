"""Adapters that give fixed distributions, families and estimators the same interface."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Array
from minrisk.distributions import Categorical, Distribution
from minrisk.errors import InputError, listing
from minrisk.selection.merging import all_but_each
from minrisk.selection.sample import Sample, Split
from minrisk.statistics import RegressionStatistic


@dataclass(frozen=True, eq=False)
class Adapter(ABC):
    model: Any

    @abstractmethod
    def fit(self, sample: Sample) -> Any: ...

    @abstractmethod
    def predict(self, fitted: Any, X: Any) -> Distribution | Array:
        """A distribution, or the actions of a model that has none."""

    @abstractmethod
    def read(self, fitted: Any, name: str, sample: Sample) -> float | None:
        """`log_likelihood`, `n_parameters` or `log_evidence`, where the fit has it."""

    def fold_fits(self, split: Split) -> Iterable[Any]:
        return (self.fit(split.sample.take(train)) for train, _ in split.folds)

    def flat_prior(self, fitted: Any) -> bool:
        """Whether the evidence is known only up to a factor that linear regressions share."""
        return isinstance(getattr(fitted, "statistic_", None), RegressionStatistic)

    @property
    def classifies(self) -> bool:
        return False


class FixedAdapter(Adapter):
    """A fixed distribution has no parameters, so its evidence is its likelihood."""

    def fit(self, sample: Sample) -> Distribution:
        return self.model

    def predict(self, fitted: Distribution, X: Any) -> Distribution:
        return fitted

    def read(self, fitted: Distribution, name: str, sample: Sample) -> float:
        return (
            0.0
            if name == "n_parameters"
            else float(np.sum(sample.counts @ fitted.logpdf(sample.y)))
        )


class FamilyAdapter(Adapter):
    def fit(self, sample: Sample) -> Any:
        return self.model.fit(sample.y, sample.weights)

    def predict(self, fitted: Any, X: Any) -> Distribution:
        return fitted.predictive

    def read(self, fitted: Any, name: str, sample: Sample) -> float | None:
        return getattr(fitted, name, None)

    def fold_fits(self, split: Split) -> Iterable[Any]:
        if not (split.mergeable and hasattr(self.model, "fit_statistic")):
            return super().fold_fits(split)
        parts = [self.model.statistic(test.y, test.weights) for test in split.tests]
        return map(self.model.fit_statistic, all_but_each(parts))


class EstimatorAdapter(Adapter):
    def _fresh(self) -> Any:
        from sklearn.base import clone

        return clone(self.model)

    @property
    def classifies(self) -> bool:
        from sklearn.base import is_classifier

        return bool(is_classifier(self.model))

    def fit(self, sample: Sample) -> Any:
        weights = {} if sample.weights is None else {"sample_weight": sample.weights}
        return self._fresh().fit(sample.X, sample.y, **weights)

    def predict(self, fitted: Any, X: Any) -> Distribution | Array:
        if X is None:
            raise InputError("an estimator needs inputs")
        if hasattr(fitted, "fit_statistic") and not hasattr(fitted, "feature_names_in_"):
            X = np.asarray(X)  # a statistic keeps no column names
        if hasattr(fitted, "predict_dist"):
            return fitted.predict_dist(X)
        if hasattr(fitted, "predict_proba"):
            return Categorical(fitted.predict_proba(X), fitted.classes_)
        return np.asarray(fitted.predict(X))

    def read(self, fitted: Any, name: str, sample: Sample) -> float | None:
        return getattr(fitted, name + "_", None)

    def fold_fits(self, split: Split) -> Iterable[Any]:
        if split.mergeable and hasattr(self.model, "fit_statistic"):
            return (self._fresh().fit_statistic(each) for each in split.regressions)
        if split.mergeable and hasattr(self.model, "merge"):
            # One fold alone can be too little for a fit that all the others together allow.
            with contextlib.suppress(InputError):
                return all_but_each([self.fit(test) for test in split.tests])
        return super().fold_fits(split)


def named(candidates: Mapping[Any, Any] | Iterable[Any], inputs: bool) -> dict[Any, Adapter]:
    """Each candidate under its key, its `name` or its repr."""
    if not isinstance(candidates, Mapping):
        models, candidates = list(candidates), {}
        for place, model in enumerate(models, 1):
            name = getattr(model, "name", None) or " ".join(repr(model).split())
            candidates[f"{name} ({place})" if name in candidates else name] = model
    if not candidates:
        raise InputError("there are no candidates to compare")
    return {name: _candidate(name, model, inputs) for name, model in candidates.items()}


def _candidate(name: object, model: Any, inputs: bool) -> Adapter:
    if isinstance(model, Distribution):
        return FixedAdapter(model)
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise InputError(f"{listing([name])} is not a distribution, a family or an estimator")
    if not hasattr(model, "get_params"):
        return FamilyAdapter(model)
    if not inputs:
        raise InputError(f"{listing([name])} needs inputs: pass X and y")
    return EstimatorAdapter(model)
