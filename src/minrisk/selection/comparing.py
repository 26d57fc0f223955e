"""One call that compares any candidates."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution
from minrisk.errors import InputError, listing, no_such
from minrisk.losses import Loss, LossLike, Rows, as_loss
from minrisk.selection.candidates import Adapter, named
from minrisk.selection.comparison import Comparison
from minrisk.selection.folds import Fold
from minrisk.selection.sample import Sample, Split, cut, hold_out
from minrisk.selection.scoring import criterion, mean_and_error, validate
from minrisk.selection.weights import score_weights

_VALIDATIONS = ("k-fold", "holdout")
_CRITERIA = ("aic", "bic", "evidence")


def compare(
    candidates: Mapping[Any, Any] | Iterable[Any],
    X: Any,
    y: ArrayLike | None = None,
    *,
    by: str = "k-fold",
    loss: LossLike | None = None,
    sample_weight: ArrayLike | None = None,
    folds: int | Iterable[Fold] = 5,
    holdout: float = 0.25,
    prior: Mapping[Any, float] | ArrayLike | None = None,
    rows: Rows | None = None,
    seed: int = 0,
) -> Comparison:
    """Score estimators, families and fixed distributions on the same rows: `X, y`, or `y` alone.

    "k-fold" and "holdout" take the mean of `loss`, by default the log loss; `rows` has any columns
    that its costs read. "aic", "bic" and "evidence" take the models' `prior` probabilities.

    A fixed distribution suits every rule. Otherwise AIC and BIC need a maximum-likelihood family,
    or an estimator with `log_likelihood_` and `n_parameters_`; evidence needs a prior, or
    `log_evidence_`. An estimator with no probabilities needs a `loss`, and its prediction is its
    action. Every candidate must predict `y` itself. A density and a mass compare only under a
    `loss`, and the linear regressions' evidence only among them.

    Folds are random, and stratified for classes; `folds` also takes those of `k_fold` and
    `forward_folds`. A weighted row stays in one fold. Standard errors are a guide, since folds
    share fitting rows. A candidate that gives a new value no chance scores infinity, except that
    classes which a fold lacked share a chance of 0.001. Validation's weights are by stacking, or
    all on the best if a candidate has no log score.
    """
    if by not in _VALIDATIONS + _CRITERIA:
        raise no_such("way to compare", by, _VALIDATIONS + _CRITERIA)
    sample = Sample.of(None, X, sample_weight) if y is None else Sample.of(X, y, sample_weight)
    entrants, kept = named(candidates, inputs=y is not None), sample.counts > 0
    if not kept.all():
        sample = sample.take(np.flatnonzero(kept))
    if by in _CRITERIA:
        if loss is not None:
            raise InputError(f"{by} takes no loss; compare by k-fold or holdout")
        return _by_criterion(entrants, sample, by, _odds(prior, list(entrants)))
    if prior is not None:
        raise InputError(f"{by} takes no prior; compare by evidence, bic or aic")

    classes = sample.y.dtype.kind in "OUS" or any(c.classifies for c in entrants.values())
    strata = sample.y if classes and sample.y.ndim == 1 else None
    if by == "holdout":
        split = Split(sample, [hold_out(len(sample), holdout, seed, strata)])
    else:
        split = Split(sample, cut(folds, kept, seed, strata))
    chosen = None if loss is None else as_loss(loss)
    return _by_validation(entrants, split, by, chosen, _cost_columns(chosen, rows, kept))


def _by_validation(
    entrants: dict[Any, Adapter], split: Split, by: str, loss: Loss | None, rows: Rows
) -> Comparison:
    found = _each(entrants, lambda _, candidate: validate(candidate, split, loss, rows))
    if loss is None:
        _same_measure({name: each.discrete for name, each in found.items()})
    counts = np.concatenate([test.counts for test in split.tests])
    summary = {name: mean_and_error(each.losses, counts) for name, each in found.items()}
    names = sorted(found, key=lambda name: summary[name][0])
    best = found[names[0]].losses
    gaps = dict.fromkeys(names, np.inf)
    if np.isfinite(best).all():
        gaps = {name: mean_and_error(found[name].losses - best, counts)[1] for name in names}

    weights, stack = None, None
    if {each.discrete for each in found.values()} in ({True}, {False}):
        stack = np.column_stack([found[name].log_scores for name in names]), counts
    else:  # log scores that don't compare can't be stacked
        weights = np.eye(len(names))[0] * (summary[names[0]][0] < np.inf)
    scores, errors = ({name: summary[name][k] for name in names} for k in (0, 1))
    return Comparison(by, scores, errors, gaps, entrants, split.sample, {}, weights, stack)


def _by_criterion(
    entrants: dict[Any, Adapter], sample: Sample, by: str, odds: Floats
) -> Comparison:
    fits = _each(entrants, lambda _, candidate: candidate.fit(sample))
    scores = _each(entrants, lambda name, candidate: criterion(candidate, fits[name], sample, by))
    first = sample.take(np.arange(1)).X
    said = {name: candidate.predict(fits[name], first) for name, candidate in entrants.items()}
    _same_measure({n: d.discrete for n, d in said.items() if isinstance(d, Distribution)})
    flat = [name for name, candidate in entrants.items() if candidate.flat_prior(fits[name])]
    if by == "evidence" and 0 < len(flat) < len(entrants):
        raise InputError(
            f"the evidence of {listing(flat)} rests on a flat prior for the level and the noise, "
            "so it compares only with other linear regressions; compare by k-fold"
        )

    names, values = list(scores), np.array(list(scores.values()))
    badness = -values if by == "evidence" else values
    weights = score_weights(values, by, odds) if badness.min() < np.inf else np.zeros(len(names))
    order = np.lexsort([badness, -weights])
    ranked = {names[k]: scores[names[k]] for k in order}
    return Comparison(by, ranked, {}, {}, entrants, sample, fits, weights[order], None)


def _each(entrants: dict[Any, Adapter], work: Callable[[Any, Adapter], Any]) -> dict[Any, Any]:
    results = {}
    for name, candidate in entrants.items():
        try:
            results[name] = work(name, candidate)
        except InputError as error:
            raise InputError(f"candidate {listing([name])}: {error}") from None
    return results


def _same_measure(discrete: Mapping[Any, bool | None]) -> None:
    masses = [name for name, is_mass in discrete.items() if is_mass]
    if masses and (densities := [name for name in discrete if name not in masses]):
        raise InputError(
            f"the density of {listing(densities)} does not compare with the probability mass of "
            f"{listing(masses)}; compare by k-fold under a loss"
        )


def _odds(prior: Mapping[Any, float] | ArrayLike | None, names: list[Any]) -> Floats:
    if isinstance(prior, Mapping):
        if set(prior) != set(names):
            raise InputError(f"the prior must name just the candidates, {listing(names)}")
        prior = [prior[name] for name in names]
    return np.ones(len(names)) if prior is None else np.asarray(prior, dtype=float)


def _cost_columns(loss: Loss | None, rows: Rows | None, kept: Array) -> Rows:
    columns = {}
    for name in () if loss is None else loss.columns:
        if rows is None or name not in rows or len(rows[name]) != len(kept):
            raise InputError(f"the costs read {listing([name])}: pass that column in rows")
        columns[name] = np.asarray(rows[name], dtype=float)[kept]
    return columns
