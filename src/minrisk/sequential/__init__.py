"""Learning while acting: experiments, bandits and Markov decision processes."""

from minrisk.sequential.experiments import Arm, Experiment, compare

__all__ = ["Arm", "Experiment", "compare"]
