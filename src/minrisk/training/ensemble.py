"""From the cross-validated candidates to the one predictor that is shipped."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, mix
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array
from minrisk.models.nonlinear.calibration import Calibration
from minrisk.passes import deadline, step
from minrisk.selection import score_weights, stacking_weights
from minrisk.training.blend import Blend
from minrisk.training.candidates import RULE, SEMI_SUPERVISED
from minrisk.training.cross_validation import CVResult, log_scores, scored
from minrisk.training.free_form import FREE_FORM, try_free_form
from minrisk.training.leaderboard import Entry, Leaderboard
from minrisk.training.members import Member
from minrisk.training.pooling import try_pool
from minrisk.training.predictor import Rule, Stack
from minrisk.training.problem import Problem
from minrisk.training.score_features import score_columns

SELECTIONS = ("stack", "k-fold", "holdout", "aic", "bic", "evidence")
CRITERIA = ("aic", "bic", "evidence")
_FOR_A_LINE = 10  # times the prior weight of any other calibration


def check_selection(model: str | None, select: str, average: bool) -> None:
    if select not in SELECTIONS:
        raise no_such("rule of selection", select, SELECTIONS)
    if model is not None and select != "stack":
        raise InputError("give --model or --select, not both")
    if average and select not in CRITERIA:
        raise InputError("--average goes with --select aic, bic or evidence")


@step("combining the models")
def ship(
    problem: Problem, results: list[CVResult], model: str | None, select: str, average: bool
) -> tuple[Stack | Rule, CVResult, Leaderboard]:
    """The predictor, its own out-of-fold results, and the leaderboard."""
    if model == FREE_FORM and (free := try_free_form(problem, results)):
        results = [*results, free]
    by_name = {result.name: result for result in results}
    scores = {} if select == "stack" else _scores(problem, results, select)
    calibration = None
    if scores and not average:
        model = (max if select == "evidence" else min)(scores, key=scores.__getitem__)
    if model is None and scores:
        weights, shipped = _averaged(problem, results, scores, select)
    elif model is None:
        weights, dists, pool, calibration = _stacked(problem, results)
        blends_wanted = problem.blends and not deadline.passed()
        if blends_wanted and (free := try_free_form(problem, results, log_scores(problem, dists))):
            results = [*results, free]
            weights, dists, pool, _ = _stacked(problem, results)
        shipped = _average(problem, "stack", dists)
        by_name |= {result.name: result for result in pool}
    elif model in by_name:
        weights, shipped = {model: 1.0}, by_name[model]
    else:
        raise InputError(f"{listing([model])} needs candidates to blend, and there are none")
    entries = [Entry.of(t, problem, weights.get(t.name, 0.0), scores.get(t.name)) for t in results]
    board = Leaderboard(
        tuple(sorted(entries, key=lambda entry: entry.cv_loss)), Entry.of(shipped, problem, 1.0)
    )
    if shipped.approach == RULE:
        return shipped.fit(), shipped, board
    fits = {name: by_name[name].fit() for name in weights}
    blends = {name: fit for name, fit in fits.items() if isinstance(fit, Blend)}
    members = {name: fit for name, fit in fits.items() if name not in blends}
    for name in (name for blend in blends.values() for name in blend.weights):
        members[name] = members.get(name) or by_name[name].fit()
    return Stack(problem.target, members, blends, weights, calibration), shipped, board


def _stacked(
    problem: Problem, results: list[CVResult]
) -> tuple[dict[str, float], list[Distribution], list[CVResult], Calibration | None]:
    """The weights, each fold's predictive, the parts as they are shipped, and any calibration."""
    pool = [t for t in results if t.log_scores is not None and not t.holds_rows]
    w = problem.weights[problem.scored]
    total = {t.name: w @ t.log_scores for t in pool if t.log_scores is not None}
    twins = {name: total.get(twin, -np.inf) for name, twin in SEMI_SUPERVISED.items()}
    pool = [t for t in pool if t.name not in twins or total[t.name] > twins[t.name]]
    if not pool:
        raise InputError("no candidate can be stacked; name one to ship with --model")
    scores = np.column_stack(
        [result.log_scores for result in pool if result.log_scores is not None]
    )
    if problem.target.odds:  # the table's own mix of classes tells the candidates apart best
        w, odds = problem.fitting_weights[problem.scored], np.array(problem.target.odds)
        classes = label_array(problem.target.classes)[:, None]
        chances = (np.hstack([dist.pdf(classes) for dist in t.dists or ()]) for t in pool)
        scores -= np.log([(1 / odds) @ each for each in chances]).T
    # Classes give noisy scores. A number's scores tell candidates apart, and a blend is among them.
    prior_rows = 40 if problem.target.has_classes else 5
    # A related model that the evidence backs knows more than these rows: it starts level with all.
    backed = [t.name == "transfer" and problem.related and t.fit().estimator.trust_ for t in pool]
    favour = np.where(list(map(bool, backed)), len(pool), 1.0)
    if score_columns(problem.encoder):  # most scores need no more than a line on the right scale
        favour *= [_FOR_A_LINE if t.name == "monotone-linear" else 1 for t in pool]
    weigh = partial(stacking_weights, prior_rows=prior_rows, favour=favour)
    shares = weigh(scores, w)
    pool = _narrowed(problem, pool, scores, shares)
    # The stack's own figure uses, on each fold, weights learned from the other folds.
    by_fold = [weigh(scores[train], w[train]) for train, _ in problem.second_folds]
    parts = [[t.dists[k] for t in pool if t.dists] for k in range(len(by_fold))]
    dists = [mix(own, each) for own, each in zip(parts, by_fold, strict=True)]
    calibration = None
    if problem.target.has_classes and (found := try_pool(problem, parts, shares, by_fold)):
        shares, calibration, dists = found
    weights = {t.name: float(share) for t, share in zip(pool, shares, strict=True) if share}
    return weights, dists, pool, calibration


def _narrowed(
    problem: Problem, pool: list[CVResult], scores: Floats, shares: Floats
) -> list[CVResult]:
    """The pool, with its blends narrowed for as long as that raises the stack's log score.

    An average of calibrated forecasts that differ is too wide (Gneiting and Ranjan, 2013).
    """
    blends = {k: t.at_width for k, t in enumerate(pool) if t.at_width and shares[k]}
    if shares.max() == 1 or not blends:
        return pool
    w, scores, pool = problem.weights[problem.scored], scores.copy(), pool.copy()
    best = w @ special.logsumexp(scores, axis=1, b=shares)
    for width in 0.97 ** np.arange(1, 12):
        tried = {k: at_width(float(width)) for k, at_width in blends.items()}
        for k, (_, dists) in tried.items():
            scores[:, k] = log_scores(problem, dists)
        if (score := w @ special.logsumexp(scores, axis=1, b=shares)) <= best:
            break
        best = score
        for k, (blend, dists) in tried.items():
            pool[k] = replace(pool[k], dists=dists, fit=partial(replace, blend))
    return pool


def _scores(problem: Problem, results: list[CVResult], select: str) -> dict[str, float]:
    """The score of each candidate that this rule can judge, and that holds no rows."""
    pool = [result for result in results if not result.holds_rows]
    if select in CRITERIA:
        scores = {
            t.name: score for t in pool if (score := _criterion(problem, t, select)) is not None
        }
    else:
        # The last fold serves as the hold-out: under --time it is the latest.
        rows = problem.second_folds[-1][1] if select == "holdout" else slice(None)
        w = problem.weights[problem.scored][rows]
        scores = {t.name: float(np.average(t.losses[rows], weights=w)) for t in pool}
    if not scores:
        raise InputError(f"none of these candidates can be judged by {select}")
    return scores


def _criterion(problem: Problem, result: CVResult, select: str) -> float | None:
    """Of the target given the inputs, and on the target's own scale, so that all compare."""
    member = result.fit()
    if not isinstance(member, Member):
        return None
    w, model = problem.weights, member.estimator
    if select == "evidence":
        log_evidence = getattr(model, "log_evidence_", -np.inf)
        jacobian = w @ np.log(problem.y) if member.log else 0.0
        return float(log_evidence - jacobian) if np.isfinite(log_evidence) else None
    if not hasattr(model, "n_parameters_"):
        return None
    dist = problem.target.adapt(member.unscale(member.predict(problem.inputs)))
    price = 2 if select == "aic" else np.log(len(problem))
    return float(price * model.n_parameters_ - 2 * w @ dist.logpdf(problem.data.outcomes))


def _averaged(
    problem: Problem, results: list[CVResult], scores: dict[str, float], select: str
) -> tuple[dict[str, float], CVResult]:
    shares = score_weights(list(scores.values()), select)
    shares = np.where(shares > 1e-4, shares, 0) / shares[shares > 1e-4].sum()
    pool = [result for result in results if result.name in scores]
    dists = [mix([t.dists[k] for t in pool if t.dists], shares) for k in range(len(problem.folds))]
    weights = {name: float(share) for name, share in zip(scores, shares, strict=True) if share}
    return weights, _average(problem, f"{select} average", dists)


def _average(problem: Problem, name: str, dists: list[Distribution]) -> CVResult:
    return CVResult(name, "average of models", lambda: None, **scored(problem, dists))
