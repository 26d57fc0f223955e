"""A linear or polynomial rule fitted to the user's own loss."""

from collections import Counter
from itertools import combinations_with_replacement, product
from math import comb
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions import Empirical
from minrisk.errors import InputError
from minrisk.losses import Loss, LossLike, Squared, as_loss
from minrisk.models.base import Regressor
from minrisk.models.checks import positive, whole
from minrisk.models.regression.linear import WhitenedDesign
from minrisk.models.regression.pinball import minimise_pinball
from minrisk.models.regression.polynomial import check_terms
from minrisk.statistics.scaling import Scaling


class LinearRuleRegressor(Regressor):
    """Minimises Σ w loss / L + alpha |b|², and predicts the action itself.

    L is the best constant's mean loss, above that of perfect guesses, and b the coefficients with
    the terms and the target standardised, so no units matter. The default loss is squared error,
    which makes this ridge regression. `coef_` is on the products of the inputs as given, in the
    order of scikit-learn's `PolynomialFeatures`.

    Squared, absolute and under/over losses are solved to the optimum. Your own function is searched
    numerically, and if it isn't convex the search may end in a local minimum.
    """

    def __init__(self, loss: LossLike | None = None, alpha: float = 1.0, degree: int = 1) -> None:
        self.loss = loss
        self.alpha = alpha
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        loss = Squared() if self.loss is None else as_loss(self.loss)
        if not loss.allows_any_number:
            raise InputError("a linear rule needs a loss under which any number is a guess")
        alpha, degree = positive("alpha", self.alpha, or_zero=True), whole("degree", self.degree)
        inputs, targets, weights = self._rows(X, y, sample_weight)
        if degree > 1:
            check_terms(inputs.shape[1], degree)

        self.scaling_ = Scaling.of(inputs, weights)
        terms = self._terms(inputs)
        terms[:, np.ptp(terms, axis=0) < 1e-5] = 0  # such as the square of a column of ±1
        design = WhitenedDesign.of(terms, weights)
        coef, intercept = design.restore(_minimise(loss, design, targets, weights, alpha))
        self.polynomial_ = np.append(intercept, coef)
        raw = _expand(self.polynomial_, self.scaling_, degree)
        self.intercept_, self.coef_ = float(raw[0]), raw[1:]
        return self

    def _terms(self, X: Floats) -> Floats:
        from sklearn.preprocessing import PolynomialFeatures

        powers = PolynomialFeatures(self.degree, include_bias=False)
        return np.asarray(powers.fit_transform(self.scaling_.standardise(X)))

    def predict(self, X: ArrayLike) -> Floats:
        # From the standardised terms: powers of a timestamp would cancel to nothing.
        return self._terms(self._new_rows(X)) @ self.polynomial_[1:] + self.polynomial_[0]


def _minimise(loss: Loss, design: WhitenedDesign, y: Floats, w: Floats, alpha: float) -> Floats:
    """The coefficients on the design's columns, in the target's units."""
    target = Scaling.of(y, w)
    z, first = target.standardise(y), np.eye(len(design.penalty))[0]
    constant = float(loss.best(Empirical(y, w)))
    unit = float(np.average(loss(constant, y) - loss(y, y), weights=w))
    if not np.ptp(y) or not unit:
        return constant * first
    c = design.columns.T @ (w * z) / (w.sum() + alpha * design.penalty)
    if slopes := loss.slopes:
        strength = alpha * unit / (float(target.scale) * sum(slopes))
        c = minimise_pinball(design, z, w, slopes[0] / sum(slopes), strength)
    elif loss.statistic != "mean":
        starts = [c, first * target.standardise(np.array(constant))]
        c = _descend(loss, design, y, w / (abs(unit) * w.sum()), alpha / w.sum(), target, starts)
    return target.scale * c + target.centre * first


def _descend(
    loss: Loss,
    design: WhitenedDesign,
    y: Floats,
    w: Floats,
    alpha: float,
    target: Scaling,
    starts: list[Floats],
) -> Floats:
    """L-BFGS on ever finer splines of the loss, which round off its kinks and steps."""
    Z, ridge, perfect = design.columns, alpha * design.penalty, loss(y, y)
    spacings = np.maximum(
        target.scale * np.geomspace(0.1, 1e-5, 5), 64 * np.spacing(np.abs(y).max())
    )

    # The quadratic B-spline on knots y + kh: from three values, a curve and its exact slope.
    def objective(c: Floats, h: float) -> tuple[float, Floats]:
        place = (target.scale * (Z @ c) - (y - target.centre)) / h
        k = place.round()
        try:
            with np.errstate(all="ignore"):
                below, at, above = (loss(y + (k + i) * h, y) - perfect for i in (-1, 0, 1))
        except InputError:  # outside the loss's domain: worse than a constant, which scores 1
            return 10.0, np.zeros_like(c)
        t, rise, bend = place - k, (above - below) / 2, above - 2 * at + below
        value = w @ (at + t * rise + (t**2 / 2 + 1 / 8) * bend) + ridge @ c**2
        return float(value), Z.T @ (w * (rise + t * bend)) * (target.scale / h) + 2 * ridge * c

    best = min(starts, key=lambda c: objective(c, spacings[-1])[0])
    for h in spacings:
        options = {"maxfun": 200, "ftol": 1e-13, "gtol": 1e-9}
        found = scipy.optimize.minimize(objective, best, h, "L-BFGS-B", jac=True, options=options).x
        best = min(best, found, key=lambda c: objective(c, spacings[-1])[0])
    return best


def _expand(polynomial: Floats, scaling: Scaling, degree: int) -> Floats:
    """Multiply out each product of (x - centre) / scale, by the binomial theorem."""
    columns = range(len(scaling.centre))
    terms = [t for d in range(degree + 1) for t in combinations_with_replacement(columns, d)]
    raw = dict.fromkeys(terms, 0.0)
    for term, coefficient in zip(terms, polynomial, strict=True):
        factors = [
            [
                ((j,) * m, comb(e, m) * (-scaling.centre[j]) ** (e - m) / scaling.scale[j] ** e)
                for m in range(e + 1)
            ]
            for j, e in Counter(term).items()
        ]
        for choice in product(*factors):
            kept = tuple(j for powers, _ in choice for j in powers)
            raw[kept] += coefficient * np.prod([factor for _, factor in choice])
    return np.array(list(raw.values()))
