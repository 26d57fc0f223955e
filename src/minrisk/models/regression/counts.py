"""Poisson and negative binomial regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions import NegativeBinomial, Poisson
from minrisk.distributions.stirling import digamma_less_log, log_negative_binomial, log_poisson
from minrisk.errors import InputError, no_such
from minrisk.models.base import CountRegressor
from minrisk.models.checks import positive
from minrisk.models.regression.linear import WhitenedDesign

_FAMILIES = ("auto", "poisson", "negative-binomial")
_MOST_COUNT = 1e15  # floats hold every whole number up to a little beyond this


class CountRegression(CountRegressor):
    """Counts of mean m = exp(intercept + X coef) and variance m + `dispersion_` m².

    Maximises the log-likelihood less alpha |b|² / 2, b the coefficients on standardised columns.
    The Poisson has dispersion 0; "auto" takes the family with the lower AIC, as `family_`.

    Otherwise `family` is "poisson" or "negative-binomial". Predicted means stop at 1e15.
    """

    def __init__(self, family: str = "auto", alpha: float = 0.01) -> None:
        self.family = family
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        if self.family not in _FAMILIES:
            raise no_such("family", self.family, _FAMILIES)
        alpha = positive("alpha", self.alpha, or_zero=True)
        inputs, counts, weights = self._rows(X, y, sample_weight)
        if counts.min() < 0 or counts.max() > _MOST_COUNT:
            raise InputError(f"count regression needs targets from 0 to {_MOST_COUNT:g}")
        design = WhitenedDesign.of(inputs, weights)
        problem = _Problem(design, counts, weights, alpha * design.penalty)

        start = problem.start()
        fits = []
        if self.family != "negative-binomial":
            fits.append((problem.coefficients(start, 0.0), 0.0))
        if self.family != "poisson":
            fits.append(problem.both(start))
        c, dispersion = max(fits, key=lambda fit: problem.log_likelihood(*fit) - (fit[1] > 0))

        self.coef_, self.intercept_ = design.restore(c)
        self.dispersion_ = dispersion
        self.family_ = "negative-binomial" if dispersion else "poisson"
        self.log_likelihood_ = problem.log_likelihood(c, dispersion)
        self.n_parameters_ = len(c) + (dispersion > 0)
        return self

    def _dist(self, X: Floats) -> Poisson | NegativeBinomial:
        rate = np.exp(np.clip(X @ self.coef_ + self.intercept_, -100, np.log(_MOST_COUNT)))
        return NegativeBinomial(rate, 1 / self.dispersion_) if self.dispersion_ else Poisson(rate)


@dataclass(frozen=True, eq=False)
class _Problem:
    design: WhitenedDesign
    y: Floats
    w: Floats
    ridge: Floats

    def start(self) -> Floats:
        """The constant mean. With no events the likelihood has no peak, so count half of one."""
        events = self.w @ self.y or 0.5
        return np.log(events / self.w.sum()) * np.eye(len(self.ridge))[0]

    def _mean(self, c: Floats) -> Floats:
        return np.exp(np.clip(self.design.columns @ c, -200, 200))

    def log_likelihood(self, c: Floats, dispersion: float) -> float:
        """Return the log-likelihood by formula, since `logpdf` rules out a fractional target."""
        y, m = self.y, self._mean(c)
        terms = log_negative_binomial(y, m, 1 / dispersion) if dispersion else log_poisson(y, m)
        return float(self.w @ terms)

    def coefficients(self, c: Floats, dispersion: float) -> Floats:
        """Newton's method, for a fixed dispersion a. The objective is concave."""
        Z, y, w, a = self.design.columns, self.y, self.w, dispersion
        for _ in range(100 if y.any() else 0):
            m = self._mean(c)
            gradient = Z.T @ (w * (y - m) / (1 + a * m)) - self.ridge * c
            curvature = self.design.curvature(w * m * (1 + a * y) / (1 + a * m) ** 2)
            curvature += np.diag(self.ridge + 1e-13 * np.diag(curvature))
            step = scipy.linalg.cho_solve(scipy.linalg.cho_factor(curvature), gradient)
            change = Z @ step
            reach = float(np.abs(change).max())
            if reach < 1e-7 or gradient @ step < 1e-14 * w.sum():
                return c + step / max(reach, 1)
            # The gain from a step, as a difference in closed form: large counts cost no digits.
            for t in min(1, 30 / reach) * 0.5 ** np.arange(40):
                rise = m * np.expm1(t * change)
                cost = (y + 1 / a) * np.log1p(a * rise / (1 + a * m)) if a else rise
                if w @ (y * t * change - cost) > self.ridge @ (t * step * (c + t * step / 2)):
                    break
            else:
                break
            c = c + t * step
        return c

    def dispersion(self, c: Floats) -> float:
        """The most likely dispersion for fixed means: a root of the slope in size r = 1 / a."""
        y, m = self.y, self._mean(c)

        # ψ(y + r) - ψ(r) - log(1 + m / r) + (m - y) / (m + r), grouped to keep digits at large r
        def slope(log_size: float) -> float:
            r = np.exp(log_size)
            misfit = _log_ratio(y, m, r) - (y - m) / (m + r)
            return float(self.w @ (digamma_less_log(y + r) - digamma_less_log(r) + misfit))

        low, high = np.log(1e-8), np.log(1e4 * max(y.max(), 1))
        inside = slope(low) > 0 > slope(high)
        return float(
            np.exp(-(scipy.optimize.brentq(slope, low, high, xtol=1e-10) if inside else high))
        )

    def both(self, c: Floats) -> tuple[Floats, float]:
        """Coefficients and dispersion by turns. They are nearly orthogonal, so a few suffice."""
        dispersion = 1.0
        for _ in range(50):
            c = self.coefficients(c, dispersion)
            previous, dispersion = dispersion, self.dispersion(c)
            if abs(dispersion / previous - 1) < 1e-7:
                break
        return c, dispersion


def _log_ratio(y: Floats, m: Floats, r: float) -> Floats:
    """log((y + r) / (m + r)), accurate when the ratio is near 1 and when it is near 0."""
    return np.sign(y - m) * np.log1p(np.abs(y - m) / (np.minimum(y, m) + r))
