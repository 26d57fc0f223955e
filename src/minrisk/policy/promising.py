"""Setting a decider's prices so that it keeps some promises, in a fit or on new rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from minrisk.arrays import Mask
from minrisk.certify.case import Case
from minrisk.certify.evidence import Evidence, PlanningRows
from minrisk.certify.issuing import CertificateSpec, Certifier
from minrisk.certify.price_path import PathPlanner
from minrisk.certify.promises import check_covered, ranges
from minrisk.certify.promising import PromiseTests, Tradeoff
from minrisk.certify.scores import LoggedRows
from minrisk.errors import InputError
from minrisk.insights import DecidedRows
from minrisk.rules.deciding import Decider
from minrisk.rules.limits import taken
from minrisk.rules.prospects import Options, Prices, Prospects
from minrisk.splits.survey import Survey
from minrisk.tables import Table
from minrisk.tables.sampling import RowSample, needed_share, uniform
from minrisk.tables.streaming import OnePart
from minrisk.training.data import LabelledData
from minrisk.training.model import Model
from minrisk.training.train import Training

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
    certifier: Certifier, decider: Decider, trainings: list[tuple[Training, Mask]], survey: Survey
) -> Promised:
    """Each model's path comes from the rows that it was fitted to, as decided out of fold."""

    def planning(case: Case) -> list[Evidence]:
        training, fitted = next(t for t in trainings if t[0].model is case.decider.main)
        found, facts = _out_of_fold(training, case), case.facts
        spare = replace(case, rows=fitted & ~facts.labelled)
        # Limits that read no outcome count the rows with none too, which may differ from the rest.
        count = round(spare.counted.sum() * len(found.data) / np.sum(fitted & facts.labelled))
        if case.base_rate or not count:
            return [found]
        return [found, _evidence(spare, certifier.spec, survey, min(count, 10 * len(found.data)))]

    return _promised(certifier, decider, planning, survey)


def _out_of_fold(training: Training, case: Case) -> Evidence:
    limits, problem, effects = case.limits, training.problem, training.model.effects
    assert limits is not None
    most = 20_000 if limits.space.actions else _MOST_TO_PLAN
    rows, parts, start = DecidedRows.out_of_fold(problem, training.shipped, most), [], 0
    for dist in rows.dists:
        own, start = slice(start, start + len(dist)), start + len(dist)
        columns, inputs = taken(rows.data.cost_columns, own), rows.inputs.take(own)
        parts.append(Prospects.of(dist, problem.loss, columns, limits, inputs, effects).options())
    log = None if effects is None else LoggedRows.read(rows.data.table, effects.logging)
    return Evidence(Options.joined(parts), limits, rows.data, rows.units, log)


def on_new_rows(certifier: Certifier, decider: Decider, survey: Survey) -> Promised:
    """A saved model has no fitting rows, so some of these lay out the path and test nothing."""
    aside, spec = np.zeros(len(survey.facts), bool), certifier.spec
    for case in certifier.cases:
        share = min(_TO_PLAN, _MOST_TO_PLAN / case.count)
        aside[case.rows] = uniform(case.facts.units(case.rows).groups, 0, 7) < share
    rest = [replace(case, rows=case.rows & ~aside) for case in certifier.cases]
    spare = {case.among: replace(case, rows=case.rows & aside) for case in certifier.cases}
    if min(case.count for case in (*spare.values(), *rest)) < 3:
        raise InputError("there are too few new rows with a target to set limits on")

    def planning(case: Case) -> list[Evidence]:
        own = spare[case.among]
        if not (rate := spec.base_rate):
            return [_evidence(own, spec, survey)]
        found = _evidence(replace(own, rows=own.rows & own.facts.labelled), spec, survey)
        stratum, w = rate.stratum(found.data.outcomes), found.units.weights
        w = w * rate.strata[stratum] / np.bincount(stratum, w)[stratum]
        return [replace(found, units=replace(found.units, weights=w))]

    return _promised(replace(certifier, cases=rest), decider, planning, survey)


def _promised(
    certifier: Certifier,
    decider: Decider,
    planning: Callable[[Case], list[Evidence]],
    survey: Survey,
) -> Promised:
    """Each model gets prices of its own, from the cases that it decides."""
    spec, tested = certifier.spec, {}
    check_covered(spec.limits, certifier.cases)
    by_model = {id(model): model for model in decider.models}
    groups = [[c for c in certifier.cases if id(c.decider.main) == key] for key in by_model]
    confidence = 1 - (1 - spec.confidence) / sum(map(bool, groups))
    for cases in filter(None, groups):
        held, last = [_evidence(case, spec, survey) for case in cases], cases[-1]
        rows = PlanningRows.of(evidence := planning(last))
        ratio = min(len(each.data) for each in held) / len(rows.labelled)
        planner = PathPlanner(rows, ranges(last), ratio, 0.0 if last.base_rate else last.heaviest)
        tests = PromiseTests(planner, cases, held, confidence)
        tested[id(last.decider.main)] = tests, *tests.chosen(), evidence[0]
    # A model with too few rows of its own has no claim made about it.
    each = [tested.get(key, next(iter(tested.values()))) for key in by_model]
    models = [
        _widened(m, own[1], spec, own[3]) for m, own in zip(decider.models, each, strict=True)
    ]
    pooled = (models[1], each[1][1]) if models[1:] else (None, None)
    decider = Decider(models[0], pooled[0], decider.unit, each[0][1], pooled[1])
    spec = replace(spec, fitted_loss=True)
    cases = [
        replace(
            spec.case(case.among, case.rows, survey.facts, decider),
            heaviest=case.heaviest,
            errors=tested[id(case.decider.main)][2],
        )
        for case in certifier.cases
    ]
    return Promised(
        decider, replace(certifier, spec=spec, cases=cases), each[0][0].tradeoffs(each[0][1])
    )


def _widened(model: Model, prices: Prices, spec: CertificateSpec, planning: Evidence) -> Model:
    """The model with a range for its costs that allows for these prices."""
    seen, rule, limits = spec.seen(model), model.rule, planning.limits
    if rule is not None and not spec.fitted_loss:
        rule = None if spec.loss.columns or spec.loss.is_table else rule.under(spec.loss)
    if model.effects or not (any(prices.prices) or limits.bans):
        return replace(model, loss_range=seen, rule=rule)
    if spec.target.has_classes:  # any action may now be taken on any row
        heavy = (tail := model.range_of(spec.loss).tail) and replace(tail, largest=seen.widest)
        return replace(model, loss_range=replace(seen, most=seen.widest, tail=heavy, excess={}))
    costs = planning.decisions(planning.options.choose(prices.weights)[0], spec.loss).labelled.costs
    most = max(seen.most, float(costs.max()))
    tail = seen.tail and seen.tail.raised_to(1, most / (seen.most or 1))
    seen = replace(seen, most=most, widest=max(most, seen.widest), tail=tail, excess={})
    return replace(model, loss_range=seen, rule=rule)


def _evidence(case: Case, spec: CertificateSpec, survey: Survey, most: int = 0) -> Evidence:
    """The case's rows in memory: all, or at `most` so many at random; by default, plenty."""
    assert case.limits is not None
    rows, most = case.counted, most or _MOST_OPTIONS // (len(case.limits.space.actions) or _NUMBERS)
    if isinstance(survey.stream, OnePart) and rows.sum() <= most:
        table = survey.stream.first.take(rows)
    else:
        sample = partial(_sample, rows, most, needed_share(most, int(rows.sum())))
        table = survey.stream.gather(sample, "sampling").table
    data = LabelledData.read(table, spec.target, spec.loss, None)
    options = case.decider.options(data, spec.loss, case.limits)
    log = None if case.logging is None else LoggedRows.read(table, case.logging)
    return Evidence(options, case.limits, data, case.facts.units(table.places), log)


def _sample(rows: Mask, size: int, share: float, table: Table) -> RowSample:
    return RowSample.of(table, rows[table.places], size, share, 1)
