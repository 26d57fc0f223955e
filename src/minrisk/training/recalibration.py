"""Putting an estimator's answers right, where other folds' rows show that it helps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy import special

from minrisk.arrays import Array, Floats, Ints

# A change must gain this much log-likelihood out of fold for each of its slope and its offsets,
# and this share of the loss. Chance alone seldom does.
_LEAST_GAIN, _LEAST_SHARE = 3.0, 0.03
_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class Recalibration:
    """x -> slope * x + offsets, for a mean or for the log probabilities of the `seen` classes.

    The rows say nothing of a class that they lack, so it keeps its probability.
    """

    slope: float
    offsets: Floats
    seen: Ints | None = None

    def __call__(self, answers: Floats) -> Floats:
        if self.seen is None:
            return self.slope * answers + self.offsets
        own, changed = answers[:, self.seen], answers.copy()
        shares = special.softmax(self.slope * np.log(own) + self.offsets, axis=1)
        changed[:, self.seen] = shares * own.sum(axis=1, keepdims=True)
        return changed

    @classmethod
    def of(
        cls, answers: Floats, y: Array, w: Floats, seen: Ints | None, free: tuple[bool, bool]
    ) -> Self:
        """By likelihood. `free` says whether the slope, and the offsets, may change."""
        if seen is None:
            centre = np.average(answers, weights=w)
            x, miss = answers - centre, y - answers
            change = float(w @ (x * miss) / (w @ x**2 or 1)) * free[0]
            return cls(1 + change, np.array(np.average(miss, weights=w) - change * centre))
        logs, truth = np.log(answers[:, seen]), y[:, None] == seen
        logs -= logs.mean(axis=1, keepdims=True)

        def loss(change: Floats) -> tuple[float, Floats]:
            log_p = special.log_softmax((1 + change[0]) * logs + change[1:], axis=1)
            slack = (np.exp(log_p) - truth) * w[:, None]
            gradient = np.append(np.sum(slack * logs), slack.sum(axis=0)) + 2 * _RIDGE * change
            return _RIDGE * change @ change - w @ log_p[truth], gradient

        limits = [(-1, None) if free[0] else (0, 0)]
        limits += [(None, None) if free[1] else (0, 0)] * len(seen)  # type: ignore[list-item]
        change = scipy.optimize.minimize(loss, np.zeros(1 + len(seen)), jac=True, bounds=limits).x
        return cls(1 + float(change[0]), change[1:], seen)


def recalibrate(
    answers: Floats, y: Array, w: Floats, folds: Ints, weighted: bool
) -> tuple[Recalibration | None, Floats]:
    """The change that helps most, if any does, and each row's answer with its own fold left out.

    `folds` has each row's fold. Probabilities from a fit with `weighted` classes are known to be
    shifted, so there it is keeping them that needs the evidence.
    """
    seen = np.unique(y) if answers.ndim == 2 else None
    if np.ptp(folds) == 0 or (seen is not None and len(seen) < 2):
        return None, answers
    variance = np.average((y - answers) ** 2, weights=w) if seen is None else 1

    def loss(found: Floats) -> float:
        if seen is None:
            return float(w @ (y - found) ** 2 / (2 * variance or 1))
        return float(-w @ np.log(found[np.arange(len(y)), y] / found[:, seen].sum(axis=1)))

    least = loss(answers)
    price = max(_LEAST_GAIN, _LEAST_SHARE * least)
    best: tuple[Recalibration | None, Floats] = None, answers
    for free in [(False, True), (True, True)] + [(True, False)] * (seen is not None):
        found = np.empty_like(answers)
        for test in (folds == k for k in np.unique(folds)):
            fit = Recalibration.of(answers[~test], y[~test], w[~test], seen, free)
            found[test] = fit(answers[test])
        if (score := loss(found) + price * (free[0] + free[1] * (-1 if weighted else 1))) < least:
            least, best = score, (Recalibration.of(answers, y, w, seen, free), found)
    return best
