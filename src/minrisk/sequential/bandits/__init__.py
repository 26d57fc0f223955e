"""Choosing among arms while learning what they pay."""

from minrisk.sequential.bandits.base import Bandit
from minrisk.sequential.bandits.contextual import LinearThompson
from minrisk.sequential.bandits.rules import UCB, EpsilonGreedy, Thompson
from minrisk.sequential.bandits.simulation import regret

__all__ = ["UCB", "Bandit", "EpsilonGreedy", "LinearThompson", "Thompson", "regret"]
