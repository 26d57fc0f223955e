"""Learn then Test (Angelopoulos and others, 2021): the cheapest prices that keep some promises.

The points of a path are tested in turn, up to the first failure. A broken promise then needs the
first point that breaks one to have passed, so the path's length needs no correction. The other
bounds must hold wherever it stops, and each point has a share of their chance of a miss.
"""

from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from functools import cached_property
from itertools import combinations, takewhile

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.certify.case import Case, ErrorShares, class_means, class_sums
from minrisk.certify.evidence import Evidence
from minrisk.certify.price_path import PathPlanner, PricePath
from minrisk.certify.promises import Measured
from minrisk.errors import InputError, NotCertified
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import quoted
from minrisk.rules.prospects import Prices

_FOR_TESTS = 0.8  # of the chance of a miss; the rest is for the bounds
_IF_SLACK = 0.25
_CURVE_POINTS = 9


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """What the decisions cost as one `limit` moves, with the others held. Nothing is certified.

    `chosen` is the limit's measure and the cost of the decisions that are shipped.
    """

    limit: Limit
    values: Floats
    costs: Floats
    chosen: tuple[float, float]


@dataclass(frozen=True, eq=False)
class PromiseTests:
    """The rows of each of the `cases` are in `held`. The `planner` has seen none of them."""

    planner: PathPlanner
    cases: list[Case]
    held: list[Evidence]
    confidence: float

    @cached_property
    def limits(self) -> tuple[Limit, ...]:
        return self.planner.rows.limits.each

    @cached_property
    def values(self) -> Floats:
        """The limits' values, as upper limits. One that needs no test has infinity."""
        sure = self.planner.rows.limits.bans
        tested = [k not in sure and any(case.covers(k) for case in self.cases) for k in self.limits]
        return np.where(tested, [limit.sign * limit.value for limit in self.limits], np.inf)

    def chosen(self) -> tuple[Prices, ErrorShares]:
        """The last point to pass, and the chances of a miss that are left for its bounds."""
        self._check_consistent()
        path, passed, tests = self._tested(self.values)
        if not passed:
            raise self._refusal(path)
        own = float(path.chances[passed - 1])
        left = (1 - tests) * own
        return path.points[passed - 1], ErrorShares(0.8 * left, 0.2 * left, own, tested=True)

    def _tested(self, values: Floats, most: int | None = None) -> tuple[PricePath, int, float]:
        """The path, how many of its points pass, and the tests' share of the chance of a miss."""
        alpha = 1 - self.confidence
        path = self.planner.path(self.limits, values, 1 - _FOR_TESTS * alpha)
        share = _IF_SLACK if path.slack else _FOR_TESTS
        passes = (self._passes(point, values, 1 - share * alpha) for point in path.points[:most])
        return path, sum(takewhile(bool, passes)), share

    def _passes(self, point: Prices, values: Floats, confidence: float) -> bool:
        for case, evidence in zip(self.cases, self.held, strict=True):
            measured = self._measured(case, evidence, evidence.options.choose(point.weights)[0])
            for limit, value, own in zip(self.limits, values, measured, strict=True):
                tested = np.isfinite(value) and case.covers(limit)
                if tested and not own.within(case, _at(limit, value), confidence):
                    return False
        return True

    def _measured(self, case: Case, evidence: Evidence, decisions: Array) -> list[Measured]:
        rows = evidence.decisions(decisions, case.loss)
        each = enumerate(evidence.observed(decisions))
        return [Measured.of(case, k, rows, *terms) for k, terms in each]

    def _check_consistent(self) -> None:
        """Limits that no outcome bears on contradict each other, or not, whatever the model."""
        limits, places = self.planner.rows.limits, np.arange(len(self.limits))
        sure = [k for k, limit in enumerate(limits) if not limits.reads_outcome(limit)]

        def possible(some: list[int] | tuple[int, ...]) -> bool:
            levels = np.where(np.isin(places, some), self.values, np.inf)
            return self.planner.at(self.limits, levels) is not None

        if sure[1:] and not possible(sure) and all(possible([k]) for k in sure):
            subsets = (some for n in range(2, len(sure) + 1) for some in combinations(sure, n))
            fewest = next(some for some in subsets if not possible(some))
            raise InputError(
                f"the limits {quoted(self.limits[k] for k in fewest)} contradict each other"
            )

    def _refusal(self, path: PricePath) -> NotCertified:
        """Adds the limits one by one, the likeliest to pass first, and loosens each that fails."""
        room = path.forecast.room(self.values, self.confidence)
        values, loosened = np.full(len(self.limits), np.inf), {}
        for k in np.argsort(-room[room.min(axis=1).argmax()], kind="stable"):
            values[k] = self.values[k]
            if np.isfinite(values[k]) and not self._tested(values, 1)[1]:
                values[k] = self._nearest(values, k, float(np.median(path.forecast.unit()[:, k])))
                loosened[self.limits[k]] = values[k]
        said = f"can't certify {quoted(loosened or self.limits)} on these rows"
        said += ", along with the other limits" * (0 < len(loosened) < len(self.limits))
        nearest = [_at(limit, value) for limit, value in loosened.items() if np.isfinite(value)]
        if len(nearest) == len(loosened):
            said += f". The nearest found that could be certified is {quoted(nearest)}"
        case, rows = min(
            zip(self.cases, self.held, strict=True), key=lambda pair: len(pair[1].data)
        )
        held, needed = len(rows.data), self._rows_needed(path)
        if needed is None:
            said += ". More rows to certify on are unlikely to help: the model can't meet it"
        else:
            needed = int(Context(prec=2, rounding=ROUND_CEILING).create_decimal(needed * held))
            like = ", in groups like these," * case.facts.design.grouped
            here = "a test takes at most" if held < case.counted.sum() else "there are"
            said += f". About {needed:,} rows to certify on{like} would do, where {here} {held:,}"
        return NotCertified(said, tuple(map(str, loosened)), tuple(map(str, nearest)), needed)

    def _nearest(self, values: Floats, k: int, unit: float) -> float:
        """A round value of limit `k` that passes, with none much nearer; or infinity."""
        ends, trial = self.planner.ranges[k], values.copy()

        def passes(value: float) -> bool:
            trial[k] = value
            return bool(self._tested(trial, 1)[1])

        def rounded(value: float) -> float:
            step = 10.0 ** np.floor(np.log10(max(unit / 2, (value - values[k]) / 20)))
            return min(float(f"{np.ceil(value / step - 1e-9) * step:.12g}"), ends.high)

        low, gap = values[k], max(unit, (ends.high - values[k]) / 256)
        while not passes(high := rounded(values[k] + gap)):
            if high >= ends.high:
                return np.inf
            low, gap = high, 2 * gap
        for _ in range(5):
            if (middle := rounded((low + high) / 2)) < high:
                low, high = (low, middle) if passes(middle) else (middle, high)
        return high

    def _rows_needed(self, path: PricePath) -> float | None:
        """The multiple of these rows on which some point should pass four times in five."""
        level = 1 - _FOR_TESTS * (1 - self.confidence)
        for rows in 1.5 * 2 ** np.arange(0, 12, 0.25):
            if path.forecast.room(self.values, level, rows).min(axis=1).max() >= 0.85:
                return float(rows)
        return None

    def tradeoffs(self, chosen: Prices) -> tuple[Tradeoff, ...]:
        signs, found = np.array([limit.sign for limit in self.limits]), []
        held, forecast = signs * chosen.levels, self.planner.forecast(chosen)
        held = np.where(np.array(chosen.prices) > 0, held, self.values)
        for k, (limit, ends) in enumerate(zip(self.limits, self.planner.ranges, strict=True)):
            if np.isinf(self.values[k]):
                continue
            own = np.arange(len(signs)) == k
            free = self.planner.at(self.limits, np.where(own, np.inf, held)) or chosen
            top, now = (f.mean[k] - f.bias[k] for f in (self.planner.forecast(free), forecast))
            least = max(now - max(top - now, 8 * forecast.unit()[k]), (now + 3 * ends.low) / 4)
            levels = (np.where(own, v, held) for v in np.linspace(least, top, _CURVE_POINTS)[:-1])
            points = [
                *filter(None, (self.planner.at(self.limits, each, 2e-4) for each in levels)),
                free,
            ]
            values, costs = np.transpose([self._outcome(point, k) for point in points])
            found.append(Tradeoff(limit, values, costs, self._outcome(chosen, k)))
        return tuple(found)

    def _outcome(self, point: Prices, k: int) -> tuple[float, float]:
        """Limit `k`'s measure and the mean cost, on the last case's rows."""
        case, evidence = self.cases[-1], self.held[-1]
        decisions = evidence.options.choose(point.weights)[0]
        value = self.limits[k].sign * self._measured(case, evidence, decisions)[k].means(case)[0]
        rows = evidence.decisions(decisions, case.loss).labelled
        sums = class_sums(case.base_rate, rows.data, rows.units.weights, rows.estimated(rows.costs))
        return value, class_means(case.base_rate, sums)[0]


def _at(limit: Limit, value: float) -> Limit:
    """The limit with another value, which is given as an upper limit."""
    return replace(limit, value=float(limit.sign * value) + 0.0)
