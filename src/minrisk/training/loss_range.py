"""What a certificate needs fixed before its rows are seen: a range of costs, and a rival."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.distributions import Empirical
from minrisk.errors import InputError
from minrisk.labels import positions
from minrisk.losses import Loss
from minrisk.tables.features import outward
from minrisk.tables.names import name_key
from minrisk.training.cross_validation import CVResult
from minrisk.training.problem import Problem

_LEVELS = np.array([0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999])


@dataclass(frozen=True)
class LossRange:
    """The costs that the fitting rows showed under one loss.

    `least` and `most` are the policy's costs there, out of fold. `widest` also covers its
    rivals' costs. `constant` is the best constant number, for a numeric target.
    """

    least: float
    most: float
    widest: float
    constant: float | None

    @classmethod
    def of(cls, problem: Problem, shipped: CVResult) -> Self:
        loss, data = problem.loss, problem.data
        if problem.target.has_classes:
            table = loss.tabulate(problem.target.classes, data.cost_columns)
            table = np.broadcast_to(table, (len(data), *table.shape[-2:]))
            # Every outcome counts, not only the one that happened: no mistakes is no proof.
            taken = positions(shipped.actions, loss.actions(problem.target.classes))
            most = table[problem.scored, taken].max()
            return cls(min(float(table.min()), 0.0), float(most), float(table.max()), None)
        constant = problem.constant
        rival, most = data.cost(loss, constant), float(shipped.losses.max())
        least = min(float(rival.min()), float(shipped.losses.min()), 0.0)
        return cls(least, most, max(float(rival.max()), most), constant)


@dataclass(frozen=True, eq=False)
class ResidualSummary:
    """A summary of a numeric target and the out-of-fold misses, to give any new loss a range.

    `short` and `over` are the greatest misses each way of the quantiles at `_LEVELS`, and
    `miss` that of the mean.
    """

    mean: float
    quantiles: Floats
    span: tuple[float, float]
    short: Floats
    over: Floats
    miss: float

    @classmethod
    def of(cls, problem: Problem, shipped: CVResult) -> Self | None:
        if problem.target.has_classes or shipped.dists is None:
            return None
        y, w = problem.y, problem.weights
        pairs = list(zip(shipped.dists, (y[test] for _, test in problem.folds), strict=True))
        gaps = np.hstack([truth - dist.quantiles(_LEVELS) for dist, truth in pairs])
        miss = max(float(np.abs(truth - dist.mean()).max()) for dist, truth in pairs)
        quantiles = Empirical(y, w).ppf(np.linspace(0.005, 0.995, 100))
        if problem.target.task == "regression":  # rounded, so that none is a row's own value
            step = np.ptp(quantiles) / 997 or 1.0
            quantiles = y.mean() + step * np.round((quantiles - y.mean()) / step)
        mean = float(np.average(y, weights=w))
        return cls(mean, quantiles, outward(y), gaps.max(axis=1), -gaps.min(axis=1), miss)

    def loss_range(self, loss: Loss) -> LossRange:
        squared = loss.statistic == "mean"
        constant = self.mean if squared else float(loss.best(Empirical(self.quantiles)))
        if squared:
            most = self.miss**2
        elif loss.slopes:
            # A quantile falls short by no more than a lower one, and overshoots by no more than
            # a higher one.
            under, over = loss.slopes
            below = max(int(np.searchsorted(_LEVELS, under / (under + over), "right")) - 1, 0)
            above = min(int(np.searchsorted(_LEVELS, under / (under + over))), len(_LEVELS) - 1)
            most = max(under * self.short[below], over * self.over[above], 0.0)
        else:
            return LossRange(0.0, np.inf, np.inf, constant)
        return LossRange(
            0.0, float(most), max(float(loss(constant, self.span).max()), most), constant
        )


def range_over_classes(
    loss: Loss, classes: tuple[Any, ...], ranges: dict[str, tuple[float, float]]
) -> LossRange:
    """The range of new costs over classes, from their columns' ranges in the fitting rows."""
    keys = Counter(map(name_key, ranges))
    alike = {name_key(name): span for name, span in ranges.items() if keys[name_key(name)] == 1}
    respelt = {name: alike[name_key(name)] for name in loss.columns if name_key(name) in alike}
    least, most = loss.limits_within(ranges | respelt, classes)
    return LossRange(min(least, 0.0), most, most, None)


@dataclass(frozen=True)
class CountedRange:
    """Costs are counted from `low` to `high`, and in a saving to `saving_high`."""

    low: float
    high: float
    saving_high: float
    capped: bool
    own_cap: bool = False

    @property
    def cap(self) -> float | None:
        return self.high if self.capped else None

    @classmethod
    def of(cls, loss: Loss, seen: LossRange, cap: float | None) -> Self:
        least, most = loss.limits()
        low = least if np.isfinite(least) else min(seen.least, most)
        if cap is not None:
            check_cap(cap, loss)
        if np.isinf(low):  # nothing is known of the gains, so they count as far as costs do
            low = -abs(seen.most if cap is None else cap)
        if cap is not None:
            return cls(min(low, cap), min(cap, most), min(cap, most), cap < most, cap < most)
        if np.isfinite(most):
            return cls(low, most, most, False)
        if not np.isfinite(seen.most):
            raise InputError(
                "these costs have no upper limit, and the fitting rows give none for them; "
                "give one with --cap"
            )
        return cls(low, max(seen.most, low), max(seen.widest, low), True)


def check_cap(cap: float, loss: Loss) -> None:
    least = loss.limits()[0]
    if not (np.isfinite(cap) and cap > (least if np.isfinite(least) else 0)):
        raise InputError(f"the cap must be finite and above the least cost, not {cap:g}")
