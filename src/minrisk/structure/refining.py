"""Clusters that were found in a sample, moved to fit every row: a pass a step."""

from functools import partial

import numpy as np

from minrisk.arrays import Floats
from minrisk.models import BayesianGaussianMixture, GaussianMixture
from minrisk.models.clustering.centres import nearest
from minrisk.models.mixture.bayesian import Variational
from minrisk.models.mixture.em import Likelihood, climb
from minrisk.models.mixture.gaussians import Gaussians, outer
from minrisk.models.mixture.streamed import Streamed
from minrisk.models.reduction.factors import Factors
from minrisk.statistics import Scaling
from minrisk.structure.components import Components
from minrisk.structure.measured import MOST_PASSES, Measured, note_unsettled

_STILL = 1e-6  # the centres' squared moves, in standard deviations


def by_em(rows: Measured, start: Components, form: str, alpha: float | None) -> Components:
    """By maximum likelihood or, with a Dirichlet's `alpha`, by variational Bayes."""
    scaling = rows.scaling
    every = Streamed.like(rows.X, scaling, rows.count, len(start.means), rows.gather)
    step = Likelihood(every, form, GaussianMixture().reg_covar)
    if alpha is not None:
        step = Variational(every, form, BayesianGaussianMixture().reg_covar, alpha)
    unit = outer(scaling.scale, step.diagonal)
    means, covariances = scaling.standardise(start.means), start.covariances / unit
    g = Gaussians.of(start.weights[None], means[None], covariances[None])
    run = climb(every, g, step, GaussianMixture().tol, MOST_PASSES - 1)
    if not run.converged:
        note_unsettled("EM")
    g = run.gaussians
    weights = np.exp(g.log_weights[0]) if alpha is None else alpha + run.moments.count[0]
    return Components(weights / weights.sum(), scaling.restore(g.means[0]), g.covariances[0] * unit)


def by_lloyd(rows: Measured, centres: Floats, density: Factors | None) -> tuple[Floats, float]:
    """Standardised centres, and the mean square around them. `density` fills missing cells."""
    for step in range(1, MOST_PASSES + 1):
        work = partial(_pulls, rows.scaling, density, centres)
        sizes, pulls, squares = rows.gather(work, f"k-means, pass {step}")
        moves = pulls / np.maximum(sizes, 1)[:, None]
        centres = centres + moves
        if np.sum(moves**2) <= _STILL:
            break
    else:
        note_unsettled("k-means")
    return centres, float(squares - np.sum(moves * pulls)) / (rows.count * centres.shape[1])


def _pulls(
    scaling: Scaling, density: Factors | None, centres: Floats, X: Floats
) -> tuple[Floats, Floats, float]:
    """Each centre's count of rows and the sum of their offsets, and the sum of all the squares."""
    z = scaling.standardise(X)
    z = z if density is None else density.impute(z)
    labels, k = nearest(z, centres), len(centres)
    offsets = z - centres[labels]
    pulls = np.array([np.bincount(labels, column, k) for column in offsets.T], float).T
    return np.bincount(labels, minlength=k).astype(float), pulls, float(np.sum(offsets**2))
