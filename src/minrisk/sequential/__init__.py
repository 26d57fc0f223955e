"""Learning while acting: experiments, bandits and Markov decision processes."""

from minrisk.sequential import mdp
from minrisk.sequential.bandits import UCB, Bandit, EpsilonGreedy, LinearThompson, Thompson, regret
from minrisk.sequential.experiments.comparing import compare
from minrisk.sequential.experiments.experiment import Arm, Experiment

__all__ = [
    "UCB",
    "Arm",
    "Bandit",
    "EpsilonGreedy",
    "Experiment",
    "LinearThompson",
    "Thompson",
    "compare",
    "mdp",
    "regret",
]
