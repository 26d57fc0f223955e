"""How many directions stand out from the noise: the evidence for each dimension."""

import numpy as np
from scipy import special

from minrisk.arrays import Floats

LEAST_NOISE = 1e-12  # as a share of the mean variance, so that exact ties have a finite density
_MOST = 200


def log_evidences(variances: Floats, count: float, columns: int) -> Floats:
    """Of probabilistic PCA in 0, 1, 2... dimensions, from the covariance's eigenvalues.

    Laplace's method needs more draws than coordinates. So in a wide table the columns are taken
    as the draws and the rows as the coordinates, which leaves the spectrum's shape as it is.
    """
    rank = int(np.sum(variances > LEAST_NOISE * variances.sum() / columns))
    if not rank:
        return np.zeros(1)
    n, d = (count, columns) if count > columns else (columns, rank)
    values = np.pad(variances[:rank], (0, d - rank)) / (variances.sum() / d)
    values = np.maximum(values, LEAST_NOISE)
    return np.array([_laplace(values, n, k) for k in range(min(d - 1, rank, _MOST) + 1)])


def _laplace(values: Floats, n: float, k: int) -> float:
    """Minka (2000), for eigenvalues λ, noise v, and m = dk - k(k + 1)/2 angles:

    p(U) (Π λᵢ)^(-n/2) v^(-n(d - k)/2) (2π)^((m + k)/2) |A|^(-1/2) n^(-k/2), where
    |A| = Π n (λᵢ - λⱼ)(1/λ̂ⱼ - 1/λ̂ᵢ) over i ≤ k and j > i, and λ̂ is λ up to k and v after it.
    """
    d = len(values)
    fitted = np.concatenate([values[:k], np.full(d - k, values[k:].mean())])
    half = (d - np.arange(k)) / 2
    prior = np.sum(special.gammaln(half) - half * np.log(np.pi) - np.log(2))
    i, j = np.triu_indices(k, 1, d)
    curvature = n * (values[i] - values[j]) * (1 / fitted[j] - 1 / fitted[i])
    # Between tied eigenvalues an angle is free, but its posterior is no wider than its prior.
    angles = np.sum(np.log(2 * np.pi / np.maximum(curvature, 2 / np.pi)))
    return float(prior + (angles + k * np.log(2 * np.pi / n) - n * np.log(fitted).sum()) / 2)
