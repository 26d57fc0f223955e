"""The ways to find clusters, and to weigh how many there are."""

import numpy as np
from scipy import special

from minrisk.arrays import Floats
from minrisk.models import (
    AgglomerativeClustering,
    BayesianGaussianMixture,
    KMeans,
    ProbabilisticPCA,
)
from minrisk.models.mixture.choice import select_mixture
from minrisk.structure.components import Components
from minrisk.structure.measured import Measured
from minrisk.structure.refining import refine_centres, refine_mixture
from minrisk.tables.schema import RARE

_MOST_CORRELATED = 100  # columns; a matrix for more costs too much time and too many rows
_MOST_BAYESIAN, _PATIENCE = 20, 2  # components; and sizes tried beyond the best
_ALPHA = 1.0  # of the Dirichlet on the weights

Found = tuple[Components, str, dict[int, float]]  # the clusters, their form, and each k's weight


def find(model: str, rows: Measured, k: int | None, seed: int) -> Found:
    """Find clusters in the rows in memory. All but Ward's then move to fit the other rows."""
    X, scaling, large = rows.X, rows.scaling, rows.parts is not None
    if "mixture" in model:
        search, alpha = (_mixture, None) if model == "mixture" else (_bayesian, _ALPHA)
        start, form, weights = search(X, k, seed)
        return refine_mixture(rows, start, form, alpha) if large else start, form, weights
    weights = {}
    if k is None:  # a rule has no likelihood of its own to count clusters by
        mixture, _, weights = _mixture(X, None, seed)
        k = len(mixture.means)
    z, density = scaling.standardise(X), None
    if rows.cells < rows.count * X.shape[1]:
        density = ProbabilisticPCA().fit(z).factors()
        z = density.impute(z)
    rule = KMeans if model == "k-means" else AgglomerativeClustering
    fitted = rule(k, random_state=seed).fit(z)
    centres, variance = fitted.cluster_centers_, fitted.inertia_ / z.size
    if large and model == "k-means":
        centres, variance = refine_centres(rows, centres, density)
    return Components.of_centres(centres, variance, scaling), "round", weights


def _mixture(X: Floats, k: int | None, seed: int) -> Found:
    choice = select_mixture(X, k, ("diag", "spherical") if _wide(X) else None, seed=seed)
    return Components.of_mixture(choice.best), choice.best.covariance_type, choice.k_weights


def _bayesian(X: Floats, k: int | None, seed: int) -> Found:
    """Each fit counts for the number of components that it fills, and is weighed by its bound.

    A variational posterior covers one of the k! ways to number the same components.
    """
    fits: dict[tuple[int, str], tuple[float, Components]] = {}
    for form in ("diag",) if _wide(X) else ("full", "tied", "diag"):
        best, since = -np.inf, 0
        for size in [k] if k else range(1, min(len(X) // RARE, _MOST_BAYESIAN) + 1):
            fit = BayesianGaussianMixture(size, form, weight_concentration_prior=_ALPHA)
            fit.set_params(random_state=seed).fit(X)
            filled = fit.weight_concentration_ > 1.5
            score = fit.lower_bound_ + np.log(size - np.arange(filled.sum())).sum()
            key = int(filled.sum()), form
            if key not in fits or score > fits[key][0]:
                fits[key] = score, Components.of_mixture(fit).take(filled)
            best, since = max(best, score), 0 if score > best else since + 1
            if since == _PATIENCE:
                break
    # With one component, or one column, some forms are the same model. It counts once.
    for size, form in list(fits):
        same = (form == "tied" and size == 1) or (form == "diag" and X.shape[1] == 1)
        if same and (size, "full") in fits:
            del fits[size, form]
    shares = special.softmax([score for score, _ in fits.values()])
    weights = np.bincount([size for size, _ in fits], shares)
    size, form = max(fits, key=lambda key: (key[0] if k else 0, fits[key][0]))
    return fits[size, form][1], form, dict(enumerate(weights.tolist()))


def _wide(X: Floats) -> bool:
    return X.shape[1] > min(_MOST_CORRELATED, len(X) / 2)
