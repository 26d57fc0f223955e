"""How large a miss to expect on each row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.models.nonlinear.trees import Trees, raw_scores, settings
from minrisk.models.nonlinear.validated import steady
from minrisk.selection import Fold


@dataclass(frozen=True, eq=False)
class Spread:
    """log E|residual| = a line in a few uncertainty measures + trees on those and the inputs."""

    low: Floats
    high: Floats
    line: Floats
    trees: Trees | None

    @classmethod
    def of(
        cls,
        signs: Floats,
        X: Floats,
        categorical: list[int],
        misses: Floats,
        weights: Floats,
        folds: list[Fold],
        seed: int,
    ) -> tuple[Self, Floats]:
        """The model, and each row's expected miss from a fit without its fold."""
        import lightgbm

        # The largest misses are trimmed, or a heavy tail would pass for a change of spread.
        typical = float(np.quantile(np.abs(misses), 0.9)) or float(np.abs(misses).max()) or 1e-7
        sizes = np.clip(np.abs(misses), 1e-3 * typical, 4 * typical)
        low, high = np.quantile(signs, [0.005, 0.995], axis=0)
        plain = cls(low, high, np.zeros(0), None)
        design = plain._design(signs)
        line, start = _gamma_line(design, sizes, weights), np.empty(len(sizes))
        for train, test in folds:
            start[test] = design[test] @ _gamma_line(design[train], sizes[train], weights[train])

        params = settings(
            seed,
            len(X),
            objective="gamma",
            learning_rate=0.05,
            num_leaves=int(np.clip(np.sqrt(len(X)) / 5, 4, 24)),
            min_data_in_leaf=20,
            lambda_l2=10.0,
            feature_fraction_bynode=0.5,
            bagging_fraction=0.8,
            bagging_freq=int(len(X) >= 20),
            boost_from_average=False,
            max_bin=63,
        )
        inputs = np.hstack([X, steady(design[:, 1:])])
        left = steady(sizes * np.exp(-design @ line)) + 1e-6
        data = lightgbm.Dataset(
            inputs, left, weight=weights, categorical_feature=categorical, params=params
        )
        stop = lightgbm.early_stopping(20, verbose=False)
        found: Any = lightgbm.cv(params, data, 300, folds, callbacks=[stop], return_cvbooster=True)
        rounds, more = found["cvbooster"].best_iteration, np.empty(len(sizes))
        for booster, (_, test) in zip(found["cvbooster"].boosters, folds, strict=True):
            more[test] = raw_scores(booster, inputs[test], rounds)[:, 0]
        # The trees are kept if they gain more out of fold than picking their number would by luck.
        if weights @ (left - left * np.exp(-more) - more) < 1:
            return cls(low, high, line, None), np.exp(start)
        trees = Trees(lightgbm.train(params, data, rounds).model_to_string())
        return cls(low, high, line, trees), np.exp(start + more)

    def _design(self, signs: Floats) -> Floats:
        span = np.where(self.high - self.low > 1e-6, self.high - self.low, np.inf)
        scaled = (np.clip(signs, self.low, self.high) - (self.low + self.high) / 2) / span
        return np.column_stack([np.ones(len(signs)), scaled])

    def __call__(self, signs: Floats, X: Floats) -> Floats:
        design = self._design(signs)
        more = self.trees(np.hstack([X, steady(design[:, 1:])]))[:, 0] if self.trees else 0
        return np.exp(design @ self.line + more)


def _gamma_line(design: Floats, sizes: Floats, weights: Floats) -> Floats:
    """Minimises Σ w (size / s + log s) for log s = design b, with a ridge on all but the first."""
    ridge, total = np.append(0, np.full(design.shape[1] - 1, 2.0)), weights.sum()

    def loss(b: Floats) -> tuple[float, Floats]:
        log_s = design @ b
        ratio = sizes * np.exp(np.minimum(-log_s, 200))
        value = weights @ (ratio + log_s) + ridge @ b**2 / 2
        return value / total, ((weights * (1 - ratio)) @ design + ridge * b) / total

    start = np.append(np.log(np.average(sizes, weights=weights)), np.zeros(len(ridge) - 1))
    return scipy.optimize.minimize(loss, start, jac=True, method="BFGS", tol=1e-7).x
