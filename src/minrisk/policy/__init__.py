"""The main job: split, encode, compare, combine, certify."""

from minrisk.policy.alarm.watching import watch
from minrisk.policy.audits.auditing import audit
from minrisk.policy.certificates.certificate import Certificate, Saving
from minrisk.policy.fitting import adopt, fit
from minrisk.policy.learning.leaderboard import Entry, Leaderboard
from minrisk.policy.policy import Policy, load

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
