"""Counting one batch towards an alarm: which of its rows count, and what they show."""

import logging
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.bounds import Bets
from minrisk.certify.alarm.batches import Batch
from minrisk.certify.alarm.checks import Checks
from minrisk.certify.issuing import CertificateSpec
from minrisk.certify.new_rows import NewRows
from minrisk.errors import InputError
from minrisk.splits.design import SamplingDesign
from minrisk.splits.keys import Keys, id_hashes, no_keys
from minrisk.splits.marks import marked
from minrisk.splits.matching import Overlap, more_than_twins
from minrisk.splits.row_index import RowIndex
from minrisk.splits.units import Units
from minrisk.tables import Column, Table, canonical
from minrisk.training.data import LabelledData
from minrisk.words import counted

log = logging.getLogger("minrisk")


@dataclass(frozen=True)
class Totals:
    """The rows counted, their weight and their weighted cost."""

    rows: int = 0
    weight: float = 0.0
    cost: float = 0.0

    def plus(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows, self.weight + other.weight, self.cost + other.cost
        )

    @property
    def mean(self) -> float | None:
        return self.cost / self.weight if self.rows else None


@dataclass(frozen=True, eq=False)
class MonitorState:
    """Running totals of the batches seen so far, and the keys of their rows and groups.

    `bets` are on the cost of all rows, and the `others` on each further check, by its name.
    """

    bets: Bets
    seen: RowIndex
    totals: Totals = Totals()
    rounded: Keys = field(default_factory=no_keys)  # of each row's inputs
    groups: Keys = field(default_factory=no_keys)  # that have counted
    others: dict[str, Bets] = field(default_factory=dict)

    @property
    def evidence(self) -> float:
        """The wealth of all the bets. Half of the stake is on the cost of all rows."""
        others = [bets.evidence for bets in self.others.values()] or [self.bets.evidence]
        return self.bets.evidence / 2 + sum(others) / len(others) / 2

    def cause(self, needed: float) -> str | None:
        """The check with the most evidence; None if the cost of all rows has what is `needed`."""
        if not self.others or self.bets.evidence >= needed:
            return None
        return max(self.others, key=lambda name: self.others[name].evidence)


@dataclass(frozen=True, eq=False)
class Monitor:
    """Counts batches. `rows` tells those that the fit used, whether to learn or to certify."""

    rows: NewRows
    spec: CertificateSpec
    checks: Checks

    def count(self, before: MonitorState, batch: Batch) -> tuple[MonitorState, Totals]:
        """Where it is in doubt which rows are new, the bets gain the least of any reading."""
        design, decider, target = self.rows.design, self.rows.decider, self.spec.target
        table = batch.table.take(design.weights(batch.table) > 0)
        outcomes, labelled = target.outcomes(table)
        _note(batch, ~labelled, "with no target yet")
        match = before.seen.sift(keys := before.seen.key(table, labelled), batch.place)
        new, likely = labelled & ~match.used, labelled & ~match.likely
        _note(batch, labelled & ~likely, "seen before")
        if not new.any():
            return before, Totals()

        readings, picked = self._unspent(table, new), marked(table) & new
        _note(batch, picked, "picked by `suggest`")
        _note(batch, new & ~readings[0] & ~picked, "that the model or its certificate used")
        possible, rounded = np.logical_or.reduce(readings) & ~picked, self._rounded(before, table)
        if not match.doubts:
            apart = possible & ~_counted(before, table, design)
            _check_apart(before, keys[apart], rounded[apart])
        state = before
        if likely.any():
            seen = before.seen.after(keys, match, batch.place)
            state = replace(before, seen=seen, rounded=np.append(before.rounded, rounded[likely]))
        if not possible.any():
            return state, Totals()

        # In an order of their own, so that the search doesn't depend on the one that they came in.
        in_order = table.take(possible).take(np.argsort(keys[possible], kind="stable"))
        found = self.rows.searched(design, in_order)
        units, whole = self._units(before, table, found, possible, new & ~possible & ~picked)
        _note(batch, possible & ~whole & likely, "of groups that have counted or were fitted")
        if not whole.any():
            return state, Totals()
        loss = target.settle(self.spec.loss, outcomes[labelled])
        data = LabelledData.read(table.take(whole), target, loss, None)
        costs = data.cost(loss, actions := decider.act(data, loss))
        values = self.checks.values(decider, data, actions, costs)
        heaviest = decider.models[-1].heaviest
        if found.grouped != design.grouped or not (design.grouped or design.weight):
            heaviest = float(units.take(whole).totals().max())

        doubts = [*match.doubts, *(~rows for rows in readings if readings[1:])]

        def after(bets: Bets, values: Floats) -> Bets:
            def gains(rows: Mask) -> Floats:
                own = rows[whole] & ~np.isnan(values)
                return _gains(bets, values[own], units.take(whole).take(own), heaviest)

            full = gains(whole)
            return bets.after(full - sum(np.maximum(full - gains(~doubt), 0) for doubt in doubts))

        if match.doubts:
            log.info(
                "%swith so few distinct rows, it can't be told whether an earlier batch is among "
                "these, so they count as the weaker evidence",
                _prefix(batch),
            )
        weights = units.weights[rows := readings[0] & whole & likely]
        capped = costs[rows[whole]].clip(state.bets.low, state.bets.high)
        added = Totals(
            int(rows.sum()), float(weights.sum()), float(np.sort(weights * capped).sum())
        )
        spent = [each[whole] for each in _group_keys(before, table, found)]
        groups = np.unique(np.concatenate([before.groups, *spent]))
        others = {name: after(bets, values[name]) for name, bets in before.others.items()}
        state = replace(state, bets=after(before.bets, costs), others=others)
        return replace(state, totals=before.totals.plus(added), groups=groups), added

    def _unspent(self, table: Table, new: Mask) -> list[Mask]:
        """The readings of which `new` rows were not in the fit's table, the likelier first."""
        if self.rows.fitted is None:
            return [new]
        places = np.flatnonzero(new)
        readings = self.rows.fitted.match_table(table.take(new), new[new], self.rows.trusting).each
        return [np.isin(np.arange(len(new)), places[~used]) for used in readings]

    def _units(
        self, state: MonitorState, table: Table, design: SamplingDesign, possible: Mask, used: Mask
    ) -> tuple[Units, Mask]:
        """The rows' units, and the `possible` rows whose units may count.

        A group counts once, unless the certificate covers further rows of groups that are known.
        """
        design, fitted = replace(design, time=None), self.rows.fitted
        units, spent = design.units(table), _counted(state, table, design)
        if design.unit is not None:
            known = used | (self.rows.decider.knows(table) & bool(self.rows.decider.pooled))
            if fitted is not None and fitted.groups is not None and design.unit == self.rows.unit:
                known |= np.isin(id_hashes(table, design.unit), fitted.groups)
            if design.role == "declared":
                spent |= known
            else:
                own = len(table) + design.within_groups.units(table).groups
                units, spent = (
                    replace(units, groups=np.where(known, own, units.groups)),
                    spent & ~known,
                )
        return units, possible & ~np.isin(units.groups, units.groups[spent])

    def _rounded(self, state: MonitorState, table: Table) -> Keys:
        """Keys of the inputs that mostly survive lost digits."""
        ranges, key = self.rows.decider.main.encoder.ranges, state.seen.key
        # An odd multiple, so that round numbers don't lie on the edges of the steps.
        cells = 2 ** np.clip(30 / max(len(ranges), 1), 6, 12) * np.sqrt(3)
        steps = {name: (high - low) / cells for name, (low, high) in ranges.items()}
        return key.hash(table, key.columns[:-1], steps) >> np.uint64(24)


def _check_apart(state: MonitorState, keys: Keys, rounded: Keys) -> None:
    try:
        state.seen.check_apart(keys)
        if more_than_twins(state.rounded, rounded):
            raise Overlap
    except Overlap:
        raise InputError(
            f"{counted(len(keys), 'row')} here overlap earlier batches beyond chance, as after "
            "rounding, editing or copying part of one; give new rows only, or whole earlier "
            "batches as they were, with or without new rows"
        ) from None


def _gains(bets: Bets, costs: Floats, units: Units, heaviest: float) -> Floats:
    if not len(costs):
        return np.zeros(len(bets.stakes))
    totals = units.totals()
    means = np.clip(units.totals(costs.clip(bets.low, bets.high)) / totals, bets.low, bets.high)
    return bets.gains(means, np.minimum(totals / heaviest, 1))


def _group_keys(state: MonitorState, table: Table, design: SamplingDesign) -> list[Keys]:
    """For each way of being in a group, a key of each row's group, or 0 if it has none."""
    hashes = state.seen.key.hash
    keys = [hashes(table, design.copies)] if design.copies and not design.consecutive else []
    for name in design.groups:
        column, salt = Column(name, "category"), np.uint64(sum(name.encode()))
        missing = np.equal(canonical(table, column), np.array(None))
        keys.append(np.where(missing, np.uint64(0), hashes(table, [column]) ^ salt))
    return keys


def _counted(state: MonitorState, table: Table, design: SamplingDesign) -> Mask:
    """The rows of groups that have counted in an earlier batch."""
    known = [
        np.isin(keys, state.groups) & (keys != 0) for keys in _group_keys(state, table, design)
    ]
    return np.logical_or.reduce([np.zeros(len(table), bool), *known])


def _note(batch: Batch, rows: Mask, why: str) -> None:
    if rows.any():
        log.info("%sleft out %s %s", _prefix(batch), counted(rows.sum(), "row"), why)


def _prefix(batch: Batch) -> str:
    return f"{batch.name!r}: " if batch.name else ""
