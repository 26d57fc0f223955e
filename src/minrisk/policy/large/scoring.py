"""The last pass: the folds' costs on every fitting row, and the findings on the held-back rows."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from minrisk.arrays import Floats
from minrisk.losses import Loss
from minrisk.policy.cases import Cases
from minrisk.policy.certificates.certifying import Terms
from minrisk.policy.certificates.findings import Findings, find
from minrisk.policy.large.draw import HELD, Draw, units_of
from minrisk.policy.large.streamed import Reader
from minrisk.policy.layout import Units
from minrisk.policy.learning.leaderboard import Entry, Leaderboard
from minrisk.policy.learning.members import Member
from minrisk.policy.learning.predictor import Stack
from minrisk.policy.ledgers.marks import marked
from minrisk.tables import Table
from minrisk.tables.sampling import uniform

if TYPE_CHECKING:
    from minrisk.policy.policy import Policy

_BUCKETS = 1024  # of whole groups, whose totals give a standard error


@dataclass(frozen=True, eq=False)
class Scoring:
    policy: "Policy"
    loss: Loss
    terms: Terms | None
    draw: Draw
    reader: Reader
    models: dict[str, dict[int, Member]]

    def __call__(self, table: Table) -> tuple[dict[str, Floats], Findings | None]:
        """For each model, the buckets' weights and weighted costs; and the findings."""
        target, layout = self.reader.target, self.draw.layout
        table = layout.weighed(table, part=True)
        cases = Cases.read(table, target, self.loss, self.policy.baseline, part=True)
        units = units_of(table, layout)
        folds, findings = self.draw.folds(table, units), None
        if self.terms is not None:
            held = (folds == HELD) & ~marked(table)
            actions = self.policy.act(cases.take(held), self.loss)
            findings = find(self.terms, cases, held, actions, units, large=True)
        if not self.models:
            return {}, findings

        scored = cases.labelled & np.isin(folds, list(self.draw.plan))
        rows = self.reader.rows(table, target.codes(cases.outcomes), scored, folds, units.weights)
        losses = {name: np.empty(len(rows.y)) for name in self.models}
        for k, run in rows.runs().items():
            inputs, own = rows.inputs.take(run), cases.take(rows.order[run])
            for name, members in self.models.items():
                alone = Stack(target, {name: members[k]}, {}, {name: 1.0})
                losses[name][run] = own.cost(
                    self.loss, alone.act(inputs, self.loss, own.cost_columns)
                )
        buckets = (uniform(units.groups[rows.order], self.draw.seed, 3) * _BUCKETS).astype(np.intp)
        weights = np.bincount(buckets, rows.weights, _BUCKETS)
        return {
            name: np.array([weights, np.bincount(buckets, rows.weights * each, _BUCKETS)])
            for name, each in losses.items()
        }, findings


def rescored(board: Leaderboard, costs: dict[str, Floats], rows: int, sample: int) -> Leaderboard:
    """With the rows that each model learned from, and costs over all rows where they are known."""

    def entry(old: Entry) -> Entry:
        if old.name not in costs:
            return replace(old, rows=sample)
        weights, sums = costs[old.name][:, costs[old.name][0] > 0]
        mean, error = Units(np.arange(len(sums)), weights, None).mean_and_error(sums / weights)
        return replace(old, cv_loss=mean, cv_se=error, rows=rows)

    entries = sorted(map(entry, board.entries), key=lambda each: each.cv_loss)
    return Leaderboard(tuple(entries), entry(board.shipped))
