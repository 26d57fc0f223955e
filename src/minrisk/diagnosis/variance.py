"""How much a model moves from one training sample to another."""

from dataclasses import dataclass

import numpy as np

from minrisk.diagnosis.curves import row_losses
from minrisk.diagnosis.refitting import Estimate, Refit
from minrisk.distributions import mix
from minrisk.training.problem import Problem


@dataclass(frozen=True)
class Resampling:
    """From pairs of fits to separate samples of `rows` rows: cost = bias_and_noise + variance.

    The split is `exact` under squared loss. `decisions_move` is the share of decisions on which a
    pair differs or, for a number, the mean distance between them. `cost_moves` is the root mean
    square difference between a pair's mean costs on the same rows.
    """

    rows: int
    cost: Estimate
    variance: Estimate
    bias_and_noise: Estimate
    exact: bool
    decisions_move: float
    cost_moves: float

    @classmethod
    def of(cls, problem: Problem, first: list[Refit], second: list[Refit]) -> "Resampling":
        pairs = list(zip(first, second, strict=True))
        a, b = (np.concatenate([fit.actions for fit in side]) for side in (first, second))
        cost, exact = row_losses([first, second]), problem.loss.statistic == "mean"
        if exact:
            variance = (a - b) ** 2 / 2
        else:
            # Averaging two independent fits removes half the variance, so the variance is twice
            # what averaging saves. Under squared loss that is the formula above.
            averaged = []
            for (one, other), (_, test) in zip(pairs, problem.folds, strict=True):
                cases, both = problem.data.take(test), mix([one.dist, other.dist], [0.5, 0.5])
                actions = problem.loss.best(both, cases.cost_columns)
                averaged.append(cases.cost(problem.loss, actions))
            variance = 2 * (cost - np.concatenate(averaged))
        apart = a != b if problem.target.has_classes or a.dtype == object else np.abs(a - b)
        gaps = [
            np.average(one.losses - other.losses, weights=problem.weights[test])
            for (one, other), (_, test) in zip(pairs, problem.folds, strict=True)
        ]
        return cls(
            rows=round(float(np.mean([fit.rows for fit in first + second]))),
            cost=Estimate.out_of_fold(problem, cost),
            variance=Estimate.out_of_fold(problem, variance),
            bias_and_noise=Estimate.out_of_fold(problem, cost - variance),
            exact=exact,
            decisions_move=float(np.average(apart, weights=problem.weights[problem.scored])),
            cost_moves=float(np.sqrt(np.mean(np.square(gaps)))),
        )
