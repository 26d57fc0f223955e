"""Cross-validating the candidates, side by side."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution
from minrisk.errors import InputError, listing
from minrisk.models.nonlinear.validated import Validated
from minrisk.passes import (
    Progress,
    cores,
    deadline,
    each,
    one_thread,
    release_memory,
    step,
    thread_pool,
)
from minrisk.selection import Fold
from minrisk.training.blend import Blend, moments_of
from minrisk.training.candidates import NO_MODEL, PROBABILISTIC, RULE, Candidate
from minrisk.training.members import Member
from minrisk.training.predictor import Rule
from minrisk.training.problem import Problem
from minrisk.training.sklearn_adapter import SklearnAdapter

_LINES = "logistic", "bayesian-linear", "monotone-linear"


@dataclass(frozen=True, eq=False)
class CVResult:
    """One candidate's out-of-fold results, over `problem.scored`, and its fit to all rows."""

    name: str
    approach: str
    fit: Callable[[], Any]
    actions: Array
    losses: Floats
    dists: list[Distribution] | None = None  # one a fold
    log_scores: Floats | None = None  # None where they can't be compared with the others'
    moments: tuple[Floats, Floats] | None = None  # on its own scale, for a blend
    log: bool = False
    holds_rows: bool = False
    at_width: Callable[[float], tuple[Blend, list[Distribution]]] | None = None  # of a blend
    rows: int | None = None  # that it learned from, if they are more than the problem's


def log_scores(problem: Problem, dists: list[Distribution]) -> Floats:
    pairs = zip(dists, problem.folds, strict=True)
    return np.concatenate([dist.logpdf(problem.data.outcomes[test]) for dist, (_, test) in pairs])


def scored(problem: Problem, dists: list[Distribution]) -> dict[str, Any]:
    """The fields of a `CVResult` that follow from each fold's predictive."""
    parts = [problem.data.take(test) for _, test in problem.folds]
    pairs = list(zip(dists, parts, strict=True))
    actions = np.concatenate([problem.loss.best(dist, part.cost_columns) for dist, part in pairs])
    comparable = problem.target.task != "regression" or not dists[0].discrete
    return {
        "actions": actions,
        "losses": problem.data.take(problem.scored).cost(problem.loss, actions),
        "dists": dists,
        "log_scores": log_scores(problem, dists) if comparable else None,
    }


def _fit_folds(
    problem: Problem, candidate: Candidate
) -> tuple[list[Distribution], Callable[[], Member]]:
    """Each fold's predictive, on the model's own scale, and a way to the fit to all rows."""
    if candidate.by_fold is not None:
        pairs = zip(candidate.by_fold, problem.folds, strict=True)
        own = [fit.predict(problem.inputs.take(test)) for fit, (_, test) in pairs]
        return own, lambda: candidate.member
    member = candidate.member.prepared(problem.inputs)
    X, y, w = member.matrix(problem.inputs), member.scale(problem.y), problem.fitting_weights
    estimator = member.estimator
    if hasattr(estimator, "fit_folds"):
        rows: tuple[Any, ...] = X, y, problem.fits, w
        if isinstance(estimator, Validated):
            estimator, rows = clone(estimator), (*rows, candidate.every, not problem.one_fit)
        work = partial(_validated, estimator, deadline.left())
        ((estimator, own),) = (
            each(work, [rows], candidate.client) if candidate.client else [work(rows)]
        )
        return problem.by_fold(own), lambda: replace(member, estimator=estimator)

    def learned(X: Any, rows: Any) -> Any:
        if not candidate.semi_supervised or problem.unlabelled is None:
            return clone(estimator).fit(X[rows], y[rows], w[rows])
        pool = member.matrix(problem.unlabelled)
        return clone(estimator).fit_semi_supervised(X[rows], y[rows], pool, w[rows])

    @cache
    def fit() -> Member:
        return replace(member, estimator=learned(member.matrix(problem.inputs), slice(None)))

    return problem.by_fold([learned(X, a).predict_dist(X[b]) for a, b in _in_time(problem)]), fit


def _validated(estimator: Any, seconds: float, rows: tuple[Any, ...]) -> tuple[Any, Any]:
    """The fitted estimator and its folds' predictives. It may run on a cluster's worker."""
    with one_thread(), deadline.within(seconds):
        found = estimator.fit_folds(*rows)
    if len(rows[0]) > 20_000:
        release_memory()
    return estimator, found


def _in_time(problem: Problem) -> Iterator[Fold]:
    for fold in problem.fits:
        deadline.check()
        yield fold


def _try_model(problem: Problem, candidate: Candidate) -> CVResult:
    member, (own, fit) = candidate.member, _fit_folds(problem, candidate)
    moments = None
    if problem.blends and not candidate.holds_rows:
        means, spreads = zip(*map(moments_of, own), strict=True)
        moments = np.concatenate(means), np.concatenate(spreads)
    dists = [problem.target.adapt(member.unscale(dist)) for dist in own]
    return CVResult(
        candidate.name,
        candidate.approach,
        fit,
        **scored(problem, dists),
        moments=moments,
        log=member.log,
        holds_rows=candidate.holds_rows,
        rows=candidate.every.count if candidate.every else None,
    )


def _try_rule(problem: Problem, candidate: Candidate) -> CVResult:
    X, w = problem.inputs.view("dense"), problem.weights
    wanted = problem.action_costs() if problem.target.has_classes else problem.y

    def fitted(rows: Any) -> Rule:
        estimator = clone(candidate.member.estimator)
        learn = estimator.fit_costs if problem.target.has_classes else estimator.fit
        # The policy keeps the loss, and a model file can't hold one that is a function.
        return Rule(problem.target, learn(X[rows], wanted[rows], w[rows]).set_params(loss=None))

    actions = np.concatenate(
        [
            fitted(train).act(problem.inputs.take(test), problem.loss, {})
            for train, test in _in_time(problem)
        ]
    )
    losses = problem.data.take(problem.scored).cost(problem.loss, actions)
    usual = float(np.average(losses, weights=w[problem.scored]))
    return CVResult(
        candidate.name,
        RULE,
        lambda: replace(fitted(slice(None)), usual_loss=usual),
        actions,
        losses,
    )


def _try_blend(problem: Problem, name: str, members: list[CVResult]) -> CVResult:
    rows = problem.scored
    blend, folds = Blend.of(
        {result.name: result.moments for result in members if result.moments},
        problem.inputs.take(rows),
        problem.y[rows],
        problem.weights[rows],
        problem.second_folds,
        problem.blends[name],
        problem.seed,
        problem.monotone_features,
    )

    def at_width(width: float) -> tuple[Blend, list[Distribution]]:
        made = replace(blend, width=width)
        return made, [problem.target.adapt(made.around(*fold)) for fold in folds]

    results = scored(problem, at_width(1)[1])
    return CVResult(name, PROBABILISTIC, lambda: blend, **results, at_width=at_width)


def cross_validate(
    problem: Problem, candidates: list[Candidate], model: str | None, progress: Progress | None
) -> tuple[list[CVResult], list[str]]:
    """Every candidate's results, then the blends', and a note on each that could not be fitted."""
    problem.inputs.view("dense")  # made once, before the threads share it
    logged = any(candidate.member.log for candidate in candidates)
    blends = [name for name, kind in problem.blends.items() if kind != "log" or logged]
    blends = [name for name in blends if problem.blends[name] != "free-form"]  # `ship` tries it
    notes: list[str] = []
    done: list[str] = []
    late: list[str] = []
    # One model that can be shipped is fitted however late it is, and so are those already begun.
    models = [c for c in candidates if c.approach not in (RULE, NO_MODEL)]
    plainest = [*(c for c in models if c.name in _LINES), *models][:1]
    begun = (c for c in candidates if c.by_fold or c.every)
    sure = {"constant", *blends, *(c.name for c in (*plainest, *begun))}
    unhurried = {"constant", *(c.name for c in plainest if not c.stops_early)}

    def attempt(name: str, needed: bool, work: Callable[[], CVResult]) -> CVResult | None:
        try:
            seconds = np.inf if name in unhurried else deadline.left()
            # OpenMP's limit is kept thread by thread.
            with step(name), one_thread(), deadline.within(seconds):
                if not (needed or name in sure):
                    deadline.check()
                return work()
        except deadline.OutOfTime:
            if needed:
                raise InputError(f"{listing([name])} can't be fitted in the time limit") from None
            late.append(name)
            return None
        except (InputError, np.linalg.LinAlgError) as error:
            if needed:
                raise InputError(f"{listing([name])} can't be fitted: {error}") from error
            notes.append(f"{name} is left out: {error}")
            return None
        finally:
            done.append(name)
            if progress and not deadline.abandoned():
                progress(name, len(done), len(candidates) + len(blends) + 1)

    def job(c: Candidate) -> Callable[[], CVResult | None]:
        needed = c.name in (model, "constant") or isinstance(c.member.estimator, SklearnAdapter)
        work = _try_rule if c.approach == RULE else _try_model
        return partial(attempt, c.name, needed, partial(work, problem, c))

    with deadline.within(deadline.left() * (0.8 if blends else 1)):
        found = {t.name: t for turn in _turns(candidates) for t in _in_parallel(map(job, turn))}
    results = [found[c.name] for c in candidates if c.name in found]
    if late:
        notes.append(f"the time limit left no time for {', '.join(sorted(late))}")
    jobs = []
    for name in blends:
        members = [t for t in results if t.moments and t.log == (problem.blends[name] == "log")]
        if members:
            jobs.append(
                partial(attempt, name, name == model, partial(_try_blend, problem, name, members))
            )
    return results + _in_parallel(jobs), sorted(notes)


def _turns(candidates: list[Candidate]) -> list[list[Candidate]]:
    """The candidates in the order of starting. Those of one turn run side by side.

    The slow ones are listed last and start first, but under a time limit only one does. A fit to
    all of a large table's rows takes every core, and so a turn of its own.
    """
    alone = [c for c in candidates if c.every and not c.client]
    others = [c for c in candidates if c not in alone]
    if deadline.left() == np.inf:
        return [others[::-1], *([c] for c in alone)]
    first = [c for c in others if c.boosted][:1]
    return [*([c] for c in alone), first + [c for c in others if c not in first]]


def _in_parallel(jobs: Iterable[Callable[[], CVResult | None]]) -> list[CVResult]:
    with thread_pool(cores()) as pool:
        futures = [pool.submit(deadline.carried(job)) for job in jobs]
        return [result for future in futures if (result := future.result())]
