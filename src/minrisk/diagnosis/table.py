"""`diagnose`: is a table's loss bias or variance, and would more rows help?"""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.diagnosis.curves import Point, Round, halves, row_losses, smaller, whole
from minrisk.diagnosis.favourite import favourite
from minrisk.diagnosis.gain import Gain, doubling_gain
from minrisk.diagnosis.ladder import ladder
from minrisk.diagnosis.noise import estimate_noise
from minrisk.diagnosis.refitting import Estimate, Refit, refit, side_by_side
from minrisk.diagnosis.variance import Resampling
from minrisk.diagnosis.verdict import Diagnosis
from minrisk.errors import InputError, listing
from minrisk.losses import LossLike, as_loss
from minrisk.passes import one_thread
from minrisk.policy.planning import Holdout, Planner
from minrisk.splits.search import declared_design, findings
from minrisk.tables import open_table, read_table
from minrisk.tables.streaming import stream
from minrisk.training.candidates import Candidate
from minrisk.training.cross_validation import Progress
from minrisk.training.preparing import ColumnRoles, names
from minrisk.training.problem import Problem
from minrisk.training.screening import leaky_columns
from minrisk.training.text_features import with_text_features
from minrisk.words import counted

log = logging.getLogger("minrisk")

_FEWEST_ROWS, _FEWEST_GROUPS = 20, 8
_CLEARLY = 2.5  # standard errors; more than usual, as the best of several models is looked at


def diagnose(
    data: Any,
    target: str,
    loss: LossLike | None = None,
    *,
    model: str | None = None,
    effort: str = "normal",
    seed: int = 0,
    task: str | None = None,
    ignore: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    text: str | Iterable[str] = (),
    weight: str | None = None,
    group: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    independent: bool = False,
    progress: Progress | None = None,
) -> Diagnosis:
    """Find where a model's loss on a table comes from, and what twice the rows would save.

    `model` is a candidate's name; by default, the single model that does best in
    cross-validation. The other arguments are those of `minrisk.fit`. No rows are held back.

    It needs 20 rows. The folds are not those that chose the model.
    """
    table = read_table(data)
    given = declared_design(table, group, groups, time, weight, independent)
    roles = ColumnRoles(
        str(target), task, None, names(ignore), names(categorical), text=names(text)
    )
    costs, all_rows = None if loss is None else as_loss(loss), Holdout(0, 0.95, seed)
    report = progress or (lambda step, done, total: None)
    with one_thread():
        plan = Planner.of(
            stream(open_table(table), np.inf), given, roles, costs, all_rows, len(table)
        ).plan()
        if (design := plan.searched(roles.usable(table, given))) != given:
            plan = plan.planner.under(design).plan()
        plan = replace(plan, problem=with_text_features(plan.problem, design.learned_unit)[0])
        problem = _refolded(plan.problem)
        # Choosing takes about a third of the time.
        chosen, failures = favourite(
            plan.problem, model, effort, lambda step, done, total: report(step, done, 3 * total)
        )
        found = _measure(
            problem,
            chosen,
            bool(design.copies),
            lambda step, done, total: report(step, total + 2 * done, 3 * total),
        )
    outcomes = problem.target.columns(problem.data.outcomes)
    leaks = [
        f"the column {listing([name])} gives the target away; leave it out with --ignore"
        for name in leaky_columns(problem.inputs.encoded, outcomes, problem.target.has_classes)
    ]
    notes = (*plan.problem.notes, *findings(given, design), *failures, *leaks, *found.notes)
    for note in notes:
        log.info("%s", note)
    return replace(found, notes=notes)


def _refolded(problem: Problem) -> Problem:
    """With folds of its own: on those that chose the model, the model was lucky."""
    units = problem.units
    if len(problem) < _FEWEST_ROWS:
        have = counted(len(problem), "row")
        raise InputError(f"only {have} with a target; a diagnosis needs at least {_FEWEST_ROWS}")
    if units.count < _FEWEST_GROUPS:
        if units.times is None:
            have = counted(units.count, "group")
            raise InputError(f"only {have}; a diagnosis needs at least {_FEWEST_GROUPS}")
        units = replace(units, groups=np.arange(len(problem)))  # a few shops, followed in time
    strata = problem.y if problem.target.has_classes else None
    folds = units.folds(5, strata, problem.seed + 1)
    if min(units.take(train).count for train, _ in folds) < 2:
        raise InputError("too few rows or groups come first in time to learn from")
    return replace(problem, units=units, folds=folds)


def _measure(problem: Problem, chosen: Candidate, copied: bool, progress: Progress) -> Diagnosis:
    member, forward = chosen.member, problem.units.times is not None
    sizes = smaller(problem, member) | {1.0: [whole(problem, member)]}
    pair = halves(problem, member) if forward or 0.5 not in sizes else sizes[0.5]
    rungs = {name: [whole(problem, rung)] for name, rung in ladder(problem).items()}

    every = [*reversed(sizes.values()), pair, *rungs.values()]
    draws = list(dict.fromkeys(draw for rounds in every for each in rounds for draw in each))
    fits = {}
    for draw, fit in zip(draws, side_by_side(partial(refit, problem), draws), strict=True):
        fits[draw] = fit
        progress(chosen.name if draw.member is member else "complexity", len(fits), len(draws))

    def fitted(rounds: list[Round]) -> list[list[Refit]]:
        return [[fits[draw] for draw in each] for each in rounds]

    if all(fits[draw].failed for draw in sizes[1.0][0]):
        raise InputError(f"{listing([chosen.name])} can't be fitted to these rows")
    failed = sum(fit.failed for fit in fits.values())
    note = f"a constant stands in for {counted(failed, 'fit')} that failed on too small a sample"

    by_size = [Point.of(problem, chosen.name, fitted(rounds)) for rounds in sizes.values()]
    by_rung = [Point.of(problem, name, fitted(rounds)) for name, rounds in rungs.items()]
    losses = np.array([row_losses(fitted(rounds)) for rounds in sizes.values()])
    rivals = {name: row_losses(fitted(rounds)) for name, rounds in rungs.items()}
    better = [point for point in by_rung if _beats(problem, rivals[point.model], losses[-1])]
    learns, floor = _beats(problem, losses[-1], rivals["constant"]), _floor(problem)
    gain = Gain(why_not="this model shows no pattern yet, so there is no curve to extend")
    if learns:
        rows = np.array([point.rows for point in by_size], float)
        gain = doubling_gain(problem, rows, losses, max(by_size[-1].e_out.mean - floor, 0.0))
    return Diagnosis(
        target=problem.target.name,
        task=problem.target.task,
        loss=str(problem.loss),
        model=chosen.name,
        rows=len(problem),
        forward=forward,
        floor=floor,
        learns=learns,
        better=min(better, key=lambda point: point.e_out.mean, default=None),
        by_size=tuple(by_size),
        by_complexity=tuple(by_rung),
        resampling=Resampling.of(problem, *fitted(pair)),
        noise=None if copied else estimate_noise(problem, losses[-1]),  # a copy is no second draw
        gain=gain,
        notes=(note,) if failed else (),
    )


def _beats(problem: Problem, one: Floats, other: Floats) -> bool:
    """Whether `one` costs clearly less over the rows, and less in nearly every fold."""
    savings = other - one - 1e-9 * np.abs(other)  # rounding is no saving
    units = problem.units.take(problem.scored)
    saving = Estimate.over(units, savings)
    wins = [units.weights[rows] @ savings[rows] > 0 for _, rows in problem.second_folds]
    return bool(saving.mean > _CLEARLY * saving.se and np.mean(wins) > 0.75)


def _floor(problem: Problem) -> float:
    """The mean cost of deciding with the outcome known."""
    if problem.target.has_classes:
        least = problem.action_costs().min(axis=1)
    elif problem.loss.is_table:
        least = np.min([problem.data.cost(problem.loss, a) for a in problem.loss.choices], axis=0)
    else:
        least = problem.data.cost(problem.loss, problem.data.outcomes)
    return float(np.average(least[problem.scored], weights=problem.weights[problem.scored]))
