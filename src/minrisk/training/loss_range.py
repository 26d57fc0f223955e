"""What a certificate needs fixed before its rows are seen: a range of costs, and a rival."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Empirical
from minrisk.errors import InputError
from minrisk.labels import label_array, label_key, positions
from minrisk.losses import Loss
from minrisk.losses.standard import critical_level, pinball
from minrisk.tables.features import outward
from minrisk.training.column_rule import ColumnRule
from minrisk.training.data import LabelledData
from minrisk.training.scopes import under_names
from minrisk.training.tails import Tail

if TYPE_CHECKING:
    from minrisk.training.cross_validation import CVResult
    from minrisk.training.problem import Problem

_LEVELS = np.array([0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999])


@dataclass(frozen=True)
class LossRange:
    """The costs that the fitting rows showed under one loss.

    `least` and `most` are the policy's costs there, out of fold, and `tail` is their tail. `widest`
    also covers its rivals' costs. `constant` is the best constant number, for a numeric target.
    `excess` has the tail of what the policy cost beyond each rival, by the rival's key. For a
    log, `expected` is the range of the costs that the model expects.
    """

    least: float
    most: float
    widest: float
    constant: float | None
    tail: Tail | None = None
    excess: dict[str, Tail] = field(default_factory=dict)
    expected: tuple[float, float] | None = None

    @classmethod
    def of(cls, problem: "Problem", shipped: "CVResult", rule: ColumnRule | None) -> Self:
        data, ours = problem.data.take(problem.scored), shipped.losses
        if problem.target.has_classes:
            return cls._over_classes(problem, data, shipped)
        constants = problem.loss.choices if problem.loss.is_table else [problem.constant]
        rivals = [*(Rival("constant", a) for a in constants), *[Rival("rule", rule)] * bool(rule)]
        theirs = {rival.key: data.cost(problem.loss, rival.actions(data)) for rival in rivals}
        if data.baseline is not None:
            actions = np.where(data.has_baseline, data.baseline, shipped.actions)
            theirs["baseline"] = data.cost(problem.loss, actions)
        every = np.concatenate([ours, *theirs.values()])
        units = problem.units.take(problem.scored)
        tail, excess = Tail.of(ours, units), {}
        for key, costs in theirs.items():
            # Few rows may lose to a rival, which overstates a tail that is within the costs' own.
            own = Tail.of(ours - costs, units)
            excess[key] = replace(own, index=min(own.index, tail.index))
        ends = min(float(every.min()), 0.0), float(ours.max()), float(every.max())
        return cls(*ends, None if problem.loss.is_table else problem.constant, tail, excess)

    @classmethod
    def _over_classes(cls, problem: "Problem", data: LabelledData, shipped: "CVResult") -> Self:
        """Every outcome counts, not only the one that happened: no mistakes is no proof."""
        loss, classes, rows = problem.loss, problem.target.classes, np.arange(len(data))
        table, actions = loss.tabulate(classes, data.cost_columns), loss.actions(classes)
        if np.isfinite(loss.limits()).all():  # nothing is capped
            return cls(*loss.limits(), loss.limits()[1], None)
        table = np.broadcast_to(table, (len(data), *table.shape[-2:]))
        taken, happened = positions(shipped.actions, actions), problem.y[problem.scored]
        units = problem.units.take(problem.scored)
        ours, stakes = table[rows, taken], Tail.of(np.abs(table).max(axis=(1, 2)), units)

        def tail(costs: Floats) -> Tail:
            # The outcomes only thin a tail, and the rare costly ones would leave a gap in it.
            could, own = Tail.of(costs.max(axis=1), units), Tail.of(costs[rows, happened])
            index = min(stakes.index, could.index)
            return replace(own if own.above else could, largest=could.largest, index=index)

        rivals = {Rival("constant", a).key: k for k, a in enumerate(actions.tolist())}
        excess = {key: tail(ours - table[:, k]) for key, k in rivals.items()}
        if data.baseline is not None:
            theirs = np.where(data.has_baseline, positions(data.baseline, actions), taken)
            excess["baseline"] = tail(ours - table[rows, theirs])
        ends = min(float(table.min()), 0.0), float(ours.max()), float(table.max())
        return cls(*ends, None, tail(ours), excess)


@dataclass(frozen=True, eq=False)
class Rival:
    """Decisions to compare with: a baseline's, a log's, a policy's, a constant or a rule."""

    kind: Literal["baseline", "constant", "rule", "log", "policy"]
    choice: Any = None

    @property
    def action(self) -> Any:
        """The constant action; None stands for any."""
        return self.choice if self.kind == "constant" else None

    @property
    def key(self) -> str:
        return f"always {label_key(self.choice)}" if self.kind == "constant" else self.kind

    def actions(self, data: LabelledData) -> Any:
        if self.kind in ("rule", "policy"):
            return self.choice.act(data.table)
        return data.baseline if self.kind == "baseline" else label_array([self.choice])


@dataclass(frozen=True, eq=False)
class ResidualSummary:
    """A summary of a numeric target and the out-of-fold misses, to give any new loss a range.

    `short` and `over` are the greatest misses each way of the quantiles at `_LEVELS`, and
    `miss` that of the mean. `tail` is of the mean's misses.
    """

    mean: float
    quantiles: Floats
    span: tuple[float, float]
    short: Floats
    over: Floats
    miss: float
    tail: Tail | None = None

    @classmethod
    def of(cls, problem: "Problem", shipped: "CVResult") -> Self | None:
        if problem.target.has_classes or shipped.dists is None:
            return None
        y, w = problem.y, problem.weights
        pairs = list(zip(shipped.dists, (y[test] for _, test in problem.folds), strict=True))
        gaps = np.hstack([_widest_gaps(dist, truth) for dist, truth in pairs])
        misses = np.concatenate([truth - dist.mean() for dist, truth in pairs])
        tail = Tail.of(np.abs(misses), problem.units.take(problem.scored))
        quantiles = Empirical(y, w).ppf(np.linspace(0.005, 0.995, 100))
        if problem.target.task == "regression":  # rounded, so that none is a row's own value
            step = np.ptp(quantiles) / 997 or 1.0
            quantiles = y.mean() + step * np.round((quantiles - y.mean()) / step)
        mean = float(np.average(y, weights=w))
        short, over = gaps.max(axis=1), -gaps.min(axis=1)
        return cls(mean, quantiles, outward(y), short, over, tail.largest, tail)

    @property
    def positive(self) -> bool:
        """Whether outcomes below 0 were all but unknown. The quantiles are rounded to this step."""
        return bool(self.quantiles[0] >= -np.ptp(self.quantiles) / 997)

    @property
    def constants(self) -> list[float]:
        """Constants across the outcomes, of which one is near the best under any slopes."""
        return np.unique(self.quantiles[::3]).tolist()

    def loss_range(
        self, loss: Loss, ranges: dict[str, tuple[float, float]], tails: dict[str, float]
    ) -> LossRange:
        """The range of a new loss. `ranges` and `tails` are of the columns that it may read."""
        if loss.is_table:
            span = max(self.span[0], 0.0 if self.positive else -np.inf), self.span[1]
            least, most = loss.limits_given(under_names(loss.columns, ranges), span)
            own = [*under_names(loss.columns, tails).values(), self.tail.index if self.tail else 0]
            heavy = Tail(most, 1, 1, most, max(own))
            gains = {"gains": heavy} if heavy.heavy else {}
            return LossRange(min(least, 0.0), most, most, None, gains.get("gains"), gains)
        if loss.statistic == "mean":
            most, tail = self.miss**2, self.tail and self.tail.raised_to(2, 1)
            widest = max(float(loss(self.mean, self.span).max()), most)
            return LossRange(0.0, most, widest, self.mean, tail)
        constant = None if loss.columns else float(loss.best(Empirical(self.quantiles)))
        slopes = loss.slopes_within(under_names(loss.columns, ranges))
        if not slopes or not np.isfinite(slopes).all():
            return LossRange(0.0, np.inf, np.inf, constant)
        # A quantile falls short by no more than a lower one, and overshoots by no more than a
        # higher one.
        (least_under, under), (least_over, over) = slopes
        low, high = critical_level(least_under, over), critical_level(under, least_over)
        below = max(int(np.searchsorted(_LEVELS, low, "right")) - 1, 0)
        above = min(int(np.searchsorted(_LEVELS, high)), len(_LEVELS) - 1)
        most = float(max(under * self.short[below], over * self.over[above], 0.0))
        if tail := self.tail and self.tail.raised_to(1, most / (self.miss or 1)):
            # The tail index of a product is at most the sum of its factors'.
            index = tail.index + max(under_names(loss.columns, tails).values(), default=0.0)
            tail = replace(tail, index=index) if tail.above else tail
        misses = np.subtract.outer(self.span, self.constants if constant is None else constant)
        return LossRange(
            0.0, most, max(float(pinball(misses, under, over).max()), most), constant, tail
        )


def range_over_classes(
    loss: Loss,
    classes: tuple[Any, ...],
    ranges: dict[str, tuple[float, float]],
    tails: dict[str, float],
) -> LossRange:
    """The range of new costs over classes, from their columns' ranges and tail indices."""
    least, most = loss.limits_within(under_names(loss.columns, ranges), classes)
    tail = Tail(most, 1, 1, most, max(under_names(loss.columns, tails).values(), default=0.0))
    return LossRange(min(least, 0.0), most, most, None, tail if tail.heavy else None)


@dataclass(frozen=True)
class CountedRange:
    """Costs are counted from `low` to `high`, and a rival's up to `rival_high`."""

    low: float
    high: float
    rival_high: float
    capped: bool
    own_cap: bool = False

    @property
    def cap(self) -> float | None:
        return self.high if self.capped else None

    @classmethod
    def of(cls, loss: Loss, seen: LossRange, cap: float | None, rows: int) -> Self:
        """The range for a bound on so many rows."""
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
        high = max(seen.most, low, seen.tail.cap(rows) if seen.tail else low)
        return cls(low, high, max(seen.widest, high), True)


def check_cap(cap: float, loss: Loss) -> None:
    least = loss.limits()[0]
    if not (np.isfinite(cap) and cap > (least if np.isfinite(least) else 0)):
        raise InputError(f"the cap must be finite and above the least cost, not {cap:g}")


def _widest_gaps(dist: Distribution, truth: Floats) -> Floats:
    """The truth less each quantile, on the rows where that may be greatest or least.

    Quantiles are slow to find, so of many rows only those with the most extreme ends are tried.
    """
    if len(truth) > 2000:
        misses, sd = truth - dist.mean(), dist.std()
        ends = np.argsort([misses + reach * sd for reach in (-3, -1, 0, 1, 3)])
        rows = np.unique(np.hstack([ends[:, :100], ends[:, -100:]]))
        dist, truth = dist[rows], truth[rows]
    return truth - dist.quantiles(_LEVELS)
