"""How many directions stand out from the noise: the evidence for each dimension."""

import numpy as np
from scipy import special

from minrisk.arrays import Floats

LEAST_NOISE = 1e-12  # as a share of the mean variance, so that exact ties have a finite density
_MOST = 200
_LEAST_OWN, _MOST_STEPS = 1e-4, 300  # a column's noise, as a share of its variance; of EM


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


def log_evidences_by_column(root: Floats, count: float) -> Floats:
    """The same for standardised columns with noise of any size. The covariance is rootᵀ root.

    Standardising makes equal noise unequal, and probabilistic PCA then spends a dimension on
    nearly every column. So columns are also tried in units of their noise, as factor analyses
    of a growing size estimate it. Both sets of units come from the rows, so neither is charged.
    """
    d = root.shape[1]

    def scored(noise: Floats) -> tuple[Floats, Floats]:
        _, singular, axes = np.linalg.svd(root / np.sqrt(noise), full_matrices=False)
        draws = count if count > d else count - 1
        volume = d * np.log(np.sum(singular**2) / d) + np.log(noise).sum()
        scores = log_evidences(singular**2, count, d) - draws * volume / 2
        return scores, np.sqrt(noise)[:, None] * axes.T * singular

    noise = np.ones(d)
    equal, W = scored(noise)
    own, k = np.full(len(equal), -np.inf), 1
    # With a larger k there are more parameters than covariances.
    while k < len(equal) and (d - k) ** 2 >= d + k and k <= np.fmax(equal, own).argmax() + 1:
        noise = _own_noise(root, W[:, :k])
        scores, W = scored(noise)
        both = slice(min(len(own), len(scores)))
        own[both] = np.fmax(own[both], scores[both])
        k += max(1, k // 4)
    return np.logaddexp(equal, own)


def _own_noise(root: Floats, W: Floats) -> Floats:
    """Each column's noise variance in a factor analysis, by EM from the loadings W."""
    total = np.sum(root**2, axis=0)
    noise = np.maximum(total - np.sum(W**2, axis=1), 0.01 * total)
    for _ in range(_MOST_STEPS):
        C = np.linalg.inv(np.eye(W.shape[1]) + W.T / noise @ W)
        z = root @ (W / noise[:, None]) @ C
        xz, zz = root.T @ z, C + z.T @ z
        W = np.linalg.solve(np.linalg.cholesky(zz), xz.T).T  # with z's covariance folded in
        before, noise = noise, np.maximum(total - np.sum(W**2, axis=1), _LEAST_OWN * total)
        if np.allclose(noise, before, rtol=1e-3, atol=0):
            break
    return noise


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
