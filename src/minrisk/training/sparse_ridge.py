"""Ridge regression on a sparse matrix of distinct texts, for all folds at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from minrisk.arrays import Array, Floats, Ints
from minrisk.passes import deadline

_PENALTIES = 4.0 ** np.arange(4, -4, -1)
_STEPS, _TOLERANCE = 40, 3e-3


@dataclass(frozen=True, eq=False)
class SparseRidge:
    """A fit without each fold, then one to all rows; and each row's out-of-fold `scores`."""

    weights: Array
    offsets: Floats
    scores: Floats
    error: float

    @classmethod
    def of(cls, X: sparse.csr_array, codes: Ints, Y: Floats, w: Floats, folds: Ints) -> Self:
        """Row i has the inputs X[codes[i]]. The penalty falls while the folds' error does."""
        shares = w[:, None] * (folds[:, None] != np.arange(folds.max() + 2))
        totals = np.maximum(shares.sum(axis=0), 1e-300)
        means = shares.T @ Y / totals[:, None]
        by_text = sparse.csr_array(
            (np.ones(len(w)), (codes, np.arange(len(w)))), (X.shape[0], len(w))
        )
        W = (by_text @ shares)[:, :, None]
        sums = np.stack(
            [by_text @ (shares * (y[:, None] - m)) for y, m in zip(Y.T, means.T, strict=True)],
            axis=2,
        )

        def centred(B: Floats) -> tuple[Floats, Floats]:
            """X B less its weighted mean, which leaves the intercept free; and that mean."""
            fitted = (X @ B.reshape(X.shape[1], -1)).reshape(sums.shape)
            return fitted - (level := np.sum(W * fitted, axis=0) / totals[:, None]), level

        def back(R: Floats) -> Floats:
            return (X.T @ R.reshape(X.shape[0], -1)).ravel()

        right = back(sums)
        B = np.zeros(len(right))
        fits: list[Self] = []
        for penalty in _PENALTIES:
            system = LinearOperator(
                (len(B), len(B)), lambda b, a=penalty: back(W * centred(b)[0]) + a * b, dtype=float
            )
            B = cg(system, right, B, rtol=_TOLERANCE, maxiter=_STEPS)[0]
            fitted, level = centred(B)
            scores = fitted[codes, folds] + means[folds]
            error = float(w @ np.sum((Y - scores) ** 2, axis=1))
            weights = B.reshape(X.shape[1], *means.shape).swapaxes(0, 1).astype(np.float32)
            fits = [*fits[-1:], cls(weights, means - level, scores, error)]
            if fits[1:] and (error > (1 - 1e-4) * fits[0].error or deadline.passed()):
                break
        return min(fits, key=lambda fit: fit.error)
