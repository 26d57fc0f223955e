"""The types in the file of a bandit or a tabular policy, under the names that they have there."""

from minrisk.sequential import bandits, mdp
from minrisk.sequential.bandits.beliefs import PRIORS, Beliefs
from minrisk.statistics import Moments


def sequential_types() -> dict[str, type]:
    rules = bandits.EpsilonGreedy, bandits.LinearThompson, bandits.Thompson, bandits.UCB
    parts = Beliefs, Moments
    return {kind.__name__: kind for kind in (*rules, *parts, *PRIORS, mdp.TabularPolicy)}
