"""From a table to each arm's outcomes."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import TRUTHS, label_key
from minrisk.statistics import Moments
from minrisk.tables import Labels, Table
from minrisk.words import counted

KINDS = ("rate", "count", "amount")
_MOST_COUNT = 50  # whole numbers above this are more likely money or seconds
_MOST_ARMS = 10_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Row i sums up `counts[i]` outcomes of arm `arms[i]`. A missing mean is NaN."""

    arms: Ints
    counts: Floats
    means: Floats
    variances: Floats

    def take(self, rows: Mask | Ints) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def totals(self, values: Floats) -> Floats:
        """Return each arm's sum of `values`."""
        return np.bincount(self.arms, values).astype(float)

    def moments(self) -> Moments:
        """Return each arm's count, mean and scatter."""
        origin = np.full(self.arms.max() + 1, np.inf)
        np.minimum.at(origin, self.arms, self.means)  # so that an arm of zeros has a mean of just 0
        count, shifted = self.totals(self.counts), self.means - origin[self.arms]
        mean = self.totals(self.counts * shifted) / count
        squares = self.variances + (shifted - mean[self.arms]) ** 2
        return Moments(count, origin + mean, self.totals(self.counts * squares))

    def by_unit(self, codes: Ints) -> Self:
        """Return one outcome for each unit in each arm, which is its mean there."""
        keys = codes * (self.arms.max() + 1) + self.arms
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        means = replace(self, arms=place).moments().mean
        return type(self)(self.arms[first], np.ones(len(first)), means, np.zeros(len(first)))


@dataclass(frozen=True, eq=False)
class Recorded:
    """The rows that have both an arm and an outcome, and each arm's count of `missing` ones.

    `names` are the arms with outcomes, and `empty` those with none. Each step of a comparison
    adds its own `notes` and `assumptions`.
    """

    table: Table
    rows: Outcomes
    names: list[str]
    empty: list[str]
    missing: Floats
    missing_rows: int
    notes: list[str]
    assumptions: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, labels: Labels, every: Outcomes, arm: str, outcome: str) -> Self:
        absent = (every.arms >= 0) & np.isnan(every.means)
        kept = (every.arms >= 0) & ~absent & (every.counts > 0)
        present, places = np.unique(every.arms[kept], return_inverse=True)
        names = [str(labels.values[code]) for code in present]
        if not 2 <= len(names) <= _MOST_ARMS:
            raise InputError(
                f"column {listing([arm])} has {counted(len(names), 'arm')} with outcomes; "
                f"a comparison takes from 2 to {_MOST_ARMS:,}"
                + f". {listing([outcome])} is missing in {counted(absent.sum(), 'row')}"
                * bool(absent.any())
            )
        rows, notes = replace(every.take(kept), arms=places), list(labels.notes)
        for gone, column in (every.arms < 0, arm), (absent, outcome):
            if gone.any():
                notes.append(f"left out {counted(gone.sum(), 'row')} with no {listing([column])}")
        blanks = np.bincount(every.arms[absent], every.counts[absent], len(labels.keys))
        missing, left_out = blanks[present].astype(float), int(np.sum(absent | (every.arms < 0)))
        empty = sorted(set(map(str, labels.values)) - set(names))
        return cls(table.take(kept), rows, names, empty, missing, left_out, notes)


def read_outcomes(
    table: Table,
    arms: Ints,
    outcome: str,
    trials: str | None,
    sd: str | None,
    kind: str | None,
    success: object,
) -> tuple[Outcomes, str]:
    """Return the outcomes of every row of the table, and their kind."""
    if kind is not None and kind not in KINDS:
        raise no_such("kind", kind, KINDS)
    if sd is not None and (trials is None or kind not in (None, "amount")):
        raise InputError("--sd is for totals of amounts, and needs --trials")
    if success is not None and (trials is not None or kind not in (None, "rate")):
        raise InputError("--success is for a rate, with a row for each trial")
    totals = _values(table, outcome, success)
    seen = ~np.isnan(totals)
    whole = (totals >= 0) & (totals == np.round(totals))
    counts = np.ones(len(table)) if trials is None else table.numbers(trials)
    hint = ""
    if kind is None and trials is not None:
        kind = "rate" if sd is None else "amount"
        hint = "; for independent events use --kind count, and for amounts --sd COL"
    elif kind is None:
        top = totals[seen].max(initial=0) if whole[seen].all() else np.inf
        kind = "rate" if top <= 1 else "count" if top <= _MOST_COUNT else "amount"
    if kind != "amount":
        table.refuse(outcome, seen & ~whole, "is not a whole number from 0 up" + hint)
    if trials is not None:
        table.refuse(trials, seen & ~(counts >= 0), "is not a number of trials")
        table.refuse(outcome, seen & (counts == 0) & (totals != 0), "comes from no trials")
        if kind != "count":
            table.refuse(trials, seen & (counts != np.round(counts)), "is not a whole number")
    if kind == "rate":
        fault = "is not 0 or 1" if trials is None else "is more than its trials" + hint
        table.refuse(outcome, totals > counts, fault)

    counts = np.where(counts >= 0, counts, 1.0)
    means, variances = totals / np.where(counts > 0, counts, 1), np.zeros(len(table))
    if kind == "rate":
        variances = means * (1 - means)
    elif kind == "amount" and trials is not None:
        if sd is None:
            raise InputError("totals of amounts need --sd COL, the deviation of single amounts")
        spreads = np.where(counts > 1, table.numbers(sd), 0)
        table.refuse(sd, seen & ~(spreads >= 0), "is not a standard deviation")
        variances = spreads**2 * (1 - 1 / np.maximum(counts, 1))
    return Outcomes(arms, counts, means, variances), kind


def _values(table: Table, name: str, success: object) -> Floats:
    fault = None
    if success is None:
        try:
            return table.numbers(name)
        except InputError as error:
            fault = error
    labels = table.labels(name)
    if success is not None and label_key(success) not in labels.keys:
        raise no_such(f"outcome in {listing([name])} called", success, labels.values)
    if fault is not None and not set(labels.keys) <= TRUTHS.keys():
        if np.mean([key[-1:].isdigit() for key in labels.keys]) >= 0.5:
            raise fault
        raise InputError(
            f"column {listing([name])} holds {listing(labels.values)}: "
            "say which one counts, with --success"
        )
    values = TRUTHS if success is None else {label_key(success): "1"}
    return np.array([*(values.get(key) == "1" for key in labels.keys), np.nan])[labels.codes]
