"""The expected value of any function of a guess and the outcome, by sums or quadrature."""

from collections.abc import Callable

import numpy as np

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Mixture
from minrisk.distributions.normal import levels_at

Function = Callable[[Floats, Floats], Floats]

_LEVELS = levels_at(np.sinh(np.linspace(-2.55, 2.55, 41)))  # out to 6.4 standard deviations
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


class Expectation:
    """guess -> E f(guess, Y), for a distribution of shape (n,). Built once, called many times."""

    def __init__(self, function: Function, dist: Distribution) -> None:
        self.whole = dist.whole
        self.guesses = dist.quantiles(_LEVELS[4:-4])
        self.guesses = self.guesses.reshape(len(self.guesses), -1).astype(float)
        self.parts = [(weight, _Rule(function, part)) for weight, part in _parts(dist)]

    def __call__(self, guess: Floats) -> Floats:
        return np.asarray(sum(w * np.where(w > 0, rule(guess), 0) for w, rule in self.parts))


def _parts(dist: Distribution) -> list[tuple[Floats, Distribution]]:
    """A mixture's densities, one by one: a panel across the gap between two peaks is inexact."""
    if dist.discrete or not isinstance(dist, Mixture):
        return [(np.ones(1), dist)]
    return [
        (dist.weights[..., k] * weight, part)
        for k, component in enumerate(dist.components)
        for weight, part in _parts(component)
    ]


class _Rule:
    def __init__(self, function: Function, dist: Distribution) -> None:
        self.function, self.dist = function, dist
        if dist.discrete:
            self.outcomes, self.mass = (x.reshape(len(x), -1) for x in dist.atoms())
        else:
            self.knots = dist.quantiles(_LEVELS).reshape(len(_LEVELS), -1)
            # A point mass gets a panel of its own.
            ends = np.append(dist.points, np.nextafter(dist.points, -np.inf))[:, None]
            self.knots = np.sort(np.vstack([self.knots, ends.clip(*self.knots[[0, -1]])]), axis=0)
            outcomes, mass = self._panels(self.knots)
            # The least outcome may have a probability of its own, as a censored 0 does.
            self.outcomes = np.vstack([outcomes, self.knots[:1]])
            self.mass = np.vstack([mass, dist.cdf(self.knots[:1])])

    def _panels(self, knots: Floats) -> tuple[Floats, Floats]:
        """Gauss-Legendre nodes between the knots, each panel scaled to its exact probability."""
        half = np.diff(knots, axis=0)[:, None] / 2
        outcomes = knots[:-1, None] + half * (1 + _NODES[:, None])
        outcomes = outcomes.clip(np.nextafter(knots[:-1, None], np.inf), knots[1:, None])
        mass = _WEIGHTS[:, None] * np.clip(self.dist.pdf(outcomes), 1e-300, 1e300)
        mass *= (np.diff(self.dist.cdf(knots), axis=0) / mass.sum(axis=1))[:, None]
        return outcomes.reshape(-1, knots.shape[1]), mass.reshape(-1, knots.shape[1])

    def _sum(self, guess: Floats, outcomes: Floats, mass: Floats) -> Floats:
        with np.errstate(all="ignore"):
            total = np.where(mass > 0, mass * self.function(guess, outcomes), 0).sum(axis=0)
        return np.where(np.isnan(total), np.inf, total)  # a guess outside the function's domain

    def __call__(self, guess: Floats) -> Floats:
        if self.dist.discrete:
            return self._sum(guess, self.outcomes, self.mass)
        # Losses bend where the guess meets the outcome, so the panel there is split in two.
        knots = np.broadcast_to(self.knots, (len(self.knots), len(guess)))
        panel = np.clip(np.sum(knots <= guess, axis=0) - 1, 0, len(knots) - 2)
        left, right = np.take_along_axis(knots, np.stack([panel, panel + 1]), 0)
        split = self._panels(np.stack([left, np.clip(guess, left, right), right]))
        elsewhere = (np.arange(len(self.mass)) // len(_NODES))[:, None] != panel
        return self._sum(guess, self.outcomes, self.mass * elsewhere) + self._sum(guess, *split)
