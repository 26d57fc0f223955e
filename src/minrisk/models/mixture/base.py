"""What the mixture estimators share: checks, and all that follows from the fitted components."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, no_such
from minrisk.models.base import AllowsMissing, checked_weights
from minrisk.models.checks import positive, whole
from minrisk.models.mixture.em import FORMS
from minrisk.models.mixture.gaussians import Gaussians, outer
from minrisk.models.mixture.rows import Rows

_BLOCK = 8192  # rows


class MixtureEstimator(AllowsMissing, ABC):
    _mixins = ("DensityMixin",)

    n_components: int
    covariance_type: str
    reg_covar: float
    tol: float
    max_iter: int
    n_init: int
    random_state: Any

    def _read(self, X: ArrayLike, sample_weight: ArrayLike | None, components: int) -> Rows:
        from sklearn.utils.validation import validate_data

        if self.covariance_type not in FORMS:
            raise no_such("covariance_type", self.covariance_type, FORMS)
        for name in ("n_components", "max_iter", "n_init"):
            whole(name, getattr(self, name))
        for name in ("reg_covar", "tol"):
            positive(name, getattr(self, name), or_zero=True)
        inputs = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        weights = row_weights(sample_weight, len(inputs))
        if not weights.all():
            inputs, weights = inputs[weights > 0], weights[weights > 0]
        return Rows.of(inputs, weights, components)

    @abstractmethod
    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self: ...

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self.random_state)

    def _keep(self, rows: Rows, g: Gaussians, order: Ints) -> None:
        """Set the components, in the columns' own units."""
        self.weights_ = special.softmax(g.log_weights[0, order])
        self.means_ = rows.scaling.restore(g.means[0, order])
        covariances = g.covariances[0, order] * outer(rows.scaling.scale, g.diagonal)
        self.covariances_ = covariances[0] if self.covariance_type == "tied" else covariances

    def _gaussians(self) -> Gaussians:
        if not hasattr(self, "means_"):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)
        covariances = self.covariances_
        if self.covariance_type == "tied":
            covariances = np.broadcast_to(covariances, (len(self.means_), *covariances.shape))
        return Gaussians.of(self.weights_[None], self.means_[None], covariances[None])

    def _by_row(self, X: ArrayLike, summary: Callable[..., Any]) -> Any:
        """`summary` of each row's log joint densities, which are never all held at once."""
        g, rows = self._gaussians(), self._new_rows(X)
        blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
        logs = (g.log_joint(np.clip(block, -1e120, 1e120)) for block in blocks)
        return np.concatenate([summary(each, axis=1) for each in logs])

    def predict(self, X: ArrayLike) -> Ints:
        return self._by_row(X, np.argmax)

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._by_row(X, special.softmax)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density of the cells that each row has."""
        return self._by_row(X, special.logsumexp)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        logs = self.score_samples(X)
        return float(np.average(logs, weights=row_weights(sample_weight, len(logs))))

    def sample(self, n_samples: int = 1) -> tuple[Floats, Ints]:
        """Simulated rows, and the component that each came from."""
        g, generator = self._gaussians(), self._generator()
        labels = generator.choice(len(self.means_), whole("n_samples", n_samples), p=self.weights_)
        z = generator.standard_normal((n_samples, self.means_.shape[1]))
        for j, W in enumerate(g.whitening[0]):
            z[labels == j] = (
                z[labels == j] / W if g.diagonal else z[labels == j] @ np.linalg.inv(W).T
            )
        return self.means_[labels] + z, labels


def in_order(g: Gaussians) -> Ints:
    """Return the components' order: by their mean in the first column, then in the next."""
    return np.lexsort(np.vstack([g.log_weights[0], g.means[0].T[::-1].round(6)]))


def row_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    weights = (
        np.ones(rows) if sample_weight is None else checked_weights(sample_weight, rows).copy()
    )
    if weights.sum() < 1 + 1e-6:  # as numbers of rows, shares would make one row in all
        weights = weights / weights.sum() * np.count_nonzero(weights)
    return weights


def enough(sample: Rows, k: int) -> Rows:
    if len(sample.values) < k:
        raise InputError(f"{k} components need {k} distinct rows; there are {len(sample.values)}")
    return sample
