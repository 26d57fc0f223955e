"""Mixtures of normals, as candidates for a column with several peaks."""

from functools import partial

import numpy as np
from scipy import special

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Mixture, Normal, StudentT
from minrisk.models.density.candidates import Candidate
from minrisk.models.density.check import check
from minrisk.models.density.sample import Observations
from minrisk.models.mixture.choice import select_mixture

_SIZES = range(2, 7)


def mixture(sample: Observations, seed: int) -> Candidate:
    """The best mixture by BIC, with one variance for all its components or one for each."""
    tally = sample.tally
    best = select_mixture(tally.values[:, None], _SIZES, ("full", "tied"), tally.counts, seed).best
    weights, means, variances = best.weights_, best.means_.ravel(), best.covariances_.ravel()
    if sample.coarse:  # Sheppard: rounding has added step² / 12
        variances = np.maximum(variances - sample.step**2 / 12, sample.step**2 / 4)
    k, nearby = best.n_parameters_, partial(_nearby, weights, means, variances)
    fitted = nearby(np.zeros(k))
    log_likelihood = float(sample.log_likelihood(fitted))
    aic, bic = (float(each * k - 2 * log_likelihood) for each in (2, np.log(sample.rows)))
    p_value, gap = check(sample, fitted, nearby, k, seed)
    name = f"mixture of {len(weights)} normals"
    parameters = {"weights": weights, "means": means, "variances": variances + 0 * means}
    uncertain = partial(_widened, weights, means, variances, sample.rows)
    return Candidate(
        name, parameters, log_likelihood, aic, bic, 1.0, p_value, gap, fitted, uncertain
    )


def _nearby(weights: Floats, means: Floats, variances: Floats, steps: Floats) -> Distribution:
    """A mixture for each row of steps: in the means, the log variances, then the log weights."""
    shifts, widths, tilts = np.split(steps, np.cumsum([len(means), len(variances)]), axis=-1)
    moved = np.broadcast_arrays(means + shifts * np.sqrt(variances), variances * np.exp(widths))
    parts = [Normal(mean, variance) for mean, variance in zip(moved[0].T, moved[1].T, strict=True)]
    return Mixture(parts, special.softmax(np.log(weights) + np.insert(tilts, 0, 0, axis=-1), -1))


def _widened(weights: Floats, means: Floats, variances: Floats, rows: float) -> Distribution:
    """Each component as the Student t that its own rows would predict, with a finite variance."""
    own = np.maximum(weights * rows, 1)
    df = np.maximum(own - 1 if len(variances) > 1 else np.full(len(own), rows - len(own)), 3)
    scales = np.sqrt(variances * (1 + 1 / df) * (1 + 1 / own))
    return Mixture([StudentT(*each) for each in zip(df, means, scales, strict=True)], weights)
