"""Reading files of format version 1, which held each row's fingerprint in the model file.

A type that has not changed is read by today's schema. Fingerprints can't be made anew without the
rows, so their arithmetic lives on here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.certify.alarm.counting import MonitorState
from minrisk.certify.bound import Bound
from minrisk.certify.certificate import Certificate
from minrisk.policy import Policy
from minrisk.policy.watching import WatchFile
from minrisk.rules.deciding import Decider
from minrisk.splits.design import SamplingDesign
from minrisk.splits.fitted_rows import FittedRows
from minrisk.splits.keys import Keys, RowKey, Steps, no_keys, text_hashes
from minrisk.splits.marks import marked
from minrisk.splits.matching import Overlap, more_than_twins
from minrisk.splits.resaved import Sketch
from minrisk.splits.row_index import Identity, Match, RowIndex, SeenTable
from minrisk.storage import Migrations
from minrisk.tables import Column, Table, canonical
from minrisk.tables.sampling import scramble, uniform
from minrisk.training.loss_range import LossRange, ResidualSummary
from minrisk.training.model import Model
from minrisk.words import counted

_FINE = 788.1  # steps to a standard deviation
_STRIDE = 61  # rows, between those whose inputs were summed


def _hashes(
    table: Table, columns: Sequence[Column], steps: Steps | None = None, start: Keys | None = None
) -> Keys:
    total = np.ones(len(table), np.uint64) if start is None else start
    for column in columns:
        if column.kind in ("number", "date"):
            values = canonical(table, column)
            if step := (steps or {}).get(column.name):
                with np.errstate(over="ignore"):
                    values = np.where(np.isnan(values), np.nan, np.round(values / step) + 0.0)
            cells = np.ascontiguousarray(values).view(np.uint64)
        else:
            cells = text_hashes(table, column)
        total = scramble(scramble(total) + cells)
    return total


@dataclass(frozen=True)
class Version1Key(RowKey):
    """A watch's key, by the old hash."""

    hash = staticmethod(_hashes)


@dataclass(frozen=True)
class Version1Fingerprint(Version1Key):
    """A fit's key: the top `bits` of the whole row's hash."""

    bits: int

    def __call__(self, table: Table, labelled: Mask) -> Keys:
        return self.of(self.hash(table, self.columns) >> np.uint64(64 - self.bits), labelled)

    def of(self, prints: Keys, labelled: Mask) -> Keys:
        return self.inputs(prints << np.uint64(64 - self.bits)) | labelled


@dataclass(frozen=True, eq=False)
class Version1Index(RowIndex):
    """Its keys say nothing of the inputs alone, for which it has a sketch."""

    inputs: Sketch | None = None

    def knows_inputs(self, table: Table, unlabelled: bool = False) -> bool:
        return self.inputs is not None and self.inputs.knows(table, _hashes)


@dataclass(frozen=True, eq=False)
class Version1Sample(Version1Index):
    """The index of a large table, which knows the original only by its order.

    It has the `draw` that held rows back, `digests` of the table, and a sample of the `fitted`
    rows' fingerprints, which the `printer` made from their encoded inputs.
    """

    printer: dict[str, Any] = field(default_factory=dict)
    draw: dict[str, Any] = field(default_factory=dict)
    rows: int = 0
    digests: Keys = field(default_factory=no_keys)
    fitted: dict[str, Any] = field(default_factory=dict)

    def all_used(self) -> Self:
        return replace(self, draw=self.draw | {"share": 0.0, "later": np.inf})

    def read(self, table: Table, labelled: Mask) -> dict[str, Array]:
        printer, places = self.printer, table.places.astype(np.uint64)
        y = printer["target"].codes(printer["target"].outcomes(table)[0]).astype(float)
        z = np.clip(printer["scaling"].standardise(y), -1e12, 1e12)
        outcomes = (
            np.where(labelled, np.rint(_FINE * z), -(2.0**60)).astype(np.int64).view(np.uint64)
        )
        compact, old = printer["encoder"].encode(table).compact, places < self.rows
        prints = (
            self._hashes(compact, outcomes) >> np.uint64(64 - printer["bits"])
        ) / 2 ** printer["bits"]
        return {
            "prints": np.where(labelled, prints, 1.0),
            "inputs": self._hashes(compact, places) * (old & (places % _STRIDE == 0)),
            "targets": scramble(scramble(outcomes + np.uint64(1)) + places) * old,
            "used": old & ~self._held(table),
        }

    def _hashes(self, compact: Floats, start: Keys) -> Keys:
        total = start.copy()
        for j in self.printer["features"]:
            total *= np.uint64(0x9E3779B97F4A7C15)
            total += np.fmax(np.rint(_FINE * compact[:, j]), -1e9).astype(np.int64).view(np.uint64)
        return scramble(total)

    def _held(self, table: Table) -> Mask:
        draw, design, keys = self.draw, self.draw["layout"], table.places
        if columns := [Column(name, "category") for name in design.groups[:1]] or design.copies:
            hashes = (_hashes(table, columns) >> np.uint64(12)).astype(np.intp)
            missing = design.groups and np.equal(canonical(table, columns[0]), np.array(None))
            keys = np.where(missing if design.groups else False, keys, hashes)
        held = uniform(keys, draw["seed"], 1) < draw["share"]
        if design.time is not None:
            held = canonical(table, design.time) > draw["later"]
        return held if design.grouped else held & ~marked(table)

    def match(self, read: dict[str, Array], sample: Table, rows: Ints, trusting: bool) -> Match:
        inputs, targets = (
            read[name].sum() == self.digests[k] for k, name in enumerate(("inputs", "targets"))
        )
        used = read["used"] & inputs & targets
        tally, limit = self.fitted["tally"], min(self.fitted["limit"], 1)
        old = np.repeat(tally.values, tally.counts.astype(np.intp))
        new = read["prints"][~used & (read["prints"] < limit)]
        # The original with other digits has the same targets in order, and with other labels the
        # same inputs.
        changed = inputs != targets and len(self.printer["features"]) > 0
        if not trusting and (changed or more_than_twins(old, new)):
            raise Overlap(
                "these rows overlap the ones the model learned from, beyond chance; give new rows "
                f"only, or the original {counted(self.rows, 'row')} as they were and in their "
                "order, with any new ones after them"
            )
        return Match(used, used, [], ~used)


def _ledger(
    columns: Any, bits: int, prints: Keys, held: Mask, labelled: Mask, **old: Any
) -> FittedRows:
    key, identity = Version1Fingerprint(columns, 63, bits), _identity(old["copied"])
    keys = key.of(prints, labelled)
    table, sums = SeenTable(keys, ~held), keys[labelled].sum(keepdims=True)
    index = Version1Index(key, identity, old["resaved"], None, (table,), sums, old["inputs"])
    return FittedRows((index,), None, no_keys(), old["learned_unlabelled"], old["sources"])


def _large_ledger(columns: Any, sources: Any, **old: Any) -> FittedRows:
    identity = _identity(old["printer"]["twin_chance"] * old["rows"] < 1e-3)
    return FittedRows((Version1Sample(Version1Key(columns, 24), identity, **old),), sources=sources)


def _identity(distinctive: bool) -> Identity:
    return "row" if distinctive else "none"


def _ledgers(each: tuple[FittedRows, ...], **_: Any) -> FittedRows:
    return replace(each[0], indexes=tuple(index for rows in each for index in rows.indexes))


def _sightings(tables: Any, rounded: Keys, row_chance: float, **_: Any) -> tuple[RowIndex, Keys]:
    key, seen = Version1Key((), 24), []
    for table in tables:
        labelled = table["rows"] != 0
        seen.append(
            SeenTable(key.packed(table["inputs"], table["rows"], labelled), labelled, table["name"])
        )
    sums = np.array([table.keys[table.used].sum() for table in seen], np.uint64)
    identity = _identity(row_chance * len(rounded) < 1e-3)
    return RowIndex(key, identity, tables=tuple(seen), sums=sums), rounded


def _certificate(
    saving: Any, groups: Any, worst_case_upper: float | None, **old: Any
) -> Certificate:
    rows, cap = old["rows"], old["cap"]
    names = (
        "hoeffding_upper",
        "own_cap",
        "uncapped_estimate",
        "rows_over_cap",
        "floor",
        "size_limit",
    )
    details = {name: old[name] for name in names} | {"over_size_limit": 0}
    bounds = [Bound("cost", "all", old["estimate"], None, old["upper"], rows, cap, details)]
    if saving:
        figures = saving["estimate"], saving["lower"], None, saving["rows"], saving["cap"]
        rival = {"rival": "baseline" if saving["column"] else "constant", "column": None}
        own = {k: saving[k] for k in ("action", "rows_needed")} | rival | {"capped": "costs"}
        bounds.append(Bound("saving", "all", *figures, own))
    if groups:
        figures = groups["estimate"], None, groups["upper"], rows, cap
        bounds.append(Bound("group cost", "all", *figures, {k: groups[k] for k in ("by", "count")}))
    if worst_case_upper is not None:  # its estimate was not kept
        bounds.append(
            Bound("worst cost", "all", old["estimate"], None, worst_case_upper, rows, cap, {})
        )
    kept = "confidence", "loss", "time", "unlabelled_rows", "saving_withheld", "assumptions"
    baseline = saving and saving["column"]
    return Certificate(
        tuple(bounds), unit=None, baseline=baseline, all_new=False, **{k: old[k] for k in kept}
    )


def _policy(
    layout: SamplingDesign, ledger: FittedRows | None, heaviest: float, **old: Any
) -> Policy:
    encoder, predictor, loss_range, residuals, mean_weight = map(
        old.pop, ("encoder", "predictor", "yardstick", "experience", "mean_weight")
    )
    model = Model(encoder, predictor, loss_range, residuals, heaviest, heaviest, mean_weight)
    return Policy(decider=Decider(model), design=layout, private=ledger, **old)


MIGRATIONS: Migrations = {
    "policy": _policy,
    "Certificate": _certificate,
    "Column": lambda **old: Column(**old, version1=True),
    "Yardstick": LossRange,
    "Experience": ResidualSummary,
    "Layout": lambda independent, **old: SamplingDesign(
        find_groups=not independent, find_time=not independent, **old
    ),
    "Ledger": _ledger,
    "LargeLedger": _large_ledger,
    "Ledgers": _ledgers,
    "Sketch": lambda prints, **old: Sketch(keys=prints, **old),
    "State": lambda model, terms, standing, **old: WatchFile(None, None, standing, **old),
    "Standing": lambda bets, totals, seen, groups: MonitorState(
        bets, seen[0], totals, seen[1], groups
    ),
    "Sightings": _sightings,
    **dict.fromkeys(["Saving", "Groups", "Printer", "Draw", "Kept", "Sight"], dict),
}
