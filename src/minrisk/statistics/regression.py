"""All that a linear model with Gaussian noise needs to know about its rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import InputError

_EPS = np.finfo(float).eps
_MOST_CONDITION = 1e5  # of the scaled cross-products, which then keep about 11 digits


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A regression on standardised columns Z = U S V', where every ridge penalty is cheap.

    Directions in which the rows do not vary, beyond rounding, come last and have s = 0.
    """

    basis: Floats  # V, with each row divided by its column's scale; a constant column's is 0
    singular: Floats  # the diagonal of S
    projection: Floats  # U'y, a column for each target
    residual: Floats  # each target's least sum of squares

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.singular))

    def _inverse(self, alpha: float) -> Floats:
        """1 / (s² + alpha), and 0 where s = 0."""
        return 1 / np.where(self.singular > 0, self.singular**2 + alpha, np.inf)

    def coefficients(self, alpha: float) -> Floats:
        """V S / (S² + alpha) U'y in the columns' own units: (inputs, targets)."""
        return self.basis @ ((self.singular * self._inverse(alpha))[:, None] * self.projection)

    def squared_error(self, alpha: float) -> Floats:
        """Each target's sum of squared residuals at those coefficients."""
        return self.residual + (alpha * self._inverse(alpha)) ** 2 @ self.projection**2

    def freedom(self, alpha: float) -> float:
        """The effective number of coefficients, Σ s² / (s² + alpha)."""
        return self.rank - alpha * float(self._inverse(alpha).sum())


@dataclass(frozen=True, eq=False)
class RegressionStatistic:
    """The weighted count and means of [X y], and a triangular R with R'R its centred scatter.

    The means are `origin + offset`, in two parts so that merging timestamps loses no digits.
    """

    count: float
    origin: Floats
    offset: Floats
    factor: Floats
    target_shape: tuple[int, ...]

    @classmethod
    def of(cls, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """From a table of inputs and one target, or a table of targets."""
        inputs, targets = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
        if inputs.ndim != 2 or targets.ndim not in (1, 2) or len(inputs) != len(targets):
            raise InputError(f"inputs of shape {inputs.shape} don't fit targets of {targets.shape}")
        w = np.ones(len(inputs)) if weights is None else np.asarray(weights, dtype=float)
        if w.shape != (len(inputs),) or not np.all(np.isfinite(w) & (w >= 0)):
            raise InputError("give one finite weight for each row, none below 0")
        rows = np.column_stack([inputs, targets])
        if not w.all():
            rows, w = rows[w > 0], w[w > 0]
        if not np.isfinite(rows).all():
            raise InputError("a regression's inputs and targets must be finite numbers")
        if not len(rows):
            zero = np.zeros(rows.shape[1])
            return cls(0.0, zero, zero, np.diag(zero), targets.shape[1:])
        # Measured from one of its own values, a constant column is exactly 0.
        count, origin = float(w.sum()), rows[np.argmax(w)].copy()
        rows -= origin
        offset = w @ rows / count
        rows -= offset
        if weights is not None:
            rows *= np.sqrt(w)[:, None]
        return cls(count, origin, offset, _factorise(rows), targets.shape[1:])

    def merge(self, other: Self) -> Self:
        """The statistic of both sets of rows."""
        if (self.n_inputs, self.target_shape) != (other.n_inputs, other.target_shape):
            raise InputError("only statistics of the same inputs and targets can be merged")
        if not (self.count and other.count):
            return self if self.count else other
        # The scatters add, with n_a n_b / n times the outer square of the gap between the means.
        count = self.count + other.count
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        between = np.sqrt(self.count * other.count / count) * gap
        factor = _triangle(np.vstack([self.factor, other.factor, between]))
        return replace(
            self, count=count, offset=self.offset + other.count / count * gap, factor=factor
        )

    @property
    def n_inputs(self) -> int:
        return len(self.origin) - int(np.prod(self.target_shape))

    @property
    def mean(self) -> Floats:
        """Of the inputs, then the targets."""
        return self.origin + self.offset

    @property
    def std(self) -> Floats:
        """Of the inputs, then the targets."""
        return np.linalg.norm(self.factor, axis=0) / np.sqrt(self.count)

    def about_zero(self) -> Self:
        """With sums of squares about 0 and not the means, for a fit with no intercept."""
        factor = _triangle(np.vstack([self.factor, np.sqrt(self.count) * self.mean]))
        zero = np.zeros_like(self.origin)
        return replace(self, origin=zero, offset=zero, factor=factor)

    def spectrum(self) -> Spectrum:
        if not self.count:
            raise InputError("a regression needs at least one row of weight above 0")
        p = self.n_inputs
        std, rounding = self.std[:p], _EPS * np.abs(self.mean[:p])
        varies = np.flatnonzero(std > 4 * rounding)
        u, s, vt = np.linalg.svd(self.factor[:, varies] / std[varies], full_matrices=False)
        # A direction is empty if the arithmetic, or the rounding of the inputs, could explain it.
        blur = np.linalg.norm(vt * rounding[varies] / std[varies], axis=1) * np.sqrt(self.count)
        s = np.where(s > blur + 1e-13 * s.max(initial=0), s, 0)
        order = np.argsort(-s, kind="stable")
        basis = np.zeros((p, len(s)))
        basis[varies] = vt[order].T / std[varies, None]
        u, targets = (u * (s > 0))[:, order], self.factor[:, p:]
        projection = u.T @ targets
        residual = np.sum((targets - u @ projection) ** 2, axis=0)
        # One step of refinement takes out the rounding of the decomposition.
        solved = basis @ (projection / np.where(s > 0, s, np.inf)[order, None])
        projection += u.T @ (targets - self.factor[:, :p] @ solved)
        return Spectrum(basis, s[order], projection, residual)


def _factorise(rows: Floats) -> Floats:
    """R by Cholesky, which is several times faster, if squaring the condition does no harm."""
    scatter = rows.T @ rows
    varies = np.diag(scatter) > 0
    block, norm = np.ix_(varies, varies), np.sqrt(np.diag(scatter)[varies])
    correlation = scatter[block] / np.outer(norm, norm)
    values = np.linalg.eigvalsh(correlation)
    if values.min(initial=1) * _MOST_CONDITION < values.max(initial=1):
        return _triangle(rows)
    factor = np.zeros_like(scatter)
    factor[block] = np.linalg.cholesky(correlation).T * norm
    return factor


def _triangle(rows: Floats) -> Floats:
    """The square R of rows = QR."""
    factor = np.linalg.qr(rows, mode="r")
    return np.pad(factor, ((0, rows.shape[1] - len(factor)), (0, 0)))
