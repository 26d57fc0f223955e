"""A trained LightGBM or XGBoost booster, behind the methods of a fitted scikit-learn estimator."""

import json
from abc import ABC, abstractmethod
from importlib import import_module
from itertools import pairwise
from typing import Any

import narwhals as nw
import numpy as np
from scipy import special
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.tables import Table, read_table
from minrisk.tables.values import category_key

_AS_SCORES = "put its output in a column, and name that in fit(..., scores=)"


def comes_from(model: Any, library: str, kind: str) -> bool:
    """Whether it is of that library's class, which need not be installed."""
    bases = type(model).__mro__
    return any((own.__module__.partition(".")[0], own.__name__) == (library, kind) for own in bases)


def as_estimator(model: Any, task: str | None) -> Any:
    """A booster as an estimator; anything else as it is."""
    if comes_from(model, "lightgbm", "Booster"):
        return LightGBMBooster(model, task)
    if comes_from(model, "xgboost", "Booster"):
        return XGBoostBooster(model, task)
    if comes_from(model, "xgboost", "XGBModel") and model.__sklearn_is_fitted__():
        # Its own `predict` fails on a category that it never saw, or on a column of plain text.
        rounds = getattr(model, "best_iteration", -1) + 1 if model.booster != "gblinear" else 0
        task = task if hasattr(model, "classes_") else task or "regression"
        return XGBoostBooster(model.get_booster(), task, rounds, model.missing)
    return model


def _has_classes(booster: "TrainedBooster") -> bool:
    return hasattr(booster, "classes_")


class TrainedBooster(BaseEstimator, ABC):
    """Its classes are the codes 0, 1, and so on."""

    def _describe(self, objective: str, classes: int, names: list[str] | None, width: int) -> None:
        if any(word in objective for word in ("rank", "survival", "custom", "hinge")):
            raise InputError(
                f"the objective {listing([objective])} gives neither chances nor a prediction of "
                f"the target; {_AS_SCORES}"
            )
        self.n_features_in_ = width
        if names:
            self.feature_names_in_ = np.array(names, object)
        if classes:
            self.classes_ = np.arange(classes)

    @abstractmethod
    def _outputs(self, X: Any) -> Floats: ...

    def _checked(self, X: Any) -> Floats:
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"the booster reads {self.n_features_in_} columns with no names, and the table has "
                f"{X.shape[1]}; give those in their order, and leave any others out with ignore"
            )
        return np.asarray(self._outputs(X), float).reshape(len(X), -1)

    def fit(self, X: Any, y: Any) -> "TrainedBooster":
        return self

    @available_if(_has_classes)
    def predict_proba(self, X: Any) -> Floats:
        own = self._checked(X)
        own = np.hstack([1 - own, own]) if own.shape[1] == 1 else own
        return own / own.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Any:
        if _has_classes(self):
            return self.predict_proba(X).argmax(axis=1)
        if (own := self._checked(X)).shape[1] > 1:
            raise InputError(f"the booster gives {own.shape[1]} numbers a row, and not one")
        return own[:, 0]


class LightGBMBooster(TrainedBooster):
    def __init__(self, booster: Any, task: str | None) -> None:
        self.booster, self.task = booster, task
        self._Booster = self.booster_ = booster  # as LightGBM's own estimators have it
        objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
        classes = booster.num_model_per_iteration() if objective.startswith("multiclass") else 0
        if objective == "binary" or (objective == "cross_entropy" and task != "regression"):
            classes = 2
        names = booster.feature_name()
        unnamed = names == [f"Column_{k}" for k in range(len(names))]
        unnamed &= not booster.pandas_categorical
        self._describe(objective, classes, None if unnamed else names, len(names))

    def _outputs(self, X: Any) -> Floats:
        keeps = self.booster.pandas_categorical or isinstance(X, np.ndarray)
        rows = X if keeps else np.asarray(nw.from_native(X).to_numpy(), float)
        return self.booster.predict(rows, num_threads=1)


class XGBoostBooster(TrainedBooster):
    """It uses its first `rounds` of trees, or with 0, all of them."""

    def __init__(
        self, booster: Any, task: str | None, rounds: int = 0, missing: float = np.nan
    ) -> None:
        self.booster, self.task, self.rounds, self.missing = booster, task, rounds, missing
        learner = json.loads(booster.save_raw("json"))["learner"]
        self.objective_ = objective = learner["objective"]["name"]
        classes = int(learner["learner_model_param"]["num_class"])
        if objective.startswith("binary") or (objective == "reg:logistic" and task != "regression"):
            classes = 2
        if task == "classification" and not classes:
            objective = "custom"  # which leaves no trace in the booster
        trees = learner["gradient_booster"]
        stored = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc", [])
        self.levels_ = {k: _levels(own) for k, own in enumerate(stored) if own["values"]}
        self._describe(objective, classes, booster.feature_names, booster.num_features())

    def _outputs(self, X: Any) -> Floats:
        table = read_table(dict(enumerate(X.T)) if isinstance(X, np.ndarray) else X)
        columns = [
            _codes(table, name, self.levels_[k]) if k in self.levels_ else table.numbers(name)
            for k, name in enumerate(table.names[: self.n_features_in_])
        ]
        rows = import_module("xgboost").DMatrix(
            np.column_stack(columns),
            missing=self.missing,
            feature_names=self.booster.feature_names,
            feature_types=self.booster.feature_types,
            enable_categorical=True,
        )
        links = {"multi:softmax": _softmax, "binary:logitraw": special.expit}
        link = links.get(self.objective_)
        own = self.booster.predict(rows, output_margin=bool(link), iteration_range=(0, self.rounds))
        return link(own) if link else own


def _softmax(logits: Floats) -> Floats:
    return special.softmax(logits, axis=1)


def _levels(stored: dict[str, Any]) -> list[str]:
    """A column's categories in the order of their codes, from XGBoost's record of them."""
    if "offsets" not in stored:
        return list(map(str, stored["values"]))
    if not all(0 <= byte < 128 for byte in stored["values"]):
        raise InputError(f"XGBoost keeps no true record of categories beyond ASCII; {_AS_SCORES}")
    return [bytes(stored["values"][a:b]).decode() for a, b in pairwise(stored["offsets"])]


def _codes(table: Table, name: str, levels: list[str]) -> Floats:
    """Each row's code, whatever order its own table keeps them in. An unseen value is missing."""
    places = {category_key(level): code for code, level in enumerate(levels)}
    places |= {level: code for code, level in enumerate(levels)}
    texts, index = np.unique(table.texts(name), return_inverse=True)
    found = (places.get(text, places.get(category_key(text), np.nan)) for text in texts.tolist())
    return np.fromiter(found, float)[index]
