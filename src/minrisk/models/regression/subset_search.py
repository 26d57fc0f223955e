"""The posterior over subsets of a regression's columns: every subset, or a chain through them."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from minrisk.arrays import Array, Floats, Mask
from minrisk.models.regression.zellner import bayes_factors

_DEPENDENT = 1e-9  # a column with less of its variance left is a combination of the others
_EXACT = 1e-12  # correlations can't tell a smaller 1 - R² from 0
_MOST_KEPT = 512


@dataclass(frozen=True, eq=False)
class SubsetPosterior:
    """Each column's probability, and a few hundred weighted subsets that stand for all."""

    inclusion: Floats
    subsets: Mask
    weights: Floats
    log_factor: float | None  # of the whole average against no columns


@dataclass(frozen=True, eq=False)
class Search:
    """`factor` is R, with R'R the correlations of [X y]. Dependent subsets have no probability."""

    factor: Floats
    count: float
    g: float | None
    log_odds: float  # of each column, in the prior

    def factors(self, unexplained: Floats, sizes: Array) -> tuple[Floats, Floats]:
        return bayes_factors(np.clip(unexplained, _EXACT, 1), sizes, self.count, self.g)

    def enumerate(self) -> SubsetPosterior:
        """Each column doubles the list: it is dropped, or regressed out of the later columns."""
        p = len(self.factor) - 1
        left, codes = (self.factor.T @ self.factor)[None], np.zeros(1, np.int64)
        for j in range(p):
            free = left[:, 0, 0] > _DEPENDENT
            row = left[free, 0, 1:] / np.sqrt(left[free, 0, :1])
            left = np.concatenate(
                [left[:, 1:, 1:], left[free, 1:, 1:] - row[:, None] * row[..., None]]
            )
            codes = np.concatenate([codes, codes[free] | 1 << j])
        sizes = np.bitwise_count(codes).astype(int)
        prior = special.log_softmax(self.log_odds * sizes)
        logs = prior + self.factors(left[:, 0, 0], sizes)[0]
        weights = special.softmax(logs)
        inclusion = np.array([weights @ (codes >> j & 1) for j in range(p)])
        kept, shares = _thin(weights)
        subsets = (codes[kept, None] >> np.arange(p) & 1).astype(bool)
        return SubsetPosterior(inclusion, subsets, shares, float(special.logsumexp(logs)))

    def sample(self, steps: int, seed: int) -> SubsetPosterior:
        """Tempered Gibbs sampling, which swaps correlated columns readily.

        Column j flips at the rate (q + 5 / p) / P(its present state | the rest), q being its
        conditional probability of inclusion. A state counts for its mean holding time.
        """
        p, generator = len(self.factor) - 1, np.random.default_rng(seed)
        inside, states, chances, times = np.zeros(p, bool), [], [], []
        for _ in range(steps):
            gain = self._flips(inside)
            chance = special.expit(np.where(inside, -gain, gain))
            rates = np.where(
                gain > -np.inf, np.log(chance + 5 / p) + np.logaddexp(0, gain), -np.inf
            )
            if rates.max() == -np.inf:
                return SubsetPosterior(np.zeros(p), inside[None], np.ones(1), None)
            states.append(inside.copy())
            chances.append(chance)
            times.append(-np.logaddexp.reduce(rates))
            inside[np.argmax(rates + generator.gumbel(size=p))] ^= True
        settled = slice(steps // 10, None)
        weights = special.softmax(times[settled])
        subsets, places = np.unique(states[settled], axis=0, return_inverse=True)
        kept, shares = _thin(np.bincount(places, weights).astype(float))
        return SubsetPosterior(weights @ np.array(chances[settled]), subsets[kept], shares, None)

    def _flips(self, inside: Mask) -> Floats:
        """How much the log posterior rises if each column is flipped."""
        held = np.flatnonzero(inside)
        Q, R = np.linalg.qr(self.factor[:, held])
        left, root = self.factor - Q @ (Q.T @ self.factor), np.linalg.inv(R)
        own, shared = np.sum(left**2, axis=0), left[:, -1] @ left
        # The last entry stands for the present state.
        free = np.append(~inside & (own[:-1] > _DEPENDENT), False)
        unexplained = np.full(len(own), own[-1])
        unexplained[free] -= shared[free] ** 2 / own[free]
        unexplained[held] += (root @ (Q.T @ self.factor[:, -1])) ** 2 / np.sum(root**2, axis=1)
        sizes = len(held) + free - np.append(inside, False)
        logs = self.factors(unexplained, sizes)[0] + self.log_odds * sizes
        return np.where(inside | free[:-1], logs[:-1] - logs[-1], -np.inf)


def _thin(weights: Floats) -> tuple[Array, Floats]:
    """Heavy subsets keep their weights; light ones are sampled evenly and share the rest."""
    ranked = np.sort(weights[weights > 1e-15])[::-1]
    level = 1e-15
    if len(ranked) > _MOST_KEPT:
        tails = np.cumsum(ranked[::-1])[::-1][:_MOST_KEPT]
        level = float(np.min(tails / (_MOST_KEPT - np.arange(_MOST_KEPT))))
    light = np.where(weights < level, weights, 0)
    drawn = np.diff(np.floor(np.cumsum(light) / level + 0.5), prepend=0)
    shares = weights - light + level * drawn
    kept = np.flatnonzero(shares)
    kept = kept[np.argsort(-weights[kept], kind="stable")]
    return kept, shares[kept] / shares[kept].sum()
