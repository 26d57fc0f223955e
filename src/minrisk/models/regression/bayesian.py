"""Linear regression with the coefficients and the noise integrated out."""

import numpy as np
import scipy
from scipy import special

from minrisk.arrays import Array, Floats
from minrisk.distributions import StudentT
from minrisk.errors import InputError
from minrisk.models.checks import positive
from minrisk.models.regression.linear import GaussianLinearModel, least_variance
from minrisk.statistics.regression import RegressionStatistic, Spectrum

_LEAST_DF = 3.0  # with fewer, a Student t's variance is infinite or nearly so
_WIDE = 1000  # columns, past which a square factor is dear


class BayesianLinearRegression(GaussianLinearModel):
    """Noise of variance v, and a Normal(0, v / alpha) prior on standardised coefficients.

    The intercept and log v have flat priors, so `log_evidence_` compares fits to the same
    targets only. `alpha=None` takes the strength with the greatest evidence. `alpha=0` is the
    reference prior, which gives the classical prediction intervals and has no evidence (-inf).

    The reference prior needs three more rows than coefficients, counting the intercept. Where the
    columns could fit any target exactly, the choice leans to the stronger prior. With under four
    rows, the Student t predictive is given 3 degrees of freedom, so that its variance is finite.
    """

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> RegressionStatistic:
        """With few rows and many columns, the factor leaves out its rows of zeros."""
        if X.shape[1] <= max(len(X), _WIDE):
            return RegressionStatistic.of(X, y, weights)
        rows = np.column_stack([X, y])
        origin, rows = rows[0], rows - rows[0]  # so that a constant column is exactly 0
        mean = origin + (offset := np.average(rows, axis=0, weights=weights))
        factor = np.asarray(np.linalg.qr((rows - offset) * np.sqrt(weights)[:, None], mode="r"))
        return RegressionStatistic(
            float(weights.sum()), mean, (origin - mean) + offset, factor, y.shape[1:]
        )

    def _solve(self, statistic: RegressionStatistic) -> None:
        if statistic.target_shape not in ((), (1,)):
            raise InputError("Bayesian linear regression takes one target at a time")
        spectrum, n, p = statistic.spectrum(), statistic.count, statistic.n_inputs
        residual = max(float(spectrum.residual[0]), n * float(least_variance(statistic)[0]))
        evidence = _Evidence(spectrum, n, residual)
        alpha = (
            evidence.best_alpha()
            if self.alpha is None
            else positive("alpha", self.alpha, or_zero=True)
        )

        self.alpha_ = alpha
        self.coef_ = spectrum.coefficients(alpha)[:, 0]
        self.intercept_ = float(statistic.mean[p] - statistic.mean[:p] @ self.coef_)
        if alpha:
            self.df_ = max(n - 1, _LEAST_DF)
            self.variance_ = float(evidence.squares(alpha)) / evidence.df
            self.log_evidence_ = float(evidence.log(alpha))
        else:
            self.df_ = n - 1 - spectrum.rank
            self.variance_ = residual / max(self.df_, 1)
            self.log_evidence_ = -np.inf
        # The coefficients' scale matrix is variance_ (Z'Z + alpha)⁻¹, kept as a square root.
        precision = spectrum.singular**2 + alpha
        root = spectrum.basis[:, precision > 0] / np.sqrt(precision[precision > 0])
        self.coef_factor_ = np.sqrt(self.variance_) * root
        # Outside the span of a short factor, the coefficients keep their prior.
        self.unseen_: tuple[Floats, Floats] | None = None
        varies = spectrum.basis.any(axis=1)
        if alpha and len(precision) < varies.sum():
            prior = self.variance_ / alpha / np.where(varies, statistic.std[:p], np.inf) ** 2
            self.unseen_ = prior, precision / alpha

    def _dist(self, X: Floats) -> StudentT:
        if self.df_ <= 2:
            raise InputError(
                "too few rows for a finite variance under the reference prior; use alpha=None"
            )
        centred = X - self.statistic_.mean[:-1]
        parts = self.coef_factor_.T @ centred.T
        slopes = np.einsum("ji,ji->i", parts, parts)
        if self.unseen_ is not None:
            prior, gain = self.unseen_
            slopes += np.maximum(centred**2 @ prior - gain @ parts**2, 0)
        spread = self.variance_ * (1 + 1 / self.statistic_.count) + slopes
        return StudentT(self.df_, self._line(X), np.sqrt(spread))


class _Evidence:
    """The evidence as a function of alpha, which may be an array."""

    def __init__(self, spectrum: Spectrum, count: float, residual: float) -> None:
        self.s2 = spectrum.singular[: spectrum.rank] ** 2
        self.z2 = spectrum.projection[: spectrum.rank, 0] ** 2
        self.count, self.df, self.residual = count, max(count - 1, 1), residual

    def _shrinkage(self, alpha: Floats | float) -> Floats:
        return 1 / (1 + self.s2 / np.asarray(alpha)[..., None])

    def squares(self, alpha: Floats | float) -> Floats:
        """Q, the least penalised sum of squares."""
        return self.residual + self._shrinkage(alpha) @ self.z2

    def log(self, alpha: Floats | float) -> Floats:
        # Γ(df / 2) (π Q)^(-df / 2) [n Π (1 + s² / alpha)]^(-1 / 2)
        volume = np.log(self._shrinkage(alpha)).sum(axis=-1) - np.log(self.count)
        fit = self.df * np.log(np.pi * self.squares(alpha))
        return special.gammaln(self.df / 2) + (volume - fit) / 2

    def best_alpha(self) -> float:
        """Return the alpha of most evidence: the highest peak on a grid, refined by its slope."""
        if not len(self.s2):
            return 1.0
        # Columns that could fit any target leave the evidence flat as alpha falls to 0. The
        # tie is broken by the prior share of noise, alpha / (alpha + signal).
        signal = self.s2.sum() / self.count if len(self.s2) >= self.df else 0.0

        def slope(log_alpha: float) -> float:
            alpha = np.exp(log_alpha)
            shrinkage = self._shrinkage(alpha)
            kept = self.s2 / (self.s2 + alpha)
            fit = self.df * (shrinkage * kept) @ self.z2 / self.squares(alpha)
            return float((kept.sum() - fit) / 2 + signal / (alpha + signal))

        grid = np.log(self.count) + np.arange(-70, 20, 0.25)
        peak = int(np.argmax(self.log(np.exp(grid)) - np.log1p(signal / np.exp(grid))))
        low, high = grid[max(peak - 1, 0)], grid[min(peak + 1, len(grid) - 1)]
        inside = slope(low) > 0 > slope(high)
        return float(np.exp(scipy.optimize.brentq(slope, low, high) if inside else grid[peak]))
