"""Averaging a prediction over the inputs that a row lacks, where the fitting rows had them.

The inputs get a joint normal model: a number by its normal score, and a category by an indicator
for each level. The unknown ones are drawn in turn, each given the known ones and those before it.
Every row uses the same few uniform draws, so its result depends on that row alone.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import scipy

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Categorical, Distribution, mix
from minrisk.losses import Loss, Rows
from minrisk.tables import Feature
from minrisk.tables.encoder import Encoded
from minrisk.tables.inputs import Inputs, LazyInputs
from minrisk.training.predictor import Stack
from minrisk.training.target import Target

if TYPE_CHECKING:
    from minrisk.training.problem import Problem

DRAWS = 32
_DESIGNS = 12  # sets of draws, of which the most typical is kept
_LEARNED = 10  # gaps in a column, from which a model can learn what they mean
_LEVELS = 16  # of a category that get an indicator
_MOST_SCORES = 256  # the inputs that matter least are drawn on their own
_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Imputer:
    """`values` has a row for each number: the middle of each of some equally likely bands.

    `mean` and `covariance` are of the scores of the features in `order`. A feature's `gap_shares`
    is 0 unless the fitting rows had enough gaps to learn from. No such row had over `most_gaps`.
    """

    values: Floats
    order: Ints
    mean: Floats
    covariance: Floats
    draws: Floats
    gap_shares: Floats
    most_gaps: int
    monotone: tuple[int, ...] = ()  # features that must not move the draws of others

    @classmethod
    def of(cls, problem: "Problem", stack: Stack) -> Self | None:
        """None if the model reads no features, as a user's estimator that takes the table."""
        features, rng = problem.encoder.features, np.random.default_rng([problem.seed, 6])
        if not features or all(member.view == "table" for member in stack.members.values()):
            return None
        count = min(len(problem), _MOST_ROWS)  # rows, evenly by weight
        rows = np.searchsorted(
            np.cumsum(problem.weights), (np.arange(count) + 0.5) * len(problem) / count
        )
        X, y = (
            problem.inputs.encoded.compact[rows],
            problem.target.columns(problem.data.outcomes[rows]),
        )
        values = np.array([_bands(x, int(np.clip(count // 5, 1, 32))) for x in X.T])
        scores = [_scores(*each) for each in zip(features, values, X.T, strict=True)]
        ranks = scipy.stats.rankdata(y, axis=0) - (count + 1) / 2
        links = [np.abs(ranks.T @ z).max() / (z.std(axis=0).max() or 1) for z in scores]
        order = np.argsort(links, kind="stable")[::-1]
        order = order[np.cumsum([scores[j].shape[1] for j in order]) <= _MOST_SCORES]
        Z = np.hstack([scores[j] for j in order])
        covariance, shrink = np.atleast_2d(np.cov(Z.T)), min(Z.shape[1] / count + 0.002, 0.5)
        covariance += np.diag(shrink * np.diag(covariance) / (1 - shrink) + 1e-6)
        gaps = problem.inputs.encoded.gaps
        made = cls(
            values,
            order,
            Z.mean(axis=0),
            covariance,
            _latin_hypercube(len(features), rng.spawn(1)[0]),
            gaps[rows].mean(axis=0) * (gaps.sum(axis=0) >= _LEARNED),
            int(gaps.sum(axis=1).max()),
            problem.monotone_features,
        )
        return made._typical(problem, stack, y.mean(axis=0), rng)

    def _typical(
        self, problem: "Problem", stack: Stack, usual: Floats, rng: np.random.Generator
    ) -> Self:
        """With the draws that bring a row with no inputs nearest to the `usual` outcome."""
        if any(member.reads_table for member in stack.members.values()):
            return self
        designs = [rng.permuted(self.draws, axis=0) for _ in range(_DESIGNS)]
        row = problem.inputs.take([0])
        every = replace(self, draws=np.vstack(designs))
        dist = stack.predict(every.filled(row, np.ones((1, len(self.values)), bool)))
        means = dist.probabilities if isinstance(dist, Categorical) else dist.mean()
        misses = np.abs(means.reshape(_DESIGNS, DRAWS, -1).mean(axis=1) - usual).sum(axis=1)
        return replace(self, draws=designs[int(np.argmin(misses))].round(6))

    def check(self, features: tuple[Feature, ...]) -> None:
        """Raise unless its parts fit these features and one another."""
        levels = (_levels(features[j], self.values[j]) for j in self.order)
        width = sum(min(len(own[0]) - 1, _LEVELS) if own else 1 for own in levels)
        np.linalg.cholesky(self.covariance)
        sizes = len(self.values), self.draws.shape[1], *self.gap_shares.shape
        if (
            sizes != (len(features),) * 3
            or (*self.mean.shape, len(self.covariance)) != (width,) * 2
        ):
            raise ValueError("the imputer does not fit the features")

    def unknown(self, encoded: Encoded) -> Mask:
        """The cells to average over: all the gaps of a row that has any unlike the fitted ones."""
        gaps = encoded.gaps
        if not gaps.any():
            return gaps
        unseen = np.isnan(encoded.compact) & encoded.categorical
        odd = (unseen | gaps & (self.gap_shares == 0)).any(axis=1) | (
            gaps.sum(axis=1) > self.most_gaps
        )
        return gaps & odd[:, None]

    def filled(self, inputs: Inputs, unknown: Mask) -> Inputs:
        """The rows once for each draw, with their `unknown` cells drawn."""
        encoded = Encoded(self.drawn(inputs.encoded, unknown), inputs.encoded.features)
        rows = np.tile(np.arange(len(inputs)), len(self.draws))
        return LazyInputs(encoded, lambda: inputs.table.take(rows))

    def drawn(self, encoded: Encoded, unknown: Mask) -> Floats:
        """The `compact` form of `filled`."""
        X, features = encoded.compact, encoded.features
        drawn = np.tile(X, (len(self.draws), 1, 1))
        scores = [_scores(features[j], self.values[j], X[:, j]) for j in self.order]
        owners = np.repeat(self.order, [z.shape[1] for z in scores])
        Z = (np.hstack(scores) - self.mean) * ~np.isin(owners, self.monotone)
        patterns, index = np.unique(unknown, axis=0, return_inverse=True)
        for k, pattern in enumerate(patterns):
            rows = np.flatnonzero(index == k)
            for j, values in self._drawn(features, pattern, owners, Z[rows]).items():
                # The true cell may be empty too, which a model can take to mean something.
                empty = self.draws[::-1, j, None] < self.gap_shares[j] * features[j].has_missing
                drawn[:, rows, j] = np.where(empty, np.nan, values)
        return drawn.reshape(-1, X.shape[1])

    def _drawn(
        self, features: tuple[Feature, ...], pattern: Mask, owners: Ints, Z: Floats
    ) -> dict[int, Floats]:
        """For each unknown feature, (draws, rows) values. With known scores first, Z = L e."""
        order = np.argsort(pattern[owners], kind="stable")
        known, owners = int(np.sum(~pattern[owners])), owners[order]
        L, mean = np.linalg.cholesky(self.covariance[np.ix_(order, order)]), self.mean[order]
        e = np.linalg.solve(L[:known, :known], Z[:, order[:known]].T)
        expected = np.tile(mean[known:] + (L[known:, :known] @ e).T, (len(self.draws), 1, 1))
        L, mean, owners, found = L[known:, known:], mean[known:], owners[known:], {}
        for j in dict.fromkeys(owners.tolist()):
            own, u, feature = np.flatnonzero(owners == j), self.draws[:, j, None], features[j]
            if levels := _levels(feature, self.values[j]):
                found[j] = _level(*levels, expected[..., own], u)
            else:
                z = (
                    expected[..., own[0]]
                    + L[own[0], own[0]] * scipy.special.ndtri(u)
                    - mean[own[0]]
                )
                place = order[known + own[0]]
                found[j] = _band(
                    self.values[j], scipy.special.ndtr(z / self.covariance[place, place] ** 0.5)
                )
            surprise = _scores(feature, self.values[j], found[j]) - expected[..., own]
            expected += surprise @ np.linalg.solve(L[np.ix_(own, own)].T, L[:, own].T)
        for j in set(np.flatnonzero(pattern).tolist()) - found.keys():
            u, levels = self.draws[:, j, None], _levels(features[j], self.values[j])
            found[j] = _level(*levels, np.zeros(0), u) if levels else _band(self.values[j], u)
        return found


@dataclass(frozen=True, eq=False)
class Imputed:
    """A stack's prediction for rows with unknown cells, averaged over what those may be."""

    stack: Stack
    imputer: Imputer

    @property
    def target(self) -> Target:
        return self.stack.target

    def predict(self, inputs: Inputs) -> Distribution:
        dist = self.stack.predict(self.imputer.filled(inputs, self.imputer.unknown(inputs.encoded)))
        starts = range(0, len(dist), len(inputs))
        return mix([dist[start : start + len(inputs)] for start in starts])

    def act(self, inputs: Inputs, loss: Loss, rows: Rows) -> Array:
        return loss.best(self.predict(inputs), rows)


def _bands(x: Floats, count: int) -> Floats:
    """The mean of the five middle values in each band, which is no one row's own."""
    present = np.sort(x[~np.isnan(x)]) if not np.isnan(x).all() else np.zeros(1)
    middles = ((np.arange(count) + 0.5) / count * len(present)).astype(np.intp)
    return present[(middles[:, None] + np.arange(-2, 3)).clip(0, len(present) - 1)].mean(1).round(5)


def _levels(feature: Feature, bands: Floats) -> tuple[Floats, Floats] | None:
    """The values and shares of a category, or of a number with few values, such as mostly 0."""
    if feature.kind == "category":
        return np.arange(feature.levels, dtype=float), np.array(feature.shares)
    values, counts = np.unique(bands, return_counts=True)
    return (values, counts / len(bands)) if 1 < len(values) <= len(bands) / 4 else None


def _latin_hypercube(columns: int, rng: np.random.Generator) -> Floats:
    """The draws of SciPy's `LatinHypercube`, whose versions differ in how they take a generator."""
    within = rng.uniform(size=(DRAWS, columns))
    return (np.array([rng.permutation(DRAWS) + 1 for _ in range(columns)]).T - within) / DRAWS


def _scores(feature: Feature, bands: Floats, x: Floats) -> Floats:
    """A number's normal score, or an indicator for each level but the last, on a further axis."""
    if levels := _levels(feature, bands):
        nearest = np.searchsorted((levels[0][1:] + levels[0][:-1]) / 2, x)
        return (nearest[..., None] == np.arange(min(len(levels[0]) - 1, _LEVELS))).astype(float)
    values, first, counts = np.unique(bands, return_index=True, return_counts=True)
    scores = np.interp(x, values, scipy.special.ndtri((first + counts / 2) / len(bands)))
    return np.nan_to_num(scores)[..., None]


def _band(bands: Floats, u: Floats) -> Floats:
    return np.interp(u, (np.arange(len(bands)) + 0.5) / len(bands), bands)


def _level(values: Floats, shares: Floats, chances: Floats, u: Floats) -> Floats:
    """The value at `u`, given the first levels' `chances`. The rest keep their proportions."""
    rest = shares[chances.shape[-1] :]
    # The nearest chances that are not negative and add up to 1: all less one amount, down to 0.
    every = np.concatenate([chances, 1 - chances.sum(axis=-1, keepdims=True)], axis=-1)
    excess = (np.cumsum(-np.sort(-every), axis=-1) - 1) / np.arange(1, every.shape[-1] + 1)
    every = np.maximum(every - excess.max(axis=-1, keepdims=True), 0)
    place = np.sum(np.cumsum(every, axis=-1)[..., :-1] < u[..., None], axis=-1)
    within = 1 - (1 - u) / np.maximum(every[..., -1], 1e-9)
    among_rest = np.searchsorted(np.cumsum(rest[:-1]) / rest.sum(), within)
    return values[np.where(place < chances.shape[-1], place, place + among_rest)]
