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
from minrisk.structure.measured import MOST_PASSES, Measured, note_not_converged

_TOLERANCE = 1e-6  # the centres' squared moves, in standard deviations


def refine_mixture(rows: Measured, start: Components, form: str, alpha: float | None) -> Components:
    """Refit the mixture to every row by EM or, with a Dirichlet's `alpha`, variational Bayes."""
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
        note_not_converged("EM")
    g = run.gaussians
    weights = np.exp(g.log_weights[0]) if alpha is None else alpha + run.moments.count[0]
    return Components(weights / weights.sum(), scaling.restore(g.means[0]), g.covariances[0] * unit)


def refine_centres(
    rows: Measured, centres: Floats, density: Factors | None
) -> tuple[Floats, float]:
    """Return Lloyd's standardised centres and their mean square. `density` fills the gaps."""
    for step in range(1, MOST_PASSES + 1):
        work = partial(_cluster_sums, rows.scaling, density, centres)
        sizes, sums, squares = rows.gather(work, f"k-means, pass {step}")
        moves = sums / np.maximum(sizes, 1)[:, None]
        centres = centres + moves
        if np.sum(moves**2) <= _TOLERANCE:
            break
    else:
        note_not_converged("k-means")
    return centres, float(squares - np.sum(moves * sums)) / (rows.count * centres.shape[1])


def _cluster_sums(
    scaling: Scaling, density: Factors | None, centres: Floats, X: Floats
) -> tuple[Floats, Floats, float]:
    """Each centre's count of rows and the sum of their offsets, and the sum of all the squares."""
    z = scaling.standardise(X)
    z = z if density is None else density.impute(z)
    labels, k = nearest(z, centres), len(centres)
    offsets = z - centres[labels]
    sums = np.array([np.bincount(labels, column, k) for column in offsets.T], float).T
    return np.bincount(labels, minlength=k).astype(float), sums, float(np.sum(offsets**2))
