"""Bias, variance and noise of any estimator, from training sets simulated from a known truth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Array
from minrisk.bounds.checks import whole
from minrisk.distributions import Distribution, Empirical
from minrisk.errors import InputError
from minrisk.losses import Loss, LossLike, as_loss
from minrisk.selection.candidates import named
from minrisk.selection.sample import Sample


@dataclass(frozen=True)
class Decomposition:
    """expected_loss = noise + bias + variance, each a mean over the test inputs.

    `noise` is the loss of the best action under the truth. `bias` is what the central prediction
    (the mean, mode or quantile over training sets) adds to it: under squared loss, the squared
    bias. `variance` is what straying from that centre adds. Under other losses it can be below 0,
    since straying from a wrong centre can help. `standard_error` is that of `expected_loss` from
    the finite number of training sets.
    """

    noise: float
    bias: float
    variance: float
    standard_error: float

    @property
    def expected_loss(self) -> float:
        return self.noise + self.bias + self.variance


def bias_variance(
    estimator: Any,
    truth: Distribution | Callable[[Any], Distribution],
    rows: int,
    *,
    inputs: Callable[[np.random.Generator, int], Any] | None = None,
    loss: LossLike = "squared",
    repeats: int = 200,
    test_rows: int = 1000,
    seed: int = 0,
) -> Decomposition:
    """Fit to `repeats` simulated training sets of `rows` rows, and score against the truth itself.

    `inputs(generator, n)` draws n rows of inputs, and `truth(X)` is their outcomes' distribution.
    With no inputs, `truth` is one distribution, and `estimator` a family or a function of a sample.
    """
    chosen = as_loss(loss)
    if chosen.statistic is None:
        raise InputError(
            "bias and variance need the squared, zero-one, absolute or under/over loss"
        )
    if isinstance(truth, Distribution) != (inputs is None):
        raise InputError("give inputs and a truth that is a function of them, or one distribution")
    rows, repeats = whole(rows, "rows", 1), whole(repeats, "repeats", 2)
    generator = np.random.default_rng(seed)

    def draw(n: int) -> tuple[Any, Distribution]:
        X = None if inputs is None else inputs(generator, n)
        dist = truth if isinstance(truth, Distribution) else truth(X)
        if not isinstance(dist, Distribution) or dist.shape != (() if X is None else (n,)):
            raise InputError("the truth must be one distribution a row, such as Normal(f(X), 1)")
        return X, dist

    test, dist = draw(whole(test_rows, "test_rows", 1))
    guesses = []
    for _ in range(repeats):
        X, source = draw(rows)
        y = source.rvs(rows if X is None else None, generator)
        guesses.append(_guess(_seeded(estimator, generator), Sample.of(X, y, None), test, chosen))
    return _decompose(np.array(guesses), dist, chosen)


def _seeded(estimator: Any, generator: np.random.Generator) -> Any:
    """An estimator's own unseeded randomness is part of its variance, and follows our seed."""
    seed = int(generator.integers(2**31))
    if not hasattr(estimator, "get_params"):
        return estimator
    from sklearn.base import clone

    unset = [
        k for k, v in estimator.get_params().items() if v is None and k.endswith("random_state")
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _guess(estimator: Any, sample: Sample, test: Any, loss: Loss) -> Array:
    if callable(estimator) and not hasattr(estimator, "fit") and test is None:
        return np.asarray(estimator(sample.y))
    candidate = named({"estimator": estimator}, inputs=test is not None)["estimator"]
    said = candidate.predict(candidate.fit(sample), test)
    guess = loss.best(said) if isinstance(said, Distribution) else said
    return np.broadcast_to(guess, () if test is None else np.shape(test)[:1])


def _decompose(guesses: Array, truth: Distribution, loss: Loss) -> Decomposition:
    """`guesses` has a row for each training set."""
    repeats = len(guesses)
    if loss.statistic == "mode":
        labels, codes = np.unique(guesses, return_inverse=True)
        centre = labels[Empirical(codes.T).mode().astype(int)]
    else:
        centre = loss.best(Empirical(guesses.T))
    noise, central = (float(np.mean(loss.expected(a, truth))) for a in (loss.best(truth), centre))
    each = np.array([np.mean(loss.expected(guess, truth)) for guess in guesses])
    if not np.isfinite([noise, *each]).all():
        raise InputError("the expected loss is not finite under this truth and estimator")
    bias, variance = max(central - noise, 0.0), float(each.mean()) - central
    if loss.statistic == "mean":
        # The mean of a finite number of fits still varies, and that is not bias.
        variance = max(variance, 0.0)
        leak = min(bias, variance / (repeats - 1))
        bias, variance = bias - leak, variance + leak
    return Decomposition(noise, bias, variance, float(each.std(ddof=1) / np.sqrt(repeats)))
