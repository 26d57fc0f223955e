"""A fitted policy on new labelled rows: its options there, and setting its limits afresh."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Mask
from minrisk.certify.certificate import Certificate
from minrisk.certify.champion import Champion, of_the_old_policy
from minrisk.certify.issuing import CertificateSpec, Certifier, with_remark
from minrisk.certify.new_rows import NewRows
from minrisk.errors import InputError
from minrisk.passes import Progress
from minrisk.policy.promising import Promised, on_new_rows
from minrisk.rules.deciding import check_gives_beliefs
from minrisk.splits.fitted_rows import FittedRows
from minrisk.splits.row_index import RowIndex
from minrisk.splits.search import declared_design, says_none
from minrisk.tables import Table
from minrisk.tables.streaming import RowArrays, Stream
from minrisk.training.base_rate import BaseRate, BaseRateLike
from minrisk.training.data import require_columns
from minrisk.training.log import Log
from minrisk.words import at_most, figure


@dataclass(frozen=True, eq=False)
class CertifyOptions:
    """The arguments of `Policy.certify`."""

    confidence: float | None = None
    cap: float | None = None
    baseline: str | None = None
    base_rate: BaseRateLike | None = None
    by: str | None = None
    all_new: bool = False
    id: str | None = None
    groups: str | None = None
    time: str | None = None
    independent: bool = False
    sample: int | None = None
    scheduler: Any = None
    progress: Progress | None = None
    action: str | None = None
    propensity: str | None = None
    randomised: bool = False
    no_effect: bool = False
    against: Any = None  # a `Policy`, whose module imports this one

    def applied(
        self, top: Table, new: NewRows, spec: CertificateSpec
    ) -> tuple[NewRows, CertificateSpec]:
        """The fit's choices, with these in their place. `top` is the table's first part."""
        require_columns(top, [*new.decider.models[-1].encoder.inputs, spec.target.name], spec.loss)

        def column(given: str | None, fitted: str | None) -> str | None:
            return fitted if given is None and fitted and top.match(fitted) else given

        spec = replace(
            spec, baseline=column(self.baseline, spec.baseline), by=column(self.by, spec.by)
        )
        new = replace(new, fitted=new.fitted and new.fitted.for_table(top))
        if new.fitted is not None and self.id is not None:
            new = replace(
                new, fitted=new.fitted.with_id(None if says_none(top, self.id) else self.id)
            )
        if self.base_rate is not None:
            spec = replace(spec, base_rate=BaseRate.of(self.base_rate).settled(spec.target))
        word = declared_design(top, None, self.groups, self.time, None, self.independent)
        if self.against is not None:
            champion = self._champion(top)
            champion.check(top, spec.target, new.log is not None)
            new = replace(new, champion=champion, design=champion.grouping(new.design, top))
            theirs = (f"Of the old policy: {said}" for said in champion.caveats)
            spec = replace(spec, caveats=(*spec.caveats, *theirs))
        design = new.design.amended(word)
        if (new.design.grouped and not design.grouped) or (new.design.time and not design.time):
            said = "The fit saw groups or time; on your word, these rows have none."
            spec = replace(spec, caveats=(*spec.caveats, said))
        return replace(
            new, design=design, log=self._log(new.log), no_effect=new.no_effect or self.no_effect
        ), spec

    def _champion(self, top: Table) -> Champion:
        old = self.against
        with of_the_old_policy():
            if old.loss is None:
                raise InputError("its file holds no loss, so what it would decide is unknown")
            seen = (seen := old.seen_or(self.all_new)) and seen.for_table(top)
            if seen is not None and self.id is not None and seen.indexes[0].ids is not None:
                seen = seen.with_id(None if says_none(top, self.id) else self.id)
            return Champion(old.decider, old.settled(None), old.design, seen, old.caveats)

    def _log(self, fitted: Log | None) -> Log | None:
        """The fit's, with whatever is given in its place."""
        if fitted is None:
            if Log.of(self.action, self.propensity, self.randomised):
                raise InputError(
                    "this model was not fitted with --action; to bound its decisions on a log, "
                    "add them with `decide` and give that column to `audit --action`"
                )
            return None
        told = self.propensity is not None or self.randomised
        chances = (
            (self.propensity, self.randomised) if told else (fitted.propensity, fitted.randomised)
        )
        return Log.of(self.action or fitted.action, *chances)


def against_stored(new: Certificate, old: Certificate | None) -> Certificate:
    """The new certificate, with a remark wherever its mean cost passes the old one's bound."""
    for cost in (b for b in new.bounds if b.quantity == "cost" and b.scope is None):
        stored = (old.bound("cost", cost.among) or old.cost) if old else None
        if stored is not None and cost.estimate > stored.weakness:
            rows = "rows" if cost.among == "all" else f"rows of a {cost.among} unit"
            new = with_remark(
                new,
                f"The mean cost on these {rows}, {figure(cost.estimate)} per row, exceeds the "
                f"bound of {at_most(stored.weakness)} stored with the model. A small batch can do "
                "that by chance, and `certify --watch` tests whether it is more. If so, that "
                "bound no longer applies.",
            )
    return new


def set_limits(
    new: NewRows, rows: Stream, spec: CertificateSpec, loss: Any, original_rows: int
) -> tuple[Promised, Certificate, FittedRows | None]:
    """Prices that keep the spec's limits, their certificate, and the rows that are now spent."""
    check_gives_beliefs(new.decider.main)
    survey, each = new.certifiers(rows, spec, loss, original_rows)
    # Where it is in doubt which rows are new, only those that surely are may choose.
    certifier = min(each, key=lambda own: sum(case.count for case in own.cases))
    made = on_new_rows(certifier, new.decider, survey)
    index = new.fitted.indexes[0].blank(survey.rows(survey.facts.labelled)) if new.fitted else None
    work = partial(_each, made.certifier, index, survey.facts.labelled)
    found, keys = rows.gather(work, "certifying")
    certificate = new.on_their_word(made.certifier.certificate(found, survey.sample))
    if new.fitted is None or index is None:
        return made, certificate, None
    spent = np.logical_or.reduce([case.rows for case in certifier.cases])
    index = index.holding(keys.joined(), survey.facts.present, spent)
    groups = None if new.decider.pooled else survey.facts.unit_keys
    seen = new.fitted.after(index, None if groups is None else groups[spent])
    return made, certificate, replace(seen, held_groups=seen.held_groups[:0])


def _each(certifier: Certifier, index: RowIndex | None, labelled: Mask, table: Table) -> Any:
    return certifier(table), index and RowArrays.of(index.read(table, labelled[table.places]))
