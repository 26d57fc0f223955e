"""How one effect differs between rows, learned from its doubly robust scores.

The scores are mostly noise. So every learner is held back hard, and their average is shrunk
towards one common effect by how well it predicts scores that it has not seen.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import scipy

from minrisk import models
from minrisk.arrays import Floats
from minrisk.models.nonlinear.trees import Trees, raw_scores, settings
from minrisk.selection import Fold
from minrisk.splits.units import Units

COMMON = "common effect"
_FEWEST = 100  # rows, to look for differences in
_MOST_WIDTH = 1000  # columns for a line
_TRACE = 1e-4
_DOUBT = 1.0  # standard errors by which the differences must show


@dataclass(frozen=True, eq=False)
class Effect:
    """`common` + X `coef` + the weighted sum of some `trees`.

    Unless the effect `varies`, those terms are a mere trace, which orders rows under a limit.
    """

    common: float
    coef: Floats | None = None
    trees: tuple[Trees, ...] = ()
    weights: tuple[float, ...] = ()
    varies: bool = False

    def __call__(self, X: Floats) -> Floats:
        effect = np.full(len(X), self.common)
        for weight, trees in zip(self.weights, self.trees, strict=True):
            effect += weight * trees(X)[:, 0]
        return effect if self.coef is None else effect + np.vecdot(X, self.coef)

    @classmethod
    def weighted(cls, parts: list[tuple[float, "Effect"]], common: float, unit: float) -> Self:
        """`common` + `unit` times the weighted sum of the parts."""
        lines = [unit * w * own.coef for w, own in parts if own.coef is not None]
        trees = [(unit * w, each) for w, own in parts for each in own.trees]
        return cls(
            common + unit * sum(w * own.common for w, own in parts),
            np.sum(lines, axis=0) if lines else None,
            tuple(each for _, each in trees),
            tuple(w for w, _ in trees),
        )


@dataclass(frozen=True, eq=False)
class LearnedEffect:
    """The `effect`, each learner's out-of-fold effects, the `shipped` ones, and the `weights`."""

    effect: Effect
    out_of_fold: dict[str, Floats]
    shipped: Floats
    weights: dict[str, float]


@dataclass(frozen=True, eq=False)
class _Scores:
    """Standardised scores `y` with weights `w`. Every row is in one fold's test."""

    X: Floats
    y: Floats
    w: Floats
    folds: list[Fold]
    seed: int

    def out_of_fold(self, each: list[Floats]) -> Floats:
        joined = np.empty(len(self.y))
        joined[np.concatenate([test for _, test in self.folds])] = np.concatenate(each)
        return joined


_Learner = Callable[[_Scores], tuple[Floats, Callable[[], Effect]]]


def learn_effect(
    X: Floats, scores: Floats, units: Units, folds: list[Fold], seed: int, effort: str
) -> LearnedEffect:
    """The `units` weigh the scores by their precision. A row with no weight has no score."""
    w = units.weights / units.weights[units.weights > 0].mean()
    common = float(np.average(scores, weights=w))
    unit = float(np.average((scores - common) ** 2, weights=w) ** 0.5) or 1.0
    flat = np.full(len(X), common)
    if min(np.count_nonzero(w[train]) for train, _ in folds) < _FEWEST or len(folds) < 2:
        return LearnedEffect(Effect(common), {COMMON: flat}, flat, {COMMON: 1.0})
    y = np.round((scores - common) / unit, 6)  # so that other units give the same trees
    sample = _Scores(X, y, w, folds, seed)
    found = {name: learner(sample) for name, learner in _learners(X.shape[1], effort).items()}
    # Each fold's own mean errs against its test rows, and would hide the differences.
    means = sample.out_of_fold(
        [np.full(len(test), np.average(y[train], weights=w[train])) for train, test in folds]
    )
    D = np.column_stack([own - means for own, _ in found.values()])
    weights, shown = _stacked(D, y, w, units)
    parts = [(a, fit()) for a, (_, fit) in zip(weights.tolist(), found.values(), strict=True) if a]
    each = {COMMON: flat} | dict(zip(found, common + unit * D.T, strict=True))
    shares = dict(zip(each, [max(1 - weights.sum(), 0), *weights.tolist()], strict=True))
    effect = replace(Effect.weighted(parts, common, unit), varies=shown)
    return LearnedEffect(effect, each, common + unit * D @ weights, shares)


def _stacked(D: Floats, y: Floats, w: Floats, units: Units) -> tuple[Floats, bool]:
    """Weights for the learners' differences `D`, and whether those show in the scores `y`."""
    gains = w @ (y[:, None] ** 2 - (y[:, None] - D) ** 2)
    start = scipy.special.softmax(gains / 4)
    # Least squares, drawn towards those weights by a prior with this precision.
    root, prior = np.sqrt(w), 3.0
    A, b = (
        np.vstack([D * root[:, None], prior * np.eye(len(start))]),
        np.append(y * root, prior * start),
    )
    weights = scipy.optimize.nnls(A, b)[0]
    totals = np.bincount(units.index, w * y * (D @ start))
    if totals.sum() <= _DOUBT * np.hypot.reduce(totals):
        return _TRACE * np.where(start > 0.1, start, 0.0), False
    return np.where(weights > 0.02, weights, 0.0), True


def _learners(width: int, effort: str) -> dict[str, _Learner]:
    lines: dict[str, _Learner] = {"ridge": partial(_line, models.BayesianLinearRegression)}
    if width <= _MOST_WIDTH:
        lines["lasso"] = partial(_line, partial(models.LassoCV, cv=5))
    trees: dict[str, _Learner] = {"boosted-trees": _boosted}
    if effort == "lines":
        return lines
    return lines | trees | ({} if effort == "low" else {"forest": _forest})


def _line(make: Callable[[], Any], sample: _Scores) -> tuple[Floats, Callable[[], Effect]]:
    def fit(rows: Any = slice(None)) -> Effect:
        own = make().fit(sample.X[rows], sample.y[rows], sample.w[rows])
        return Effect(float(own.intercept_), own.coef_)

    return sample.out_of_fold([fit(train)(sample.X[test]) for train, test in sample.folds]), fit


def _data(sample: _Scores, **chosen: Any) -> tuple[Any, dict[str, Any]]:
    import lightgbm

    params = settings(sample.seed, len(sample.y), objective="regression", max_bin=63, **chosen)
    options = {"weight": sample.w + 1e-9, "params": params, "free_raw_data": False}
    return lightgbm.Dataset(sample.X, sample.y, **options), params  # type: ignore[arg-type]


def _boosted(sample: _Scores) -> tuple[Floats, Callable[[], Effect]]:
    import lightgbm

    data, params = _data(
        sample,
        learning_rate=0.05,
        num_leaves=4,
        min_sum_hessian_in_leaf=max(20, sample.w.sum() ** 0.6 / 2),
        bagging_fraction=0.5,
        bagging_freq=1,
    )
    stop: list[Any] = [lightgbm.early_stopping(25, verbose=False)]
    folded: Any = lightgbm.cv(
        params, data, 600, folds=sample.folds, callbacks=stop, return_cvbooster=True
    )["cvbooster"]
    rounds = folded.best_iteration if folded.best_iteration > 0 else 600
    pairs = zip(folded.boosters, sample.folds, strict=True)
    each = [raw_scores(booster, sample.X[test], rounds)[:, 0] for booster, (_, test) in pairs]
    return sample.out_of_fold(each), partial(_trees, params, data, round(1.1 * rounds))


def _forest(sample: _Scores) -> tuple[Floats, Callable[[], Effect]]:
    import lightgbm

    data, params = _data(
        sample,
        boosting="rf",
        num_leaves=64,
        min_sum_hessian_in_leaf=max(10, sample.w.sum() ** 0.5 / 2),
        bagging_fraction=0.5,
        bagging_freq=1,
        feature_fraction_bynode=0.7,
    )
    count = int(np.clip(1e6 / len(sample.y), 30, 80))
    each: list[Any] = [
        lightgbm.train(params, data.subset(train), count).predict(sample.X[test], num_threads=1)
        for train, test in sample.folds
    ]
    return sample.out_of_fold(each), partial(_trees, params, data, 2 * count)


def _trees(params: dict[str, Any], data: Any, rounds: int) -> Effect:
    import lightgbm

    return Effect(
        0.0, None, (Trees(lightgbm.train(params, data, rounds).model_to_string()),), (1.0,)
    )
