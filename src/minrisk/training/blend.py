"""Several models' means as one, with errors whose size and shape are learned out of fold.

An average of distributions keeps every member's spread, though the average of their means
misses by less than any of them. A blend averages the means first, then learns the misses.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.distributions import Distribution
from minrisk.models.nonlinear.errors import CountErrors, Shape
from minrisk.models.nonlinear.free_form import FreeForm
from minrisk.models.nonlinear.spread import Spread
from minrisk.models.nonlinear.validated import steady
from minrisk.selection import Fold
from minrisk.statistics import Scaling
from minrisk.tables.inputs import Inputs

Moments = Mapping[str, tuple[Floats, Floats]]
"""Each member's predictive means and standard deviations, by its name."""


@dataclass(frozen=True, eq=False)
class Blend:
    weights: dict[str, float]
    scaling: Scaling
    log: bool
    spread: Spread | None
    errors: Shape | CountErrors
    width: float = 1.0  # below 1 in a stack, whose members' differences add spread of their own
    free_form: FreeForm | None = None  # which takes the rest as a forecast, and gives any shape
    monotone: tuple[int, ...] = ()  # features that must move the centre alone

    @classmethod
    def of(
        cls,
        moments: Moments,
        inputs: Inputs,
        y: Floats,
        w: Floats,
        folds: list[Fold],
        kind: str,
        seed: int,
        monotone: tuple[int, ...] = (),
    ) -> tuple[Self, list[tuple[Floats, Floats]]]:
        """The blend, and each fold's arguments to `around`, from the members' out-of-fold moments.

        `kind` is plain, log (the members model the target's logarithm) or count. The folds
        divide these rows among them.
        """
        z = np.log(y) if kind == "log" else y
        scaling = Scaling.of(z, w)
        z = steady(scaling.standardise(z))
        means = np.column_stack([steady(scaling.standardise(m)) for m, _ in moments.values()])
        shares, centre = blend_weights(means, z, w), np.empty(len(z))
        for train, test in folds:
            centre[test] = means[test] @ blend_weights(means[train], z[train], w[train])
        weights = {name: float(s) for name, s in zip(moments, shares, strict=True) if s}

        if kind == "count":
            errors = CountErrors.of(_rate(scaling, centre), y, w)
            made, size = cls(weights, scaling, False, None, errors), np.ones(len(z))
        else:
            signs, X = _for_spread(_signs(weights, scaling, moments), inputs, monotone)
            spread, size = Spread.of(signs, X, inputs.categorical, z - centre, w, folds, seed)
            shape = Shape.of(misses := (z - centre) / size, w)
            if kind == "log":
                shape = shape.for_logs(misses, float(scaling.scale * np.median(size)))
            made = cls(weights, scaling, kind == "log", spread, shape, monotone=monotone)
        return made, [(centre[test], size[test]) for _, test in folds]

    def predict(self, moments: Moments, inputs: Inputs) -> Distribution:
        signs = _signs(self.weights, self.scaling, moments)
        size = np.ones(len(signs))
        if self.spread:
            size = self.spread(*_for_spread(signs, inputs, self.monotone))
        dist = self.around(signs[:, 0], size)
        if self.free_form is None:
            return dist
        return self.free_form.predict(self.forecast(dist), inputs.view("dense"))

    def forecast(self, dist: Distribution) -> Floats:
        """The mean and the log of the deviation, in units of the target's own deviation."""
        mean, sd = moments_of(dist)
        return np.column_stack([self.scaling.standardise(mean), np.log(sd / self.scaling.scale)])

    def around(self, centre: Floats, size: Floats) -> Distribution:
        if isinstance(self.errors, CountErrors):
            return self.errors.around(_rate(self.scaling, centre))
        around = self.errors.exp_around if self.log else self.errors.around
        return around(self.scaling.restore(centre), self.scaling.scale * self.width * size)


def moments_of(dist: Distribution) -> tuple[Floats, Floats]:
    return dist.mean(), dist.std()


def _for_spread(signs: Floats, inputs: Inputs, monotone: tuple[int, ...]) -> tuple[Floats, Floats]:
    """What the spread may depend on. Were a monotone input to move it, a quantile could turn."""
    X = inputs.view("compact")
    if not monotone:
        return signs, X
    return 0 * signs, np.where(np.isin(np.arange(X.shape[1]), monotone), 0.0, X)


def _rate(scaling: Scaling, centre: Floats) -> Floats:
    """A count's mean, kept off 0 where a member's line runs below it."""
    return np.maximum(scaling.restore(centre), min(0.01 * float(scaling.centre), 0.5))


def blend_weights(means: Floats, z: Floats, w: Floats) -> Floats:
    """Weights, none below 0 and summing to 1, by least squares with wild misses counted less."""
    misses = means - z[:, None]
    trust = np.ones(len(z))
    for _ in range(3):
        A = misses * np.sqrt(w * trust / w.sum())[:, None]
        A /= np.linalg.norm(A, axis=0).min() or 1
        # The least |A s| with Σ s = 1 is in proportion to the least |A s|² + (Σ s - 1)².
        # The small ridge shares the weight among members that the rows can't tell apart.
        ridge = np.sqrt(2 / len(z)) * np.eye(A.shape[1])
        rows = np.vstack([A, ridge, np.ones(A.shape[1])])
        shares = scipy.optimize.nnls(rows, np.eye(1, len(rows), len(rows) - 1)[0])[0]
        size = np.abs(misses @ shares / shares.sum())
        trust = 1 / np.maximum(size / (2 * np.quantile(size, 0.9) + 1e-12), 1) ** 2
    shares[shares < 0.02 * shares.sum()] = 0
    return shares / shares.sum()


def _signs(weights: dict[str, float], scaling: Scaling, moments: Moments) -> Floats:
    """The blended mean, how far the members disagree, and the log of each one's own spread."""
    shares = np.array(list(weights.values()))
    means = np.column_stack([steady(scaling.standardise(moments[name][0])) for name in weights])
    centre = means @ shares
    apart = np.sqrt((means - centre[:, None]) ** 2 @ shares)
    # Only a Gaussian process's spread says where the data are thin.
    own = [moments[name][1] / scaling.scale for name in weights if "gaussian-process" in name]
    return np.column_stack([centre, steady(np.sqrt(apart)), *(steady(np.log(sd)) for sd in own)])
