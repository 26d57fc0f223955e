"""The main job: split, encode, compare, combine, certify."""

from minrisk.policy.auditing import audit
from minrisk.policy.certificate import Certificate, Saving
from minrisk.policy.fitting import adopt, fit
from minrisk.policy.leaderboard import Entry, Leaderboard
from minrisk.policy.policy import Policy, load
from minrisk.policy.watching import watch

__all__ = [
    "Certificate",
    "Entry",
    "Leaderboard",
    "Policy",
    "Saving",
    "adopt",
    "audit",
    "fit",
    "load",
    "watch",
]
