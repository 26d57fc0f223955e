"""The main job: split, encode, compare, combine, certify."""

from minrisk.certify.auditing import audit
from minrisk.certify.certificate import Certificate, Promise, Saving, Scope
from minrisk.certify.segments import Segment
from minrisk.policy.adopting import adopt
from minrisk.policy.fitting import fit
from minrisk.policy.policy import Policy, load
from minrisk.policy.watching import watch
from minrisk.rules.allocation import Allocation
from minrisk.training.leaderboard import Entry, Leaderboard

__all__ = [
    "Allocation",
    "Certificate",
    "Entry",
    "Leaderboard",
    "Policy",
    "Promise",
    "Saving",
    "Scope",
    "Segment",
    "adopt",
    "audit",
    "fit",
    "load",
    "watch",
]
