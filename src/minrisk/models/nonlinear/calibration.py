"""Turning scores into probabilities that come true as often as they say."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Calibration:
    """logits -> slope * logits + offsets."""

    slope: float
    offsets: Floats

    @classmethod
    def of(cls, logits: Floats, codes: Ints, weights: Floats) -> Self:
        """From out-of-fold logits, by likelihood.

        Half a row's weight is spread over the wrong classes, as Platt did, so that the slope
        stays finite when every row is right.
        """
        classes, total = logits.shape[1], weights.sum()
        doubt = 0.5 / (total + 1)
        wanted = (np.eye(classes)[codes] * (1 - doubt) + doubt / classes) * weights[:, None]
        centred = logits - logits.mean(axis=1, keepdims=True)
        unit = float(np.sqrt(np.mean(centred**2))) or 1.0

        def loss(theta: Floats) -> tuple[float, Floats]:
            log_p = scipy.special.log_softmax(theta[0] * centred / unit + theta[1:], axis=1)
            slack = np.exp(log_p) * weights[:, None] - wanted
            gradient = np.append(np.sum(slack * centred) / unit, slack.sum(0) + 0.1 * theta[1:])
            return (0.05 * theta[1:] @ theta[1:] - np.sum(wanted * log_p)) / total, gradient / total

        # A negative slope would learn the folds' own quirk: what one lacks, the others have.
        limits = [(0, None)] + [(None, None)] * classes
        start, precise = np.append(1.0, np.zeros(classes)), {"ftol": 1e-13, "gtol": 1e-8}
        theta = scipy.optimize.minimize(loss, start, jac=True, bounds=limits, options=precise).x
        return cls(float(theta[0] / unit), theta[1:])

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return np.array(self.slope), self.slope * np.array([[-0.5, 0.5]]), self.offsets[None]

    def of_odds(self, log_odds: Floats) -> Floats:
        """For two classes, from a column of the second one's log odds."""
        _, slopes, offsets = self._arrays
        return log_odds.dot(slopes) + offsets

    def __call__(self, logits: Floats) -> Floats:
        slope, _, offsets = self._arrays
        return slope * logits + offsets
