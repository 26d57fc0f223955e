"""Bounds on given rules from a log, whose own actions changed the outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.bounds import hoeffding_margin
from minrisk.bounds.rules import BestRule, Lead
from minrisk.certify.scores import LoggedRows, Scores
from minrisk.certify.segment_bounds import fewest, segment_bounds, tallies
from minrisk.certify.segments import Segment, segments_of
from minrisk.certify.summaries import UnitTotals
from minrisk.errors import InputError
from minrisk.labels import label_array, positions
from minrisk.losses import Loss
from minrisk.splits.design import RowFacts, SamplingDesign
from minrisk.splits.units import Units
from minrisk.tables import Table
from minrisk.tables.sampling import uniform
from minrisk.training.data import LabelledData
from minrisk.training.log import Log, logged_actions
from minrisk.training.logging_policy import LoggingPolicy
from minrisk.training.preparing import ColumnRoles, prepare
from minrisk.training.target import Target

_ASIDE, _MOST_ASIDE = 0.05, 500  # of the units, to centre the scores on


@dataclass(frozen=True, eq=False)
class LogAudit:
    """The `rules` have a code for each row's decision. `costs` were seen, and are held to `ends`.

    Each action's mean cost on a few other rows is `expected` of it, which narrows the bounds.
    """

    table: Table
    actions: tuple[Any, ...]
    rules: list[Ints]
    log: LoggedRows
    costs: Floats
    expected: Floats
    ends: tuple[float, float]
    units: Units
    doubt: str | None  # about the chances

    @classmethod
    def of(
        cls,
        data: LabelledData,
        target: Target,
        loss: Loss,
        log: Log,
        decisions: list[Array],
        units: Units,
        ends: tuple[float, float],
        ignore: tuple[str, ...],
        named: list[str],
    ) -> Self:
        """The columns to `ignore`, and those `named` as decisions, are no inputs."""
        if log.observational:
            raise InputError(
                "an audit of a log needs its chances: give --propensity or --randomised; for an "
                "estimate without them, use `fit --action`"
            )
        actions = logged_actions(loss)
        taken, rules = log.taken(data.table, actions), [positions(d, actions) for d in decisions]
        # The chances are checked, and untried actions found, for each kind of decision.
        columns = {
            f"decisions {k + 1}": decisions[k].astype(str)
            for k in range(len(rules))
            if np.any(rules[k] != taken)
        }
        table = data.table.extended(columns)
        own = table.added[len(table.added) - len(columns) :]
        table = replace(table, source=replace(table.source, places=0))
        facts = RowFacts.of(SamplingDesign(), dict.fromkeys(("marked", "labelled"), taken < 0))
        roles = ColumnRoles(
            target.name, ignore=tuple(n for n in table.names if n not in own), categorical=own
        )
        facts = replace(facts, groups=units.groups)
        policy, doubt = (
            LoggingPolicy.learned(prepare(table, facts, roles, target, loss, 0), log)[0],
            None,
        )
        # Another column that predicts the action may have come after it, and would do no harm.
        roles = replace(roles, ignore=(*ignore, *named), log=log)
        try:
            policy = LoggingPolicy.learned(prepare(table, facts, roles, target, loss, 0), log)[0]
        except InputError as error:
            doubt = str(error)
        rows = LoggedRows.read(table, policy)
        costs = data.cost(loss, label_array(actions)[taken])
        aside = uniform(units.index, 0, 11) < min(_ASIDE, _MOST_ASIDE / units.count)
        sums = np.bincount(taken[aside], costs[aside].clip(*ends), len(actions))
        usual = (sums.sum() + np.mean(ends)) / (aside.sum() + 1)
        means = (sums + 10 * usual) / (np.bincount(taken[aside], minlength=len(actions)) + 10)
        kept = [rule[~aside] for rule in rules], rows.take(~aside), costs[~aside]
        return cls(data.table.take(~aside), actions, *kept, means, ends, units.take(~aside), doubt)

    @cached_property
    def _heaviest(self) -> float:
        return float(self.units.totals().max())

    def summary(self, rule: int, sign: float = 1.0, covered: Mask | None = None) -> Any:
        """Of a rule's costs times the `sign`. The log's own decisions need no weights."""
        low, high = sorted([sign * self.ends[0], sign * self.ends[1]])
        if self._is_the_log(rule):
            own = slice(None) if covered is None else covered
            values = (sign * self.costs[own]).clip(low, high)
            return UnitTotals.of(values, low, high, self.units.take(own), self._heaviest)
        return self._scores(rule, sign, covered=covered)

    def _is_the_log(self, rule: int) -> bool:
        return np.array_equal(self.rules[rule], self.log.taken)

    def _scores(self, rule: int, sign: float, **options: Any) -> Scores:
        m, (low, high) = sign * self.expected, sorted([sign * self.ends[0], sign * self.ends[1]])
        own = (
            sign * self.costs,
            np.tile(m, (len(self.costs), 1)),
            (low, high),
            self.units,
            self._heaviest,
        )
        found = self.log.scores(self.rules[rule], *own, within=(m.min(), m.max()), **options)
        assert found is not None
        return found

    def best(self, confidence: float, tried: int) -> BestRule:
        count, width = len(self.rules) + tried, self.ends[1] - self.ends[0]
        each, level = list(map(self.summary, range(len(self.rules)))), 1 - (1 - confidence) / count
        estimates, uppers = np.transpose([(own.mean, own.upper(level)) for own in each])
        chances = np.array([getattr(own, "least_chance", 1.0) or 1e-9 for own in each])
        margins = hoeffding_margin(self.units.count, level) * width / chances
        order, lead = np.argsort(estimates, kind="stable").tolist(), None
        if order[1:]:
            (best, second), level = order[:2], 1 - (1 - level) / (count - 1)
            ends = -self._excess(best, second, level), self._excess(second, best, level)
            lead = Lead(second, float(estimates[second] - estimates[best]), *ends)
        loose = np.minimum(estimates + margins, self.ends[1]), float(margins.max())
        return BestRule(
            order[0], estimates, uppers, *loose, lead, confidence, len(self.costs), count
        )

    def _excess(self, rule: int, rival: int, level: float) -> float:
        """An upper bound on what one rule costs beyond another."""
        if self._is_the_log(rule):
            return self._scores(rival, -1.0, rival="log").upper(level)
        theirs, rows = self.rules[rival], np.arange(len(self.costs))
        if self._is_the_log(rival):
            return self._scores(rule, 1.0, rival="log").upper(level)
        if not np.all(self.log.tried[rows, theirs] | (theirs == self.rules[rule])):
            return self.ends[1] - self.ends[0]
        return self._scores(rule, 1.0, rival=theirs).upper(level)

    def segments(self, rule: int, by: str, alpha: float) -> tuple[Segment, ...]:
        def summarise(values: Floats, low: float, high: float, own: Mask, sign: Any) -> Any:
            if sign is not None:
                return self.summary(rule, float(sign), own)
            return UnitTotals.of(values[own], low, high, self.units.take(own), self._heaviest)

        taken, least = (
            label_array(self.actions)[self.rules[rule]],
            fewest(self.units.count < len(self.costs)),
        )
        found = tallies(
            self.table, by, self.costs, self.ends, taken, self.actions, summarise, np.ones(())
        )
        return segments_of(segment_bounds(found, self.actions, "all", alpha, least))
