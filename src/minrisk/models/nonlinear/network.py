"""An ensemble of small neural networks, one for each fold."""

from collections.abc import Iterator

import numpy as np
import scipy

from minrisk.arrays import Array, Floats, Ints, by_blocks
from minrisk.models.nonlinear.embedding import Embedding
from minrisk.models.nonlinear.perceptrons import Optimiser, Perceptrons
from minrisk.models.nonlinear.validated import (
    TrainingSet,
    Validated,
    ValidatedClassifier,
    ValidatedRegressor,
)
from minrisk.passes import deadline

_BATCH, _BLOCK = 256, 256
_MOST_CELLS = 40_000_000  # of the embedded rows that it learns from
_MOST_WATCHED = 10_000  # rows, on which it is stopped


class Network(Validated):
    """Networks of `depth` hidden layers, trained for at most `n_steps` batches of 256 rows.

    They stop where the cross-validated loss is least, and the folds' networks are then averaged.
    """

    def __init__(
        self, *, width: int = 64, depth: int = 3, n_steps: int = 600, random_state: int = 0
    ) -> None:
        self.width = width
        self.depth = depth
        self.n_steps = n_steps
        self.random_state = random_state

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        rng, n = np.random.default_rng(self.random_state), len(sample.X)
        some = rng.permutation(n)[:20_000]
        self.embedding_ = Embedding.of(sample.X[some], sample.weights[some])
        trains = [train for train, _ in sample.folds]
        shipped = list(range(len(trains)))
        if sample.refit and len(np.unique(np.concatenate(trains))) < n:  # as with folds in time
            trains, shipped = [*trains, *[np.arange(n)] * 3], [len(trains) + k for k in range(3)]
        networks = self._trained(sample, trains, rng)
        self.networks_ = networks.take(shipped)
        return [
            self._averaged(networks.take([k]), sample.X[test])
            for k, (_, test) in enumerate(sample.folds)
        ]

    def _trained(
        self, sample: TrainingSet, trains: list[Ints], rng: np.random.Generator
    ) -> Perceptrons:
        """A network for each set of rows: the running average of its weights, at its best."""
        rows = rng.permutation(len(sample.X))[: _MOST_CELLS // self.embedding_.width]
        places = np.full(len(sample.X), -1)
        places[rows] = np.arange(len(rows))
        Z = by_blocks(self.embedding_, sample.X[rows], _BLOCK)
        Y = sample.targets[rows].astype(np.float32)
        w = (sample.weights[rows] / sample.weights.mean()).astype(np.float32)
        trains = [np.sort(places[t][places[t] >= 0]) for t in trains]
        most = _MOST_WATCHED // len(sample.folds)
        tests = [np.sort(places[t][places[t] >= 0])[:most] for _, t in sample.folds]

        sizes = [Z.shape[1], *[self.width] * self.depth, Y.shape[1]]
        level = self._level(np.average(Y, axis=0, weights=w))
        networks = Perceptrons.start(len(trains), sizes, sample.X.shape[1], level, rng)
        every = np.arange(len(trains))
        optimiser, average = Optimiser(networks), networks.take(every)
        best, least, best_step = networks.take(every), np.inf, 0
        batch = max(min(_BATCH, min(map(len, trains)) // 2), 1)
        batches = zip(*(_batches(train, batch, rng) for train in trains), strict=True)
        steps = self.n_steps
        for step, own in zip(range(1, steps + 1), map(np.array, batches), strict=False):
            trace: list[Array] = []
            slope = (self._mean(networks(Z[own], trace)) - Y[own]) * (w[own, None] / batch)
            pace = min(step / 20, 1, (steps + 1 - step) / (0.7 * steps))
            optimiser.step(networks.gradients(trace, slope), pace)
            if step % 4 == 0 or step == steps:
                for mean, values in zip(average.arrays, networks.arrays, strict=True):
                    mean += max(0.08, 24 / (step + 24)) * (values - mean)
            if step % (20 * (1 + step // 200)) == 0 or step == steps:
                loss = sum(
                    w[test] @ self._losses(average.take([k])(Z[test])[0], Y[test])
                    for k, test in enumerate(tests)
                )
                if loss < least:
                    best, least, best_step = average.take(every), loss, step
                if step > 2 * best_step + 60 or deadline.passed():
                    break
        self.n_steps_ = best_step
        return best

    def _level(self, means: Floats) -> Floats:
        """The scores at which the targets have these means."""
        return means

    def _mean(self, scores: Array) -> Array:
        return scores

    def _losses(self, scores: Array, targets: Array) -> Array:
        return np.sum((scores - targets) ** 2, axis=1)

    def _averaged(self, networks: Perceptrons, X: Floats) -> Floats:
        return by_blocks(lambda block: networks.average(self.embedding_(block)), X, _BLOCK)

    def _scores(self, X: Floats) -> Floats:
        return self._averaged(self.networks_, X)


class NetworkRegressor(Network, ValidatedRegressor):
    """Networks for the mean, with normal errors as wide as the out-of-fold ones."""


class NetworkClassifier(Network, ValidatedClassifier):
    """Networks under the log loss, calibrated out of fold.

    It is the average of the folds' small networks. Each number also enters as up to 16 ramps, and a
    skewed one by its rank. `NetworkRegressor` is built in the same way.
    """

    def _level(self, means: Floats) -> Floats:
        return (
            scipy.special.logit(means.clip(1e-6, 1 - 1e-6))
            if len(means) == 1
            else np.log(means + 1e-6)
        )

    def _mean(self, scores: Array) -> Array:
        return (
            scipy.special.expit(scores)
            if scores.shape[-1] == 1
            else scipy.special.softmax(scores, axis=-1)
        )

    def _losses(self, scores: Array, targets: Array) -> Array:
        logs = scipy.special.log_softmax(self._as_logits(scores), axis=1)
        return -np.sum(self._as_indicators(targets) * logs, axis=1)


def _batches(rows: Ints, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from rng.permutation(rows)[: len(rows) // size * size].reshape(-1, size)
