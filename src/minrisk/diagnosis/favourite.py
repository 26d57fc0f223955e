"""The one model to diagnose."""

from dataclasses import replace

import numpy as np

from minrisk.errors import InputError, listing
from minrisk.training.candidates import RULE, Candidate, choose
from minrisk.training.cross_validation import CVResult, Progress, cross_validate
from minrisk.training.problem import Problem


def favourite(
    problem: Problem, model: str | None, effort: str, progress: Progress
) -> tuple[Candidate, list[str]]:
    """The named candidate or the best one, and a note on each that could not be fitted."""
    if model in ("stack", *problem.blends):
        raise InputError(f"{listing([model])} combines models; name a single one to diagnose")
    strata = problem.y if problem.target.has_classes else None
    folds = problem.units.folds(5 if len(problem) <= 5000 else 3, strata, problem.seed)
    # A blend needs every candidate refitted, which is too slow to do on every sample.
    plain = replace(problem, folds=folds, blended=False, unlabelled=None)
    known = {c.name: c for c in choose(plain, effort, None, model, textbook=False)}
    if model is not None:
        if known[model].approach == RULE:
            raise InputError(f"{listing([model])} gives no distribution; name another to diagnose")
        return known[model], []

    def score(result: CVResult) -> float:
        # The costs of classes are too noisy to choose by, and `fit` too goes by the log score.
        by_log = problem.target.has_classes and result.log_scores is not None
        values = -np.asarray(result.log_scores) if by_log else result.losses
        return float(np.average(values, weights=plain.weights[plain.scored]))

    # These are the candidates that `fit` can stack, and the constant.
    pool = [
        c
        for c in known.values()
        if c.name == "constant" or not (c.holds_rows or c.approach == RULE)
    ]
    results, notes = cross_validate(plain, pool, None, progress)
    return known[min(results, key=score).name], notes
