"""From decisions on rows that the model never saw, to a certificate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from minrisk.arrays import Array, Floats, Mask
from minrisk.bounds import upper_bound
from minrisk.errors import listing
from minrisk.labels import label_array, positions
from minrisk.losses import CostMatrix, Loss
from minrisk.losses.custom import Tabulated
from minrisk.policy.cases import Cases
from minrisk.policy.certificate import Certificate, Groups, Saving
from minrisk.policy.layout import Layout, Units
from minrisk.policy.marks import marked
from minrisk.policy.ratio import Evidence
from minrisk.policy.target import Target
from minrisk.policy.yardstick import Range
from minrisk.words import counted, figure


@dataclass(frozen=True, eq=False)
class Terms:
    """All that is fixed before the certificate's rows are looked at."""

    target: Target
    loss: Loss
    range: Range
    constant: float | None
    baseline: str | None
    layout: Layout
    heaviest: float  # the most that one row or group can count for
    confidence: float
    caveats: tuple[str, ...]

    def issue(self, table: Cases, rows: Mask, actions: Array, units: Units) -> Certificate:
        """Certify `actions`, taken on `rows` of the table. `units` is for the whole table."""
        every, all_units = table.take(rows), units.take(rows)
        known = every.labelled
        cases, units = every.take(known), all_units.take(known)
        low, high, confidence = self.range.low, self.range.high, self.confidence
        losses = cases.cost(self.loss, actions[known])
        counted_losses = np.clip(losses, low, high)
        evidence = self._evidence(counted_losses, units)

        worst_case = None
        if not table.labelled.all():
            costs = np.clip(self._worst(every, actions), low, high)
            costs[known] = counted_losses
            worst_case = self._evidence(costs, all_units).upper(low, high, confidence)
        groups = None
        if self.layout.grouped:
            upper = upper_bound(evidence.values, low, high, confidence)
            groups = Groups(
                self.layout.group_names, units.count, float(evidence.values.mean()), upper
            )
        withheld = self._why_no_saving(table, cases)
        return Certificate(
            estimate=self._evidence(np.minimum(losses, high), units).mean,
            upper=evidence.upper(low, high, confidence),
            hoeffding_upper=evidence.upper(low, high, confidence, "hoeffding"),
            confidence=confidence,
            rows=len(cases),
            method="gaffke" if self.layout.time is None else "backtest",
            cap=high if self.range.capped else None,
            loss=str(self.loss),
            own_cap=self.range.own_cap,
            uncapped_estimate=self._evidence(losses, units).mean,
            rows_over_cap=int(np.sum(losses > high)),
            floor=low if low > self.loss.limits()[0] and (low or losses.min() < 0) else None,
            unlabelled_rows=int(np.sum(~table.labelled)),
            worst_case_upper=worst_case,
            saving=None if withheld else self._saving(cases, losses, units),
            saving_withheld=withheld,
            groups=groups,
            time=None if self.layout.time is None else self.layout.time.name,
            size_limit=self._size_limit,
            assumptions=self._assumptions(table, units),
        )

    def _evidence(self, values: Floats, units: Units) -> Evidence:
        return Evidence.of(values, units, self.heaviest)

    def _worst(self, cases: Cases, actions: Array) -> Floats:
        """The most that each row's action could have cost."""
        if not isinstance(self.loss, CostMatrix) or isinstance(self.loss, Tabulated):
            return np.full(len(cases), self.range.high)
        outcomes = label_array(self.loss.outcomes)[:, None]
        return self.loss(actions, outcomes, cases.cost_columns).max(axis=0)

    def _why_no_saving(self, table: Cases, cases: Cases) -> str | None:
        if self.baseline is None:
            return None
        if not cases.has_baseline.any() or _labels_follow_actions(table):
            return (
                f"whether a row has an outcome depends on its {listing([self.baseline])}, "
                "so the labelled rows can't show what other actions would have cost"
            )
        return None

    def _saving(self, cases: Cases, losses: Floats, units: Units) -> Saving:
        if cases.baseline is not None:
            rows = cases.has_baseline
            rival = cases.take(rows).cost(self.loss, cases.baseline[rows])
            return self._against(None, rival, losses[rows], units.take(rows))
        if not self.target.has_classes:
            return self._against(self.constant, cases.cost(self.loss, self.constant), losses, units)
        # Whichever constant action is truly best, its bound holds, and the least is no higher.
        rivals = self.loss.actions(self.target.classes).tolist()
        each = [
            self._against(a, cases.cost(self.loss, label_array([a])), losses, units) for a in rivals
        ]
        best, weakest = min(each, key=lambda s: s.estimate), min(each, key=lambda s: s.lower)
        needs = [s.rows_needed for s in each if not s.proven]
        needed = None if None in needs or not needs else max(filter(None, needs))
        return Saving(
            None,
            best.action,
            best.estimate,
            weakest.lower,
            weakest.proven,
            best.rows,
            needed,
            best.cap,
        )

    def _against(self, action: Any, rival: Floats, losses: Floats, units: Units) -> Saving:
        low, high = self.range.low, self.range.saving_high
        saved = np.clip(rival, low, high) - np.clip(losses, low, high)
        least, most = self._saving_limits(action)
        evidence = self._evidence(np.clip(saved, least, most), units)
        # The floor must not pass off gains that the rival made beyond it as a saving.
        real = self._evidence(np.minimum(rival, high) - np.minimum(losses, high), units).mean
        lost = max(evidence.mean - real, 0.0) if rival.min() < low else 0.0
        lower, needed = evidence.lower(least, most, self.confidence) - lost, None
        if lower <= 0 < real:
            shifted = Evidence(evidence.values - lost, evidence.sizes)
            needed = shifted.units_to_prove(least - lost, most, self.confidence)
        return Saving(
            column=self.baseline,
            action=action,
            estimate=real,
            lower=lower,
            proven=lower > 0 and self.layout.time is None,
            rows=len(saved),
            rows_needed=needed and round(needed * len(saved) / units.count),
            cap=high if self.range.capped else None,
        )

    def _saving_limits(self, action: Any) -> tuple[float, float]:
        """The least and greatest saving on one row. Both actions meet the same outcome."""
        low, high = self.range.low, self.range.saving_high
        if not isinstance(self.loss, CostMatrix) or isinstance(self.loss, Tabulated):
            return low - high, high - low
        spans = np.clip(self.loss.spans(), low, high)
        rival = spans if action is None else spans[positions([action], self.loss.choices)]
        least = (rival[..., 0].min(axis=0) - spans[..., 1].max(axis=0)).min()
        return float(least), high - low

    @property
    def _size_limit(self) -> str | None:
        noun = "group" if self.layout.grouped else "row"
        if self.layout.weight:
            return f"no {noun} for more than a weight of {figure(self.heaviest)}"
        most = counted(self.heaviest, "row")
        return f"no group for more than {most}" if self.layout.grouped else None

    def _assumptions(self, table: Cases, units: Units) -> tuple[str, ...]:
        layout, noun = self.layout, "group" if self.layout.grouped else "row"
        if layout.time:
            lines = [
                f"The rows are ordered by {listing([layout.time.name])}, and the future can differ "
                "from this period by more than any bound allows for. The model has not learned "
                "from this period: for decisions on later rows, fit again with --holdout 0."
            ]
        else:
            lines = [
                f"This assumes that new {noun}s resemble these, and that {noun}s are independent "
                "of one another."
            ]
        if layout.weight:
            lines.append(f"Means are weighted by {listing([layout.weight])}.")
        if self._size_limit and (over := np.sum(units.totals() > self.heaviest * (1 + 1e-9))):
            lines.append(
                f"{counted(int(over), noun)} here passed that limit on size. The mean counts them "
                "in full, and the bound is the higher of those with and without the limit."
            )
        if picked := int(np.sum(marked(table.table) & table.labelled)):
            lines.append(
                f"It leaves out {counted(picked, 'row')} picked by `suggest`, and holds if the "
                "other labelled rows are a random sample, not what was left after the picking."
            )
        return (*lines, *self.caveats)


def _labels_follow_actions(table: Cases) -> bool:
    """Whether having an outcome depends on the baseline's action, as a declined loan has none."""
    assert table.baseline is not None
    actions, labelled = table.baseline[table.has_baseline], table.labelled[table.has_baseline]
    if labelled.all():
        return False
    if actions.dtype.kind == "f" and len(np.unique(actions)) > 10:
        return bool(stats.ks_2samp(actions[labelled], actions[~labelled]).pvalue < 0.01)
    codes = positions(actions, set(actions.tolist()))
    counts = np.array(
        [np.bincount(codes[rows], minlength=codes.max() + 1) for rows in (labelled, ~labelled)]
    )
    if not counts[0].all():
        return True
    rest = counts.sum(axis=1)
    chances = [stats.fisher_exact([own, rest - own]).pvalue for own in counts.T]
    return bool(min(chances) * max(len(chances) - 1, 1) < 0.01)
