"""Tabular Markov decision processes: planning, learning, and a certificate on the return.

An environment is any object with Gymnasium's interface and `Discrete` spaces, or tuples of them. A
terminated step has no future. A truncated one, as by a time limit, has a future that nobody
watched, and every learner still counts it. With `discount="average"`, a new episode follows each
termination, so ending early gains nothing in itself.
"""

from minrisk.sequential.mdp.certifying import ReturnCertificate, certify
from minrisk.sequential.mdp.learning import Run, learn
from minrisk.sequential.mdp.logs import learn_from_log
from minrisk.sequential.mdp.model import Model
from minrisk.sequential.mdp.planning import evaluate, plan
from minrisk.sequential.mdp.policy import TabularPolicy

__all__ = [
    "Model",
    "ReturnCertificate",
    "Run",
    "TabularPolicy",
    "certify",
    "evaluate",
    "learn",
    "learn_from_log",
    "plan",
]
