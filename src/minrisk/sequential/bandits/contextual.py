"""Thompson sampling where each arm's reward is linear in a context."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError, listing
from minrisk.families.base import require_positive
from minrisk.models import BayesianLinearRegression
from minrisk.sequential.bandits.base import Bandit, draws_for, evenly, finite
from minrisk.statistics.regression import RegressionStatistic

_PRIOR_ROWS = 2.0
_ALPHA = 1e-3  # next to nothing: the shared rows are the prior
_ROUNDING = 1e-11


class LinearThompson(Bandit):
    """A Bayesian linear regression for each arm, with its own intercept and noise.

    Each starts from two rows' worth of all the arms' data. That sets its units, and keeps it unsure
    about contexts that only other arms have met. Draws are `width` times as spread as the
    posterior, and if `coupled` the arms share their luck: a row then leaves the best guess for an
    arm that is less well known there. Varied contexts explore by themselves, so that independent
    draws at full width usually explore too much.

    Contexts need no scaling or column of ones. Each arm is first played until it has two more
    rewards than there are columns. A much smaller `width` can lock in a poor arm. For rare rewards
    and few kinds of context, such as clicks by country, `coupled=False` is safer.
    """

    def __init__(
        self, arms: int | Iterable[Any], *, width: float = 0.5, coupled: bool = True, seed: int = 0
    ) -> None:
        super().__init__(arms, seed)
        require_positive(width=width)
        self.width, self.coupled = width, coupled
        # Each arm's Σ z z' for z = (1, x, reward), with x and the reward measured from `origin`.
        self.origin, self.products = np.empty(0), np.empty(0)
        self.columns: list[str] | None = None

    def choose(self, contexts: ArrayLike) -> Array:
        """An arm for each row. Arms with too few rewards to fit a line come first."""
        X, generator = self._rows(contexts), self._generator()
        (size, p), k = X.shape, len(self.arms)
        new = self.rewards.count < p + 2
        if np.count_nonzero(new) or not size or not np.count_nonzero(self.products[:, -1, -1]):
            return self.arms[evenly(new | ~new.any(), size, generator)]
        # With R'R the products, R⁻¹ holds the coefficients' spread and, last, (-coef, 1) / √Q.
        products = self._posterior_products()
        inverses = np.linalg.inv(np.linalg.cholesky(products).swapaxes(1, 2))
        count, freedoms = draws_for(size), products[:, :1, 0] - 1
        widths = self.width / np.sqrt(generator.chisquare(freedoms, (k, count)))
        noise = (
            generator.standard_normal((1 if self.coupled else k, p + 2, count)) * widths[:, None]
        )
        noise[:, -1] = -1
        lines = (inverses[:, :-1] / inverses[:, -1:, -1:]) @ noise
        # Row i meets draw i % count.
        Z = np.ones((-(-size // count) * count, p + 1))
        np.subtract(X, self.origin[:-1], out=Z[:size, 1:])
        values = Z.reshape(-1, count, p + 1).swapaxes(0, 1) @ np.ascontiguousarray(lines.T)
        return self.arms[values.argmax(axis=2).T.ravel()[:size]]

    def update(self, arms: ArrayLike, rewards: ArrayLike, contexts: ArrayLike) -> Self:
        """Learn from the arms played, what each paid, and the rows that they were played for."""
        (places, values), X = self._checked(arms, rewards), self._rows(contexts)
        if len(X) != len(values):
            raise InputError(f"give one context for each reward: {len(X)} for {len(values)}")
        if not len(X):
            return self
        k, width = len(self.arms), X.shape[1] + 2
        if not len(self.origin):
            # Measured from one of its own values, a column loses no digits to its offset.
            self.origin, self.columns = np.append(X[0], values[0]), _names(contexts)
            self.products = np.zeros((k, width, width))
        self._record(places, values)
        Z = np.ones((len(X), width))
        np.subtract(X, self.origin[:-1], out=Z[:, 1:-1])
        np.subtract(values, self.origin[-1], out=Z[:, -1])
        Z = Z.take(places.astype(np.min_scalar_type(k)).argsort(kind="stable"), axis=0)
        added, start = np.zeros(self.products.shape), 0
        for arm, rows in enumerate(np.bincount(places).tolist()):
            if rows:
                own, start = Z[start : start + rows], start + rows
                np.dot(own.T, own, out=added[arm])
        self.products = self.products + added
        return self

    @property
    def models(self) -> list[BayesianLinearRegression]:
        """Each arm's posterior."""
        if not len(self.origin):
            raise InputError("the bandit has no rewards yet")
        models = []
        for products in self._with_shared_rows():
            count, offset = products[0, 0], products[0, 1:] / products[0, 0]
            scatter = products[1:, 1:] - count * np.outer(offset, offset)
            norms = np.sqrt(np.maximum(np.diag(scatter), 0))
            values, vectors = np.linalg.eigh(scatter / np.maximum(np.outer(norms, norms), 1e-300))
            root = (vectors * np.sqrt(np.maximum(values, 0))).T * norms
            factor = np.asarray(np.linalg.qr(root, mode="r"))
            statistic = RegressionStatistic(float(count), self.origin, offset, factor, ())
            models.append(BayesianLinearRegression(_ALPHA).fit_statistic(statistic))
        return models

    def _with_shared_rows(self) -> Floats:
        shared = self.products.sum(axis=0)
        return self.products + shared * (_PRIOR_ROWS / shared[0, 0])

    def _posterior_products(self) -> Floats:
        """Return the products with the ridge of `models`, which also handles collinear columns."""
        products = self._with_shared_rows()
        diagonal, counts = np.einsum("kii->ki", products)[:, 1:], products[:, :1, 0]
        ridge = (diagonal - products[:, 0, 1:] ** 2 / counts) * (_ALPHA / counts)
        ridge[:, -1] = 0
        # A column that has never varied gets a slope of 0.
        diagonal += np.where(diagonal > 0, ridge + _ROUNDING * diagonal, 1e200)
        return products

    def _rows(self, contexts: ArrayLike) -> Floats:
        X, names = finite(contexts, "contexts"), _names(contexts)
        if X.ndim != 2 or not X.shape[1]:
            raise InputError("contexts must be rows by columns")
        if names and self.columns:
            if sorted(names) != sorted(self.columns):
                raise InputError(f"contexts need the columns {listing(self.columns)}")
            X = X[:, [names.index(name) for name in self.columns]]
        if len(self.origin) and X.shape[1] != (wanted := len(self.origin) - 1):
            raise InputError(f"contexts have {X.shape[1]} columns, and earlier ones had {wanted}")
        return X


def _names(contexts: Any) -> list[str] | None:
    names = getattr(contexts, "column_names", getattr(contexts, "columns", None))
    return None if names is None else list(map(str, names))
