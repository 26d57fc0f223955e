"""The main job: split, encode, compare, combine, certify."""

from typing import TYPE_CHECKING

from minrisk.lazy import on_first_use

if TYPE_CHECKING:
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

__getattr__ = on_first_use(
    __name__,
    {
        "certify.auditing": "audit",
        "certify.certificate": "Certificate Promise Saving Scope",
        "certify.segments": "Segment",
        "policy.adopting": "adopt",
        "policy.fitting": "fit",
        "policy.policy": "Policy load",
        "policy.watching": "watch",
        "rules.allocation": "Allocation",
        "training.leaderboard": "Entry Leaderboard",
    },
)


def __dir__() -> list[str]:
    return __all__
