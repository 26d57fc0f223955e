"""The ways to find clusters, and to weigh how many there are."""

from typing import NamedTuple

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
from minrisk.statistics import Scaling
from minrisk.structure.components import Components
from minrisk.tables.schema import RARE

_MOST_CORRELATED = 100  # columns; a matrix for more costs too much time and too many rows
_MOST_BAYESIAN, _PATIENCE = 20, 2  # components; and sizes tried beyond the best


class Found(NamedTuple):
    components: Components
    form: str
    k_weights: dict[int, float]


def find(model: str, X: Floats, scaling: Scaling, k: int | None, seed: int) -> Found:
    if model == "mixture":
        return _mixture(X, k, seed)
    if model == "bayesian-mixture":
        return _bayesian(X, k, seed)
    weights: dict[int, float] = {}
    if k is None:  # a rule has no likelihood of its own to count clusters by
        mixture, _, weights = _mixture(X, None, seed)
        k = len(mixture.means)
    z = scaling.standardise(X)
    if np.isnan(z).any():
        z = ProbabilisticPCA().fit(z).impute(z)
    rule = KMeans if model == "k-means" else AgglomerativeClustering
    fitted = rule(k, random_state=seed).fit(z)
    variance = fitted.inertia_ / z.size
    return Found(
        Components.of_centres(fitted.cluster_centers_, variance, scaling), "round", weights
    )


def _mixture(X: Floats, k: int | None, seed: int) -> Found:
    choice = select_mixture(X, k, ("diag", "spherical") if _wide(X) else None, seed=seed)
    return Found(Components.of_mixture(choice.best), choice.best.covariance_type, choice.k_weights)


def _bayesian(X: Floats, k: int | None, seed: int) -> Found:
    """Each fit counts for the number of components that it fills, and is weighed by its bound.

    A variational posterior covers one of the k! ways to number the same components.
    """
    fits: dict[tuple[int, str], tuple[float, Components]] = {}
    for form in ("diag",) if _wide(X) else ("full", "tied", "diag"):
        best, since = -np.inf, 0
        for size in [k] if k else range(1, min(len(X) // RARE, _MOST_BAYESIAN) + 1):
            fit = BayesianGaussianMixture(size, form, weight_concentration_prior=1.0)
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
    return Found(fits[size, form][1], form, dict(enumerate(weights.tolist())))


def _wide(X: Floats) -> bool:
    return X.shape[1] > min(_MOST_CORRELATED, len(X) / 2)
