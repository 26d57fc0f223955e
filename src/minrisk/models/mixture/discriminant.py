"""A classifier with a mixture for each class's density."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats
from minrisk.models.base import AllowsMissing, ProbabilisticClassifier
from minrisk.models.checks import positive, whole
from minrisk.models.mixture.base import in_order, row_weights
from minrisk.models.mixture.choice import bic, grown
from minrisk.models.mixture.em import Likelihood, Run, climb
from minrisk.models.mixture.gaussian import GaussianMixture
from minrisk.models.mixture.rows import Rows

_FEWEST = 5  # distinct rows that share a component, in effect
_SEARCHED = 1000  # rows of a class


class MixtureDiscriminant(ProbabilisticClassifier, AllowsMissing):
    """p(class | x) ∝ p(class) p(x | class), where each p(x | class) is one of `mixtures_`.

    BIC chooses each one's size, up to `max_components`, and full or diagonal covariances. A class
    is divided only into components of five or more distinct rows. One of under three rows takes
    the density of all rows, so that the model does not hold theirs. NaN is a missing cell.
    """

    def __init__(
        self, max_components: int = 5, *, reg_covar: float = 0.1, random_state: int = 0
    ) -> None:
        self.max_components = max_components
        self.reg_covar = reg_covar
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        most = whole("max_components", self.max_components)
        positive("reg_covar", self.reg_covar, or_zero=True)
        inputs, codes, weights = self._labelled(X, y, sample_weight)
        weights = row_weights(weights, len(inputs))
        self.priors_ = np.bincount(codes, weights) / weights.sum()
        # The classes share one scale and one floor, so a column that is constant in one is safe.
        rows, codes = Rows.of(inputs, weights, 2 * most), codes[~np.isnan(inputs).all(axis=1)]
        self.mixtures_ = []
        for code in range(len(self.classes_)):
            own = rows.take(codes == code)
            few = max(own.count, len(own.weights)) < 3
            self.mixtures_.append(self._mixture(rows, 1) if few else self._mixture(own, most))
        return self

    def _mixture(self, rows: Rows, most: int) -> GaussianMixture:
        generator = np.random.default_rng(self.random_state)
        sample = rows.sample(_SEARCHED, generator)
        fits: list[tuple[float, str, Run]] = []
        for form in ("full", "diag"):
            step, least = Likelihood(rows, form, self.reg_covar), np.inf
            for k, found in grown(replace(step, rows=sample), range(1, most + 1), generator, 2):
                run = climb(rows, found.gaussians, step, 1e-3, 10)
                if bic(step, run) >= least or (k > 1 and not _shared(sample, run)):
                    break
                least = bic(step, run)
                fits.append((round(least, 6), form, run))
        _, form, run = min(fits, key=lambda fit: fit[:2])
        order = in_order(run.gaussians)
        mixture = GaussianMixture(len(order), form, reg_covar=self.reg_covar)
        mixture.n_features_in_ = self.n_features_in_
        return mixture._finish(rows, run, order)

    def _logits(self, X: Floats) -> Floats:
        return np.log(self.priors_) + np.column_stack([m.score_samples(X) for m in self.mixtures_])


def _shared(sample: Rows, run: Run) -> bool:
    """Whether each component has enough distinct rows, counted as (Σ r)² / Σ r²."""
    r = special.softmax(run.gaussians.log_joint(sample.values), axis=1) * sample.weights[:, None]
    enough = r.sum(axis=0) ** 2 >= _FEWEST * np.sum(r**2, axis=0)
    return bool(np.all(enough & (run.moments.count[0] >= _FEWEST)))
