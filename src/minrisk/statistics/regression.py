"""All that a linear model with Gaussian noise needs to know about its rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError

_EPS = np.finfo(float).eps
_MOST_CONDITION = 1e5  # of the scaled cross-products, which then keep about 11 digits
_BLOCK = 1024  # rows

_Parts = tuple[float, Floats, Floats, Floats]  # count, origin, offset, factor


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
    def of(
        cls, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, rows: Ints | None = None
    ) -> Self:
        """From a table of inputs and one target, or a table of targets. `rows` picks some rows."""
        inputs, targets = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
        if inputs.ndim != 2 or targets.ndim not in (1, 2) or len(inputs) != len(targets):
            raise InputError(f"inputs of shape {inputs.shape} don't fit targets of {targets.shape}")
        rows = np.arange(len(inputs)) if rows is None else rows
        w = None if weights is None else np.asarray(weights, dtype=float)
        if w is not None:
            if w.shape != (len(inputs),) or not np.all(np.isfinite(w[rows]) & (w[rows] >= 0)):
                raise InputError("give one finite weight for each row, none below 0")
            rows = rows[w[rows] > 0]
            w = None if np.all(w[rows] == 1) else w[rows]
        parts = _in_one_pass(inputs, targets, w, rows) if len(rows) > 2 * _BLOCK else None
        parts = parts or _centred_first(np.column_stack([inputs[rows], targets[rows]]), w)
        # The origin so far is a row's own values, which a saved model must not hold.
        count, origin, offset, factor = parts
        mean = origin + offset
        return cls(count, mean, (origin - mean) + offset, factor, targets.shape[1:])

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
        offset = self.offset + other.count / count * gap
        mean = self.origin + offset
        return type(self)(count, mean, (self.origin - mean) + offset, factor, self.target_shape)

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

    def squared_errors(self, centre: Self, coef: Floats) -> Floats:
        """Σ w (y - line)² for lines through the means of `centre`, a column of `coef` each."""
        miss = np.vstack([-coef, np.ones(coef.shape[1])])
        gap = (self.origin - centre.origin) + (self.offset - centre.offset)
        return np.sum((self.factor @ miss) ** 2, axis=0) + self.count * (gap @ miss) ** 2

    def about_zero(self) -> Self:
        """With sums of squares about 0 and not the means, for a fit with no intercept."""
        factor = _triangle(np.vstack([self.factor, np.sqrt(self.count) * self.mean]))
        zero = np.zeros_like(self.origin)
        return replace(self, origin=zero, offset=zero, factor=factor)

    def recoded(self, matrix: Floats, shift: Floats | float = 0.0) -> Self:
        """Return the statistic of [X y] matrix + shift, whose last column is the target."""
        origin, offset = self.origin @ matrix + shift, self.offset @ matrix
        return type(self)(self.count, origin, offset, _triangle(self.factor @ matrix), ())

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


def _centred_first(rows: Floats, weights: Floats | None) -> _Parts:
    if not np.isfinite(rows).all():
        raise InputError("a regression's inputs and targets must be finite numbers, not NaN or inf")
    if not len(rows):
        zero = np.zeros(rows.shape[1])
        return 0.0, zero, zero, np.diag(zero)
    w = np.ones(len(rows)) if weights is None else weights
    # Measured from one of its own values, a constant column is exactly 0.
    count, origin = float(w.sum()), rows[np.argmax(w)].copy()
    rows -= origin
    offset = w @ rows / count
    rows -= offset
    if weights is not None:
        rows *= np.sqrt(w)[:, None]
    factor = _cholesky(rows.T @ rows)
    return count, origin, offset, _triangle(rows) if factor is None else factor


def _in_one_pass(X: Floats, y: Floats, weights: Floats | None, rows: Ints) -> _Parts | None:
    """From cross-products of blocks that stay in the cache. None if that would lose digits."""
    p, y, some = X.shape[1], y.reshape(len(y), -1), rows[:: len(rows) // 31]
    # A median is near the mean, and is one of the column's own values.
    origin = np.sort(np.hstack([X[some], y[some]]), axis=0)[len(some) // 2]
    # The last column collects the sums.
    buffer = np.ones((_BLOCK, len(origin) + 1), order="F" if X.strides[0] < X.strides[1] else "C")
    in_order = len(rows) == len(X) and bool(np.all(np.diff(rows) == 1))
    products = np.zeros((len(origin) + 1,) * 2)
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), _BLOCK):
            taken: Any = rows[start : start + _BLOCK]
            block = buffer[: len(taken)]
            taken = slice(start, start + _BLOCK) if in_order else taken
            np.subtract(X[taken], origin[:p], out=block[:, :p])
            np.subtract(y[taken], origin[p:], out=block[:, p:-1])
            if weights is not None:
                block = block * np.sqrt(weights[start : start + _BLOCK, None])
            products += block.T @ block
    if not np.isfinite(products).all():
        return None
    count, offset = float(products[-1, -1]), products[-1, :-1] / products[-1, -1]
    scatter = products[:-1, :-1] - count * np.outer(offset, offset)
    factor = _cholesky(scatter) if np.all(count * offset**2 <= 4 * np.diag(scatter)) else None
    return None if factor is None else (count, origin, offset, factor)


def _cholesky(scatter: Floats) -> Floats | None:
    """R several times faster than by QR. None if squaring the condition has done harm."""
    varies = np.diag(scatter) > 0
    block, norm = np.ix_(varies, varies), np.sqrt(np.diag(scatter)[varies])
    correlation = scatter[block] / np.outer(norm, norm)
    values = np.linalg.eigvalsh(correlation)
    if values.min(initial=1) * _MOST_CONDITION < values.max(initial=1):
        return None
    factor = np.zeros_like(scatter)
    factor[block] = np.linalg.cholesky(correlation).T * norm
    return factor


def _triangle(rows: Floats) -> Floats:
    """The square R of rows = QR."""
    factor = np.linalg.qr(rows, mode="r")
    return np.vstack([factor, np.zeros((rows.shape[1] - len(factor), rows.shape[1]))])
