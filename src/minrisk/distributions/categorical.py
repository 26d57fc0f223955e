"""A distribution over named classes."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints, log_softmax
from minrisk.distributions.base import LEVEL_SLACK, Distribution, log, pick, shares
from minrisk.distributions.empirical import Empirical
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, positions


class Categorical(Distribution):
    """Probabilities of classes, on the last axis. The classes default to 0, 1, 2, ...

    Numeric classes are ordered by value, and others as listed.
    """

    discrete = True

    def __init__(self, probabilities: ArrayLike, classes: Iterable[object] | None = None) -> None:
        chances = shares(probabilities, "probabilities")
        if not np.allclose(np.sum(probabilities, axis=-1), 1, atol=1e-4):
            raise InputError("probabilities must sum to 1")
        self._keep(chances, log(chances), classes)

    def _keep(self, chances: Floats, logs: Floats, classes: Iterable[object] | None) -> None:
        self.probabilities, self.log_probabilities, count = chances, logs, chances.shape[-1]
        self.classes = label_array(range(count) if classes is None else classes)
        if len(self.classes) != count:
            raise InputError(f"{count} probabilities were given for {len(self.classes)} classes")

    @classmethod
    def from_logits(cls, logits: ArrayLike, classes: Iterable[object] | None = None) -> Self:
        """From logs of probabilities, up to a constant. `logpdf` keeps those too small for exp."""
        chances = np.exp(logs := log_softmax(np.asarray(logits, dtype=float)))
        if np.count_nonzero(np.isnan(logs)):
            raise InputError("probabilities must be a list of finite numbers, none below 0")
        made = cls.__new__(cls)
        made._keep(chances, logs, classes)
        return made

    def __repr__(self) -> str:
        return f"Categorical({self.probabilities!r}, classes={self.classes.tolist()!r})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.probabilities.shape[:-1]

    @property
    def numeric(self) -> bool:
        return all(isinstance(label, int | float) for label in self.classes.tolist())

    def __getitem__(self, rows: Any) -> Self:
        return self.from_logits(self.log_probabilities[rows], self.classes)

    def _as_numbers(self) -> Empirical:
        if not self.numeric:
            raise InputError(f"the classes {listing(self.classes)} are not numbers")
        return Empirical(self.classes, self.probabilities)

    def logpdf(self, y: ArrayLike) -> Floats:
        index = positions(y, self.classes)
        return np.where(index >= 0, pick(self.log_probabilities, index), -np.inf)

    def cdf(self, y: ArrayLike) -> Floats:
        if self.numeric:
            return self._as_numbers().cdf(y)
        index = positions(y, self.classes)
        if np.any(index < 0):
            raise InputError(f"a value is not one of the classes {listing(self.classes)}")
        return pick(np.cumsum(self.probabilities, axis=-1), index)

    def _ppf(self, q: Floats) -> Array:
        order: Ints = np.argsort(self.classes) if self.numeric else np.arange(len(self.classes))
        through = np.cumsum(self.probabilities[..., order], axis=-1)
        short = (through < q[..., None] * (1 - LEVEL_SLACK)) | (through == 0)
        return self.classes[order[np.sum(short, axis=-1)]]

    def mean(self) -> Floats:
        return self._as_numbers().mean()

    def var(self) -> Floats:
        return self._as_numbers().var()

    def mode(self) -> Array:
        return self.classes[np.argmax(self.probabilities, axis=-1)]

    def excess(self, a: ArrayLike) -> Floats:
        return self._as_numbers().excess(a)

    def atoms(self) -> tuple[Array, Floats]:
        return self._as_numbers().atoms()
