"""Several multilayer perceptrons of one shape, trained side by side in single precision."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats

_ADAM_RATE, _SCALE_RATE, _MUON_RATE, _DECAY = 0.01, 0.05, 0.05, 0.3


@dataclass(frozen=True, eq=False)
class Perceptrons:
    """Every array has a first axis for the networks. `scales` let each weigh its own inputs."""

    weights: list[Array]
    biases: list[Array]
    scales: Array

    @classmethod
    def start(
        cls, count: int, sizes: list[int], active: int, level: Floats, rng: np.random.Generator
    ) -> Self:
        """Networks that give `level`. All but the first `active` inputs start with no weight."""
        weights = [rng.standard_normal((count, a, b), np.float32) for a, b in pairwise(sizes)]
        weights[0][:, active:] = 0
        weights[0] /= active**0.5
        for layer in weights[1:]:
            layer *= (2 / layer.shape[1]) ** 0.5 * (layer is not weights[-1])
        biases = [np.zeros((count, 1, size), np.float32) for size in sizes[1:]]
        biases[0] += rng.standard_normal(biases[0].shape, np.float32) / 2
        biases[-1] += level
        return cls(weights, biases, np.ones((count, sizes[0], 1), np.float32))

    @property
    def arrays(self) -> list[Array]:
        return [*self.weights, *self.biases, self.scales]

    def take(self, networks: Array | list[int]) -> Self:
        """A copy of some of the networks."""
        weights, biases = ([a[networks] for a in own] for own in (self.weights, self.biases))
        return type(self)(weights, biases, self.scales[networks])

    def __call__(self, X: Array, trace: list[Array] | None = None) -> Array:
        """Each network's scores. A `trace` gets each layer's input and each activation's slope.

        The activation is x (1 + tanh x) / 2, which is smooth.
        """
        layers = [self.weights[0] * self.scales, *self.weights[1:]]
        for weights, bias in zip(layers, self.biases, strict=True):
            if trace is not None:
                trace.append(X)
            X = X @ weights
            X += bias
            if bias is not self.biases[-1]:
                gate = np.tanh(X)
                gate += 1
                gate /= 2
                X *= gate
                if trace is not None:
                    slope = 1 - gate
                    slope *= X
                    slope += slope
                    trace.append(np.add(slope, gate, out=slope))
        return X

    @cached_property
    def _doubles(self) -> list[tuple[Floats, Floats]]:
        """Each layer's weights, with the half in the activation before it, and its biases."""
        layers = [self.weights[0] * self.scales, *(each / 2 for each in self.weights[1:])]
        return [
            (w.astype(float), b.astype(float)) for w, b in zip(layers, self.biases, strict=True)
        ]

    def average(self, X: Array) -> Floats:
        """The networks' mean scores, once they are trained.

        In double precision, so that a row's answer does not depend on the rows beside it.
        """
        X = X.astype(float)
        for k, (weights, bias) in enumerate(self._doubles):
            if k:
                X += X * np.tanh(X)
            X = X @ weights
            X += bias
        return np.add.reduce(X) / len(X)

    def gradients(self, trace: list[Array], slope: Array) -> list[Array]:
        """Of the `arrays`, given the loss's `slope` in the scores."""
        of_weights, of_biases = [], []
        for k in reversed(range(len(self.weights))):
            of_weights.append(trace[2 * k].mT @ slope)
            of_biases.append(np.ones((1, slope.shape[1]), slope.dtype) @ slope)
            if k:
                slope = slope @ self.weights[k].mT
                slope *= trace[2 * k - 1]
        of_scales = np.vecdot(of_weights[-1], self.weights[0])[..., None]
        of_weights[-1] *= self.scales
        return [*of_weights[::-1], *of_biases[::-1], of_scales]


class Optimiser:
    """Muon for the layers between hidden ones (Jordan and others, 2024), and Adam for the rest."""

    def __init__(self, networks: Perceptrons) -> None:
        self.networks, self.steps = networks, 0
        self.means = [np.zeros_like(each) for each in networks.arrays]
        self.squares = [np.zeros_like(each) for each in networks.arrays]

    def step(self, gradients: list[Array], pace: float) -> None:
        """`pace` is the share of the full learning rates."""
        self.steps += 1
        layers, unbias = (
            len(self.networks.weights),
            (1 - 0.95**self.steps) ** 0.5 / (1 - 0.9**self.steps),
        )
        each = zip(self.networks.arrays, gradients, self.means, self.squares, strict=True)
        for k, (values, gradient, mean, square) in enumerate(each):
            mean *= 0.9
            mean += 0.1 * gradient
            if k < layers:
                values *= 1 - pace * _MUON_RATE * _DECAY
            if 0 < k < layers - 1:
                values -= pace * _MUON_RATE * _orthogonal(0.9 * mean + 0.1 * gradient)
            else:
                square *= 0.95
                square += 0.05 * gradient**2 + 1e-18  # which keeps it clear of slow, tiny floats
                rate = _SCALE_RATE if values is self.networks.scales else _ADAM_RATE
                values -= pace * rate * unbias * mean / np.sqrt(square)


def _orthogonal(X: Array) -> Array:
    """Each matrix with its singular values brought near 1, by the Newton-Schulz iteration."""
    X /= np.sqrt(np.einsum("kij,kij->k", X, X))[:, None, None] + 1e-12
    for _ in range(4):
        A = X @ X.mT
        X = 3.4445 * X + (2.0315 * (A @ A) - 4.775 * A) @ X
    return X
