"""Counting one batch towards an alarm: which of its rows count, and what they show."""

import logging
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.bounds import Bets
from minrisk.errors import InputError
from minrisk.policy.alarm.batches import Batch
from minrisk.policy.alarm.sightings import Sight, Sightings, no_prints
from minrisk.policy.cases import Cases
from minrisk.policy.certificates.certifying import Terms
from minrisk.policy.certificates.recertifying import layout_of_new, ledger_of
from minrisk.policy.layout import Layout, Units
from minrisk.policy.ledgers.fingerprints import Prints, fingerprints
from minrisk.policy.ledgers.ledger import Ledger
from minrisk.policy.ledgers.marks import marked
from minrisk.policy.ledgers.record import Ledgers, Overlap, Record
from minrisk.policy.policy import Policy
from minrisk.tables import Column, Table, canonical
from minrisk.words import counted

log = logging.getLogger("minrisk")


@dataclass(frozen=True)
class Totals:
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
class Standing:
    """All that the batches so far have left."""

    bets: Bets
    totals: Totals = Totals()
    seen: Sightings = field(default_factory=Sightings)
    groups: Prints = field(default_factory=no_prints)  # that have counted


def count(policy: Policy, terms: Terms, before: Standing, batch: Batch) -> tuple[Standing, Totals]:
    """Where it is in doubt which rows are new, the bets gain the least of any reading."""
    table, layout = terms.layout.weighed(batch.table, part=True), terms.layout
    outcomes, labelled = terms.target.outcomes(table)
    _note(batch, ~labelled, "with no target yet")
    if not labelled.any():
        return before, Totals()
    columns = _identity(policy, terms)
    sight = Sight.of(batch.place, table, columns, labelled)
    seen = before.seen.sized_up(table.take(labelled), columns)
    sifted = seen.sift(sight)
    _note(batch, labelled & ~sifted.likely, "seen before")
    if not sifted.new.any():
        return before, Totals()

    picked = marked(table) & sifted.new
    rows, *others = readings = _unspent(policy, table, sifted.new)
    _note(batch, picked, "picked by `suggest`")
    _note(batch, sifted.new & ~rows & ~picked, "that the model or its certificate used")
    possible = np.logical_or.reduce(readings) & ~picked
    if (rows & ~picked).any():
        ledger_of(policy).check_others(table.take(rows), ~picked[rows])
    rounded = _rounded(policy, table, columns)
    if not sifted.doubts and (apart := possible & ~_known(table, layout, before.groups)).any():
        seen.check_apart(sight.take(apart), rounded[apart])
    if sifted.likely.any():
        seen = seen.with_table(sight, sifted, rounded[sifted.likely])

    if not possible.any():
        return replace(before, seen=seen), Totals()
    loss = terms.target.settle(terms.loss, outcomes[labelled])
    cases = Cases.read(table.take(possible), terms.target, loss, None)
    layout = _searched(policy, layout, cases)
    units = layout.units(table)
    spent = _known(table, layout, before.groups)
    if layout.groups:
        spent |= sifted.new & ~possible & ~picked
    whole = possible & ~np.isin(units.groups, units.groups[spent])
    _note(batch, possible & ~whole & sifted.likely, "of groups that have counted or were fitted")
    if not whole.any():
        return replace(before, seen=seen), Totals()

    costs = np.zeros(len(table))
    costs[possible] = cases.cost(loss, policy.act(cases, loss))
    costs = np.clip(costs, terms.range.low, terms.range.high)
    found_groups = layout.grouped and not terms.layout.grouped
    heaviest = float(units.take(whole).totals().max()) if found_groups else terms.heaviest

    def gains(rows: Mask) -> Floats:
        return _gains(before.bets, costs[rows & whole], units.take(rows & whole), heaviest)

    full = gains(possible)
    doubts = [*sifted.doubts, *(possible & ~reading for reading in readings if others)]
    least = full - sum(np.maximum(full - gains(~doubt), 0) for doubt in doubts)
    if sifted.doubts:
        log.info(
            "%swith so few distinct rows, it can't be told whether an earlier batch is among "
            "these, so they count as the weaker evidence",
            _prefix(batch),
        )
    rows = rows & whole & sifted.likely
    weights = units.weights[rows]
    new = Totals(int(rows.sum()), float(weights.sum()), float(np.sort(weights * costs[rows]).sum()))
    keys = [prints[whole] for prints in _keys(table, layout)]
    groups = np.unique(np.concatenate([before.groups, *keys]))
    return Standing(before.bets.after(least), before.totals.plus(new), seen, groups), new


def _gains(bets: Bets, costs: Floats, units: Units, heaviest: float) -> Floats:
    if not len(costs):
        return np.zeros(len(bets.stakes))
    totals = units.totals()
    means = np.clip(units.totals(costs) / totals, bets.low, bets.high)
    return bets.gains(means, np.minimum(totals / heaviest, 1))


def _identity(policy: Policy, terms: Terms) -> tuple[Column, ...]:
    """Every column that a row's cost and its standing depend on, with the target last."""
    layout, own = terms.layout, {column.name for column in ledger_of(policy).columns}
    more = [Column(name, "category") for name in layout.groups]
    more += [Column(name, "number") for name in (layout.weight, *terms.loss.columns) if name]
    return (*(column for column in more if column.name not in own), *ledger_of(policy).columns)


def _rounded(policy: Policy, table: Table, columns: tuple[Column, ...]) -> Prints:
    """Prints of the inputs that mostly survive lost digits. See `Sketch`."""
    spans = {name: high - low for name, (low, high) in policy.encoder.ranges.items()}
    cells = 2 ** np.clip(30 / max(len(spans), 1), 6, 12) * np.sqrt(3)
    steps = {name: span / cells for name, span in spans.items()}
    return fingerprints(table, columns[:-1], steps) >> np.uint64(24)


def _unspent(policy: Policy, table: Table, new: Mask) -> list[Mask]:
    """The readings of which `new` rows were not in the fit's table, the likelier first."""
    ledger, places = _all_spent(ledger_of(policy)), np.flatnonzero(new)
    whole = "" if ledger is None else ", or the whole original table with them"
    refusal = InputError(
        "these rows overlap the ones that the model learned from or was certified on; give new "
        f"rows only{whole}"
    )
    try:
        readings = (ledger or ledger_of(policy)).fresh(table.take(new), new[new])
    except Overlap:
        raise refusal from None
    if ledger is None and not readings[0].all():
        raise refusal
    return [np.isin(np.arange(len(new)), places[reading]) for reading in readings]


def _all_spent(ledger: Record) -> Record | None:
    """With the held-back rows, which set the bound, as spent as the fitted ones, if it can be."""
    if isinstance(ledger, Ledger):
        return replace(ledger, held=np.zeros_like(ledger.held))
    if not isinstance(ledger, Ledgers):
        return None
    each = tuple(filter(None, map(_all_spent, ledger.each)))
    return replace(ledger, each=each) if len(each) == len(ledger.each) else None


def _searched(policy: Policy, layout: Layout, cases: Cases) -> Layout:
    """With the groups that these rows show, but not their drift, which is what is watched."""
    columns = ledger_of(policy).columns
    # In an order of their own, so that the search doesn't depend on the one that they came in.
    cases = cases.take(np.argsort(fingerprints(cases.table, columns), kind="stable"))
    return replace(layout_of_new(policy, layout, cases), time=None)


def _keys(table: Table, layout: Layout) -> list[Prints]:
    """For each way of being in a group, a print of each row's group, or 0 if it has none."""
    keys = [fingerprints(table, layout.copies)] if layout.copies else []
    for name in layout.groups:
        column, salt = Column(name, "category"), np.uint64(sum(name.encode()))
        missing = np.array([value is None for value in canonical(table, column)], bool)
        keys.append(np.where(missing, np.uint64(0), fingerprints(table, [column]) ^ salt))
    return keys


def _known(table: Table, layout: Layout, groups: Prints) -> Mask:
    known = [np.isin(keys, groups) & (keys != 0) for keys in _keys(table, layout)]
    return np.logical_or.reduce([np.zeros(len(table), bool), *known])


def _note(batch: Batch, rows: Mask, why: str) -> None:
    if rows.any():
        log.info("%sleft out %s %s", _prefix(batch), counted(rows.sum(), "row"), why)


def _prefix(batch: Batch) -> str:
    return f"{batch.name!r}: " if batch.name else ""
