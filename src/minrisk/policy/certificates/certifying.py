"""From decisions on rows that the model never saw, to a certificate."""

from dataclasses import dataclass, replace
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
from minrisk.policy.certificates.amounts import Totals
from minrisk.policy.certificates.certificate import Certificate, Groups, Saving
from minrisk.policy.certificates.findings import Findings, Rivalry, find
from minrisk.policy.certificates.ratio import Evidence
from minrisk.policy.certificates.yardstick import Range
from minrisk.policy.layout import Layout, Units
from minrisk.policy.target import Target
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
        findings = find(self, table, rows, actions, units, large=False)
        return self.conclude(findings, labels_follow_actions(table))

    def conclude(self, found: Findings, selective: bool) -> Certificate:
        """`selective` says that having a target depends on the baseline's action."""
        assert found.cost is not None and found.worst is not None and found.sums is not None
        low, high, confidence = self.range.low, self.range.high, self.confidence
        evidence = found.cost.evidence(low, high, self.heaviest)
        worst_case = groups = withheld = None
        if found.unlabelled:
            worst_case = found.worst.evidence(low, high, self.heaviest).upper(low, high, confidence)
        if self.layout.grouped and isinstance(evidence, Evidence):
            upper = upper_bound(evidence.values, low, high, confidence)
            groups = Groups(
                self.layout.group_names, len(evidence), float(evidence.values.mean()), upper
            )
        if selective or not found.rivals:
            withheld = (
                f"whether a row has an outcome depends on its {listing([self.baseline])}, "
                "so the labelled rows can't show what other actions would have cost"
            )
        return Certificate(
            estimate=float(found.sums[0] / found.sums[2]),
            upper=evidence.upper(low, high, confidence),
            hoeffding_upper=evidence.upper(low, high, confidence, "hoeffding"),
            confidence=confidence,
            rows=found.rows,
            method="gaffke" if self.layout.time is None else "backtest",
            cap=self.range.cap,
            loss=str(self.loss),
            own_cap=self.range.own_cap,
            uncapped_estimate=float(found.sums[1] / found.sums[2]),
            rows_over_cap=found.over_cap,
            floor=low if low > self.loss.limits()[0] and (low or found.gains) else None,
            unlabelled_rows=found.unlabelled,
            worst_case_upper=worst_case,
            saving=None if withheld else self._saving(found.rivals or {}),
            saving_withheld=withheld,
            groups=groups,
            time=None if self.layout.time is None else self.layout.time.name,
            size_limit=self._size_limit,
            assumptions=self._assumptions(found),
        )

    def worst(self, cases: Cases, actions: Array) -> Floats:
        """The most that each row's action could have been counted as costing."""
        if not isinstance(self.loss, CostMatrix) or isinstance(self.loss, Tabulated):
            return np.full(len(cases), self.range.high)
        outcomes = label_array(self.loss.outcomes)[:, None]
        costs = self.loss(actions, outcomes, cases.cost_columns).max(axis=0)
        return np.clip(costs, self.range.low, self.range.high)

    @property
    def rivals(self) -> list[Any]:
        """The constant actions to compare with, or None for the baseline's."""
        if self.baseline is not None:
            return [None]
        classes = self.target.classes
        return self.loss.actions(classes).tolist() if classes else [self.constant]

    def _saving(self, rivals: dict[int, Rivalry]) -> Saving:
        # Whichever constant action is truly best, its bound holds, and the least is no higher.
        each = [self._against(action, rivals[k]) for k, action in enumerate(self.rivals)]
        best, weakest = min(each, key=lambda s: s.estimate), min(each, key=lambda s: s.lower)
        needs = [s.rows_needed for s in each if not s.proven]
        needed = None if None in needs or not needs else max(filter(None, needs))
        return replace(best, lower=weakest.lower, proven=weakest.proven, rows_needed=needed)

    def _against(self, action: Any, rivalry: Rivalry) -> Saving:
        least, most = self.saving_limits(action)
        evidence = rivalry.saved.evidence(least, most, self.heaviest)
        # The floor must not pass off gains that the rival made beyond it as a saving.
        real = float(rivalry.real[0] / rivalry.real[1])
        lost = max(evidence.mean - real, 0.0) if rivalry.floored else 0.0
        lower, needed = evidence.lower(least, most, self.confidence) - lost, None
        if lower <= 0 < real:
            needed = evidence.units_to_prove(least, most, self.confidence, lost)
        return Saving(
            column=self.baseline,
            action=action,
            estimate=real,
            lower=lower,
            proven=lower > 0 and self.layout.time is None,
            rows=rivalry.rows,
            rows_needed=needed and round(needed * rivalry.rows / len(evidence)),
            cap=self.range.saving_high if self.range.capped else None,
        )

    def saving_limits(self, action: Any) -> tuple[float, float]:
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

    def _assumptions(self, found: Findings) -> tuple[str, ...]:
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
        sizes = found.cost.weights if isinstance(found.cost, Totals) else np.zeros(0)
        if self._size_limit and (over := np.sum(sizes > self.heaviest * (1 + 1e-9))):
            lines.append(
                f"{counted(int(over), noun)} here exceeded that limit on size. The mean counts "
                "them in full, and the bound is the higher of those with and without the limit."
            )
        if picked := found.picked:
            lines.append(
                f"It leaves out {counted(picked, 'row')} picked by `suggest`, and holds if the "
                "other labelled rows are a random sample, not what was left after the picking."
            )
        return (*lines, *self.caveats)


def labels_follow_actions(table: Cases) -> bool:
    """Whether having an outcome depends on the baseline's action, as a declined loan has none."""
    if table.baseline is None:
        return False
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
