"""Certifying a fitted model on another table: which of its rows may count, and in which case."""

import logging
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from minrisk.arrays import Array, Mask
from minrisk.certify.case import Case
from minrisk.certify.certificate import Certificate
from minrisk.certify.champion import Champion
from minrisk.certify.issuing import CertificateSpec, Certifier, with_remark
from minrisk.certify.promises import check_covered, check_limits
from minrisk.certify.segment_bounds import check_segments
from minrisk.errors import InputError, listing
from minrisk.losses import Loss
from minrisk.rules.deciding import Decider
from minrisk.splits.design import SamplingDesign
from minrisk.splits.fitted_rows import FittedRows, Readings
from minrisk.splits.search import find_dependence, findings
from minrisk.splits.split import too_few
from minrisk.splits.survey import Survey
from minrisk.tables import Column, Encoder, Schema, Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.streaming import Stream
from minrisk.training.base_rate import BaseRate
from minrisk.training.log import NO_BASE_RATE, Log
from minrisk.training.log_signs import check_not_a_log
from minrisk.training.logging_policy import LoggingPolicy
from minrisk.training.model import Model
from minrisk.training.preparing import ColumnRoles, prepare
from minrisk.training.problem import Problem
from minrisk.training.rebalanced import RealRows, check_sampling, real_rows
from minrisk.training.score_features import score_columns
from minrisk.words import counted

log = logging.getLogger("minrisk")

_SAMPLE = 30_000  # rows of a large table, to search


def problem_of(survey: Survey, rows: Mask, model: Model, loss: Loss) -> Problem:
    """The model's own inputs on a sample of these rows, to learn how they got their actions."""
    table, target = survey.rows(rows & survey.facts.labelled, _SAMPLE), model.predictor.target
    read = {table.match(name) for name in model.encoder.inputs}
    roles = ColumnRoles(target.name, ignore=tuple(name for name in table.names if name not in read))
    facts = replace(survey.facts, times=None, design=replace(survey.facts.design, role="declared"))
    problem = prepare(table, facts, roles, target, loss, 0)
    return replace(problem, units=survey.facts.units(problem.data.table.places))


@dataclass(frozen=True, eq=False)
class NewRows:
    """Tells the rows of a table that a model learned from. With no `fitted` rows, none is one.

    `unit` is the column of the fit's groups. `trusting` is the user's word that all rows are new,
    which settles any doubt. The table is a `log`, or its actions may have `no_effect`.
    The rows that a `champion` learned from don't count either.
    """

    decider: Decider
    design: SamplingDesign
    unit: str | None
    fitted: FittedRows | None
    trusting: bool
    log: Log | None = None
    no_effect: bool = False
    champion: Champion | None = None

    def survey(self, stream: Stream, base_rate: BaseRate | None) -> tuple[RealRows, Readings]:
        survey, model = Survey.of(stream, self.design, self._read, _SAMPLE), self.decider.main
        if not survey.facts.labelled.any():
            raise InputError(f"the target {listing([model.predictor.target.name])} is empty")
        inputs = tuple(c for c in self._columns(model, stream.first) if stream.first.match(c.name))
        base_rate = None if base_rate and base_rate.estimated else base_rate
        real = real_rows(survey, model.predictor.target, inputs, base_rate)
        for note in real.notes:
            log.info("%s", note)
        facts, sample = real.survey.facts, real.survey.rows(real.survey.facts.labelled)
        if self.fitted is None:
            return real, Readings([np.zeros(len(facts), bool)], False)
        found = self.fitted.match(survey.read, facts.present, sample, sample.places, self.trusting)
        return real, found

    def _read(self, table: Table) -> dict[Any, Array]:
        labelled = self.decider.main.predictor.target.outcomes(table)[1]
        keys = {} if self.fitted is None else self.fitted.read(table, labelled)
        keys |= {} if self.champion is None else self.champion.read(table, labelled)
        return keys | {"labelled": labelled, "known": self.decider.knows(table)}

    def _columns(self, model: Model, table: Table) -> tuple[Column, ...]:
        """Those that tell rows apart: the inputs, and beside scores, all that the fit had."""
        if self.fitted is None or not score_columns(model.encoder):
            return model.encoder.columns
        return self.fitted.for_table(table).indexes[0].key.columns[:-1]

    def searched(self, design: SamplingDesign, table: Table) -> SamplingDesign:
        """The design with any further ways in which these labelled rows hang together."""
        model = self.decider.models[-1]
        target, encoder, columns = (
            model.predictor.target,
            model.encoder,
            self._columns(model, table),
        )
        identity = (*columns, target.column)
        outcomes = target.columns(target.outcomes(table)[0])
        # The model knows these columns' values, and the certificate is for more of the same.
        known = [column.name for column in encoder.columns if column.kind == "category"]
        if scores := score_columns(encoder):
            known, encoder = list(scores), Encoder.fit(table, Schema(columns))
        found = find_dependence(design, Inputs.of(table, encoder), outcomes, identity, None, known)
        found = found if design.groups else replace(found, role="declared")
        for note in findings(design, found):
            log.info("%s", note)
        return found

    def certify(
        self, stream: Stream, spec: CertificateSpec, loss: Loss | None, original_rows: int
    ) -> Certificate:
        """The certificate. `loss` is any that the user gave, which may cover further classes."""
        survey, each = self.certifiers(stream, spec, loss, original_rows)
        certificates = [c.certificate(stream.gather(c, "certifying"), survey.sample) for c in each]
        return self.on_their_word(reduce(Certificate.covering, certificates))

    def on_their_word(self, certificate: Certificate) -> Certificate:
        if not self.trusting:
            return certificate
        who = "the model never" if self.champion is None else "neither policy"
        word = f"On your word (--all-new), {who} learned from the rows that were counted."
        return with_remark(replace(certificate, all_new=True), word)

    def certifiers(
        self, stream: Stream, spec: CertificateSpec, loss: Loss | None, original_rows: int
    ) -> tuple[Survey, list[Certifier]]:
        """One for each reading of which rows are new, the likeliest first."""
        real, readings = self.survey(stream, spec.base_rate)
        survey, facts, used = real.survey, real.survey.facts, readings.each[0]
        if facts.marked[facts.labelled].all():
            raise InputError(
                "all of these rows were picked by `suggest`, and are no random sample; certify on "
                "rows labelled at random"
            )
        if not (original := readings.has_original and facts.present.sum() == original_rows):
            for table in survey.to_search(~used & ~facts.marked, _SAMPLE):
                survey = survey.under(self.searched(survey.facts.design, table))
        rows, known = survey.rows(survey.facts.labelled), survey.facts.design
        if (
            self.log
            and known.groups
            and self.log.follows_groups(rows, survey.facts.units(rows.places).groups)
        ):
            survey = survey.under(replace(known, role="declared"))
        seen = spec.target.outcomes(survey.rows(facts.labelled))[0]
        settled = spec.target.settle(loss or spec.loss, seen)
        spec = replace(
            spec, loss=settled, base_rate=real.base_rate, caveats=spec.caveats + real.caveats
        )
        theirs = [np.zeros(len(facts), bool)]
        if self.champion is not None:
            spec = replace(spec, champion=self.champion.costed_by(spec.loss, spec.target))
            spec = replace(spec, caveats=(*spec.caveats, *self.champion.remarks(rows)))
            theirs = self.champion.used(survey, self.trusting).each
        if spec.base_rate and self.log:
            raise InputError(NO_BASE_RATE)
        if spec.base_rate is None and not self.log and not (original and spec.fitted_loss):
            check_sampling(survey, spec.target, spec.loss)
        if spec.by is not None:
            check_segments(survey.sample, spec.by)
        kept = self.decider.prices.limits if self.decider.prices else ()
        given = tuple(limit for limit in spec.limits if limit not in kept)
        check_limits(given, self.decider.space(spec.loss), survey.sample, bool(self.log))
        if self.log or (spec.baseline and spec.loss.is_table and not self.no_effect):
            problem = problem_of(survey, ~facts.marked, self.decider.models[-1], spec.loss)
            if self.log is None:
                check_not_a_log(problem, spec.baseline, only_baseline=True)
            else:
                spec = replace(spec, logging=LoggingPolicy.learned(problem, self.log)[0])
        certifiers = []
        for reading, barred in product(readings.each, theirs):
            cases, remarks = self._cases(survey, spec, reading, barred, readings.has_original)
            if cases:
                check_covered(given, cases)
                own = replace(spec, caveats=(*spec.caveats, *remarks))
                certifiers.append(Certifier(own, survey.facts, cases, bool(original)))
        if not certifiers and self.champion is not None:
            raise InputError(
                "one policy or the other learned from all of these rows"
                f"{', or from their groups' * bool(survey.facts.design.groups)}; compare them on "
                "rows that are new to both"
            )
        if not certifiers:
            later = ", as it does where they drift" if self.design.time else ""
            later = later or ", or set its limits by them" * (self.decider.prices is not None)
            raise InputError(
                f"the model learned from all of these rows{later}; certify it on new ones"
            )
        if left_out := int(np.sum(used & facts.labelled & ~facts.marked)):
            log.info("left out %s that the model learned from", counted(left_out, "row"))
        if left_out := int(np.sum(theirs[0] & ~used & facts.labelled & ~facts.marked)):
            log.info("left out %s that only the old policy learned from", counted(left_out, "row"))
        return survey, certifiers

    def _cases(
        self, survey: Survey, spec: CertificateSpec, used: Mask, barred: Mask, has_original: bool
    ) -> tuple[list[Case], list[str]]:
        """The cases that fit the rows, and remarks on any rows that are left out of them.

        The model learned from the `used` rows, and any champion from the `barred` ones.
        """
        facts, design, fitted = survey.facts, self.design, self.fitted
        rows = facts.present & ~used & ~barred & ~facts.marked
        met = np.zeros(len(facts), bool) if self.champion is None else self.champion.met(survey)
        same = design.unit == self.unit and design.groups
        if not same or facts.unit_keys is None or (facts.design.time and not self.decider.pooled):
            rows = rows if facts.design.time else rows & ~met
            case = spec.case("all", rows, facts, self.decider)
            if facts.design.grouped and not (
                same or design.copies
            ):  # the fit set no limit on their size
                case = replace(case, heaviest=facts.heaviest(rows & facts.labelled))
            return [case] * bool(facts.labelled[rows].any()), []

        known = used & facts.labelled | (survey.read["known"] & (self.decider.pooled is not None))
        remarks = []
        if fitted is not None and fitted.groups is not None:
            known |= np.isin(facts.unit_keys, fitted.groups)
        elif self.decider.pooled is None:
            remarks.append(
                f"The fitted values of {design.group_names} are not at hand. If the model learned "
                "from other rows of these groups, the bound is for groups that it knows."
            )
        known = facts.with_their_groups(known)
        new = rows & ~known
        if self.decider.pooled is not None:  # a value too rare to be learned is decided as new
            known = survey.read["known"]
            new = new if has_original else rows & ~known
        if fitted is not None and has_original:  # these stood for new groups in the fit as well
            new |= np.isin(facts.unit_keys, fitted.held_groups) & facts.present & ~facts.marked
        if strays := int(np.sum(new & met & ~barred & facts.labelled)):
            remarks.append(
                f"No row stands for a new {design.group_names} if the old policy knows that one, "
                f"which rules out {counted(strays, 'row')}."
            )
        both = ("known", rows & known), ("new", new & ~barred & ~met)
        cases = [spec.case(among, own, facts, self.decider) for among, own in both]
        cases = [case for case in cases if facts.labelled[case.rows].any()]
        kept = [case for case in cases if not too_few(case.facts, case.rows, spec.confidence)]
        if self.champion is not None:  # a verdict must not rest on leaving many rows out
            sizes = [facts.labelled[case.rows].sum() for case in cases]
            few = (1 - spec.confidence) * sum(sizes)
            kept = [c for c, size in zip(cases, sizes, strict=True) if c in kept or size > few]
        kept = (kept or cases)[-1:] if design.role == "declared" else kept or cases
        remarks += [
            f"It leaves out {counted(facts.labelled[case.rows].sum(), 'row')} of a {case.among} "
            f"{design.group_names}, and says nothing of such rows."
            for case in cases
            if case not in kept
        ]
        return kept, remarks
