"""The global models, which learn from all the series at once what the smoother misses."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.forecasting.features import Examples
from minrisk.forecasting.windows import steady
from minrisk.models.nonlinear.trees import settings

NAMES = ("seasonal naive", "exponential smoothing", "linear", "shallow trees", "deep trees")
_FEWEST = 30  # outcomes to learn from
_LIMIT = 10.0  # standard deviations, beyond which an outcome teaches no more
_HUBER = 1.5  # standard deviations, beyond which a miss counts as a line and not as a square
_CHUNK = 10_000


@dataclass(frozen=True, eq=False)
class Members:
    """A ridge regression and three sets of boosted trees, or none of them if there are few rows.

    The `shallow` trees correct the smoother, and the `deep` ones start from a plain rolling mean,
    so that they don't share its faults. The `spread` trees give the variance.
    """

    line: Any = None
    shallow: Any = None
    deep: Any = None
    spread: Any = None

    @classmethod
    def fit(cls, examples: Examples, y: Floats, w: Floats, outcomes: int, seed: int) -> Self:
        """Fit to examples of so many distinct outcomes, each of which may come at several steps."""
        if outcomes < _FEWEST:
            return cls()
        import lightgbm

        z = steady(np.clip((y - examples.smoothed) / examples.scale, -_LIMIT, _LIMIT))
        repeats = len(z) / outcomes
        line, misses = _ridge(examples, z, w, 50 * repeats)
        squares = steady(np.minimum(misses**2, 36)) + 0.001
        params = settings(seed, len(z), lambda_l2=10 * repeats, feature_fraction=0.5, max_bin=63)
        uses = [use for use in examples.uses if use != "line"]
        named = [j for j, use in enumerate(uses) if use == "category"]
        data = lightgbm.Dataset(
            _inputs(examples), z, weight=w, categorical_feature=named, params=params
        )
        rate = float(np.clip(0.03 * (outcomes / 1000) ** 0.25, 0.03, 0.08))
        leaves, least = np.clip(np.sqrt(outcomes) / 4, 4, 32), np.clip(outcomes / 60, 8, 40)

        def trees(labels: Floats, objective: str, size: float, rounds: int) -> Any:
            own = {
                "objective": objective,
                "alpha": _HUBER,
                "learning_rate": rate * max(size, 1),
                "num_leaves": max(int(leaves * size), 3),
                "min_data_in_leaf": round(repeats * least / size),
            }
            return lightgbm.train(params | own, data.set_label(labels), rounds)

        shallow, deep = trees(z, "huber", 1, 150), trees(z - examples.level, "huber", 2, 150)
        return cls(line, shallow, deep, trees(squares, "gamma", 1 / 3, 60))

    def predict(self, examples: Examples) -> tuple[Floats, Floats]:
        """Return each member's forecast in a column, and the variance in units of scale²."""
        z, spread = np.zeros((len(examples.scale), 4)), np.ones(len(examples.scale))
        for start in range(0, len(z) if self.line is not None else 0, _CHUNK):
            part = examples.take(rows := slice(start, start + _CHUNK))
            X = _inputs(part)
            shallow, deep, spread[rows] = (
                trees.predict(X, num_threads=1) for trees in (self.shallow, self.deep, self.spread)
            )
            z[rows, 1:] = np.column_stack([_terms(part) @ self.line, shallow, deep + part.level])
        guesses = examples.smoothed[:, None] + examples.scale[:, None] * z.clip(-_LIMIT, _LIMIT)
        return np.column_stack([examples.repeated, guesses]), spread


def _columns(examples: Examples, *uses: str) -> Ints:
    return np.flatnonzero(np.isin(examples.uses, uses))


def _inputs(examples: Examples) -> Array:
    return examples.X[:, _columns(examples, "both", "trees", "raw", "category")]


def _terms(examples: Examples) -> Floats:
    """A constant and the features, then those that may fade with the step ahead, over that step."""
    X, h = np.nan_to_num(examples.X), examples.X[:, :1].astype(float)
    lasting, fading = (X[:, _columns(examples, *uses)] for uses in (("both", "line"), ("both",)))
    return np.hstack([np.ones_like(h), lasting, fading / h])


def _ridge(examples: Examples, z: Floats, w: Floats, penalty: float) -> tuple[Floats, Floats]:
    """A ridge regression and its misses. It is fitted twice, to give the outliers less weight."""
    chunks, misses = [slice(k, k + _CHUNK) for k in range(0, len(z), _CHUNK)], np.zeros(len(z))
    for _ in range(2):
        root = np.sqrt(w * _HUBER / np.maximum(np.abs(misses), _HUBER))[:, None]
        parts = (root[c] * np.column_stack([_terms(examples.take(c)), z[c]]) for c in chunks)
        sums = np.sum([part.T @ part for part in parts], axis=0)[:-1]
        line = np.linalg.solve(sums[:, :-1] + penalty * np.eye(len(sums)), sums[:, -1])
        misses = z - np.concatenate([_terms(examples.take(c)) @ line for c in chunks])
    return line, misses
