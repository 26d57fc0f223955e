"""Setting a decider's prices so that it keeps some promises, in a fit or on new rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from minrisk.arrays import Mask
from minrisk.certify.case import Case
from minrisk.certify.issuing import CertificateSpec, Certifier
from minrisk.certify.price_path import Evidence, PathPlanner
from minrisk.certify.promises import ranges
from minrisk.certify.promising import PromiseTests, Tradeoff
from minrisk.errors import InputError
from minrisk.insights import DecidedRows
from minrisk.passes import one_thread
from minrisk.rules.deciding import Decider
from minrisk.rules.limits import taken
from minrisk.rules.prospects import Options, Prices, Prospects
from minrisk.splits.survey import Survey
from minrisk.tables import Table
from minrisk.tables.sampling import RowSample, needed_share, uniform
from minrisk.tables.streaming import OnePart
from minrisk.training.data import LabelledData
from minrisk.training.model import Model, Training

_MOST_OPTIONS = 1_500_000  # rows by decisions, in the tests
_NUMBERS = 50  # decisions, where they are numbers
_TO_PLAN = 0.2  # of new rows
_MOST_TO_PLAN = 3000


@dataclass(frozen=True, eq=False)
class Promised:
    """A decider with its prices, and the `certifier` of what it will cost."""

    decider: Decider
    certifier: Certifier
    tradeoffs: tuple[Tradeoff, ...]


def in_a_fit(
    certifier: Certifier, decider: Decider, training: Training, survey: Survey
) -> Promised:
    """The path comes from the fitting rows, each as decided by models that had not seen it."""
    limits, problem = certifier.cases[0].limits, training.problem
    assert limits is not None
    most = _MOST_TO_PLAN if not limits.space.actions else 20_000
    rows, parts, start = DecidedRows.out_of_fold(problem, training.shipped, most), [], 0
    for dist in rows.dists:
        own, start = slice(start, start + len(dist)), start + len(dist)
        columns, table = taken(rows.data.cost_columns, own), rows.data.table.take(own)
        parts.append(Prospects.of(dist, problem.loss, columns, limits, table).options())
    planning = Evidence(Options.joined(parts), limits, rows.data, rows.units)
    return _promised(certifier, decider, planning, survey)


def on_new_rows(certifier: Certifier, decider: Decider, survey: Survey) -> Promised:
    """A saved model has no fitting rows, so some of these lay out the path and test nothing."""
    aside, cases = np.zeros(len(survey.facts), bool), certifier.cases
    for case in cases:
        share = min(_TO_PLAN, _MOST_TO_PLAN / case.count)
        aside[case.rows] = uniform(case.facts.units(case.rows).groups, 0, 7) < share
    rest = [replace(case, rows=case.rows & ~aside) for case in cases]
    last = replace(cases[-1], rows=cases[-1].rows & aside & survey.facts.labelled)
    if min(case.count for case in (last, *rest)) < 5:
        raise InputError("there are too few new rows with a target to set limits on")
    planning = _evidence(last, certifier.spec, survey)
    if rate := certifier.spec.base_rate:
        stratum, w = rate.stratum(planning.data.outcomes), planning.units.weights
        w = w * rate.strata[stratum] / np.bincount(stratum, w)[stratum]
        planning = replace(planning, units=replace(planning.units, weights=w))
    return _promised(replace(certifier, cases=rest), decider, planning, survey)


def _promised(
    certifier: Certifier, decider: Decider, planning: Evidence, survey: Survey
) -> Promised:
    spec, cases = certifier.spec, certifier.cases
    held = [_evidence(case, spec, survey) for case in cases]
    ratio = min(int(each.data.labelled.sum()) for each in held) / len(planning.data)
    planner = PathPlanner(planning, ranges(cases[-1]), ratio)
    tests = PromiseTests(planner, cases, held, spec.confidence)
    prices, errors = tests.chosen()
    decider = priced(decider, prices, spec, planning)
    spec = replace(spec, errors=errors, fitted_loss=True)
    cases = [
        replace(spec.case(case.among, case.rows, survey.facts, decider), heaviest=case.heaviest)
        for case in cases
    ]
    return Promised(decider, replace(certifier, spec=spec, cases=cases), tests.tradeoffs(prices))


def priced(decider: Decider, prices: Prices, spec: CertificateSpec, planning: Evidence) -> Decider:
    """The decider with these prices, and with a range for its costs that allows for them."""

    def widened(model: Model) -> Model:
        seen, rule = spec.seen(model), model.rule
        if rule is not None and not spec.fitted_loss:
            rule = None if spec.loss.columns else rule.under(spec.loss)
        if not any(prices.prices):
            return replace(model, loss_range=seen, rule=rule)
        if spec.target.has_classes:  # any action may now be taken on any row
            heavy = (tail := model.range_of(spec.loss).tail) and replace(tail, largest=seen.widest)
            return replace(model, loss_range=replace(seen, most=seen.widest, tail=heavy, excess={}))
        actions = planning.limits.space.decoded(planning.options.choose(prices.weights)[0])
        most = max(seen.most, float(planning.data.cost(spec.loss, actions).max()))
        tail = seen.tail and seen.tail.raised_to(1, most / (seen.most or 1))
        seen = replace(seen, most=most, widest=max(most, seen.widest), tail=tail, excess={})
        return replace(model, loss_range=seen, rule=rule)

    pooled = decider.pooled and widened(decider.pooled)
    return replace(decider, main=widened(decider.main), pooled=pooled, prices=prices)


def _evidence(case: Case, spec: CertificateSpec, survey: Survey) -> Evidence:
    """The case's rows in memory: all of them, or as many at random as make a test precise."""
    assert case.limits is not None
    most = _MOST_OPTIONS // (len(case.limits.space.actions) or _NUMBERS)
    sample = partial(_sample, case.rows, most, needed_share(most, int(case.rows.sum())))
    if isinstance(survey.stream, OnePart) and case.rows.sum() <= most:
        table = survey.stream.first.take(case.rows)
    else:
        table = survey.stream.gather(sample, "sampling").table
    data = LabelledData.read(table, spec.target, spec.loss, None)
    with one_thread():
        options = case.decider.options(data, spec.loss, case.limits)
    return Evidence(options, case.limits, data, case.facts.units(table.places))


def _sample(rows: Mask, size: int, share: float, table: Table) -> RowSample:
    return RowSample.of(table, rows[table.places], size, share, 1)
