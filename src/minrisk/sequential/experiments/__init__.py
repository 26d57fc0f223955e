"""A/B/n tests: which arm is best, what a wrong choice would lose, and when to stop."""

from minrisk.sequential.experiments.comparing import compare
from minrisk.sequential.experiments.experiment import Arm, Experiment

__all__ = ["Arm", "Experiment", "compare"]
