"""Laplace's approximation to the evidence of a softmax model, and the prior that has most."""

from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats
from minrisk.models.classification.softmax import Softmax

_INTERCEPT_VARIANCE = 100.0  # wide, but proper, so that there is an evidence
_LOG_C_RANGE = (-12, 8)


class Laplace(NamedTuple):
    log_evidence: float
    mode: Floats
    hessian: Floats


def prior_precision(problem: Softmax, C: float) -> Floats:
    return problem.precision(1 / _INTERCEPT_VARIANCE, 1 / C)


def laplace(problem: Softmax, C: float, start: Floats | None, tolerance: float = 1e-12) -> Laplace:
    """log evidence ≈ -f(mode) + ½ log det(prior precision) - ½ log det H."""
    precision = prior_precision(problem, C)
    mode = problem.minimise(precision, start, tolerance)
    value, P = problem.value(mode, precision)
    hessian = problem.hessian(P, precision)
    occam = len(mode) * np.log(precision).sum() - np.linalg.slogdet(hessian).logabsdet.sum()
    return Laplace(float(occam / 2 - value), mode, hessian)


def best_prior(problem: Softmax) -> tuple[float, Floats]:
    """C and a nearby mode: climb in whole steps of log C, then take the top of a parabola."""
    here = -2
    evidence, modes = {}, dict[int, Floats]()
    while True:
        for step in (here, here + 1, here - 1):
            if step not in evidence:
                rough = laplace(problem, np.exp(step), modes.get(here), tolerance=1e-5)
                evidence[step], modes[step] = rough.log_evidence, rough.mode
            if evidence[step] > evidence[here] + 1e-6:
                break
        else:
            left, top, right = (evidence[here + side] for side in (-1, 0, 1))
            bend = 2 * top - left - right
            shift = (right - left) / (2 * bend) if bend > 1e-5 else 0
            return float(np.exp(here + shift)), modes[here]
        here = step
        if here in _LOG_C_RANGE:
            return float(np.exp(here)), modes[here]
