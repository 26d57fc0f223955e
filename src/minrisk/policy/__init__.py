"""The main job: split, encode, compare, combine, certify."""

from minrisk.certify.auditing import audit
from minrisk.certify.certificate import Certificate, Saving, Scope
from minrisk.policy.fitting import adopt, fit
from minrisk.policy.policy import Policy, load
from minrisk.policy.watching import watch
from minrisk.training.leaderboard import Entry, Leaderboard

__all__ = [
    "Certificate",
    "Entry",
    "Leaderboard",
    "Policy",
    "Saving",
    "Scope",
    "adopt",
    "audit",
    "fit",
    "load",
    "watch",
]
